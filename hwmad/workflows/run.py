"""Classify rows on a board, real or simulated."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.data.windows import Windows
from hwmad.errors import HwmadError
from hwmad.folded.folding import foldings
from hwmad.link.driver import Driver, check_loadable
from hwmad.link.host import ByteStream
from hwmad.link.protocol import BITS_PER_CHARACTER, DEFAULT_BAUD, classify_bytes
from hwmad.link.serial_port import SerialPort
from hwmad.model.file import ModelSource, as_model
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows
from hwmad.progress import Progress, silent

_LONGEST_TIMEOUT = 3600
_LONGEST_REPLY_BYTES = 400  # The reply to an identify request, rounded up.


@runtime_checkable
class SimulatedPort(ByteStream, Protocol):
    """A port to a simulated board, which keeps its own time.

    Attributes
    ----------
    clocks
        How many of the board's clocks have been simulated.
    """

    clocks: int


@dataclass(frozen=True)
class Ran:
    """What `run` found. For a scanning model, a row is a window.

    Attributes
    ----------
    labels
        The board's label for each row.
    disagreements
        How many of those differ from the software model's.
    accuracy
        The share of them that the data says are right, or None if the data has no labels. Of
        windows, only those count that have one of the model's classes throughout.
    simulated
        Whether the board was a simulated one.
    latency
        The core's own latency, in clocks.
    clock
        The frequency of the board's clock, in hertz.
    baud
        The rate of the link.
    rows_per_second
        The throughput over the link. On a simulated board it is in simulated time.
    resent
        How many requests had to be repeated.
    notes
        What the user should know about how the data was read.
    files, starts
        For a scanning model, each window's file and how many samples of that file come before it.
        For any other model they are None.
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
    files: list[str] | None = None
    starts: list[int] | None = None


class _Data(NamedTuple):
    """The `codes` to classify, the `labels` of the rows that are `scored`, and parts of `Ran`."""

    codes: Codes | Windows
    labels: NDArray[np.int64] | None
    scored: slice | NDArray[np.bool_]
    notes: tuple[str, ...]
    files: list[str] | None = None
    starts: list[int] | None = None


def connect(
    model: ModelSource,
    port: str | ByteStream,
    *,
    load: bool = False,
    baud: int = DEFAULT_BAUD,
    timeout: float = 1.0,
    progress: Progress = silent,
) -> Driver:
    """Open a board, and check that it holds a model.

    Parameters
    ----------
    model
        The model, or its file.
    port
        An open port, or one of these names:

        - a serial port, such as `/dev/ttyUSB1` or `COM4`;
        - `sim`, a simulated board that is made for the model;
        - `sim:DIR`, a simulation of the Verilog that `build` wrote to DIR;
        - `bitstream:DIR`, a simulation of the iCE40 bitstream in DIR.
    load
        Load the model's weights into the board, which must have a folded core.
    baud
        The rate that the bitstream was built for. It is used only to open a serial port.
    timeout
        How many seconds late a reply may be. It too is used only to open a serial port.
    progress
        Is told what is being done, and how far it has got.

    Returns
    -------
    Driver
        The board. Use it in a `with` block, which closes the port.
    """
    model = as_model(model)
    if load:
        check_loadable(model)
    with ExitStack() as on_failure:
        if isinstance(port, str):
            progress(f"Opening {port}", None)
            port = _open(port, model, load=load, baud=baud, timeout=timeout)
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
    """Label each row on a board, and compare the labels with the software model's.

    Parameters
    ----------
    model
        The model, or its file.
    data
        The rows: a file, an array or a data frame. For a scanning model, also recordings.
    port, load, baud, timeout
        Which board to use, and how. See `connect`. The port is closed afterwards.
    table
        How to read `data`.
    progress
        Is told what is being done, and how far it has got.

    Returns
    -------
    Ran
        The labels, the number that disagree, and the speed.
    """
    model = as_model(model)
    rows = _read(model, data, table)
    with connect(model, port, load=load, baud=baud, timeout=timeout, progress=progress) as board:
        start = _seconds_on(board)
        decisions = board.decide(rows.codes)
        seconds = _seconds_on(board) - start

    is_right = None if rows.labels is None else decisions[rows.scored] == rows.labels
    return Ran(
        labels=model.labels(decisions),
        disagreements=board.disagreements,
        accuracy=None if is_right is None else float(is_right.mean()),
        simulated=isinstance(board.port, SimulatedPort),
        latency=board.description.latency,
        clock=board.description.clock,
        baud=board.description.baud,
        rows_per_second=len(decisions) / seconds,
        resent=board.link.resent,
        notes=rows.notes,
        files=rows.files,
        starts=rows.starts,
    )


def _read(model: Model, data: DataSource, table: TableOptions) -> _Data:
    if not model.scan:
        rows = load_rows(model, data, table)
        return _Data(codes=rows.codes, labels=rows.labels, scored=slice(None), notes=rows.notes)

    scanned = load_windows(model, data, table)
    windows = scanned.windows
    scored = windows.labels >= 0
    files, starts = scanned.origins()
    return _Data(
        codes=windows,
        labels=windows.labels[scored] if scored.any() else None,
        scored=scored,
        notes=scanned.notes,
        files=files,
        starts=starts,
    )


def _seconds_on(board: Driver) -> float:
    """The time as the board sees it, from an arbitrary start."""
    if isinstance(board.port, SimulatedPort):
        return board.port.clocks / board.description.clock
    return time.perf_counter()


def _open(name: str, model: Model, *, load: bool, baud: int, timeout: float) -> ByteStream:
    kind, _, folder = name.partition(":")
    if kind not in ("sim", "bitstream"):
        return _open_serial_port(name, model, baud=baud, timeout=timeout)

    # Numba is slow to import, and a real board does not need it.
    from hwmad.verify.board.simulated import SimulatedBoard
    from hwmad.verify.board.unpacked import UnpackedBitstream

    if kind == "bitstream":
        return UnpackedBitstream(Path(folder))
    if folder:
        return SimulatedBoard.built(Path(folder))
    if model.scan:
        return SimulatedBoard.scanning(model)
    if load:
        # Only a folded core can be loaded. Any folding would do, so this takes the middle one.
        choices = foldings(model)
        return SimulatedBoard.folded(model, choices[len(choices) // 2].interval)
    return SimulatedBoard.parallel(model)


def _open_serial_port(name: str, model: Model, *, baud: int, timeout: float) -> SerialPort:
    if baud < 1 or not 0 < timeout <= _LONGEST_TIMEOUT:
        raise HwmadError(
            f"give a baud rate above 0 and a timeout of up to {_LONGEST_TIMEOUT} seconds, "
            f"not {baud} and {timeout}"
        )

    # A reply is not late until its request and it have had the time to cross the wire.
    longest_request_bytes = 2 * classify_bytes(model)  # Every byte may need an escape.
    seconds_on_wire = BITS_PER_CHARACTER * (longest_request_bytes + _LONGEST_REPLY_BYTES) / baud
    return SerialPort(name, baud=baud, timeout=timeout + seconds_on_wire)
