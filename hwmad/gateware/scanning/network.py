"""From the taps to each class's count at one position."""

from collections.abc import Mapping
from functools import partial

from amaranth import Shape, Signal, Value, signed

from hwmad.circuit.scanning.machine import Machine
from hwmad.gateware.adaline import Named, sum_shape, weighted_sum
from hwmad.gateware.madaline import stages_by_step
from hwmad.gateware.names import signal_name, sum_name
from hwmad.gateware.scanning.rtl import Rtl, side_by_side
from hwmad.model.layer import Layer


def add_counts(rtl: Rtl, machine: Machine, taps: Mapping[int, Signal]) -> list[Signal]:
    """Add to `rtl` the network of `machine`, which reads the `taps`. Return each class's count."""
    if machine.parts is None:
        return _add_plain_network(rtl, machine, taps)

    rtl.comment(
        "The network. A class's count is its sum at one position, offset to start from 0 and\n"
        "scaled. What that leaves out is the same for all classes, or is in the start values."
    )
    counts = [
        Signal(accumulator.count_width, name=f"count{unit}")
        for unit, accumulator in enumerate(machine.accumulators)
    ]
    rtl.planned(machine.parts.network, taps, side_by_side(counts))
    return counts


def _add_plain_network(rtl: Rtl, machine: Machine, taps: Mapping[int, Signal]) -> list[Signal]:
    *hidden, last = machine.model.hardware.layers
    *hidden_stages, last_stages = stages_by_step(machine.stages, len(hidden) + 1)

    inputs: Mapping[int, Value] = taps
    for number, (layer, stages) in enumerate(zip(hidden, hidden_stages, strict=True), 1):
        signs = {}
        for unit, total in enumerate(_add_sums(rtl, layer, number, inputs)):
            name = signal_name(number, unit)
            signs[unit] = rtl.delayed(name, rtl.wire(name, ~total[-1]), stages)
        inputs = signs

    sums = _add_sums(rtl, last, len(hidden) + 1, inputs)
    rtl.comment("A class's count is its sum at one position.")
    shape = signed(machine.accumulators[0].count_width)
    return [
        rtl.wire(f"count{unit}", rtl.delayed(total.name, total, last_stages), shape)
        for unit, total in enumerate(sums)
    ]


def _add_sums(rtl: Rtl, layer: Layer, number: int, inputs: Mapping[int, Value]) -> list[Signal]:
    rtl.comment(
        f"Layer {number}. A unit's sum is its bias, plus each weight or, where that input is -1,\n"
        "its negative. The unit gives +1 if the sum is at least 0, so if its sign bit is 0."
    )

    def part(unit: int, name: str, value: Value, shape: Shape) -> Signal:
        return rtl.wire(f"{signal_name(number, unit)}_{name}", value, shape)

    sums = []
    for unit in range(layer.units):
        connected, weights = (array.tolist() for array in layer.row(unit))
        bias = int(layer.biases[unit])
        named: Named = partial(part, unit)
        total = weighted_sum([inputs[index] for index in connected], weights, bias, named)
        sums.append(rtl.wire(sum_name(number, unit), total, sum_shape(weights, bias)))
    return sums
