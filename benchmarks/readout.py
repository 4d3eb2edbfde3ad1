"""The planner's cells for a plain readout: a count of bits for each class, and then the argmax.

    python benchmarks/readout.py

These are what a network of table units costs beside its tables and its encoder.
"""

import numpy as np
from common import argument_parser, print_header, print_row

from hwmad import Layer, Model, Network
from hwmad.circuit.plan import plan

FAMILIES = ("xc7", "ice40", "ecp5", "generic")
SIZES = ((7, 7), (7, 12), (10, 15), (10, 18), (26, 30), (6, 35), (10, 63), (10, 85), (10, 150))
"""The classes, and the bits that each one counts."""


def counting_model(classes, bits):
    weights = np.kron(np.eye(classes, dtype=int), [1] * bits)
    return Model.of_network(Network((Layer(weights, np.zeros(classes, dtype=int)),), "argmax"))


def main():
    argument_parser(__doc__).parse_args()
    print_header("classes × bits", *(f"{family}: a bit, a match" for family in FAMILIES))
    for classes, bits in SIZES:
        figures = []
        for family in FAMILIES:
            _, counts, argmax = plan(counting_model(classes, bits), family=family).part_cells
            figures.append(f"{counts / (classes * bits):.2f}, {argmax / (classes - 1):.1f}")
        print_row(f"{classes} × {bits}", *figures)


if __name__ == "__main__":
    main()
