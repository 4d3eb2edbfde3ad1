"""Print Amaranth's expressions as Verilog, each on the line of the signal that it drives.

Amaranth's own back end gives every operator a nameless net. This keeps an expression whole, so that
a weighted sum reads as one. It knows only the operators that `Madaline` and `Adaline` use.
"""

from collections.abc import Mapping

from amaranth import Const, Shape, Signal, Value

# These are private, but there is no public way to walk an expression.
from amaranth.hdl._ast import Concat, Operator, Slice, SwitchValue

from hwmad.export.module import concatenation, select

_COMPARISONS = ("==", ">=", ">")
_NEXT_TERM = "\n      + "


class ExpressionPrinter:
    """Prints each operand at exactly the width that is wanted, so Verilog extends none itself.

    Parameters
    ----------
    inlined
        The value of each signal that gets no net, by the signal's `id`. It is printed in the
        signal's place.

    Attributes
    ----------
    reads
        The names of the signals that have been read so far, in order.
    """

    def __init__(self, inlined: Mapping[int, Value]) -> None:
        self._inlined = inlined
        self.reads: dict[str, None] = {}

    def statement(self, value: Value, shape: Shape) -> str:
        """As `text`, for all of an assignment's right side, where a choice needs no brackets."""
        text = self.text(value, shape)
        return text[1:-1] if isinstance(value, SwitchValue) else text

    def text(self, value: Value, shape: Shape) -> str:
        """The `value` as an expression of this `shape`, which must hold it."""
        match self._inlined.get(id(value), value):
            case Const(value=number):
                return _number(number, shape)
            case Signal() as signal:
                return self._extended(signal, shape.width)
            case Slice(value=whole, start=start, stop=stop) if stop == start + 1:
                return self._bit(whole, start)
            case Concat(parts=parts):
                return concatenation([self.text(part, part.shape()) for part in parts])
            case SwitchValue(test=test, cases=((("0",), low), (None, high))):
                condition = self.text(test, Shape(1))
                return f"({condition} ? {self.text(high, shape)} : {self.text(low, shape)})"
            case Operator(operator="+", operands=(left, right)):
                return self.text(left, shape) + _NEXT_TERM + self.text(right, shape)
            case Operator(operator="~", operands=(operand,)):
                return f"~{self.text(operand, shape)}"
            case Operator(operator=test, operands=(left, right)) if test in _COMPARISONS:
                compared = left.shape()
                return f"{self.text(left, compared)} {test} {self.text(right, compared)}"
        raise NotImplementedError(f"no Verilog is known for {value!r}")

    def _bit(self, whole: Value, place: int) -> str:
        whole = self._inlined.get(id(whole), whole)
        if isinstance(whole, Concat):
            return self.text(whole.parts[place], Shape(1))  # Each part is one input of an Adaline.
        return select(self._read(whole), len(whole), place)

    def _extended(self, signal: Signal, width: int) -> str:
        """A signal in `width` bits. Only signed sums are ever narrower, so its top bit repeats."""
        name = self._read(signal)
        missing = width - len(signal)
        if missing == 0:
            return name
        top_bit = select(name, len(signal), len(signal) - 1)
        return concatenation([name, top_bit if missing == 1 else f"{{{missing}{{{top_bit}}}}}"])

    def _read(self, signal: Signal) -> str:
        name: str = signal.name
        self.reads[name] = None
        return name


def _number(number: int, shape: Shape) -> str:
    width = shape.width
    if not shape.signed:
        return f"{width}'d{number}"
    if max(1, abs(number)) < 1 << (width - 1):
        return f"{'-' if number < 0 else ''}{width}'sd{abs(number)}"
    # The digits would not fit beside a sign bit, as with -128 in 8 bits. So give the bits.
    return f"{width}'sh{number % (1 << width):x}"
