"""An iCE40 bitstream itself, unpacked to Verilog and run in Icarus at the UART's pins."""

import subprocess
import tempfile
from pathlib import Path

from hwmad.errors import HwmadError
from hwmad.fpga.boards import find_board
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.fpga.record import read_build
from hwmad.fpga.tools import ToolError, find_tool
from hwmad.verify.board.pins import PinPort

_POWER_ON_CLOCKS = 2000
_CHUNK = 4096  # Less than a pipe holds, so that neither side blocks the other.

# Each byte on standard input is a clock's level of rx, and is answered by that of tx. A 2 asks for a flush.
_BENCH = """
module bench;
    reg clock = 0, rx = 1;
    wire tx;
    integer level;
    chip chip(.CLOCK(clock), .uart_0__rx__io(rx), .uart_0__tx__io(tx));
    initial forever begin
        level = $fgetc(32'h8000_0000);
        if (level < 0) $finish;
        else if (level == 2) $fflush;
        else begin
            rx = level;
            #1 $write("%b", tx);
            clock = 1;
            #1 clock = 0;
        end
    end
endmodule
"""


class UnpackedBitstream(PinPort):
    """The bitstream in a build's `folder`. Nothing of the design's source is read, but for the pins' names."""

    def __init__(self, folder: Path) -> None:
        build = read_build(folder)
        board = find_board(build.board)
        if board.family != "ice40":
            raise HwmadError(f"only an iCE40 bitstream can be unpacked: try `--port sim:{folder}`")
        super().__init__(build.link)
        unpack, to_verilog, compiler, simulator = map(
            find_tool, ("iceunpack", "icebox_vlog", "iverilog", "vvp")
        )
        self._scratch = tempfile.TemporaryDirectory()
        work, platform = Path(self._scratch.name), board.platform()
        (work / "top.bin").write_bytes((folder / build.bitstream).read_bytes())
        unpack.run("top.bin", "top.asc", folder=work)
        pins = str((folder / "top.pcf").resolve())
        chip = to_verilog.run("-d", platform.package.lower(), "-p", pins, "top.asc", folder=work)
        (work / "top.v").write_text(chip + _BENCH.replace("CLOCK", f"{platform.default_clk}_0__io"))
        cells = (
            *(f"-D{name}" for name in CELL_MODEL_DEFINES),
            *map(str, cell_models("ice40", work)),
        )
        compiler.run("-s", "bench", "-o", "bench", *cells, "top.v", folder=work)
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [simulator.path, "-n", "bench"], cwd=work, stdin=pipe, stdout=pipe
        )
        self._exchange(b"\1" * _POWER_ON_CLOCKS)

    def tick(self, rx: bytes) -> bytes:
        levels = b"".join(
            self._exchange(rx[start : start + _CHUNK]) for start in range(0, len(rx), _CHUNK)
        )
        if len(levels) != len(rx) or levels.strip(b"01"):
            raise ToolError(
                "Icarus stopped, or the bitstream's tx pin has no defined level: build it again"
            )
        return levels.translate(bytes.maketrans(b"01", b"\0\1"))

    def close(self) -> None:
        self._process.communicate()
        self._scratch.cleanup()

    def _exchange(self, rx: bytes) -> bytes:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(rx + b"\2")
        self._process.stdin.flush()
        return bytes(self._process.stdout.read(len(rx)))
