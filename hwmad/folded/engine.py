"""One layer of a folded core."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from hwmad.folded.folding import LayerFold, plan_counter
from hwmad.folded.loader import Store
from hwmad.gateware.logic import Logic


class Engine(Component):
    """Works through a layer's units, a group at a time, with the weights and biases that start as `banks`.

    Counting only clocks with `en` high, it reads `x` when `start` is high, at most once in `fold.clocks`.
    `fold.latency` clocks later `done` is high, and `signs`, `winner` (the argmax) and `sums` are the result.
    Those that `results` does not name are not built.
    """

    def __init__(
        self, fold: LayerFold, banks: tuple[list[list[int]], ...], *, family: str, results: set[str]
    ) -> None:
        self._fold, self._family, self._results = fold, family, results
        self.weights, self.biases = (
            Store(init, width, family)
            for init, (_, width) in zip(banks, fold.memories, strict=True)
        )
        widths = {
            "signs": fold.units,
            "winner": range(max(2, fold.units)),
            "sums": fold.units * fold.sum_width,
        }
        members = {name: Out(shape) for name, shape in widths.items() if name in results}
        super().__init__(
            {"x": In(fold.inputs), "start": In(1), "en": In(1), "done": Out(1), **members}
        )

    def elaborate(self, platform: Any) -> Module:
        m, fold = Module(), self._fold
        m.submodules.weights, m.submodules.biases = self.weights, self.biases
        m.d.comb += [self.weights.en.eq(self.en), self.biases.en.eq(self.en)]

        # The inputs go round in a ring, so that each chunk comes to the lanes without a wide multiplexer.
        ring = Signal(fold.chunks * fold.lanes, reset_less=True)
        self._step(m, ring, Mux(self.start, self.x, ring.rotate_right(fold.lanes)))
        address = self.weights.address
        self._count_round(m, address, fold.clocks, when=self.start | address.any())
        counts = self._chunk_sums(m, ring[: fold.lanes])

        # These run as many clocks behind the address as the counters take.
        chunk, group, running = Signal(range(max(2, fold.chunks))), self.biases.address, Signal()
        m.d.comb += running.eq(
            self._later(m, self.start, fold.stages, "started") | chunk.any() | group.any()
        )
        chunks_end = self._count_round(m, chunk, fold.chunks, when=running)
        groups_end = self._count_round(m, group, fold.groups, when=chunks_end)

        first = self._later(m, chunk == 0, 1, "first")
        sums = [
            Signal(signed(fold.sum_width), name=f"sum{unit}", reset_less=True)
            for unit in range(fold.parallel)
        ]
        for unit, (total, count) in enumerate(zip(sums, counts, strict=True)):
            self._step(
                m,
                total,
                Mux(first, self.biases.data.word_select(unit, fold.sum_width), total) + count,
            )

        whole = self._later(m, chunks_end, 2, "whole")
        m.d.comb += self.done.eq(self._later(m, groups_end, 3, "done"))
        if "signs" in self._results:
            m.d.comb += self.signs.eq(
                self._collect(m, Cat(~total[-1] for total in sums), whole, "signs")
            )
        if "sums" in self._results:
            m.d.comb += self.sums.eq(self._collect(m, Cat(sums), whole, "sums"))
        if "winner" in self._results:
            self._find_winner(m, sums, self._later(m, group, 2, "group"), whole)
        return m

    def _chunk_sums(self, m: Module, inputs: Value) -> list[Value]:
        """For each Adaline, twice the sum over the lanes, as `circuit.image` describes it."""
        fold, counts = self._fold, []
        circuit = plan_counter(fold, self._family)
        gates = Signal(fold.lanes * fold.weight_bits)
        m.d.comb += gates.eq(Cat(bit.replicate(fold.weight_bits) for bit in inputs))
        for unit in range(fold.parallel):
            m.submodules[f"counter{unit}"] = counter = Logic(circuit)
            weights = self.weights.data.word_select(unit, len(gates))
            m.d.comb += counter.x.eq(
                ~(weights ^ gates) if fold.weight_bits == 1 else weights & gates
            )
            m.d.comb += counter.en.eq(self.en)
            counts.append(counter.y.as_signed())
        return counts

    def _collect(self, m: Module, value: Value, whole: Value, name: str) -> Signal:
        """The values of the latest groups side by side, the oldest at bit 0."""
        collected = Signal(
            self._fold.groups * len(value), name=f"collected_{name}", reset_less=True
        )
        self._step(m, collected, Cat(collected[len(value) :], value), when=whole)
        return collected

    def _find_winner(self, m: Module, sums: list[Signal], group: Value, whole: Value) -> None:
        total, unit = _largest(m, sums, 0)
        best, better = Signal.like(sums[0], name="best"), Signal()
        m.d.comb += better.eq(whole & ((group == 0) | (total > best)))
        self._step(m, best, total, when=better)
        self._step(m, self.winner, group * len(sums) + unit, when=better)

    def _count_round(self, m: Module, counter: Signal, size: int, *, when: Value) -> Value:
        """Count from 0 to `size - 1` and round again. The value returned is high on the step back to 0."""
        if size == 1:
            return when
        self._step(m, counter, Mux(counter == size - 1, 0, counter + 1), when=when)
        return when & (counter == size - 1)

    def _step(self, m: Module, register: Signal, value: Value, when: Value | None = None) -> None:
        with m.If(self.en if when is None else self.en & when):
            m.d.sync += register.eq(value)

    def _later(self, m: Module, value: Value, clocks: int, name: str) -> Value:
        for clock in range(clocks):
            later = Signal(len(value), name=f"{name}{clock + 1}")
            self._step(m, later, value)
            value = later
        return value


def _largest(m: Module, sums: list[Signal], first: int) -> tuple[Value, Value]:
    """The largest of `sums` and its number, counted from `first`. The lowest wins a tie."""
    if len(sums) == 1:
        return sums[0], Const(first)
    half = len(sums) // 2
    (low, low_unit), (high, high_unit) = (
        _largest(m, sums[:half], first),
        _largest(m, sums[half:], first + half),
    )
    beats, total, unit = Signal(), Signal(low.shape()), Signal(range(first + len(sums)))
    m.d.comb += [
        beats.eq(high > low),
        total.eq(Mux(beats, high, low)),
        unit.eq(Mux(beats, high_unit, low_unit)),
    ]
    return total, unit
