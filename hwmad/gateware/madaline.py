"""A model as an Amaranth component, built plainly from comparators and Adalines."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from hwmad.circuit.passes.stages import check_stages
from hwmad.data.encoding import Cut, Field
from hwmad.data.sums import Sum
from hwmad.errors import HwmadError
from hwmad.gateware.adaline import Adaline, Addend, add_up, named_signal, sum_shape
from hwmad.gateware.names import field_names, register_name, score_name, signal_name
from hwmad.gateware.widths import check_result_width
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout

_Nets = dict[str, Signal]
"""What one step passes to the next, in order: each net, or the register that holds it, by name."""
_Named = Callable[[str, Value], Signal]


class _Contender(NamedTuple):
    """The best of the classes from `first` to `last`: its `score`, and its `index`."""

    first: int
    last: int
    score: Value
    index: Value


class Madaline(Component):
    """A model's encoder, layers of `Adaline`s and readout, each written as the model states it.

    It is made to be read. `Core` and `CombinationalCore` compute the same in fewer cells.

    Its latency is `stages` enabled clocks of the `sync` domain, and it takes an input on every
    enabled clock. Its registers have no reset.

    Parameters
    ----------
    model
        The model to compute. It must have integer weights, and no window.
    stages
        The pipeline stages, which are spread evenly over the encoder, the layers and any argmax.
        With 0 it is combinational.
    scores
        Add the last layer's sums to the result.

    Attributes
    ----------
    x : In(model.encoding.width)
        The packed fields.
    y : Out
        The class index or the output units' signs, with any scores above them.
    en : In(1)
        The clock enable of every register. It is present only if there are stages, and is high
        unless it is driven.
    model, stages, scores
        As given.
    """

    def __init__(self, model: Model, *, stages: int = 0, scores: bool = False) -> None:
        check_stages(stages)
        if model.scan:
            raise HwmadError(
                "a Madaline takes a whole row at once, and this model scans a stream: "
                'use hwmad.Core(model, style="plain")'
            )
        result_width = OutputLayout.of(model.hardware, scores=scores).width
        check_result_width(result_width)
        self.model = model
        self.stages = stages
        self.scores = scores

        members = {"x": In(model.encoding.width), "y": Out(result_width)}
        if stages:
            members["en"] = In(1, init=1)
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        network = self.model.hardware
        # The steps are the encoder, each layer and any argmax.
        steps = 1 + len(network.layers) + (network.readout == "argmax")
        ending = stages_by_step(self.stages, steps)

        def end_step(nets: _Nets) -> _Nets:
            for stage in next(ending):
                nets = self._registers(m, nets, stage)
            return nets

        nets = self._encoder(m)
        for layer in range(1, len(network.layers) + 1):
            nets, sums = self._layer(m, layer, inputs=list(end_step(nets).values()))

        score_shape = signed(OutputLayout.of(network, scores=True).score_width)
        scores: _Nets = {}
        for unit, total in enumerate(sums):
            scores[score_name(unit)] = named_signal(m, score_name(unit), total, score_shape)

        if network.readout == "argmax":
            scores = end_step(scores)
            decision = argmax(partial(named_signal, m), list(scores.values()), network.output_width)
        else:
            decision = Cat(nets.values())

        result = {"decision": named_signal(m, "decision", decision)}
        result = end_step(result | scores if self.scores else result)
        m.d.comb += self.y.eq(Cat(result.values()))
        return m

    def _encoder(self, m: Module) -> _Nets:
        """Take the fields out of the input word, add up any sums, and make the cuts."""
        encoding = self.model.encoding
        values = []
        names = field_names(encoding.fields)
        for name, field, offset in zip(names, encoding.fields, encoding.offsets, strict=True):
            bits = self.x[offset : offset + field.width]
            values.append(named_signal(m, name, bits, Shape(field.width, field.signed)))

        for terms, held in zip(encoding.sums, encoding.quantities[len(values) :], strict=True):
            values.append(_sum_of_fields(m, terms, values, held))

        cuts = {}
        for index, cut in enumerate(encoding.cuts):
            passes = cut_passes(cut, encoding.quantities[cut.field], values[cut.field])
            cuts[signal_name(0, index)] = named_signal(m, signal_name(0, index), passes)
        return cuts

    def _layer(self, m: Module, number: int, inputs: list[Signal]) -> tuple[_Nets, list[Signal]]:
        """Give each unit an Adaline on the inputs that it reads. Return their signs and sums.

        A unit with the weights of an earlier one, or their negatives, starts from that one's sum.
        """
        layer = self.model.hardware.layers[number - 1]
        signs = {}
        sums = []
        built: dict[tuple[bytes, bytes], tuple[Adaline, int]] = {}
        for unit, bias in enumerate(layer.biases.tolist()):
            name = signal_name(number, unit)
            connected, weights = layer.row(unit)
            if earlier := built.get((connected.tobytes(), weights.tobytes())):
                total = _with_bias(m, f"{name}_sum", *earlier, bias)
                sign = ~total[-1]
            else:
                m.submodules[name] = adaline = Adaline(weights.tolist(), bias)
                m.d.comb += adaline.x.eq(Cat(inputs[index] for index in connected))
                total, sign = adaline.sum, adaline.sign
                # A sum of two inputs is as short as a reference to it, and easier to read.
                for factor in (1, -1) if len(weights) > 2 else ():
                    built[connected.tobytes(), (factor * weights).tobytes()] = adaline, factor
            signs[name] = named_signal(m, name, sign)
            sums.append(total)
        return signs, sums

    def _registers(self, m: Module, nets: _Nets, stage: int) -> _Nets:
        """End a pipeline stage with a register for each of the nets."""
        registers = {
            name: Signal(net.shape(), name=register_name(name, stage), reset_less=True)
            for name, net in nets.items()
        }
        with m.If(self.en):
            m.d.sync += [registers[name].eq(net) for name, net in nets.items()]
        return registers


def _with_bias(m: Module, name: str, adaline: Adaline, factor: int, bias: int) -> Signal:
    """The sum of a unit with this `bias`, whose weights are the adaline's times 1 or -1."""
    change = Const(bias - factor * adaline.bias)
    value = adaline.sum + change if factor > 0 else change - adaline.sum
    # The proof follows a sum into another only if none of its bits is dropped.
    width = max(sum_shape(adaline.weights, bias).width, len(adaline.sum))
    return named_signal(m, name, value, signed(width))


def _sum_of_fields(m: Module, terms: Sum, codes: Sequence[Signal], held: Field) -> Signal:
    """The sum of some `terms` of the fields' `codes`, in a signal like the field `held`."""

    def named(name: str, value: Value, shape: Shape) -> Signal:
        return named_signal(m, f"{held.name}_{name}", value, shape)

    products = []
    for number, (field, weight, shift) in enumerate(terms):
        code = codes[field]
        if shift:
            code = named(
                f"term{number}", code[shift:], Shape(len(code) - shift, code.shape().signed)
            )
        product = code if abs(weight) == 1 else abs(weight) * code
        products.append(Addend(product if weight >= 0 else -product, abs(weight) << len(code)))
    return named_signal(m, held.name, add_up(products, Const(0), named), signed(held.width))


def stages_by_step(stages: int, steps: int) -> Iterator[range]:
    """Spread `stages` evenly over `steps`: for each step, those that end after it, from 1."""
    ended = [step * stages // steps for step in range(steps + 1)]
    return (range(before + 1, after + 1) for before, after in pairwise(ended))


def cut_passes(cut: Cut, field: Field, value: Value) -> Value:
    """Whether this `value` of a `field` passes a `cut`."""
    if cut.test == "==":
        return value == cut.code
    # Lint tools object to a comparison that always holds.
    return value >= cut.code if cut.code > field.lowest else Const(1)


def argmax(named: _Named, scores: Sequence[Signal], width: int) -> Value:
    """The index of the first largest of the `scores`, in `width` bits.

    It is a tournament between neighbours, whose signals `named` makes from a name and a value.
    """
    contenders = [
        _Contender(first=unit, last=unit, score=score, index=Const(unit, width))
        for unit, score in enumerate(scores)
    ]
    while len(contenders) > 1:
        pairs = zip(contenders[::2], contenders[1::2], strict=False)
        winners = [_match(named, earlier, later) for earlier, later in pairs]
        # One that is left over goes on to the next round.
        contenders = winners + contenders[2 * len(winners) :]
    return contenders[0].index


def _match(named: _Named, earlier: _Contender, later: _Contender) -> _Contender:
    """The later of two contenders wins only with a greater score, so a tie goes to the earlier."""
    name = f"argmax{earlier.first}to{later.last}"
    later_wins = named(f"{name}_later_wins", later.score > earlier.score)
    return _Contender(
        first=earlier.first,
        last=later.last,
        score=named(f"{name}_score", Mux(later_wins, later.score, earlier.score)),
        index=named(f"{name}_class", Mux(later_wins, later.index, earlier.index)),
    )
