"""An iCE40 bitstream itself, unpacked to Verilog and run in Icarus at the UART's pins."""

import subprocess
import tempfile
from pathlib import Path

from hwmad.errors import HwmadError
from hwmad.fpga.boards import find_board
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.fpga.record import read_build
from hwmad.fpga.tools import ToolError, find_tool
from hwmad.verify.board.pins import IDLE, PinPort

_POWER_ON_CLOCKS = 2000
_CHUNK = 4096  # Less than a pipe holds, so that neither side blocks the other.
_FLUSH = b"\2"
_DIGITS_TO_LEVELS = bytes.maketrans(b"01", b"\0\1")

# Each byte on standard input is the level of rx for one clock. The bench answers with the level of
# tx, as a digit. `_FLUSH` asks it to flush its output. CLOCK stands for the name of the clock pin.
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
    """A `ByteStream` to a simulation of a bitstream. Of its source, only the pins' names are used.

    Parameters
    ----------
    folder
        What `hwmad build` wrote for an iCE40 board.
    """

    def __init__(self, folder: Path) -> None:
        build = read_build(folder)
        board = find_board(build.board)
        if board.family != "ice40":
            raise HwmadError(f"only an iCE40 bitstream can be unpacked: try `--port sim:{folder}`")
        super().__init__(build.link)

        # All the tools are found first, so that a missing one is reported before any slow work.
        iceunpack = find_tool("iceunpack")
        icebox_vlog = find_tool("icebox_vlog")
        iverilog = find_tool("iverilog")
        vvp = find_tool("vvp")
        self._scratch = tempfile.TemporaryDirectory()
        work = Path(self._scratch.name)

        # Turn the bitstream back into Verilog.
        platform = board.platform()
        (work / "top.bin").write_bytes((folder / build.bitstream).read_bytes())
        iceunpack.run("top.bin", "top.asc", folder=work)
        pin_names = str((folder / "top.pcf").resolve())
        package = platform.package.lower()
        chip = icebox_vlog.run("-d", package, "-p", pin_names, "top.asc", folder=work)

        # Compile it with the bench, and with the models of the primitives that it uses.
        bench = _BENCH.replace("CLOCK", f"{platform.default_clk}_0__io")
        (work / "top.v").write_text(chip + bench)
        defines = [f"-D{name}" for name in CELL_MODEL_DEFINES]
        models = [str(path) for path in cell_models("ice40", work)]
        iverilog.run("-s", "bench", "-o", "bench", *defines, *models, "top.v", folder=work)

        self._process = subprocess.Popen(
            [vvp.path, "-n", "bench"], cwd=work, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._exchange(IDLE * _POWER_ON_CLOCKS)

    def tick(self, rx: bytes) -> bytes:
        """Run a clock for each level of the board's pin `rx`, and return the levels of `tx`."""
        chunks = (rx[start : start + _CHUNK] for start in range(0, len(rx), _CHUNK))
        digits = b"".join(self._exchange(chunk) for chunk in chunks)
        has_x_or_z = bool(digits.strip(b"01"))
        if len(digits) != len(rx) or has_x_or_z:
            raise ToolError(
                "Icarus stopped, or the bitstream's tx pin has no defined level: build it again"
            )
        return digits.translate(_DIGITS_TO_LEVELS)

    def close(self) -> None:
        """End Icarus, by closing its input, and delete its files."""
        self._process.communicate()
        self._scratch.cleanup()

    def _exchange(self, rx: bytes) -> bytes:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(rx + _FLUSH)
        self._process.stdin.flush()
        return bytes(self._process.stdout.read(len(rx)))
