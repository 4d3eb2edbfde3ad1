"""A graph that keeps each addition as a whole word, and not as the gates of an adder.

An adder's result is a linear form: a sum of nets with integer coefficients. Equal forms
are found by hashing and get the same bits, as equal gates do. So two additions are known to agree
whenever that is a linear identity, in whatever order and at whatever widths they were written.

Each bit of a form's value is a net with no gate. A solver therefore takes it as free to have either
value. That allows more cases than can occur, so whatever the solver proves is still true.
"""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from hwmad.arithmetic import signed_width
from hwmad.logic.forms import Form, Terms
from hwmad.logic.literals import FALSE, TRUE, literal_of, negate, wire_of
from hwmad.verify.netlist.graph import Graph, constant, resized, translate


class _Sum(NamedTuple):
    """The `terms` of a form, and the `bits` that hold its every value in two's complement."""

    terms: Terms
    bits: list[int]


class SumGraph(Graph):
    """A `Graph` in which `add` makes no gates. It can be reasoned about, but not simulated."""

    def __init__(self) -> None:
        super().__init__()
        self._bits_of_terms: dict[Terms, list[int]] = {}
        self._sum_of_net: dict[int, _Sum] = {}

    def add(self, these: Sequence[int], those: Sequence[int], carry: int = FALSE) -> list[int]:
        """As in `Graph`. The low bits of a sum are the same whether or not its words are signed."""
        form = Form.of([*signed_terms(these), *signed_terms(those), (1, carry)])
        return resized(self.bits_of(form), len(these), signed=True)

    def bits_of(self, form: Form) -> list[int]:
        """The exact value of a `form` over this graph's nets, in two's complement."""
        form = self._without_lowest_bits(form)
        width = signed_width(*form.bounds())
        if len(form.coefficients) < 2:
            # It has two values at most, so each bit is a constant, or follows the one net.
            net, coefficient = next(iter(form.coefficients.items()), (0, 0))
            when_high = constant(form.constant + coefficient, width)
            return self.choose(literal_of(net), when_high, constant(form.constant, width))

        if form.coefficients[min(form.coefficients)] < 0:
            # Only one of f and -1 - f is stored, since each has the other's bits, inverted.
            return [negate(bit) for bit in self._stored(form.complement(), width)]
        return self._stored(form, width)

    def cone(self, roots: Iterable[int], stop: Container[int] = ()) -> list[int]:
        """As in `Graph`. It goes on from each bit of a sum to the nets that are added."""
        nets: set[int] = set()
        waiting = list(roots)
        while waiting:
            found = set(super().cone(waiting, stop)) - nets
            nets |= found
            sums = (self._sum_of_net.get(net) for net in found if net not in stop)
            distinct = {total.bits[0]: total for total in sums if total}
            read = {literal for total in distinct.values() for _, literal in total.terms}
            waiting = [literal for literal in read if wire_of(literal) not in nets]
        return sorted(nets)

    def support(self, roots: Iterable[int]) -> list[int]:
        """As in `Graph`. A sum's bits are left out, since they follow from the other leaves."""
        return [leaf for leaf in self.gateless(roots) if wire_of(leaf) not in self._sum_of_net]

    def sources(self, net: int) -> Sequence[int]:
        """As in `Graph`. A bit of a sum reads all that is added."""
        total = self._sum_of_net.get(net)
        return [literal for _, literal in total.terms] if total else super().sources(net)

    def pins(self) -> Iterable[Sequence[int]]:
        """As in `Graph`, with the literals that each sum adds."""
        yield from super().pins()
        for terms in self._bits_of_terms:
            yield [literal for _, literal in terms]

    def _copy_gateless(self, target: Graph, net: int, copies: dict[int, int]) -> None:
        """A sum is copied whole. Its terms come before its bits, so they have their copies."""
        total = self._sum_of_net.get(net)
        if total is None:
            super()._copy_gateless(target, net, copies)
            return

        form = Form.of((factor, translate(literal, copies)) for factor, literal in total.terms)
        new_bits = resized(target.bits_of(form), len(total.bits), signed=True)
        for bit, new_bit in zip(total.bits, new_bits, strict=True):
            copies.setdefault(wire_of(bit), new_bit)

    def _stored(self, form: Form, width: int) -> list[int]:
        terms = form.terms()
        if terms not in self._bits_of_terms:
            low, high = form.bounds()
            # Where the bounds settle the sign, the top bit is a constant.
            known_sign = [FALSE] if low >= 0 else [TRUE] if high < 0 else []
            free_bits = self.leaves(width - len(known_sign))
            total = _Sum(terms, free_bits + known_sign)
            self._bits_of_terms[terms] = total.bits
            self._sum_of_net.update(dict.fromkeys(map(wire_of, free_bits), total))
        return self._bits_of_terms[terms]

    def _without_lowest_bits(self, form: Form) -> Form:
        """An equal form that reads the lowest bit of no sum. This is Gaussian elimination.

        That bit is its sum's terms, less its other bits. If the form read the whole word, the other
        bits cancel, and leave the terms. If the word was cut short and may overflow, some remain.
        """
        result = Form(dict(form.coefficients), form.constant)
        for net, coefficient in form.coefficients.items():
            total = self._sum_of_net.get(net)
            if total and total.bits[0] == literal_of(net):
                result.add(signed_terms(total.bits), -coefficient)
                result.add(total.terms, coefficient)
        return result


class AdderGraph(SumGraph):
    """A `SumGraph` in which a sum that reads another keeps that one's bits as its terms.

    So its logic can still be cut between two additions. It is then copied into a `SumGraph` to
    compare sums, or into a `Graph` to get gates.
    """

    def _without_lowest_bits(self, form: Form) -> Form:
        return form


def signed_terms(word: Sequence[int]) -> list[tuple[int, int]]:
    """The value of a `word` in two's complement, as (coefficient, literal) terms."""
    terms = [(1 << place, bit) for place, bit in enumerate(word)]
    # The top bit counts as minus its place's worth.
    return terms[:-1] + [(-worth, bit) for worth, bit in terms[-1:]]
