"""Measure a chip's `slowness` and `growth`, by building small generated models for its board.

    python benchmarks/fit_chips.py BOARD ... [--models N]

The constants in use are bounds, so each should be the largest measured ratio, rounded up. The
script changes nothing, and needs the board's tools but not the board.
"""

import tempfile
from typing import NamedTuple

from common import argument_parser
from designs import random_network

import hwmad
from hwmad.circuit.plan import plan
from hwmad.cost.core import parallel_size
from hwmad.fpga.boards import LINK_CELLS, find_board

LINK_BUS_WIDTH = 8

# Each model is a shape, the values of its weights, and the fan-in of its units. They are large
# enough that their logic, and not the serial link, sets the clock and the growth.
MODELS = (
    ((48, 20, 5), [-1, 0, 1], None),
    ((30, 12, 4), range(-7, 8), None),
    ((120, 48, 16, 6), [-2, -1, 1, 2], 8),
    ((64, 32, 8), [-1, 1], None),
)


class Ratios(NamedTuple):
    slowness: float
    growth: float


def measure_ratios(model, board):
    """Build the model with the stages that `build` tries first, and compare it with its plan."""
    timing = plan(model, family=board.family, stages=1).timing
    stages = timing.fewest_stages(board.clock / 1e6 * board.chip.slowness)
    circuit = plan(model, family=board.family, stages=stages)
    with tempfile.TemporaryDirectory() as folder:
        built = hwmad.build(model, folder, board=board.name, stages=stages)

    # Growth applies to the planned logic alone, and not to the registers or the link around it.
    expected_cells = parallel_size(circuit, LINK_BUS_WIDTH).cells + LINK_CELLS
    growth = 1 + (built.cells - expected_cells) / circuit.cells
    planned_fmax = timing.fmax(stages)
    ratios = Ratios(slowness=planned_fmax / built.fmax, growth=growth)

    print(
        f"{board.name} {model.hardware.shape}, {stages} stages: "
        f"{built.fmax:.1f} MHz (plan {planned_fmax:.1f}), slowness {ratios.slowness:.2f}; "
        f"{built.cells:,} cells (plan {expected_cells:,}), growth {ratios.growth:.2f}",
        flush=True,
    )
    return ratios


def report(board, models):
    measured = []
    for shape, values, fan_in in models:
        model = random_network(shape, values, fan_in=fan_in, seed=41)
        try:
            measured.append(measure_ratios(model, board))
        except hwmad.HwmadError as error:
            # A build that misses timing is itself evidence that `slowness` is too low.
            print(f"{board.name} {shape} was not built: {error}", flush=True)
    if not measured:
        raise SystemExit(f"no model could be built for the {board.name}")

    for name in Ratios._fields:
        largest = max(getattr(ratios, name) for ratios in measured)
        print(f"{board.name} {name}: at most {largest:.2f}, in use {getattr(board.chip, name):g}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("boards", nargs="+")
    parser.add_argument("--models", type=int, default=len(MODELS), help="how many models to build")
    arguments = parser.parse_args()
    for name in arguments.boards:
        report(find_board(name), MODELS[: arguments.models])


if __name__ == "__main__":
    main()
