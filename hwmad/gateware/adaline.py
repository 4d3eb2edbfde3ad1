"""One Adaline as an Amaranth component: an adder and a sign bit."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple

from amaranth import Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from hwmad.arithmetic import signed_width
from hwmad.errors import HwmadError

_MOST_TERMS = 16
"""A longer sum is added up in parts, which keeps its adders narrow and its expressions shallow."""

Named = Callable[[str, Value, Shape], Signal]
"""Makes a signal from its name, its value and its shape."""


class Addend(NamedTuple):
    """A `value` to add, which lies between minus and plus its `reach`."""

    value: Value
    reach: int


class Adaline(Component):
    """An adaptive linear element with fixed weights: it computes `w·x + b`, and its sign.

    Each input is +1 or -1, so its product with a weight is the weight or its negative, and needs no
    multiplier. The component is combinational.

    Parameters
    ----------
    weights
        The integer weight of each input.
    bias
        The integer that is added to the weighted inputs.

    Attributes
    ----------
    x : In(len(weights))
        The inputs. Bit i is 1 if input i is +1, and 0 if it is -1.
    sum : Out(signed)
        `w·x + b`, just wide enough for any input.
    sign : Out(1)
        1, for +1, if the sum is at least 0.
    weights, bias
        As given, as Python integers.

    Examples
    --------
    The AND of two inputs, whose sum is 1, -1 or -3:

    >>> Adaline([1, 1], bias=-1).sum.shape()
    signed(3)
    """

    def __init__(self, weights: Iterable[int], bias: int = 0) -> None:
        self.weights = tuple(map(_integer, weights))
        self.bias = _integer(bias)
        shape = sum_shape(self.weights, self.bias)
        super().__init__({"x": In(len(self.weights)), "sum": Out(shape), "sign": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        total = weighted_sum(self.x, self.weights, self.bias, partial(named_signal, m))
        m.d.comb += self.sum.eq(total)
        # In two's complement, the top bit is 1 just when a number is negative.
        m.d.comb += self.sign.eq(~self.sum[-1])
        return m


def weighted_sum(bits: Iterable[Value], weights: Iterable[int], bias: int, named: Named) -> Value:
    """The `bias`, plus each of the `weights` or, where its one of the `bits` is 0, its negative.

    `named` makes the signals for the parts of a long sum.
    """
    terms = [
        Addend(Mux(bit, weight, -weight), abs(weight))
        for bit, weight in zip(bits, weights, strict=True)
        if weight
    ]
    return add_up(terms, Const(bias), named)


def add_up(terms: Sequence[Addend], start: Value, named: Named) -> Value:
    """Add the `terms` to a `start`. `named` makes the signals for the parts of a long sum."""
    names = (f"part{number}" for number in count())
    while len(terms) > _MOST_TERMS:
        starts = range(0, len(terms), _MOST_TERMS)
        terms = [_part(terms[at : at + _MOST_TERMS], next(names), named) for at in starts]
    return sum((term.value for term in terms), start)


def sum_shape(weights: Iterable[int], bias: int) -> Shape:
    """The narrowest shape for the `weighted_sum` with these `weights` and this `bias`."""
    return _shape(bias, reach=sum(map(abs, weights)))


def named_signal(m: Module, name: str, value: Value, shape: Shape | None = None) -> Signal:
    """A signal of `m` that carries `value` under this `name`. It may have another `shape`."""
    signal = Signal(shape or value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def _part(terms: Sequence[Addend], name: str, named: Named) -> Addend:
    """Add some terms up in a signal of their own."""
    first, *rest = (term.value for term in terms)
    reach = sum(term.reach for term in terms)
    return Addend(named(name, sum(rest, first), _shape(0, reach)), reach)


def _shape(middle: int, reach: int) -> Shape:
    """The narrowest signed shape for every number within `reach` of `middle`."""
    return signed(signed_width(middle - reach, middle + reach))


def _integer(number: object) -> int:
    if not isinstance(number, Integral):
        raise HwmadError(
            f"an Adaline's weights and bias must be integers, not {number!r}: quantize them first"
        )
    return int(number)
