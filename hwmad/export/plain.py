"""The plain style: a `Madaline` component, printed with one statement for each of its signals."""

import re
from collections import deque
from typing import NamedTuple

from amaranth import Fragment, Signal, Value

from hwmad.export.datapath import PrintedDatapath
from hwmad.export.expressions import ExpressionPrinter
from hwmad.export.module import clocked_block, declaration
from hwmad.gateware.gather import field_bits
from hwmad.gateware.madaline import Madaline
from hwmad.gateware.names import ENABLE, field_names

_RESULT = "y"
_HEADINGS = {
    r"weighted": ["Weighted sums of the fields' codes, which cuts compare as they do a field."],
    r"cut": ["The cuts. Each compares a field's code with a constant. 1 means +1, and 0 means -1."],
    r"layer(\d+)": [
        "Layer {}. A unit's sum is its bias, plus each weight or, where that input is -1, its",
        "negative. The unit gives +1 if the sum is at least 0, which is when its sign bit is 0.",
    ],
    r"score": ["The scores: the last layer's sums, all at one width."],
    r"argmax": ["The argmax. Neighbours meet, and the later class wins only with a greater score."],
    r"decision": ["The decision."],
}
"""The comment above each section, by how the names of its nets begin."""
_UNIT = re.compile(r"layer\d+_unit\d+")


class _Assignment(NamedTuple):
    """A `signal`, and the `value` that drives it or that it is loaded with."""

    signal: Signal
    value: Value


class _Statement(NamedTuple):
    """A `signal`, the `text` of its value, and the names of the nets that this `reads`."""

    signal: Signal
    text: str
    reads: list[str]


def print_plain(madaline: Madaline) -> PrintedDatapath:
    """The Verilog of `madaline`, without the signals on which its result does not depend."""
    encoding = madaline.model.encoding
    all_fields = field_names(encoding.fields)
    design = _Design(madaline)
    statements = design.live_statements(stop=set(all_fields))

    read = {name for statement in statements.values() for name in statement.reads}
    fields = {index: name for index, name in enumerate(all_fields) if name in read}

    writer = _Writer(statements, design.ranks)
    for name in design.top_level:
        if _UNIT.fullmatch(name):
            writer.write(f"{name}_sum")  # Under an argmax, the sum is read and the sign is not.
        writer.write(name)
    return PrintedDatapath(
        encoding=encoding,
        fields=fields,
        used_inputs=field_bits(encoding, fields),
        lines=writer.lines,
        # Of most sums, only the sign bit is read.
        waivers=("UNUSED", "PROCASSINIT") if madaline.stages else ("UNUSED",),
        result=statements[_RESULT].text,
        result_width=len(madaline.y),
    )


class _Design:
    """An elaborated `Madaline`, with its Adalines flattened into it.

    Attributes
    ----------
    top_level
        The names of the Madaline's own combinational signals, in the order of its source.
    ranks
        The names of the registers that end each stage.
    """

    def __init__(self, madaline: Madaline) -> None:
        top = Fragment.get(madaline, None)
        self._assignments: dict[str, _Assignment] = {}
        # An Adaline's ports `x` and `sign` would only repeat nets that the Madaline names.
        self._inlined: dict[int, Value] = {}

        for statement in top.statements["comb"]:
            self._add(statement.lhs, statement.rhs, inline=statement.lhs.name == "x")
        self.top_level = list(self._assignments)

        for adaline, unit, _ in top.subfragments:
            for statement in adaline.statements["comb"]:
                is_sign = statement.lhs.name == "sign"
                statement.lhs.name = f"{unit}_{statement.lhs.name}"
                self._add(statement.lhs, statement.rhs, inline=is_sign)

        self.ranks: list[list[str]] = []
        for if_enabled in top.statements.get("sync", ()):
            ((_, loads, _),) = if_enabled.cases
            for load in loads:
                self._add(load.lhs, load.rhs, inline=False)
            self.ranks.append([load.lhs.name for load in loads])

    def live_statements(self, stop: set[str]) -> dict[str, _Statement]:
        """The statement of each net that the result depends on, back to the names in `stop`."""
        statements = {}
        pending = [_RESULT]
        while pending:
            name = pending.pop()
            if name not in statements and name not in stop:
                signal, value = self._assignments[name]
                printer = ExpressionPrinter(self._inlined)
                text = printer.statement(value, signal.shape())
                statements[name] = _Statement(signal, text, list(printer.reads))
                pending += printer.reads
        return statements

    def _add(self, signal: Signal, value: Value, *, inline: bool) -> None:
        if inline:
            self._inlined[id(signal)] = value
        else:
            self._assignments[signal.name] = _Assignment(signal, value)


class _Writer:
    """Puts `statements` in order, each after those that it reads, under their sections' headings.

    `ranks` has the names of each stage's registers, which are written together.
    """

    def __init__(self, statements: dict[str, _Statement], ranks: list[list[str]]) -> None:
        self.lines: list[str] = []
        self._unwritten = dict(statements)
        self._ranks = deque(enumerate(ranks, start=1))
        self._registers = {name for rank in ranks for name in rank}
        self._headings: set[str] = set()
        self._unit: str | None = None

    def write(self, name: str) -> None:
        """Write the net `name`, unless that is done or nothing reads it."""
        while name in self._registers and name in self._unwritten:
            self._write_rank()
        statement = self._unwritten.pop(name, None)
        if statement is None:
            return

        for source in statement.reads:
            self.write(source)
        if name != _RESULT:
            self._begin_section(name)
            self.lines.append(f"  {_declared('wire', statement.signal)} = {statement.text};")

    def _write_rank(self) -> None:
        stage, names = self._ranks.popleft()
        loads = [self._unwritten.pop(name) for name in names if name in self._unwritten]
        if not loads:
            return
        for load in loads:
            for source in load.reads:
                self.write(source)

        self.lines += ["", f"  // The registers that end stage {stage}."]
        self.lines += [f"  {_declared('reg', load.signal)} = 0;" for load in loads]
        self.lines += clocked_block(ENABLE, [(load.signal.name, load.text) for load in loads])

    def _begin_section(self, name: str) -> None:
        """Put a heading before the first net of a section, and a blank line before a unit's."""
        for pattern, heading in _HEADINGS.items():
            found = re.match(pattern, name)
            if found and found[0] not in self._headings:
                self._headings.add(found[0])
                self.lines += ["", *(f"  // {line.format(*found.groups())}" for line in heading)]

        unit = _UNIT.match(name)
        if unit and unit[0] != self._unit:
            self._unit = unit[0]
            self.lines.append("")


def _declared(kind: str, signal: Signal) -> str:
    return declaration(kind, signal.name, len(signal), signed=signal.shape().signed)
