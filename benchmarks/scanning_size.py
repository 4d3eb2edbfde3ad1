"""Compare the size that `emit` prints for scanning cores with what Yosys and nextpnr measure.

    python benchmarks/scanning_size.py [FAMILY ...]

The models are generated. Each unit is one lookup table, and counts toward one class.
"""

import sys
import tempfile
from itertools import product
from math import prod

import numpy as np
from estimates import compared

import hwmad
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.fpga.synthesis import measure
from hwmad.model.scan import Quantity, Scan, Tap
from hwmad.targets import find_target


def signal_layout(channels, cuts, taps, random):
    """Cuts on 16-bit channels and on differences of their top 6 bits, with taps over 28 samples."""
    fields = tuple(Field(f"channel{index}", 16, signed=True) for index in range(channels))
    quantities = [Quantity(field=index) for index in range(channels)]
    for index, lag in product(range(channels), (1, 4)):
        quantities.append(Quantity(field=index, lag=(lag,), shift=10))

    steps = [2 if quantity.lag else 1024 for quantity in quantities]
    all_cuts = [Cut(at, ">=", step * n) for at, step in enumerate(steps) for n in range(-15, 16)]
    all_taps = [Tap(cut, (delay,)) for cut, delay in product(range(cuts), range(29))]
    return fields, quantities, some(all_cuts, cuts, random), some(all_taps, taps, random)


def image_layout():
    """One cut on an 8-bit pixel, a patch of 9x9, and cuts on the position."""
    quantities = [Quantity(field=0), Quantity(axis=0), Quantity(axis=1)]
    cuts = [Cut(0, ">=", 128), *(Cut(at, ">=", code) for at in (1, 2) for code in range(10, 28, 3))]
    taps = [Tap(0, delay) for delay in product(range(9), repeat=2)]
    taps += [Tap(cut, (0, 0)) for cut in range(1, len(cuts))]
    return (Field("pixel", 8),), quantities, cuts, taps


def some(items, count, random):
    return [items[index] for index in sorted(random.choice(len(items), count, replace=False))]


def scanning_model(layout, window, hop, classes, units, fan_in, random):
    fields, quantities, cuts, taps = layout
    hidden = np.zeros((units, len(taps)), int)
    for weights in hidden:
        weights[random.choice(len(taps), fan_in, replace=False)] = random.choice([-1, 1], fan_in)
    readout = (np.arange(units) % classes == np.arange(classes)[:, None]).astype(int)
    layers = hwmad.Layer(hidden, np.ones(units, int)), hwmad.Layer(readout, readout.sum(axis=1))

    scan = Scan(
        window=window,
        hop=hop or prod(window),
        quantities=tuple(quantities),
        cuts=tuple(cuts),
        taps=tuple(taps),
        biases=tuple(random.integers(-100, 100, classes).tolist()),
    )
    names = tuple(map(str, range(classes)))
    network = hwmad.Network(layers, "argmax")
    return hwmad.Model(Encoding(fields, ()), names, integer=network, scan=scan)


def print_rows(family):
    random = np.random.default_rng(0)
    fan_in = find_target(family).fabric.table_inputs
    six_channels = signal_layout(6, 60, 200, random)
    for layout, window, hop, classes, units in (
        (six_channels, (128,), None, 6, 120),
        (six_channels, (128,), 32, 6, 120),
        (signal_layout(1, 20, 100, random), (512,), None, 10, 80),
        (image_layout(), (28, 28), None, 10, 500),
    ):
        model = scanning_model(layout, window, hop, classes, units, fan_in, random)
        with tempfile.TemporaryDirectory() as folder:
            core = hwmad.emit(model, folder, family=family)
            measured = measure(core.verilog.read_text(), core.manifest.name, family, place=False)
        row = (
            family,
            len(model.encoding.fields),
            "x".join(map(str, window)),
            model.scan.hop,
            classes,
            units,
            compared(core.estimated_cells, measured.cells),
            measured.flip_flops,
        )
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def main():
    print(
        "| family | channels | window | hop | classes | units | estimate, measured | flip-flops |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for family in sys.argv[1:] or ("ice40", "ecp5", "xc7"):
        print_rows(family)


if __name__ == "__main__":
    main()
