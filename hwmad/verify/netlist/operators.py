"""What each of Yosys's combinational operators computes, as gates."""

from collections.abc import Callable
from functools import reduce

from hwmad.logic.literals import FALSE, TRUE, is_constant, negate
from hwmad.verify.netlist.graph import Graph, constant, resized
from hwmad.verify.netlist.rtlil import RtlilCell, UnsupportedVerilogError

UNKNOWN = 2
"""Stands for x and z. While a file is being read, it is the literal of a net with no driver."""

Word = list[int]
"""Literals, lowest bit first."""

Pins = dict[str, Word]
"""The word on each port of a cell."""

BITWISE = ("$pos", "$not", "$and", "$or", "$xor", "$xnor", "$mux")
"""These operators keep an x in its own bit. Any other is taken to spread it to all its results."""

_SHIFTS = ("$shl", "$sshl", "$shr", "$sshr", "$shift", "$shiftx")
_LATCHES = ("$dlatch", "$adlatch", "$dlatchsr")
_ASYNCHRONOUS_REGISTERS = ("$adff", "$aldff", "$dffsr")


def operate(graph: Graph, cell: RtlilCell, pins: Pins) -> Word:
    """Add the gates of the operator `cell` to `graph`, given the words on its `pins`.

    The result may be wider or narrower than port Y. The caller cuts it, or pads it with zeros.
    """
    kind = cell.kind
    width = len(pins.get("Y", ()))
    a = pins.get("A", [])
    b = pins.get("B", [])
    if kind in ("$mux", "$pmux"):
        return _select(graph, default=a, cases=b, selects=pins["S"], width=width)
    if kind in _REDUCTIONS:
        return [_REDUCTIONS[kind](graph, a, b)]

    signed = bool(cell.number("A_SIGNED"))
    if kind in _SHIFTS:
        if kind != "$shiftx":
            a = resized(a, max(len(a), width), signed=signed)
        return _shift(graph, cell, word=a, distance=b, width=width)
    if kind in _COMPARISONS:
        # With one more bit, a difference cannot overflow, so its top bit is its sign.
        wide = max(len(a), len(b)) + 1
        return [
            _COMPARISONS[kind](
                graph, resized(a, wide, signed=signed), resized(b, wide, signed=signed)
            )
        ]
    if kind in _WORD_OPERATORS:
        return _WORD_OPERATORS[kind](
            graph, resized(a, width, signed=signed), resized(b, width, signed=signed)
        )

    if kind in _LATCHES:
        raise UnsupportedVerilogError("it has a latch")
    if kind in _ASYNCHRONOUS_REGISTERS:
        raise UnsupportedVerilogError("it has a register with an asynchronous input")
    raise UnsupportedVerilogError(f"it has a cell of the unknown kind {kind}")


def _invert(word: Word) -> Word:
    return [negate(bit) for bit in word]


def _select(graph: Graph, default: Word, cases: Word, selects: Word, width: int) -> Word:
    """The case whose select is 1, the default if none is, and x if several are."""
    result = default
    for index, select in enumerate(selects):
        case = cases[index * width : (index + 1) * width]
        if index > 0:
            earlier_is_selected = graph.any(selects[:index])
            case = graph.choose(earlier_is_selected, [UNKNOWN] * width, case)
        result = graph.choose(select, case, result)
    return result


def _subtract(graph: Graph, a: Word, b: Word) -> Word:
    return graph.add(a, _invert(b), carry=TRUE)


def _is_less(graph: Graph, a: Word, b: Word) -> int:
    return _subtract(graph, a, b)[-1]


def _multiply(graph: Graph, a: Word, b: Word) -> Word:
    # A `SumGraph` sees a constant multiple as linear if the other word is shifted and added whole.
    if all(map(is_constant, a)):
        a, b = b, a
    total = [FALSE] * len(a)
    for place, b_bit in enumerate(b):
        if b_bit != FALSE:
            shifted = [FALSE] * place + a[: len(a) - place]
            total = graph.add(total, [graph.both(b_bit, a_bit) for a_bit in shifted])
    return total


def _shift(graph: Graph, cell: RtlilCell, word: Word, distance: Word, width: int) -> Word:
    if cell.kind == "$shiftx":
        fill = UNKNOWN
    elif cell.kind == "$sshr" and cell.number("A_SIGNED"):
        fill = word[-1]
    else:
        fill = FALSE
    word = word + [fill] * (width - len(word))

    # These two shift to the right, but to the left if their distance is negative.
    if cell.kind in ("$shift", "$shiftx") and cell.number("B_SIGNED"):
        negated = _subtract(graph, constant(0, len(distance)), distance)
        left = _barrel_shift(graph, word, negated, fill, leftward=True)
        right = _barrel_shift(graph, word, distance, fill, leftward=False)
        is_negative = distance[-1]
        return graph.choose(is_negative, left, right)
    return _barrel_shift(graph, word, distance, fill, leftward=cell.kind in ("$shl", "$sshl"))


def _barrel_shift(graph: Graph, word: Word, distance: Word, fill: int, *, leftward: bool) -> Word:
    for place, select in enumerate(distance):
        step = min(1 << place, len(word))
        filling = [fill] * step
        moved = filling + word[: len(word) - step] if leftward else word[step:] + filling
        word = graph.choose(select, moved, word)
    return word


_REDUCTIONS: dict[str, Callable[[Graph, Word, Word], int]] = {
    "$reduce_and": lambda graph, a, b: reduce(graph.both, a, TRUE),
    "$reduce_or": lambda graph, a, b: graph.any(a),
    "$reduce_bool": lambda graph, a, b: graph.any(a),
    "$reduce_xor": lambda graph, a, b: reduce(graph.xor, a, FALSE),
    "$reduce_xnor": lambda graph, a, b: reduce(graph.xor, a, TRUE),
    "$logic_not": lambda graph, a, b: negate(graph.any(a)),
    "$logic_and": lambda graph, a, b: graph.both(graph.any(a), graph.any(b)),
    "$logic_or": lambda graph, a, b: graph.any(a + b),
}
_COMPARISONS: dict[str, Callable[[Graph, Word, Word], int]] = {
    "$eq": lambda graph, a, b: negate(graph.differ(a, b)),
    "$ne": lambda graph, a, b: graph.differ(a, b),
    "$lt": lambda graph, a, b: _is_less(graph, a, b),
    "$ge": lambda graph, a, b: negate(_is_less(graph, a, b)),
    "$gt": lambda graph, a, b: _is_less(graph, b, a),
    "$le": lambda graph, a, b: negate(_is_less(graph, b, a)),
}
_WORD_OPERATORS: dict[str, Callable[[Graph, Word, Word], Word]] = {
    "$pos": lambda graph, a, b: a,
    "$not": lambda graph, a, b: _invert(a),
    "$and": lambda graph, a, b: list(map(graph.both, a, b)),
    "$or": lambda graph, a, b: list(map(graph.either, a, b)),
    "$xor": lambda graph, a, b: list(map(graph.xor, a, b)),
    "$xnor": lambda graph, a, b: _invert(list(map(graph.xor, a, b))),
    "$neg": lambda graph, a, b: _subtract(graph, b, a),  # It has no port B, so `b` is 0.
    "$add": lambda graph, a, b: graph.add(a, b),
    "$sub": _subtract,
    "$mul": _multiply,
}
