"""Train small networks in Brevitas and PyTorch, export them every way, and import each file.

python benchmarks/framework_exports.py [FOLDER]

It needs torch, brevitas, onnxscript and onnxoptimizer beside hwmad. For each file it prints on how
many of a table's rows `hwmad.predict` gives PyTorch's label. FOLDER keeps the files.
"""

import contextlib
import io
import itertools
import logging
import sys
import tempfile
import warnings
from pathlib import Path

import brevitas.nn as qnn
import numpy as np
import torch
from brevitas.export import export_onnx_qcdq, export_qonnx
from brevitas.quant import SignedBinaryActPerTensorConst, SignedBinaryWeightPerTensorConst
from torch import nn

import hwmad

FEATURES, HIDDEN, CLASSES = 12, 16, 4
ROWS = 5000
TRACED_BATCH = 3


def table():
    """Standardised features with three decimals, and labels that a network can learn."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(ROWS, FEATURES)).round(3)
    return rows, (rows @ random.normal(size=(FEATURES, CLASSES))).argmax(axis=1)


def brevitas_network(input_bits, batch_norm):
    """With 1-bit inputs the network is binary. Otherwise it has 2-bit activations."""

    def linear(inputs, units):
        if input_bits == 1:
            return qnn.QuantLinear(inputs, units, weight_quant=SignedBinaryWeightPerTensorConst)
        return qnn.QuantLinear(inputs, units, weight_bit_width=4)

    def activation():
        if input_bits == 1:
            return qnn.QuantIdentity(act_quant=SignedBinaryActPerTensorConst)
        return qnn.QuantReLU(bit_width=2)

    first = activation() if input_bits == 1 else qnn.QuantIdentity(bit_width=input_bits)
    return stacked(first, linear, activation, batch_norm)


def straight_through(value, rounded):
    return value + (rounded - value).detach()


class Quantizer(nn.Module):
    """A sign for 1 bit, and otherwise the nearest of 2**bits levels from -2 up."""

    def __init__(self, bits):
        super().__init__()
        self.bits = bits

    def forward(self, x):
        if self.bits == 1:
            return straight_through(x, torch.where(x >= 0, torch.ones_like(x), -torch.ones_like(x)))
        half = 2 ** (self.bits - 1)
        return straight_through(x, torch.round(x * half / 2).clamp(-half, half - 1) * 2 / half)


class SignLinear(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x, straight_through(self.weight, self.weight.sign()), self.bias)


def pytorch_network(input_bits, batch_norm, linear=SignLinear):
    """Quantizers written by hand: sign units, and weights of ±1 unless `linear` is another."""
    return stacked(Quantizer(input_bits), linear, lambda: Quantizer(1), batch_norm)


def real_network(input_bits, batch_norm):
    return pytorch_network(input_bits, batch_norm, nn.Linear)


def stacked(first, linear, activation, batch_norm):
    layers = [nn.Flatten(), first]
    for inputs in (FEATURES, HIDDEN):
        norm = [nn.BatchNorm1d(HIDDEN)] if batch_norm else []
        layers += [linear(inputs, HIDDEN), *norm, activation()]
    return nn.Sequential(*layers, linear(HIDDEN, CLASSES))


def trained(network, rows, labels):
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(100):
        batch = torch.randint(ROWS, (128,))
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(rows[batch]), labels[batch]).backward()
        optimiser.step()
    return network.eval()


def export_onnx(network, args, export_path, dynamo):
    torch.onnx.export(network, (args,), export_path, dynamo=dynamo)


STYLES = {
    "Brevitas QONNX": (brevitas_network, export_qonnx),
    "Brevitas QCDQ": (brevitas_network, export_onnx_qcdq),
    "PyTorch": (pytorch_network, export_onnx),
    "PyTorch, real weights": (real_network, export_onnx),
}


def outcome(network, export, dynamo, path, rows):
    """Export, import and compare. The result is a few words."""
    tensor = torch.tensor(rows, dtype=torch.float32)
    with torch.no_grad():
        wanted = network(tensor).argmax(dim=1).numpy()
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            export(network, args=tensor[:TRACED_BATCH], export_path=str(path), dynamo=dynamo)
    except Exception as error:
        cause = error.__cause__ or error
        return f"the exporter fails: {type(cause).__name__}: {str(cause).splitlines()[0][:90]}"
    try:
        model = hwmad.import_model(path).model
    except hwmad.HwmadError as error:
        return str(error)
    labels = np.array(hwmad.predict(model, rows).labels, int)
    return f"{(labels == wanted).sum():,} of {len(rows):,} agree"


def main(folder):
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    rows, labels = table()
    for style, bits, batch_norm, dynamo in itertools.product(
        STYLES, (1, 2, 8), (False, True), (False, True)
    ):
        build, export = STYLES[style]
        torch.manual_seed(0)
        network = build(bits, batch_norm)
        trained(network, torch.tensor(rows, dtype=torch.float32), torch.tensor(labels))
        name = (
            f"{style}, {bits}-bit inputs, {'with' if batch_norm else 'no'} batch norm, "
            f"{'dynamo' if dynamo else 'TorchScript'}"
        )
        path = folder / f"{name.replace(',', '').replace(' ', '_')}.onnx"
        print(f"{name}: {outcome(network, export, dynamo, path, rows)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
