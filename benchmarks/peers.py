"""An integer network as other generators write it: a module `peer`, with ports `x` and `y`."""

import tempfile
from pathlib import Path

import numpy as np

from hwmad import Network


def _over_bits(layer):
    """`w·x + b` over ±1 is `2·(w·bits) + b - Σw`. Returns that constant."""
    return layer.biases - layer.weights.sum(axis=1)


def _header(network, clock=""):
    inputs = f"input [{network.shape[0] - 1}:0] x"
    outputs = f"output [{network.output_width - 1}:0] y"
    return f"module peer({clock}{inputs}, {outputs});"


def _term(weight, signal, scale, width):
    """A negative weight is its magnitude on the inverted signal."""
    condition = f"!{signal}" if weight < 0 else signal
    value = abs(weight) * scale % 2**width
    return f"({condition} ? {width}'d{value} : {width}'d0)"


def plain(network: Network) -> str:
    """One Verilog sum for each unit, of the least width, with its threshold folded in."""
    lines = [_header(network)]
    signals = [f"x[{index}]" for index in range(network.shape[0])]
    for depth, layer in enumerate(network.layers):
        is_argmax = network.readout == "argmax" and layer is network.layers[-1]
        reach = np.abs(layer.weights).sum(axis=1)
        lowest = layer.biases - reach
        for unit, row in enumerate(layer.weights.tolist()):
            if is_argmax:
                # Halve the sums unless their lowest bits differ.
                scale = len(set(lowest % 2))
                constant = (lowest[unit] - lowest.min()) * scale // 2
                width = max(
                    1, int((lowest + 2 * reach - lowest.min()).max() * scale // 2).bit_length()
                )
            else:
                scale, threshold = 1, min(max(-(lowest[unit] // 2), 0), reach[unit] + 1)
                width = int(max(threshold - 1, reach[unit] - threshold, 0)).bit_length() + 1
                constant = 2 ** (width - 1) - threshold
            terms = [
                _term(weight, signal, scale, width)
                for weight, signal in zip(row, signals, strict=True)
                if weight
            ]
            terms.append(f"{width}'d{constant}")
            lines.append(f"  wire [{width - 1}:0] s{depth}_{unit} = {' + '.join(terms)};")
            lines.append(f"  wire h{depth}_{unit} = s{depth}_{unit}[{width - 1}];")
        signals = [f"h{depth}_{unit}" for unit in range(layer.units)]
    if network.readout == "sign":
        return "\n".join(
            [*lines, f"  assign y = {{{', '.join(reversed(signals))}}};", "endmodule\n"]
        )
    contenders = [
        (f"s{depth}_{unit}", f"{network.output_width}'d{unit}") for unit in range(layer.units)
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


def alkaid_model(network: Network, folder: Path, *, cse: bool = False, stages: int = 0):
    """With stages, alkaid also registers the inputs."""
    from alkaid.codegen import RTLModel
    from alkaid.trace import FVArray, trace

    zeros = np.zeros(network.shape[0], dtype=int)
    signals = inputs = FVArray.from_kif(
        zeros, zeros + 1, zeros, solver_options={"binary_lut": False} if cse else None
    )
    for layer in network.layers:
        products, constants = signals @ layer.weights.T.astype(float), _over_bits(layer)
        if network.readout == "argmax" and layer is network.layers[-1]:
            signals = np.argmax(products + (constants - constants[0]) / 2)
        else:
            signals = products + (constants // 2).astype(float) >= 0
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
