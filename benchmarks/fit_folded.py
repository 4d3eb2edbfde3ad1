"""Fit a family's `FoldedCosts` to what Yosys and nextpnr measure on small generated folded cores.

    python benchmarks/fit_folded.py [FAMILY ...] [--cores N]

Run it after a change to the folded core's gateware. It prints the fitted constants beside those in
use, with the errors of both, and changes nothing.

The estimate is for a real design, which keeps a small memory in LUT RAM if its family has that. So
these cores are synthesized with LUT RAM, which `emit --synth` turns off.
"""

from dataclasses import asdict, replace
from unittest import mock

import numpy as np
from common import argument_parser
from designs import random_network
from scipy.optimize import nnls

from hwmad.circuit.options import CoreOptions
from hwmad.cost.folded import folded_terms
from hwmad.export.design import make_design
from hwmad.fpga.synthesis import measure
from hwmad.fpga.tools import ToolError
from hwmad.targets import find_target

ONE_BIT = [-1, 1]
TWO_BITS = [-2, -1, 0, 1]
FOUR_BITS = range(-8, 8)

# Each core is a shape, the values of its weights, and a fold. The first eight already vary the
# number of layers, the bits added on a clock and the bits stored in logic, each on its own.
CORES = (
    ((16, 4), ONE_BIT, 16),
    ((24, 12, 4), ONE_BIT, 6),
    ((32, 16, 8, 4), ONE_BIT, 64),
    ((40, 10), FOUR_BITS, 20),
    ((12, 8, 6, 3), TWO_BITS, 4),
    ((64, 32, 5), TWO_BITS, 256),
    ((20, 3), TWO_BITS, 2),
    ((48, 24, 6), FOUR_BITS, 48),
    ((200, 64, 10), ONE_BIT, 128),
    ((100, 40, 20, 10), TWO_BITS, 400),
    ((128, 16), ONE_BIT, 16),
    ((30, 30, 30, 30, 5), ONE_BIT, 30),
    ((300, 48, 8), FOUR_BITS, 1000),
    ((8, 6, 2), FOUR_BITS, 3),
    ((90, 60, 12), TWO_BITS, 60),
    ((60, 20, 10, 4), FOUR_BITS, 100),
    # These read hundreds of weight bits on each clock, as a core that fills a board does.
    ((300, 100, 6), FOUR_BITS, 250),
    ((600, 80, 8), ONE_BIT, 100),
    ((250, 150, 5), TWO_BITS, 150),
    ((500, 60, 30, 10), TWO_BITS, 220),
)

XC7_RAM_SITES = {"RAM32M": 4, "RAM64M": 4, "RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1D": 4}
"""The LUT sites that each 7-series LUT RAM takes. On an ECP5, nextpnr counts them itself."""


def with_lut_ram(target):
    """The `target`, but with a measuring script that uses LUT RAM, and a count that includes it."""
    recipe = target.synthesis

    def count_cells(module):
        kinds = [cell["type"] for cell in module["cells"].values()]
        rams = [kind for kind in kinds if kind.startswith("RAM") and not kind.startswith("RAMB")]
        return recipe.count_cells(module) + sum(XC7_RAM_SITES[kind] for kind in rams)

    changed = replace(
        recipe,
        script=recipe.script.replace(" -nolutram", ""),
        count_cells=recipe.count_cells and count_cells,
    )
    return replace(target, synthesis=changed)


def measure_core(family, shape, values, fold):
    """The terms of a generated core's estimate, and the cells that the tools give it."""
    model = random_network(shape, values, seed=31)
    design = make_design(model, CoreOptions(family=family, fold=fold))
    with mock.patch(f"hwmad.targets.{family}.TARGET", with_lut_ram(find_target(family))):
        cells = measure(design.verilog, design.manifest.name, family, place=False).cells
    return folded_terms(model, design.core.folding, family), cells


def estimated_cells(terms, constants):
    return terms.known + sum(count * constants[name] for name, count in terms.counts.items())


def fit(samples, names):
    """The constants with these `names`, fitted to the (terms, cells) `samples`.

    It is least squares on the relative error, with no constant below 0.
    """
    rows = [[terms.counts[name] / cells for name in names] for terms, cells in samples]
    unexplained = [1 - terms.known / cells for terms, cells in samples]
    if np.linalg.matrix_rank(rows) < len(names):
        raise SystemExit("these cores are too few to tell the constants apart: raise --cores")
    solution, _ = nnls(rows, unexplained)
    return dict(zip(names, solution.tolist(), strict=True))


def describe(samples, constants):
    errors = [abs(estimated_cells(terms, constants) / cells - 1) for terms, cells in samples]
    values = ", ".join(f"{name}={value:.3g}" for name, value in constants.items())
    return f"FoldedCosts({values}), error: median {np.median(errors):.1%}, most {max(errors):.1%}"


def report(family, cores):
    target = find_target(family)
    in_use = asdict(target.folded_costs)

    samples = []
    for shape, values, fold in cores:
        try:
            terms, cells = measure_core(family, shape, values, fold)
        except ToolError as error:
            print(f"{family} {shape} fold {fold} is left out: {error}")
            continue
        samples.append((terms, cells))
        estimate = estimated_cells(terms, in_use)
        print(
            f"{family} {shape} fold {fold}: {cells:,} cells, estimate {estimate:,.0f}", flush=True
        )

    print(family, "in use:", describe(samples, in_use))
    print(family, "fitted:", describe(samples, fit(samples, list(in_use))))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("families", nargs="*", default=["ice40", "ecp5", "xc7", "generic"])
    parser.add_argument("--cores", type=int, default=len(CORES), help="how many cores to measure")
    arguments = parser.parse_args()
    for family in arguments.families:
        report(family, CORES[: arguments.cores])


if __name__ == "__main__":
    main()
