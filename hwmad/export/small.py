"""The small style: a planned circuit as Verilog, with its logic grouped by the network's parts.

`gateware/logic.py` builds the same circuit for an Amaranth design. Both take every cell, table and
register from the `Circuit`, and add none of their own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from hwmad.circuit.circuit import Circuit
from hwmad.export.datapath import PrintedDatapath
from hwmad.export.module import clocked_block, concatenation, declaration, select
from hwmad.export.parts import (
    SHARED,
    Comments,
    Landmark,
    Part,
    Piece,
    parts_of,
    score_landmarks,
    signal_landmarks,
)
from hwmad.gateware.logic import MOST_BITWISE_INPUTS, VECTOR_BITS, bitwise_expression
from hwmad.gateware.names import ENABLE, field_names, register_name, score_name
from hwmad.gateware.widths import check_result_width
from hwmad.logic.literals import is_inverted, wire_of
from hwmad.logic.nets import HIGH, LOW, Primitive
from hwmad.logic.tables import compose, inverse, variables
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout

_INPUTS = Part(-1, SHARED)
"""The part that holds the registers of the input word's own bits."""

_MOST_SINGLE_GATES = 2000
"""Tools read vectors several times more quickly, and nobody reads this many gates one by one."""

_LEGEND = """
  // Each part of the network follows, under a comment that gives its test, or its bias and its
  // weights. A net that is named as a cut or a unit is 1 for +1 and 0 for -1. One that ends in _inv
  // is the complement, and one that ends in _q2 is the register at the end of stage 2. A cut or a
  // unit that is merged has no net: it lies inside the lookup tables that read it."""
_RELATIVE_SCORES = """\
  // The scores are only compared, so they are offset and scaled alike to take the fewest bits."""


@dataclass
class _Section:
    """The text of one part, by kind."""

    declarations: list[str] = field(default_factory=list)
    logic: list[str] = field(default_factory=list)
    loads: list[tuple[str, str]] = field(default_factory=list)


def print_small(model: Model, circuit: Circuit) -> PrintedDatapath:
    """The Verilog of the `circuit` that was planned for `model`."""
    check_result_width(len(circuit.outputs))
    return _Printer(model, circuit).datapath()


class _Printer:
    """Names every net of a circuit, and then writes each piece into the section of its part."""

    def __init__(self, model: Model, circuit: Circuit) -> None:
        self._model = model
        self._circuit = circuit
        self._all_fields = field_names(model.encoding.fields)
        self._fields: dict[int, str] = {}

        self._signals = signal_landmarks(circuit)
        # Of several landmarks on one wire, the first gives it its name.
        self._landmarks: dict[int, Landmark] = {}
        for landmark in (*self._signals, *score_landmarks(model, circuit)):
            self._landmarks.setdefault(wire_of(landmark.literal), landmark)

        depth = len(model.hardware.layers)
        self._decision = Part(depth + 1, SHARED)
        owners = {wire: landmark.part for wire, landmark in self._landmarks.items()}
        self._inverted = dict(circuit.gates.inverted)
        if circuit.fabric.primitives:
            placed = zip(circuit.blocks, circuit.block_stages, strict=True)
            self._pieces = [Piece(block.inputs, block.outputs, stage) for block, stage in placed]
        else:
            self._pieces = [Piece(node.inputs, (node.wire,), node.stage) for node in circuit.nodes]
            # A gate can as well give its complement, so a cut or a unit needs no inverter.
            for wire, landmark in self._landmarks.items():
                if wire > circuit.input_width:
                    self._inverted[wire] = is_inverted(landmark.literal)
        self._parts = parts_of(self._pieces, owners, self._decision)

        last_units = (Part(depth, unit) for unit in range(model.hardware.shape[-1]))
        shown = {*self._parts, *(landmark.part for landmark in self._signals), *last_units}
        self._comments = Comments(model, self._all_fields, shown)
        self._sections: dict[Part, _Section] = defaultdict(_Section)
        self._sections.update((part, _Section()) for part in shown)

        # The name of each net where it is computed, and of what carries it in each stage. The
        # outputs are read after the last stage.
        self._names = {LOW: "1'h0", HIGH: "1'h1"}
        self._carriers = [dict(self._names) for _ in range(circuit.stages + 1)]
        self._first_reader = self._first_readers()

    def datapath(self) -> PrintedDatapath:
        circuit = self._circuit
        self._name_inputs()
        if circuit.fabric.primitives:
            blocks = zip(circuit.primitives, self._parts, circuit.block_stages, strict=True)
            for primitives, part, stage in blocks:
                self._add_primitives(primitives, part, stage)
            has_lookups = False
        else:
            self._add_gates()
            has_lookups = any(len(node.inputs) > MOST_BITWISE_INPUTS for node in circuit.nodes)
        self._add_signals()
        result = self._add_result()

        waivers = ["UNUSED"]
        if circuit.stages:
            waivers.append("PROCASSINIT")
        if has_lookups:
            waivers.append("WIDTH")
        return PrintedDatapath(
            encoding=self._model.encoding,
            fields=self._fields,
            used_inputs=circuit.used_inputs,
            lines=self._lines(),
            waivers=tuple(waivers),
            result=result,
            result_width=len(circuit.outputs),
        )

    def _first_readers(self) -> dict[int, Part]:
        """The first part in the file that reads each wire. Its nets must be declared by then."""
        first: dict[int, Part] = {}
        pieces = zip(self._parts, self._pieces, strict=True)
        for part, piece in sorted(pieces, key=lambda pair: pair[0], reverse=True):
            first.update(dict.fromkeys(piece.inputs, part))
        for wire, landmark in self._landmarks.items():
            first[wire] = min(landmark.part, first.get(wire, landmark.part))
        return first

    def _name_inputs(self) -> None:
        encoding = self._model.encoding
        used = set(self._circuit.used_inputs)
        for index, (name, offset) in enumerate(
            zip(self._all_fields, encoding.offsets, strict=True)
        ):
            width = encoding.fields[index].width
            for place in range(width):
                if offset + place in used:
                    self._fields[index] = name
                    wire = 1 + offset + place
                    self._names[wire] = self._carriers[0][wire] = select(name, width, place)
                    self._add_registers(wire, f"field{index}_bit{place}", _INPUTS, _INPUTS)

    def _add_nets(self, nets: Iterable[int], part: Part, stage: int) -> None:
        """Name and declare the nets that a block drives, and add their registers."""
        prefix = self._comments.prefix(part)
        for net in nets:
            name = f"{prefix}_n{net}"
            if landmark := self._landmarks.get(net):
                name = landmark.name + ("_inv" if self._needs_inverter(landmark.literal) else "")
            self._names[net] = self._carriers[stage][net] = name

            declared_in = min(part, self._first_reader.get(net, part))
            self._sections[declared_in].declarations.append(f"  wire {name};")
            self._add_registers(net, name, part, declared_in)

    def _add_registers(self, wire: int, name: str, part: Part, declared_in: Part) -> None:
        for stage in self._circuit.lifetimes.get(wire, ()):
            register = register_name(name, stage + 1)
            self._sections[declared_in].declarations.append(f"  reg {register} = 1'h0;")
            self._sections[part].loads.append((register, self._carriers[stage][wire]))
            self._carriers[stage + 1][wire] = register

    def _add_gates(self) -> None:
        """Write each gate on its own line. In a large circuit, like gates of a part share one."""
        nodes = self._circuit.nodes
        is_large = len(nodes) > _MOST_SINGLE_GATES
        levels: dict[int, int] = {}
        alike: dict[tuple[Part, str, int], list[list[str]]] = defaultdict(list)
        for gate, part in zip(nodes, self._parts, strict=True):
            self._add_nets([gate.wire], part, gate.stage)
            wires = (*gate.inputs, gate.wire)
            inverted = tuple([self._inverted.get(wire, 0) for wire in wires])

            # Gates of one level do not read each other, so they can share a vector.
            level = levels[gate.wire] = 1 + max([levels.get(wire, 0) for wire in wires])
            shares = is_large and len(gate.inputs) <= MOST_BITWISE_INPUTS
            kind = part, _gate_template(gate.table, inverted), level if shares else -gate.wire
            alike[kind].append([self._carriers[gate.stage][wire] for wire in wires])

        for (part, template, _), gates in alike.items():
            for first in range(0, len(gates), VECTOR_BITS):
                pins = zip(*gates[first : first + VECTOR_BITS], strict=True)
                *operands, target = map(concatenation, pins)
                self._sections[part].logic.append(
                    f"  assign {target} = {template.format(*operands)};"
                )

    def _add_primitives(self, primitives: Sequence[Primitive], part: Part, stage: int) -> None:
        # All outputs are named first, since a primitive may read one that comes after it.
        outputs = [net for cell in primitives for port in cell.outputs.values() for net in port]
        self._add_nets(outputs, part, stage)

        prefix = self._comments.prefix(part)
        carriers = self._carriers[stage]
        for cell in primitives:
            pins = [
                f".{port}({concatenation([carriers[net] for net in nets])})"
                for port, nets in (*cell.inputs.items(), *cell.outputs.items())
            ]
            first_output = next(iter(cell.outputs.values()))[0]
            instance = f"{cell.kind}{_parameters(cell)} {prefix}_cell{first_output}"
            self._sections[part].logic.append(f"  {instance} ({', '.join(pins)});")

    def _add_signals(self) -> None:
        """Give each cut and unit a net of its own name, if what carries it has another."""
        for literal, name, part in self._signals:
            value = self._value(literal, self._names)
            if value != name:
                self._sections[part].declarations.append(f"  wire {name};")
                self._sections[part].logic.append(f"  assign {name} = {value};")

    def _add_result(self) -> str:
        """Name the decision and any scores, and return the output word that they make."""
        circuit = self._circuit
        layout = OutputLayout.of(self._model.hardware, scores=circuit.scores)
        bits = [self._value(literal, self._carriers[-1]) for literal in circuit.outputs]
        words = {"decision": bits[: layout.decision_width]}
        for unit in range(layout.scores):
            start = layout.score_offset(unit)
            words[score_name(unit)] = bits[start : start + layout.score_width]

        section = self._sections[self._decision]
        for name, word in words.items():
            wire = declaration("wire", name, len(word), signed=name != "decision")
            section.declarations.append(f"  {wire};")
            section.logic.append(f"  assign {name} = {concatenation(word)};")
        return concatenation(list(words))

    def _lines(self) -> list[str]:
        lines = [_LEGEND]
        if self._circuit.certificate.totals and not self._circuit.scores:
            lines.append(_RELATIVE_SCORES)
        for part, section in sorted(self._sections.items()):
            comment = ["  // Bits of the fields that later stages read."]
            lines += ["", *(comment if part == _INPUTS else self._comments.above(part))]
            lines += section.declarations + section.logic
            lines += clocked_block(ENABLE, section.loads)
        return lines

    def _needs_inverter(self, literal: int) -> bool:
        """Whether the net of a literal's wire carries the literal's complement."""
        return is_inverted(literal) != self._inverted.get(wire_of(literal), 0)

    def _value(self, literal: int, nets: dict[int, str]) -> str:
        net = nets[wire_of(literal)]
        return f"~{net}" if self._needs_inverter(literal) else net


def _parameters(cell: Primitive) -> str:
    settings = [
        f'.{name}("{value}")' if isinstance(value, str) else f".{name}({value[1]}'h{value[0]:x})"
        for name, value in cell.parameters.items()
    ]
    return f" #({', '.join(settings)})" if settings else ""


@dataclass(frozen=True)
class _Text:
    """An expression in Verilog, which Python's bitwise operators build up."""

    text: str
    is_compound: bool = False

    def __str__(self) -> str:
        return f"({self.text})" if self.is_compound else self.text

    def __invert__(self) -> "_Text":
        operand = str(self)
        return _Text(operand[1:] if operand.startswith("~") else f"~{operand}")

    def __and__(self, other: "_Text") -> "_Text":
        return _Text(f"{self} & {other}", is_compound=True)

    def __or__(self, other: "_Text") -> "_Text":
        return _Text(f"{self} | {other}", is_compound=True)

    def __xor__(self, other: "_Text") -> "_Text":
        return _Text(f"{self} ^ {other}", is_compound=True)


@cache
def _gate_template(table: int, inverted: tuple[int, ...]) -> str:
    """The expression of a truth table, with `{0}`, `{1}` and so on in place of its inputs' nets.

    `inverted` has a 1 for each net that carries a complement: the inputs', and then the output's.
    """
    inputs = len(inverted) - 1
    pins = [f"{{{pin}}}" for pin in range(inputs)]
    if inputs <= MOST_BITWISE_INPUTS:
        # The inverters stand outside the planned gate, whose own form synthesizes best.
        nets = zip(map(_Text, pins), inverted, strict=False)
        gate = bitwise_expression(
            table, [~net if when else net for net, when in nets], _Text("1'h0")
        )
        return (~gate if inverted[-1] else gate).text

    from_nets = zip(variables(inputs), inverted, strict=False)
    operands = tuple(inverse(variable, inputs, when) for variable, when in from_nets)
    table = inverse(compose(table, operands, inputs), inputs, inverted[-1])
    # The doubled braces are those of Verilog's concatenation.
    return f"{1 << inputs}'h{table:x} >> {{{concatenation(pins)}}}"
