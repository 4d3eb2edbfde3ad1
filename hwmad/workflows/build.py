"""From a model to a board's bitstream."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from hwmad.errors import HwmadError
from hwmad.export.design import make_streaming_core
from hwmad.export.folder import check_replaceable, remove_generated, write_generated
from hwmad.export.verilog import to_verilog
from hwmad.files import PathLike, digest
from hwmad.fpga.boards import Board, find_board
from hwmad.fpga.fit import Candidate, candidates, refusal
from hwmad.fpga.flow import FAMILY_FILES, MODULE, Products, file_names, make_bitstream
from hwmad.fpga.record import RECORD, BuildRecord
from hwmad.fpga.runner import OverfullError
from hwmad.link.core import LinkedCore
from hwmad.link.protocol import DEFAULT_BAUD, Description
from hwmad.link.uart import MIN_DIVISOR
from hwmad.model.file import ModelSource, as_model, model_id
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.targets.target import Chip

_LOWEST_BAUD = 1200
_BAUD_TOLERANCE = 0.02


class TimingError(HwmadError):
    """The design was routed, and is too slow for the board's clock."""


@dataclass(frozen=True)
class Built(BuildRecord):
    """The result of `build`: all that build.json holds (see `BuildRecord`), and four things more.

    Attributes
    ----------
    folder
        Where the files were written.
    chip
        The board's chip, with the number of cells and block RAMs that it has.
    cached
        Whether the bitstream came from the cache.
    window
        A scanning model's window, or None for any other.
    """

    folder: Path
    chip: Chip
    cached: bool
    window: tuple[int, ...] | None = None


def build(
    model: ModelSource,
    output: PathLike,
    *,
    board: str,
    fold: int | str | None = None,
    stages: int | None = None,
    baud: int = DEFAULT_BAUD,
    seed: int = 1,
    force: bool = False,
    progress: Progress = silent,
) -> Built:
    """Make a bitstream that meets a board's clock. No board is touched: `flash` does that.

    Parameters
    ----------
    model
        A model, or the path of its file.
    output
        The folder for the bitstream, build.json, nextpnr's report.json and the tools' logs.
    board
        A board's name, such as "icebreaker", or your own Amaranth platform as "module:Class".
    fold
        Build a folded core that takes up to this many clocks for each sample, or with "auto" the
        fastest one that fits. By default the core is fully parallel. A scanning model cannot be
        folded.
    stages
        A parallel core's pipeline stages, or those of a scanning core's network. By default, as
        many as the board's clock needs.
    baud
        The serial link's rate.
    seed
        The placer's seed.
    force
        Also replace files that hwmad did not write, or that have changed since it wrote them.
    progress
        Is told of each step.

    Returns
    -------
    Built
        Where the bitstream is, and the design's size and speed.

    Raises
    ------
    TimingError
        If no core that was tried is fast enough for the board's clock.
    HwmadError
        If the model does not fit, or an option is wrong.
    """
    model = as_model(model)
    chosen_board = find_board(board)
    folder = Path(output)
    _check_baud(chosen_board, baud)
    if fold is not None and stages is not None:
        raise HwmadError("a folded core sets its own stages: leave out --stages, or else --fold")
    if stages is not None and stages < 1:
        raise HwmadError(f"a core on a board needs at least one stage, not {stages}")
    check_replaceable(folder, [] if force else [RECORD, *file_names(chosen_board)])

    progress("Planning the logic", None)
    cores = candidates(model, chosen_board, fold=_parse_fold(fold), stages=stages)
    link, products = _first_to_meet_timing(
        model, chosen_board, cores, baud=baud, seed=seed, progress=progress
    )

    record = _record(model, chosen_board, link, products)
    write_generated(folder, products.files | {RECORD: record.to_json()}, force=force)
    # An earlier build for another family may have left its bitstream and its constraints.
    remove_generated(folder, FAMILY_FILES - products.files.keys())

    recorded = {field.name: getattr(record, field.name) for field in fields(BuildRecord)}
    window = model.scan.window if model.scan else None
    return Built(
        **recorded, folder=folder, chip=chosen_board.chip, cached=products.cached, window=window
    )


def _first_to_meet_timing(
    model: Model, board: Board, cores: list[Candidate], *, baud: int, seed: int, progress: Progress
) -> tuple[Description, Products]:
    """Build each candidate in turn until one fits and is fast enough."""
    failures: list[HwmadError] = []
    for candidate in cores:
        option = f"--fold {candidate.fold}" if candidate.fold else f"--stages {candidate.stages}"
        progress(f"Writing the Verilog, with {option}", None)
        core = make_streaming_core(model, candidate.options(model, board))
        design = LinkedCore(core, model, clock=board.clock, baud=baud)
        verilog = to_verilog(design, MODULE)

        try:
            products = make_bitstream(verilog, board, seed=seed, progress=progress)
        except OverfullError:
            failures.append(refusal(model, board, candidate))
            if candidate.fold:
                continue  # The next folding is smaller.
            break  # More stages would only be larger.

        fmax = products.report.fmax or 0
        if fmax * 1e6 >= board.clock:
            return design.description, products
        failures.append(
            TimingError(
                f"missed timing: with {option} the design reaches {fmax:.1f} MHz, "
                f"and the {board.name}'s clock is {board.clock / 1e6:g} MHz. "
                "Try a larger number there, another --seed, or a smaller model"
            )
        )
    raise failures[-1]


def _record(model: Model, board: Board, link: Description, products: Products) -> BuildRecord:
    bitstream = board.bitstream.file
    report = products.report
    return BuildRecord(
        board=board.name,
        model_id=model_id(model),
        bitstream=bitstream,
        bitstream_digest=digest(products.files[bitstream]),
        link=link,
        cells=report.cells,
        flip_flops=report.flip_flops,
        block_rams=report.block_rams,
        fmax=report.fmax or 0,
    )


def _parse_fold(fold: int | str | None) -> int | Literal["auto"] | None:
    if not isinstance(fold, str):
        return fold
    if fold.isdecimal():
        return int(fold)
    if fold.lower() != "auto":
        raise HwmadError(f"the fold must be a number of clocks, or auto, not {fold!r}")
    return "auto"


def _check_baud(board: Board, baud: int) -> None:
    if not _can_make_baud(board.clock, baud):
        raise HwmadError(
            f"the {board.name}'s clock of {board.clock / 1e6:g} MHz cannot make {baud:,} baud: "
            f"choose a --baud from {_LOWEST_BAUD:,} to {board.clock // MIN_DIVISOR:,} "
            "that nearly divides it, such as 115200"
        )


def _can_make_baud(clock: int, baud: int) -> bool:
    """Whether a whole number of clocks for each bit comes close enough to the rate."""
    if baud < _LOWEST_BAUD:
        return False
    divisor = round(clock / baud)
    if divisor < MIN_DIVISOR:
        return False
    actual_baud = clock / divisor
    return abs(actual_baud / baud - 1) <= _BAUD_TOLERANCE
