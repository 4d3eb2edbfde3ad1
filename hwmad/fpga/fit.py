"""Choose, before synthesis, the form of a model that a board can hold, or refuse it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from hwmad.circuit.estimate import estimate
from hwmad.circuit.plan import plan
from hwmad.cost.core import bits_read, gatherer_size, parallel_size
from hwmad.cost.folded import folded_estimate
from hwmad.errors import HwmadError
from hwmad.folded.folding import Folding, foldings
from hwmad.folded.folding import fold as plan_folding
from hwmad.fpga.boards import LINK_BLOCK_RAMS, LINK_CELLS, Board
from hwmad.model.model import Model

ATTEMPTS = 3
_COMFORTABLE = 0.9  # The share of the cells that `auto` may plan to fill.
_HOPELESS = 1.5  # Past this share, the quick estimate is enough to refuse.
_BUS_WIDTH = 8


@dataclass(frozen=True)
class Candidate:
    """A parallel core of `stages`, or one folded by `fold`. The figures are estimates, and include the link."""

    cells: int
    block_rams: int = LINK_BLOCK_RAMS
    stages: int | None = None
    fold: int | None = None

    def within(self, board: Board, share: float = 1) -> bool:
        return self.cells <= share * board.chip.cells and self.block_rams <= board.chip.block_rams


def candidates(
    model: Model, board: Board, *, fold: int | Literal["auto"] | None, stages: int | None
) -> list[Candidate]:
    """What to build, and then what to try if that misses timing or outgrows its estimate."""
    if fold is None:
        fits = _parallel(model, board, stages)
    elif fold == "auto":
        fits = list(islice(_fitting_folds(model, board), ATTEMPTS))
        fits = fits or [
            min(_folded(model, board, foldings(model)), key=lambda fit: (fit.block_rams, fit.cells))
        ]
    else:
        fits = list(_folded(model, board, [plan_folding(model, fold)]))
    if not fits[0].within(board):
        raise refusal(model, board, fits[0])
    return [fit for fit in fits if fit.within(board)]


def refusal(model: Model, board: Board, fit: Candidate) -> HwmadError:
    """Why `fit` is too large, and what would not be."""
    if fit.block_rams > board.chip.block_rams:
        need = f"{fit.block_rams:,} block RAMs, of {board.chip.block_rams}"
    else:
        need = f"about {fit.cells:,} cells with the link, of {board.chip.cells:,}"
    other = next((other for other in _fitting_folds(model, board) if other.fold != fit.fold), None)
    folding = (
        f"Build it with `--fold {other.fold}` (about {other.cells:,} cells), or"
        if other
        else "No folding fits, so"
    )
    form = f"folded by {fit.fold}, " if fit.fold else ""
    return HwmadError(
        f"{form}the model does not fit the {board.name}: it needs {need}. {folding} take a larger board, "
        f"or train one with fewer units and weights: `hwmad train --board {board.name}`"
    )


def _parallel(model: Model, board: Board, stages: int | None) -> list[Candidate]:
    rough = Candidate(round(estimate(model, board.family).cells * board.chip.growth) + LINK_CELLS)
    if not rough.within(board, _HOPELESS):
        return [rough]
    circuit = plan(model, family=board.family, stages=stages or 1)
    least = circuit.timing.fewest_stages(board.clock / 1e6 * board.chip.slowness)
    counts = (
        [least + attempt * -(-least // 3) for attempt in range(ATTEMPTS)]
        if stages is None
        else [stages]
    )
    logic_growth = round(circuit.cells * (board.chip.growth - 1))
    sizes = {count: parallel_size(replace(circuit, stages=count), _BUS_WIDTH) for count in counts}
    return [
        Candidate(size.cells + logic_growth + LINK_CELLS, stages=count)
        for count, size in sizes.items()
    ]


def _folded(model: Model, board: Board, choices: Iterable[Folding]) -> Iterator[Candidate]:
    gatherer = gatherer_size(
        board.target.cell_fabric or board.target.fabric,
        model.encoding.width,
        bits_read(model),
        _BUS_WIDTH,
    )
    for folding in choices:
        cost = folded_estimate(model, folding, board.family)
        yield Candidate(
            LINK_CELLS + gatherer.cells + cost.cells,
            cost.block_rams + LINK_BLOCK_RAMS,
            fold=folding.interval,
        )


def _fitting_folds(model: Model, board: Board) -> Iterator[Candidate]:
    """From the fastest that fits, each clearly smaller than the one before."""
    share = _COMFORTABLE
    for fit in _folded(model, board, foldings(model)):
        if fit.within(board, share):
            share = 0.85 * fit.cells / board.chip.cells
            yield fit
