"""From a model to a board's bitstream."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from hwmad.errors import HwmadError
from hwmad.export.folder import check_replaceable, remove_generated, write_generated
from hwmad.export.verilog import to_verilog
from hwmad.files import PathLike, digest
from hwmad.folded.core import FoldedCore
from hwmad.fpga.boards import Board, find_board
from hwmad.fpga.fit import Candidate, candidates, refusal
from hwmad.fpga.flow import (
    FAMILY_FILES,
    MODULE,
    OverfullError,
    Products,
    file_names,
    make_bitstream,
)
from hwmad.fpga.record import RECORD, Build
from hwmad.gateware.core import Core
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
class Built(Build):
    """A build's record, with where it is, the chip's size, and whether the tools' work came from the cache."""

    folder: Path
    chip: Chip
    cached: bool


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
    """Write a bitstream that meets timing, with nextpnr's report.json, to the folder `output`. No board is touched.

    The core is fully parallel, with as many `stages` as the board's clock needs, unless `fold` is given: a number of
    clocks for a sample, or "auto" for the fastest that fits. `seed` is the placer's.
    """
    model, target, folder = as_model(model), find_board(board), Path(output)
    _check_baud(target, baud)
    if fold is not None and stages is not None:
        raise HwmadError("a folded core sets its own stages: leave out --stages, or else --fold")
    if stages is not None and stages < 1:
        raise HwmadError(f"a core on a board needs at least one stage, not {stages}")
    check_replaceable(folder, [] if force else [RECORD, *file_names(target)])
    progress("Planning the logic", None)
    fits = candidates(model, target, fold=_clocks(fold), stages=stages)
    link, products = _first_to_meet_timing(model, target, fits, baud, seed, progress)
    bitstream, figures = file_names(target)[0], asdict(products.report)
    record = Build(
        target.name, model_id(model), bitstream, digest(products.files[bitstream]), link, **figures
    )
    write_generated(folder, products.files | {RECORD: record.to_json()}, force=force)
    remove_generated(
        folder, FAMILY_FILES - products.files.keys()
    )  # Those of an earlier build, for another family.
    return Built(**vars(record), folder=folder, chip=target.chip, cached=products.cached)


def _first_to_meet_timing(
    model: Model, board: Board, fits: list[Candidate], baud: int, seed: int, progress: Progress
) -> tuple[Description, Products]:
    failures: list[HwmadError] = []
    for fit in fits:
        form = f"--fold {fit.fold}" if fit.fold else f"--stages {fit.stages}"
        progress(f"Elaborating with {form}", None)
        core = (
            FoldedCore(model, fold=fit.fold, family=board.family, bus_width=8)
            if fit.fold
            else Core(model, family=board.family, stages=fit.stages, bus_width=8)
        )
        design = LinkedCore(core, model, clock=board.clock, baud=baud)
        try:
            products = make_bitstream(
                to_verilog(design, MODULE), board, seed=seed, progress=progress
            )
        except OverfullError:
            failures.append(refusal(model, board, fit))
            if fit.fold:
                continue
            break  # More stages would only be larger.
        fmax = products.report.fmax or 0
        if fmax * 1e6 >= board.clock:
            return design.description, products
        failures.append(
            TimingError(
                f"missed timing: with {form} the design reaches {fmax:.1f} MHz, and the {board.name}'s clock is "
                f"{board.clock / 1e6:g} MHz. Try a larger number there, another --seed, or a smaller model"
            )
        )
    raise failures[-1]


def _clocks(fold: int | str | None) -> int | Literal["auto"] | None:
    if not isinstance(fold, str):
        return fold
    if fold.isdecimal():
        return int(fold)
    if fold.lower() != "auto":
        raise HwmadError(f"the fold must be a number of clocks, or auto, not {fold!r}")
    return "auto"


def _check_baud(board: Board, baud: int) -> None:
    divisor = round(board.clock / baud) if baud >= _LOWEST_BAUD else 0
    if divisor < MIN_DIVISOR or abs(board.clock / divisor / baud - 1) > _BAUD_TOLERANCE:
        raise HwmadError(
            f"the {board.name}'s clock of {board.clock / 1e6:g} MHz cannot make {baud:,} baud: choose a --baud from "
            f"{_LOWEST_BAUD:,} to {board.clock // MIN_DIVISOR:,} that nearly divides it, such as 115200"
        )
