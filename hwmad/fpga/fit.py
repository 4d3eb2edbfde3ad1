"""Choose, before synthesis, a core that a board can hold, or refuse the model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Literal

from hwmad.arithmetic import ceil_div
from hwmad.circuit.estimate import estimate
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.circuit.scanning.machine import Machine, plan_machine
from hwmad.cost.core import gatherer_size, parallel_size, used_input_bits
from hwmad.cost.folded import folded_estimate
from hwmad.cost.scan import machine_size
from hwmad.errors import HwmadError
from hwmad.folded.folding import Folding, foldings
from hwmad.folded.folding import fold as plan_folding
from hwmad.fpga.boards import LINK_BLOCK_RAMS, LINK_CELLS, Board
from hwmad.link.feeder import used_sample_bits
from hwmad.model.model import Model

_MOST_CANDIDATES = 3
_AUTO_SHARE = 0.9
"""The share of the chip's cells that `--fold auto` may plan to fill."""
_FALLBACK_SHARE = 0.85
"""A folding is worth trying next only if it takes at most this share of the last one's cells."""
_REFUSAL_SHARE = 1.5
"""Past this share of the chip's cells, the quick estimate is enough to refuse a model."""
_BUS_WIDTH = 8
"""The serial link delivers a sample byte by byte."""


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A core that might be built for a board.

    Attributes
    ----------
    cells, block_rams
        Estimates for the core and the serial link together.
    stages
        The pipeline stages, if the core is parallel. If it scans, those of its network.
    fold
        The clocks for each sample, if it is folded.
    """

    cells: int
    block_rams: int = LINK_BLOCK_RAMS
    stages: int | None = None
    fold: int | None = None

    def within(self, board: Board, share: float = 1) -> bool:
        """Whether it fits the block RAMs of `board`, and this `share` of its cells."""
        return self.cells <= share * board.chip.cells and self.block_rams <= board.chip.block_rams

    def options(self, model: Model, board: Board) -> CoreOptions:
        """The options that make this core of `model` for `board`."""
        bus_width = None if model.scan else _BUS_WIDTH  # The link gathers a scanning core's bytes.
        return CoreOptions(
            family=board.family, stages=self.stages, bus_width=bus_width, fold=self.fold
        )


def candidates(
    model: Model, board: Board, *, fold: int | Literal["auto"] | None, stages: int | None
) -> list[Candidate]:
    """The core to build, and then those to try if it misses timing or outgrows its estimate.

    Parameters
    ----------
    model
        The model to build.
    board
        The board that must hold it.
    fold
        The clocks for each sample, "auto" for the fastest folding that fits, or None for a
        parallel or a scanning core.
    stages
        A parallel or a scanning core's stages, or None for as many as the board's clock needs.

    Raises
    ------
    HwmadError
        If even the first does not fit.
    """
    if model.scan:
        # The number of clocks does not matter here, as every folding is refused.
        CoreOptions(fold=None if fold is None else 1).check_suits(model)
        found = _scanning(model, board, stages)
    elif fold is None:
        found = _parallel(model, board, stages)
    elif fold == "auto":
        found = list(islice(_fitting_folds(model, board), _MOST_CANDIDATES))
        if not found:
            found = [_smallest_fold(model, board)]
    else:
        found = list(_folded(model, board, [plan_folding(model, fold)]))

    if not found[0].within(board):
        raise refusal(model, board, found[0])
    return [candidate for candidate in found if candidate.within(board)]


def refusal(model: Model, board: Board, candidate: Candidate) -> HwmadError:
    """The error that says why this `candidate` of `model` is too large for `board`."""
    if candidate.block_rams > board.chip.block_rams:
        need = f"{candidate.block_rams:,} block RAMs, of {board.chip.block_rams}"
    else:
        need = f"about {candidate.cells:,} cells with the link, of {board.chip.cells:,}"

    if model.scan:
        window = "x".join(map(str, model.scan.window))
        advice = "A scanning core cannot be folded, so take a larger board, or train a smaller one"
        if model.scan.hop < model.scan.samples:
            advice += ", perhaps with a longer --hop"
        return HwmadError(
            f"the model does not fit the {board.name}: it needs {need}. "
            f"{advice}: `hwmad train --window {window} --board {board.name}`"
        )

    others = (other for other in _fitting_folds(model, board) if other.fold != candidate.fold)
    if other := next(others, None):
        advice = f"Build it with `--fold {other.fold}` (about {other.cells:,} cells), or"
    else:
        advice = "No folding fits, so"

    form = f"folded by {candidate.fold}, " if candidate.fold else ""
    return HwmadError(
        f"{form}the model does not fit the {board.name}: it needs {need}. "
        f"{advice} take a larger board, or train one with fewer units and weights: "
        f"`hwmad train --board {board.name}`"
    )


def _parallel(model: Model, board: Board, stages: int | None) -> list[Candidate]:
    """Parallel cores, with ever more stages unless their number is given."""
    chip = board.chip
    rough_cells = round(estimate(model, board.family).cells * chip.growth)
    rough = Candidate(cells=rough_cells + LINK_CELLS)
    if not rough.within(board, _REFUSAL_SHARE):
        return [rough]  # Planning so large a model would only delay its refusal.

    circuit = plan(model, family=board.family, stages=stages or 1)
    if stages is None:
        stage_counts = _stages_to_try(circuit.timing.fewest_stages(_planned_mhz(board)))
    else:
        stage_counts = [stages]

    other_cells = round(circuit.cells * (chip.growth - 1)) + LINK_CELLS
    found = []
    for count in stage_counts:
        size = parallel_size(replace(circuit, stages=count), _BUS_WIDTH)
        found.append(Candidate(cells=size.cells + other_cells, stages=count))
    return found


def _scanning(model: Model, board: Board, stages: int | None) -> list[Candidate]:
    """Scanning cores, with ever more stages in the network unless their number is given."""

    @cache
    def planned(count: int) -> Machine:
        return plan_machine(model, CoreOptions(family=board.family, stages=count))

    if stages is not None:
        return [_scanning_candidate(planned(stages), board)]

    mhz = _planned_mhz(board)
    parts = planned(1).parts
    assert parts, "only the plain style has no planned circuits"
    fewest = parts.network.timing.fewest_stages(mhz)
    argmax = (planned(fewest).parts or parts).argmax
    if argmax and argmax.stages < argmax.timing.fewest_stages(mhz):
        fewest += 1  # The argmax keeps up with a network only if that has more stages than usual.
    return [_scanning_candidate(planned(count), board) for count in _stages_to_try(fewest)]


def _scanning_candidate(machine: Machine, board: Board) -> Candidate:
    width = machine.model.encoding.width
    gatherer = gatherer_size(machine.fabric, width, used_sample_bits(machine), _BUS_WIDTH)
    size = machine_size(machine) + gatherer
    logic_cells = sum(circuit.cells for circuit in machine.circuits)
    return Candidate(
        cells=size.cells + round(logic_cells * (board.chip.growth - 1)) + LINK_CELLS,
        block_rams=size.block_rams + LINK_BLOCK_RAMS,
        stages=machine.stages,
    )


def _planned_mhz(board: Board) -> float:
    """The clock to ask of the planner's delay model, for the routed design to meet the board's."""
    return board.clock / 1e6 * board.chip.slowness


def _stages_to_try(fewest: int) -> list[int]:
    a_third_more = ceil_div(fewest, 3)
    return [fewest + retry * a_third_more for retry in range(_MOST_CANDIDATES)]


def _folded(model: Model, board: Board, choices: Iterable[Folding]) -> Iterator[Candidate]:
    """A candidate for each of these foldings."""
    fabric = board.target.folded_fabric
    gatherer = gatherer_size(fabric, model.encoding.width, used_input_bits(model), _BUS_WIDTH)
    for folding in choices:
        cost = folded_estimate(model, folding, board.family)
        yield Candidate(
            cells=LINK_CELLS + gatherer.cells + cost.cells,
            block_rams=cost.block_rams + LINK_BLOCK_RAMS,
            fold=folding.interval,
        )


def _fitting_folds(model: Model, board: Board) -> Iterator[Candidate]:
    """The fastest folded core that fits, and then others, each clearly smaller than the last."""
    share = _AUTO_SHARE
    for candidate in _folded(model, board, foldings(model)):
        if candidate.within(board, share):
            share = _FALLBACK_SHARE * candidate.cells / board.chip.cells
            yield candidate


def _smallest_fold(model: Model, board: Board) -> Candidate:
    every = _folded(model, board, foldings(model))
    return min(every, key=lambda candidate: (candidate.block_rams, candidate.cells))
