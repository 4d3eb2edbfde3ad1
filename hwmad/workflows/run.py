"""Classify rows on a board, real or simulated."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError
from hwmad.folded.folding import foldings
from hwmad.link.driver import Driver
from hwmad.link.host import ByteStream
from hwmad.link.protocol import DEFAULT_BAUD
from hwmad.link.serial_port import SerialPort
from hwmad.model.file import ModelSource, as_model
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.progress import Progress, silent


@dataclass(frozen=True)
class Ran:
    """The board's labels, how many differ from the software model's, and the share that the data calls right.

    `latency` is the core's own, in clocks of `clock` hertz. `rows_per_second` is what the link gave at `baud`,
    which on a simulated board is in simulated time. `resent` counts the requests that were repeated.
    """

    labels: list[str]
    disagreements: int
    accuracy: float | None
    simulated: bool
    latency: int
    clock: int
    baud: int
    rows_per_second: float
    resent: int
    notes: tuple[str, ...]


def connect(
    model: ModelSource,
    port: str | ByteStream,
    *,
    load: bool = False,
    baud: int = DEFAULT_BAUD,
    timeout: float = 1.0,
    progress: Progress = silent,
) -> Driver:
    """A driver for the board on `port`, which must hold `model`. With `load`, a folded core is given its weights.

    `port` is a serial port's name, or an open one, or a simulated board: `sim` is made for the model, `sim:DIR` is the
    design built in DIR, and `bitstream:DIR` is its iCE40 bitstream. `timeout` is how many seconds a reply may be late.
    """
    model = as_model(model)
    with ExitStack() as on_failure:
        if isinstance(port, str):
            progress(f"Opening {port}", None)
            port = _open(port, model, load, baud, timeout)
            on_failure.callback(port.close)
        driver = Driver(port, model, load=load, progress=progress)
        on_failure.pop_all()
    return driver


def run(
    model: ModelSource,
    data: DataSource,
    *,
    port: str | ByteStream,
    load: bool = False,
    baud: int = DEFAULT_BAUD,
    timeout: float = 1.0,
    table: TableOptions = TableOptions(),
    progress: Progress = silent,
) -> Ran:
    """Label each row on the board, and compare with the software model. `connect` describes the options."""
    model = as_model(model)
    rows = load_rows(model, data, table)
    with connect(model, port, load=load, baud=baud, timeout=timeout, progress=progress) as board:
        link, simulated = board.description, hasattr(board.port, "clocks")

        def now() -> float:
            return (
                getattr(board.port, "clocks", 0) / link.clock if simulated else time.perf_counter()
            )

        start = now()
        decisions = board.decide(rows.codes)
        seconds = now() - start
    return Ran(
        labels=model.labels(decisions),
        disagreements=board.disagreements,
        accuracy=None if rows.labels is None else float((decisions == rows.labels).mean()),
        simulated=simulated,
        latency=link.latency,
        clock=link.clock,
        baud=link.baud,
        rows_per_second=len(decisions) / seconds,
        resent=board.link.resent,
        notes=rows.notes,
    )


def _open(name: str, model: Model, load: bool, baud: int, timeout: float) -> ByteStream:
    kind, _, folder = name.partition(":")
    if kind not in ("sim", "bitstream"):
        if baud < 1 or not 0 < timeout <= 3600:
            raise HwmadError(
                f"give a baud rate above 0 and a timeout of up to 3600 seconds, not {baud} and {timeout}"
            )
        # The longest request and reply are on the wire for this long, with every byte escaped.
        return SerialPort(
            name, baud=baud, timeout=timeout + 10 * (model.encoding.width / 4 + 400) / baud
        )
    from hwmad.verify.board.simulated import (
        SimulatedBoard,  # Numba is slow to import, and a real board does not need it.
    )
    from hwmad.verify.board.unpacked import UnpackedBitstream

    if kind == "bitstream":
        return UnpackedBitstream(Path(folder))
    if folder:
        return SimulatedBoard.built(Path(folder))
    if load:
        every = foldings(model)
        return SimulatedBoard.folded(model, every[len(every) // 2].interval)
    return SimulatedBoard.parallel(model)
