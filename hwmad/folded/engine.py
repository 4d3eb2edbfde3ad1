"""One layer of a folded core. `folding.py` defines lanes, chunks and groups."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from hwmad.folded.folding import LayerFold, plan_counter
from hwmad.folded.image import LayerBanks
from hwmad.folded.loader import Store
from hwmad.gateware.logic import Logic
from hwmad.model.network import Readout


class Engine(Component):
    """Computes a layer's units, one group after another, and one chunk of inputs on each clock.

    Counting only clocks with `en` high, its latency from `start` to `done` is `fold.latency`
    clocks, and it can take a sample every `fold.clocks` clocks.

    Parameters
    ----------
    fold
        How the layer is folded.
    banks
        The weights and the biases that its memories start with.
    family
        The FPGA family to plan the counters for.
    readout
        "sign" gives it the port `signs`, and "argmax" the port `winner`.
    scores
        Gives it the port `sums`.

    Attributes
    ----------
    x : In(fold.inputs)
        The layer's inputs: 1 for +1, and 0 for -1.
    start : In(1)
        Reads `x`.
    en : In(1)
        The clock enable.
    done : Out(1)
        High on the clock on which the ports below hold a sample's result.
    signs : Out(fold.units)
        For each unit, 1 if its sum is at least 0.
    winner : Out(range(fold.units))
        The unit with the largest sum. The lowest wins a tie.
    sums : Out(fold.units * fold.sum_width)
        Each unit's sum in two's complement, with unit 0 at bit 0.
    weights, biases
        The two `Store`s, whose write ports a `Loader` drives.
    """

    def __init__(
        self,
        fold: LayerFold,
        banks: LayerBanks,
        *,
        family: str,
        readout: Readout = "sign",
        scores: bool = False,
    ) -> None:
        self._fold = fold
        self._family = family
        self._readout = readout
        self._scores = scores
        self.weights = Store(banks.weights, fold.weight_memory.width, family)
        self.biases = Store(banks.biases, fold.bias_memory.width, family)

        members = {"x": In(fold.inputs), "start": In(1), "en": In(1), "done": Out(1)}
        if readout == "sign":
            members["signs"] = Out(fold.units)
        else:
            members["winner"] = Out(range(max(2, fold.units)))
        if scores:
            members["sums"] = Out(fold.units * fold.sum_width)
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fold = self._fold
        m.submodules.weights = self.weights
        m.submodules.biases = self.biases
        m.d.comb += [self.weights.en.eq(self.en), self.biases.en.eq(self.en)]

        # The inputs rotate in a ring, so each chunk reaches the lanes without a wide multiplexer.
        ring = Signal(fold.padded_inputs, reset_less=True)
        self._update(m, ring, Mux(self.start, self.x, ring.rotate_right(fold.lanes)))
        address = self.weights.address
        self._count_modulo(m, address, fold.clocks, when=self.start | address.any())
        counts = self._chunk_sums(m, ring[: fold.lanes])

        # `chunk` and `group` follow the same schedule as `address`, but `fold.stages` clocks later,
        # since the counters take that long. `running` is high while they advance.
        group = self.biases.address
        chunk, running = Signal(range(max(2, fold.chunks))), Signal()
        started = self._delay(m, self.start, fold.stages, "started")
        m.d.comb += running.eq(started | chunk.any() | group.any())
        last_chunk = self._count_modulo(m, chunk, fold.chunks, when=running)
        last_group = self._count_modulo(m, group, fold.groups, when=last_chunk)

        # A chunk's counts and biases arrive 1 clock after `chunk` names it, since memories are
        # read synchronously. They are in the sums after 2 clocks, and in the outputs after 3.
        sums = self._accumulate(m, counts, first=self._delay(m, chunk == 0, 1, "first"))
        complete = self._delay(m, last_chunk, 2, "whole")
        m.d.comb += self.done.eq(self._delay(m, last_group, 3, "done"))

        if self._readout == "sign":
            not_negative = Cat(~total[-1] for total in sums)
            m.d.comb += self.signs.eq(self._collect(m, not_negative, complete, "signs"))
        if self._scores:
            m.d.comb += self.sums.eq(self._collect(m, Cat(sums), complete, "sums"))
        if self._readout == "argmax":
            self._find_winner(m, sums, self._delay(m, group, 2, "group"), complete)
        return m

    def _chunk_sums(self, m: Module, inputs: Value) -> list[Value]:
        """For each Adaline, what this chunk of `inputs` adds to its sum.

        With 1-bit weights, that is twice the number of weights that equal their input. Otherwise it
        is twice the sum of the weights whose input is +1. `image.py` puts the rest of `w·x` into
        the stored bias.
        """
        fold = self._fold
        circuit = plan_counter(fold, self._family)
        gates = Signal(fold.lanes * fold.weight_bits)  # Each input, once for each bit of a weight.
        m.d.comb += gates.eq(Cat(bit.replicate(fold.weight_bits) for bit in inputs))

        counts = []
        for unit in range(fold.parallel):
            m.submodules[f"counter{unit}"] = counter = Logic(circuit)
            weights = self.weights.data.word_select(unit, len(gates))
            products = ~(weights ^ gates) if fold.weight_bits == 1 else (weights & gates)
            m.d.comb += [counter.x.eq(products), counter.en.eq(self.en)]
            counts.append(counter.y.as_signed())
        return counts

    def _accumulate(self, m: Module, counts: list[Value], *, first: Value) -> list[Signal]:
        """A running sum of each Adaline's `counts`, which restarts from its bias on `first`."""
        width = self._fold.sum_width
        sums = []
        for unit, count in enumerate(counts):
            total = Signal(signed(width), name=f"sum{unit}", reset_less=True)
            bias = self.biases.data.word_select(unit, width)
            self._update(m, total, Mux(first, bias, total) + count)
            sums.append(total)
        return sums

    def _collect(self, m: Module, value: Value, complete: Value, name: str) -> Signal:
        """A shift register that takes each group's `value`. Group 0 ends up at bit 0."""
        width = self._fold.groups * len(value)
        collected = Signal(width, name=f"collected_{name}", reset_less=True)
        self._update(m, collected, Cat(collected[len(value) :], value), when=complete)
        return collected

    def _find_winner(self, m: Module, sums: list[Signal], group: Value, complete: Value) -> None:
        """Keep the largest sum so far, and its unit. On a tie, the earlier group keeps the lead."""
        total, unit = _largest(m, sums, 0)
        best = Signal.like(sums[0], name="best")
        better = Signal()
        m.d.comb += better.eq(complete & ((group == 0) | (total > best)))
        self._update(m, best, total, when=better)
        self._update(m, self.winner, group * len(sums) + unit, when=better)

    def _count_modulo(self, m: Module, counter: Signal, size: int, *, when: Value) -> Value:
        """Count from 0 to `size - 1` and wrap around. The value returned is high as it wraps."""
        if size == 1:
            return when
        self._update(m, counter, Mux(counter == size - 1, 0, counter + 1), when=when)
        return when & (counter == size - 1)

    def _update(self, m: Module, register: Signal, value: Value, when: Value | None = None) -> None:
        """Store `value` on each enabled clock, or only on those on which `when` is high."""
        enable = self.en if when is None else (self.en & when)
        with m.If(enable):
            m.d.sync += register.eq(value)

    def _delay(self, m: Module, value: Value, clocks: int, name: str) -> Value:
        """`value`, some enabled `clocks` later."""
        for clock in range(clocks):
            later = Signal(len(value), name=f"{name}{clock + 1}")
            self._update(m, later, value)
            value = later
        return value


def _largest(m: Module, sums: list[Signal], first: int) -> tuple[Value, Value]:
    """The largest of `sums`, and its index counted from `first`. The lowest index wins a tie."""
    if len(sums) == 1:
        return sums[0], Const(first)
    half = len(sums) // 2
    low, low_unit = _largest(m, sums[:half], first)
    high, high_unit = _largest(m, sums[half:], first + half)

    high_wins, total, unit = Signal(), Signal(low.shape()), Signal(range(first + len(sums)))
    m.d.comb += [
        high_wins.eq(high > low),
        total.eq(Mux(high_wins, high, low)),
        unit.eq(Mux(high_wins, high_unit, low_unit)),
    ]
    return total, unit
