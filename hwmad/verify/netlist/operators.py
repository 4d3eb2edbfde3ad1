"""What Yosys's operators and the vendors' primitives compute. The planner's own account of them is not used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from hwmad.logic.literals import FALSE, TRUE
from hwmad.verify.netlist.graph import Graph, constant
from hwmad.verify.netlist.rtlil import RtlilCell, UnsupportedVerilogError

UNKNOWN = 2
"""The literal of x and z while a file is being read."""

Pins = dict[str, list[int]]


BITWISE = ("$pos", "$not", "$and", "$or", "$xor", "$xnor", "$mux")
"""An x in one bit of these operators' words stays in that bit. Any other operator is taken to spread it to all."""


def operate(graph: Graph, cell: RtlilCell, pins: Pins) -> list[int]:
    """The output of one of Yosys's operators. It may be wider or narrower than port Y, and is padded with zeros."""
    kind, width = cell.kind[1:], len(pins.get("Y", ()))
    a, b = pins.get("A", []), pins.get("B", [])
    if kind in ("mux", "pmux"):
        for case, select in enumerate(pins["S"]):
            clash = graph.any(pins["S"][:case])
            chosen = b[case * width : (case + 1) * width]
            a = graph.choose(
                select, graph.choose(clash, [UNKNOWN] * width, chosen) if case else chosen, a
            )
        return a
    if kind in _REDUCTIONS:
        return [_REDUCTIONS[kind](graph, a, b)]
    signed = bool(cell.number("A_SIGNED"))
    if kind in ("shl", "sshl", "shr", "sshr", "shift", "shiftx"):
        return _shift(
            graph, cell, a if kind == "shiftx" else _extend(a, max(len(a), width), signed), b, width
        )
    if kind in _COMPARISONS:
        a, b = (_extend(word, max(len(a), len(b)) + 1, signed) for word in (a, b))
        return [_COMPARISONS[kind](graph, a, b)]
    if kind in _WORDS:
        return _WORDS[kind](graph, _extend(a, width, signed), _extend(b, width, signed))
    raise UnsupportedVerilogError(
        _REFUSED.get(kind) or f"it has a cell of the unknown kind {cell.kind}"
    )


def _extend(word: list[int], width: int, signed: bool) -> list[int]:
    return word[:width] + [word[-1] if signed and word else FALSE] * (width - len(word))


def _subtract(graph: Graph, a: list[int], b: list[int]) -> list[int]:
    return graph.add(a, [bit ^ 1 for bit in b], TRUE)[:-1]


def _multiply(graph: Graph, a: list[int], b: list[int]) -> list[int]:
    total = [FALSE] * len(a)
    for place, bit in enumerate(b):
        total[place:] = graph.add(
            total[place:], [graph.both(bit, other) for other in a[: len(a) - place]]
        )[:-1]
    return total


def _shift(
    graph: Graph, cell: RtlilCell, word: list[int], distance: list[int], width: int
) -> list[int]:
    fill = (
        UNKNOWN
        if cell.kind == "$shiftx"
        else word[-1]
        if cell.kind == "$sshr" and cell.number("A_SIGNED")
        else FALSE
    )

    def moved(bits: list[int], step: int, leftward: bool) -> list[int]:
        step = min(step, len(bits))
        return [fill] * step + bits[: len(bits) - step] if leftward else bits[step:] + [fill] * step

    def shifted(by: list[int], leftward: bool) -> list[int]:
        bits = word + [fill] * (width - len(word))
        for place, select in enumerate(by):
            bits = graph.choose(select, moved(bits, 1 << place, leftward), bits)
        return bits

    if cell.kind.startswith("$shift") and cell.number("B_SIGNED"):
        negated = _subtract(graph, constant(0, len(distance)), distance)
        return graph.choose(distance[-1], shifted(negated, True), shifted(distance, False))
    return shifted(distance, cell.kind.endswith("shl"))


_REDUCTIONS: dict[str, Callable[[Graph, list[int], list[int]], int]] = {
    "reduce_and": lambda graph, a, b: reduce(graph.both, a, TRUE),
    "reduce_or": lambda graph, a, b: graph.any(a),
    "reduce_bool": lambda graph, a, b: graph.any(a),
    "reduce_xor": lambda graph, a, b: reduce(graph.xor, a, FALSE),
    "reduce_xnor": lambda graph, a, b: reduce(graph.xor, a, TRUE),
    "logic_not": lambda graph, a, b: graph.any(a) ^ 1,
    "logic_and": lambda graph, a, b: graph.both(graph.any(a), graph.any(b)),
    "logic_or": lambda graph, a, b: graph.any(a + b),
}
_COMPARISONS: dict[str, Callable[[Graph, list[int], list[int]], int]] = {
    "eq": lambda graph, a, b: graph.differ(a, b) ^ 1,
    "ne": lambda graph, a, b: graph.differ(a, b),
    "lt": lambda graph, a, b: _subtract(graph, a, b)[-1],
    "ge": lambda graph, a, b: _subtract(graph, a, b)[-1] ^ 1,
    "gt": lambda graph, a, b: _subtract(graph, b, a)[-1],
    "le": lambda graph, a, b: _subtract(graph, b, a)[-1] ^ 1,
}
_WORDS: dict[str, Callable[[Graph, list[int], list[int]], list[int]]] = {
    "pos": lambda graph, a, b: a,
    "not": lambda graph, a, b: [bit ^ 1 for bit in a],
    "and": lambda graph, a, b: list(map(graph.both, a, b)),
    "or": lambda graph, a, b: list(map(graph.either, a, b)),
    "xor": lambda graph, a, b: list(map(graph.xor, a, b)),
    "xnor": lambda graph, a, b: [bit ^ 1 for bit in map(graph.xor, a, b)],
    "neg": lambda graph, a, b: _subtract(graph, b, a),
    "add": lambda graph, a, b: graph.add(a, b),
    "sub": _subtract,
    "mul": _multiply,
}
_REFUSED = dict.fromkeys(("dlatch", "adlatch", "dlatchsr"), "it has a latch") | dict.fromkeys(
    ("adff", "aldff", "dffsr"), "it has a register with an asynchronous input"
)


@dataclass(frozen=True)
class PrimitiveModel:
    """`inputs` and `outputs` give widths by port. `compute` maps the input bits to the output bits, in that order."""

    inputs: dict[str, int]
    outputs: dict[str, int]
    parameters: tuple[str, ...]
    compute: Callable[[Graph, RtlilCell, list[int]], list[int]]


def _pins(names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), 1)


def _table(inputs: str, output: str, parameter: str = "INIT") -> PrimitiveModel:
    return PrimitiveModel(
        _pins(inputs),
        _pins(output),
        (parameter,),
        lambda graph, cell, pins: [graph.lookup(cell.number(parameter), pins)],
    )


def _lut6_2(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
    return [graph.lookup(cell.number("INIT"), pins), graph.lookup(cell.number("INIT"), pins[:5])]


def _carry4(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
    carries, selects = [graph.either(pins[0], pins[1])], pins[6:]
    for data, select in zip(pins[2:6], selects, strict=True):
        carries.append(graph.mux(select, carries[-1], data))
    return [*map(graph.xor, selects, carries), *carries[1:]]


def _ccu2c(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
    carry, sums = pins[0], []
    for half, inputs in enumerate((pins[1:5], pins[5:])):
        table, inject = cell.number(f"INIT{half}"), cell.parameters.get(f"INJECT1_{half}", '"YES"')
        if inject not in ('"YES"', '"NO"'):
            raise UnsupportedVerilogError(
                f'INJECT1_{half} of a CCU2C is {inject}, and not "YES" or "NO"'
            )
        select = graph.lookup(table, inputs)
        sums.append(select if inject == '"YES"' else graph.xor(select, carry))
        carry = graph.mux(
            select, carry, FALSE if inject == '"YES"' else graph.lookup(table, inputs[:2])
        )
    return [*sums, carry]


_XILINX_PINS = "I0 I1 I2 I3 I4 I5"
PRIMITIVES = (
    *((f"LUT{count}", _table(_XILINX_PINS[: 3 * count], "O")) for count in range(1, 7)),
    ("LUT6_2", PrimitiveModel(_pins(_XILINX_PINS), _pins("O6 O5"), ("INIT",), _lut6_2)),
    (
        "CARRY4",
        PrimitiveModel({"CI": 1, "CYINIT": 1, "DI": 4, "S": 4}, {"O": 4, "CO": 4}, (), _carry4),
    ),
    ("SB_LUT4", _table("I0 I1 I2 I3", "O", "LUT_INIT")),
    (
        "SB_CARRY",
        PrimitiveModel(
            _pins("I0 I1 CI"), _pins("CO"), (), lambda graph, cell, pins: [graph.lookup(0xE8, pins)]
        ),
    ),
    ("LUT4", _table("A B C D", "Z")),
    (
        "CCU2C",
        PrimitiveModel(
            _pins("CIN A0 B0 C0 D0 A1 B1 C1 D1"),
            _pins("S0 S1 COUT"),
            ("INIT0", "INIT1", "INJECT1_0", "INJECT1_1"),
            _ccu2c,
        ),
    ),
)
"""Xilinx and Lattice both have a LUT4. Their ports tell them apart."""


def find_primitive(cell: RtlilCell) -> PrimitiveModel:
    for name, primitive in PRIMITIVES:
        if (
            name == cell.kind
            and cell.ports.keys() <= primitive.inputs.keys() | primitive.outputs.keys()
        ):
            if extra := cell.parameters.keys() - primitive.parameters:
                raise UnsupportedVerilogError(f"a {name} has the unknown parameter {min(extra)}")
            return primitive
    raise UnsupportedVerilogError(
        f"it uses {cell.kind} with the ports {', '.join(cell.ports)}, but no such module or primitive is known"
    )
