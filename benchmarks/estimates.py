"""Compare the size that `emit` prints with what Yosys and nextpnr measure.

    python benchmarks/estimates.py [FAMILY ...]

The models are generated, and have 10-bit fields.
"""

import sys
import tempfile

import numpy as np
from designs import random_network

import hwmad
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.fpga.synthesis import measure

SHAPES = {(40, 24, 3): 6, (130, 60, 8): 9, (420, 120, 4): 5}
"""Each shape of network, with the fan-in of its hidden units."""
CORES = (
    {},
    {"bus_width": 8},
    {"bus_width": 64, "stages": 5, "scores": True},
    {"bus_width": 8, "fold": 200},
)


def sensor_model(shape, fan_in):
    """A model with two cuts on each field. Their codes are round, as those of training are."""
    inputs, units, classes = shape
    random = np.random.default_rng(shape)
    fields = tuple(Field(f"f{index}", 10) for index in range(inputs // 2))
    cuts = tuple(Cut(index // 2, ">=", 64 * int(random.integers(1, 16))) for index in range(inputs))

    hidden = random_network((inputs, units), [-3, -2, -1, 1, 2, 3], fan_in=fan_in, seed=21)
    readout = random_network((units, classes), [-1, 0, 0, 1], seed=22)
    network = hwmad.Network((*hidden.integer.layers, *readout.integer.layers), "argmax")
    return hwmad.Model(Encoding(fields, cuts), readout.classes, integer=network)


def compared(estimated, measured):
    return f"{estimated:,}, {measured:,} ({estimated / measured - 1:+.0%})"


def print_row(family, shape, fan_in, options):
    with tempfile.TemporaryDirectory() as folder:
        core = hwmad.emit(sensor_model(shape, fan_in), folder, family=family, **options)
        measured = measure(core.verilog.read_text(), core.manifest.name, family, place=False)
    cells = compared(core.estimated_cells, measured.cells)
    flip_flops = compared(core.estimated_flip_flops, measured.flip_flops)
    print(f"| {family} | {shape} | {options} | {cells} | {flip_flops} |", flush=True)


def main():
    print("| family | network | options | cells: estimate, measured | flip-flops |")
    print("|---|---|---|--:|--:|")
    for family in sys.argv[1:] or ("ice40", "ecp5", "xc7"):
        for shape, fan_in in SHAPES.items():
            for options in CORES:
                print_row(family, shape, fan_in, options)


if __name__ == "__main__":
    main()
