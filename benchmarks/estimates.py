"""The size that `emit` prints, beside what Yosys and nextpnr measure, on generated models with 10-bit fields.

python benchmarks/estimates.py [FAMILY ...]
"""

import sys
import tempfile

import numpy as np
from designs import random_network

import hwmad
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.fpga.synthesis import measure

SHAPES = {(40, 24, 3): 6, (130, 60, 8): 9, (420, 120, 4): 5}
"""Each with the fan-in of its hidden units."""
CORES = (
    {},
    {"bus_width": 8},
    {"bus_width": 64, "stages": 5, "scores": True},
    {"bus_width": 8, "fold": 200},
)


def sensor_model(shape, fan_in):
    """Two cuts on round codes for each field."""
    random = np.random.default_rng(shape)
    hidden = random_network(shape[:2], [-3, -2, -1, 1, 2, 3], fan_in=fan_in, seed=21).integer.layers
    readout = random_network(shape[1:], [-1, 0, 0, 1], seed=22)
    fields = tuple(Field(f"f{index}", 10) for index in range(shape[0] // 2))
    cuts = tuple(
        Cut(index // 2, ">=", 64 * int(random.integers(1, 16))) for index in range(shape[0])
    )
    network = hwmad.Network((*hidden, *readout.integer.layers), "argmax")
    return hwmad.Model(Encoding(fields, cuts), readout.classes, network)


print("| family | network | options | cells: estimate, measured | flip-flops |")
print("|---|---|---|--:|--:|")
for family in sys.argv[1:] or ("ice40", "ecp5", "xc7"):
    for shape, fan_in in SHAPES.items():
        for options in CORES:
            with tempfile.TemporaryDirectory() as folder:
                core = hwmad.emit(sensor_model(shape, fan_in), folder, family=family, **options)
                found = measure(core.verilog.read_text(), core.manifest.name, family, place=False)
            pairs = (
                (core.estimated_cells, found.cells),
                (core.estimated_flip_flops, found.flip_flops),
            )
            figures = " | ".join(
                f"{guess:,}, {real:,} ({guess / real - 1:+.0%})" for guess, real in pairs
            )
            print(f"| {family} | {shape} | {options} | {figures} |", flush=True)
