"""Print Amaranth's expressions as Verilog, each on the line of the signal that it drives.

Amaranth's own back end gives every operator a nameless net. This keeps an expression whole, so that
a weighted sum reads as one. It knows only the operators that `Madaline`, `Adaline` and
the scanning core use.
"""

from collections.abc import Mapping

from amaranth import Const, Shape, Signal, Value

# These are private, but there is no public way to walk an expression.
from amaranth.hdl._ast import Concat, Operator, Slice, SwitchValue

from hwmad.export.module import concatenation, select

_COMPARISONS = ("==", ">=", ">")
_BITWISE = ("&", "|")


class ExpressionPrinter:
    """Prints each operand at exactly the width that is wanted, so Verilog extends none itself.

    Parameters
    ----------
    inlined
        The value of each signal that gets no net, by the signal's `id`. It is printed in the
        signal's place.
    term_a_line
        Whether each term of a sum begins a line.

    Attributes
    ----------
    reads
        The names of the signals that have been read so far, in order.
    """

    def __init__(self, inlined: Mapping[int, Value], *, term_a_line: bool = True) -> None:
        self._before_term = "\n      " if term_a_line else " "
        self._inlined = inlined
        self.reads: dict[str, None] = {}

    def statement(self, value: Value, shape: Shape) -> str:
        """As `text`, for all of an assignment's right side, where a choice needs no brackets."""
        text = self.text(value, shape)
        return text[1:-1] if isinstance(value, SwitchValue) else text

    def text(self, value: Value, shape: Shape) -> str:
        """The `value` as an expression of this `shape`. Bits that do not fit are dropped."""
        value = self._inlined.get(id(value), value)
        match value:
            case Const(value=number):
                return _number(number, shape)
            case Signal() as signal:
                return self._extended(signal, shape.width)
            case SwitchValue(test=test, cases=((("0",), low), (None, high))):
                condition = self._operand(test)
                return f"({condition} ? {self.text(high, shape)} : {self.text(low, shape)})"
            case Operator(operator="*", operands=(Const() as weight, operand)):
                return f"{self.text(weight, shape)} * {self.text(operand, shape)}"
            case Operator(operator="-", operands=(operand,)):
                return f"-({self.text(operand, shape)})"
            case Operator(operator="+", operands=(left, Operator(operator="-", operands=(right,)))):
                return self.text(left - right, shape)
            case Operator(operator="+" | "-" as sign, operands=(left, right)):
                term = self.text(right, shape)
                if isinstance(right, Operator) and shape.width == 1:
                    term = f"({term})"  # A wider one has its zeros, in braces.
                return f"{self.text(left, shape)}{self._before_term}{sign} {term}"
        return _with_zeros(self._unsigned(value), shape.width - len(value))

    def _unsigned(self, value: Value) -> str:
        """A value that has no sign and is no sum, at its own width."""
        match value:
            case Slice(value=whole, start=start, stop=stop):
                return self._bits(whole, start, stop - start)
            case Concat(parts=parts):
                return concatenation([self.text(part, part.shape()) for part in parts if len(part)])
            case Operator(operator="~", operands=(operand,)):
                return f"~{self._operand(operand)}"
            case Operator(operator=gate, operands=(left, right)) if gate in _BITWISE:
                return f"{self._operand(left, gate)} {gate} {self._operand(right, gate)}"
            case Operator(operator=test, operands=(left, right)) if test in _COMPARISONS:
                compared = right.shape() if isinstance(left, Const) else left.shape()
                if isinstance(right, Operator):
                    return f"{self._operand(left)} {test} {self._operand(right)}"
                return f"{self.text(left, compared)} {test} {self.text(right, compared)}"
        raise NotImplementedError(f"no Verilog is known for {value!r}")

    def _operand(self, value: Value, gate: str = "~") -> str:
        """A value at its own width, in brackets unless it binds at least as tightly as `gate`."""
        text = self.text(value, value.shape())
        is_loose = isinstance(value, Operator) and value.operator not in ("~", gate)
        return f"({text})" if is_loose else text

    def _bits(self, whole: Value, start: int, width: int) -> str:
        whole = self._inlined.get(id(whole), whole)
        if isinstance(whole, Concat):
            return self.text(whole.parts[start], Shape(1))  # Each part is one input of an Adaline.
        if isinstance(whole, Slice):
            return self._bits(whole.value, whole.start + start, width)
        return select(self._read(whole), len(whole), start, width)

    def _extended(self, signal: Signal, width: int) -> str:
        """A signal in `width` bits. Above a signed one, its top bit repeats."""
        name = self._read(signal)
        missing = width - len(signal)
        if missing <= 0:
            return select(name, len(signal), 0, width)
        if not signal.shape().signed:
            return _with_zeros(name, missing)
        top_bit = select(name, len(signal), len(signal) - 1)
        return concatenation([name, top_bit if missing == 1 else f"{{{missing}{{{top_bit}}}}}"])

    def _read(self, signal: Signal) -> str:
        name: str = signal.name
        self.reads[name] = None
        return name


def _with_zeros(text: str, zeros: int) -> str:
    return concatenation([text, f"{zeros}'d0"]) if zeros else text


def _number(number: int, shape: Shape) -> str:
    width = shape.width
    if not shape.signed:
        return f"{width}'d{number}"
    if max(1, abs(number)) < 1 << (width - 1):
        return f"{'-' if number < 0 else ''}{width}'sd{abs(number)}"
    # The digits would not fit beside a sign bit, as with -128 in 8 bits. So give the bits.
    return f"{width}'sh{number % (1 << width):x}"
