"""An integer network as other generators write it: a module `peer`, with ports `x` and `y`."""

import tempfile
from pathlib import Path

import numpy as np
from levels import level_layers

from hwmad import Network

_LARGEST_TABLE = 64
"""An activation whose thresholds lie this close together is written as a table."""


def _header(network, clock=""):
    inputs = f"input [{network.shape[0] - 1}:0] x"
    outputs = f"output [{network.output_width - 1}:0] y"
    return f"module peer({clock}{inputs}, {outputs});"


def _term(weight, signal, bits, scale, width):
    """A negative weight is its magnitude on the inverted signal."""
    value = abs(weight) * scale % 2**width
    if bits > 1:
        # The braces keep the inversion to the signal's own bits.
        operand = f"{{~{signal}}}" if weight < 0 else signal
        return operand if value == 1 else f"{width}'d{value} * {operand}"
    condition = f"!{signal}" if weight < 0 else signal
    return f"({condition} ? {width}'d{value} : {width}'d0)"


def _is_sign(activation):
    return activation.levels == [0, 1]


def _is_table(activation):
    return activation.thresholds[-1] - activation.thresholds[0] + 2 <= _LARGEST_TABLE


def _level(activation, name, width):
    """The level of the sum `name`, whose top bit says that it has reached the first threshold.

    Its other bits then say by how much it has passed that.
    """
    first, *others = activation.thresholds
    lowest, second, *higher = (f"{activation.width}'d{level}" for level in activation.levels)
    if others and _is_table(activation):
        low = min((others[-1] - first).bit_length(), width - 1)
        levels = activation(first + np.arange(1 << low)).tolist()
        tables = (
            "".join(str(level >> bit & 1) for level in reversed(levels))
            for bit in reversed(range(activation.width))
        )
        bits = ", ".join(
            f"|({len(levels)}'b{table} >> {name}[{low - 1}:0] & 1'b1)" for table in tables
        )
        passed = f"{{{bits}}}"
        if low < width - 1:
            passed = f"|{name}[{width - 2}:{low}] ? {higher[-1]} : {passed}"
    else:
        passed = second
        for threshold, level in zip(others, higher, strict=True):
            passed = f"{name}[{width - 2}:0] >= {threshold - first} ? {level} : {passed}"
    return f"!{name}[{width - 1}] ? {lowest} : {passed}"


def plain(network: Network) -> str:
    """One Verilog sum for each unit, of the least width, with its first threshold folded in."""
    lines = [_header(network)]
    signals = [f"x[{index}]" for index in range(network.shape[0])]
    bits = np.ones(len(signals), dtype=int)
    for depth, layer in enumerate(level_layers(network)):
        reach = np.abs(layer.weights) @ (2**bits - 1)
        least = np.minimum(layer.weights, 0) @ (2**bits - 1)
        for unit, row in enumerate(layer.weights.tolist()):
            if layer.activations is None:
                # Halve the sums unless their lowest bits differ.
                lowest = 2 * least + layer.constants
                scale = len(set(lowest % 2))
                constant = (lowest[unit] - lowest.min()) * scale // 2
                width = max(
                    1, int((lowest + 2 * reach - lowest.min()).max() * scale // 2).bit_length()
                )
            else:
                activation = layer.activations[unit]
                scale, threshold = 1, activation.thresholds[0] - least[unit]
                if _is_sign(activation):
                    threshold = min(max(threshold, 0), reach[unit] + 1)
                width = int(max(threshold - 1, reach[unit] - threshold, 0)).bit_length() + 1
                constant = 2 ** (width - 1) - threshold
            terms = [
                _term(weight, signal, signal_bits, scale, width)
                for weight, signal, signal_bits in zip(row, signals, bits, strict=True)
                if weight
            ]
            terms.append(f"{width}'d{constant}")
            name = f"s{depth}_{unit}"
            lines.append(f"  wire [{width - 1}:0] {name} = {' + '.join(terms)};")
            if layer.activations is None or _is_sign(activation):
                lines.append(f"  wire h{depth}_{unit} = {name}[{width - 1}];")
            else:
                level = _level(activation, name, width)
                lines.append(f"  wire [{activation.width - 1}:0] h{depth}_{unit} = {level};")
        signals = [f"h{depth}_{unit}" for unit in range(len(layer.weights))]
        bits = np.array([activation.width for activation in layer.activations or ()])
    if network.readout == "sign":
        return "\n".join(
            [*lines, f"  assign y = {{{', '.join(reversed(signals))}}};", "endmodule\n"]
        )
    contenders = [
        (f"s{depth}_{unit}", f"{network.output_width}'d{unit}") for unit in range(len(signals))
    ]
    while len(contenders) > 1:
        for at in range(len(contenders) // 2):
            (low, first), (high, second), name = *contenders[at : at + 2], f"m{len(contenders)}"
            lines.append(f"  wire {name} = {high} > {low};")
            lines.append(f"  wire [{width - 1}:0] {name}_sum = {name} ? {high} : {low};")
            index = f"{name} ? {second} : {first}"
            lines.append(f"  wire [{network.output_width - 1}:0] {name}_index = {index};")
            contenders[at : at + 2] = [(f"{name}_sum", f"{name}_index")]
    return "\n".join([*lines, f"  assign y = {contenders[0][1]};", "endmodule\n"])


def _alkaid_level(activation, total):
    """The level of a sum, which is an array of one item."""
    first, last = activation.thresholds[0], activation.thresholds[-1]
    if _is_sign(activation):
        return total - float(first) >= 0
    if _is_table(activation):
        clipped = (total - float(first - 1)).quantize(0, (last - first + 1).bit_length(), 0, "SAT")
        return clipped.apply(lambda sums: activation(sums + first - 1).astype(float)).quantize()

    level, *higher = map(float, activation.levels)
    for threshold, value in zip(activation.thresholds, higher, strict=True):
        level = np.where(total - float(threshold) >= 0, value, level)
    return level


def alkaid_model(network: Network, folder: Path, *, cse: bool = False, stages: int = 0):
    """With stages, alkaid also registers the inputs."""
    from alkaid.codegen import RTLModel
    from alkaid.trace import FVArray, trace

    zeros = np.zeros(network.shape[0], dtype=int)
    signals = inputs = FVArray.from_kif(
        zeros, zeros + 1, zeros, solver_options={"binary_lut": False} if cse else None
    )
    for layer in level_layers(network):
        products = signals @ layer.weights.T.astype(float)
        if layer.activations is None:
            signals = np.argmax(products + (layer.constants - layer.constants[0]) / 2)
        else:
            sums = (products[unit : unit + 1] for unit in range(len(products)))
            signals = np.concatenate(list(map(_alkaid_level, layer.activations, sums)))
    model = RTLModel(
        trace(inputs, signals, keep_dead_inputs=True),
        folder,
        prj_name="alkaid",
        n_stages=stages or -1,
    )
    model.write()
    return model


def alkaid(network: Network, *, cse: bool = False, stages: int = 0) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        alkaid_model(network, Path(scratch), cse=cse, stages=stages)
        text = "\n".join(path.read_text() for path in sorted(Path(scratch, "src").rglob("*.v")))
    header = _header(network, "input clk, " if stages else "")
    clock = ".clk(clk), " if stages else ""
    instance = f"alkaid_wrapper inner({clock}.model_inp(x), .model_out(y));"
    return f"{text}\n{header}\n  {instance}\nendmodule\n"
