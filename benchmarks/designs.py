"""The networks that generators are compared on, and a check that a design computes its network."""

import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from hwmad import Layer, Model, Network
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.model.exchange import read_exchange
from hwmad.model.output import output_words

_VECTORS = 40


def random_network(shape, values, *, fan_in=None, readout="argmax", seed=0) -> Model:
    """Weights drawn evenly from `values`, which gives sharing the least to work with."""
    random = np.random.default_rng(seed)
    layers = []
    for inputs, units in pairwise(shape):
        weights = random.choice(values, (units, inputs))
        if fan_in:
            weights *= random.random((units, inputs)).argsort(axis=1) < fan_in
        biases = np.rint(random.normal(0, 0.5, units) * np.linalg.norm(weights, axis=1)).astype(int)
        layers.append(Layer(weights, biases))
    return Model.of_network(Network(tuple(layers), readout))


def networks(folder: Path) -> dict[str, Model]:
    """The folder's .npz networks, and four generated ones on which nothing was tuned."""
    return {path.stem: read_exchange(path) for path in sorted(folder.glob("*.npz"))} | {
        "random_binary": random_network((45, 20, 3), [-1, 1], seed=11),
        "random_ternary": random_network((40, 18, 5), [-1, 0, 1], seed=12),
        "random_6bit": random_network((20, 9), range(-31, 32), readout="sign", seed=13),
        "random_deep": random_network((90, 36, 20, 7), [-2, -1, 1, 2], fan_in=10, seed=14),
    }


def check(verilog: str, top: str, model: Model, family: str = "generic", clocks: int = 0) -> None:
    """Run the module `top` in Icarus, against the `model`.

    It has the ports `x` and `y`, and `clk` too if it has `clocks` of latency.
    """
    width = model.encoding.width
    codes = np.random.default_rng(0).integers(0, 2, (_VECTORS, width))
    wanted = output_words(model, codes)
    tick = "#1 clk = 1; #1 clk = 0; " * clocks
    rows = "\n".join(
        f'x = {width}\'h{word:x}; {tick}#1 $display("%0d", y);'
        for word in model.encoding.pack(codes)
    )
    clock = ".clk(clk), " if clocks else ""
    bench = f"""
        module bench;
          reg clk = 0;
          reg [{width - 1}:0] x;
          wire [{model.hardware.output_width - 1}:0] y;
          {top} core({clock}.x(x), .y(y));
          initial begin #1 {rows} end
        endmodule"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.v").write_text(f"{verilog}\n{bench}")
        models = [
            argument
            for path in cell_models(family, Path(folder))
            for argument in (f"-I{path.parent}", path)
        ]
        defines = [f"-D{name}" for name in CELL_MODEL_DEFINES]
        subprocess.run(
            ["iverilog", "-g2012", "-s", "bench", *defines, "all.v", *models],
            cwd=folder,
            check=True,
        )
        printed = subprocess.run(
            ["vvp", "-n", "a.out"], cwd=folder, check=True, capture_output=True, text=True
        )
    if printed.stdout.split() != list(map(str, wanted)):
        raise SystemExit(f"module {top} does not compute its network")
