"""The small style: a planned circuit as Verilog, with its logic grouped by the network's parts.

`gateware/logic.py` builds the same circuit for an Amaranth design. Both take every cell, table and
register from the `Circuit`, and add none of their own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from amaranth import Signal

from hwmad.circuit.circuit import Circuit
from hwmad.data.sums import sum_text
from hwmad.export.datapath import PrintedDatapath
from hwmad.export.module import clocked_block, concatenation, declaration, select
from hwmad.export.parts import (
    SHARED,
    Comments,
    Ending,
    Landmark,
    Part,
    Piece,
    parts_of,
    score_landmarks,
    signal_landmarks,
)
from hwmad.gateware.logic import MOST_BITWISE_INPUTS, VECTOR_BITS, bitwise_expression
from hwmad.gateware.names import ENABLE, field_names, register_name, score_name, signal_name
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

LEGEND = """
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


class Word(NamedTuple):
    """Some bits of a circuit's input or output that have a `name`.

    Attributes
    ----------
    offset, width, signed
        The place of the lowest, their number, and whether they are in two's complement.
    stem
        For an input, how the names of its bits' pipeline registers begin.
    """

    name: str
    offset: int
    width: int
    signed: bool = False
    stem: str = ""

    @classmethod
    def of(cls, signal: Signal, offset: int) -> "Word":
        """The word for a `signal` whose lowest bit has this `offset`."""
        return cls(signal.name, offset, len(signal), signal.shape().signed, stem=signal.name)


@dataclass(frozen=True, kw_only=True)
class Labels:
    """What the nets of a circuit stand for.

    Attributes
    ----------
    inputs, outputs
        The nets that it reads, which are declared elsewhere, and those that it is to declare.
    signals
        The cuts and units, each of which gets a net of its own name.
    bits
        Other literals after which a net may be named.
    output_part
        The part that has the outputs, and the logic that only they read.
    comments
        Says what each part computes.
    always_shown
        Parts that get a section even if they have no logic.
    """

    inputs: Sequence[Word]
    outputs: Sequence[Word]
    signals: Sequence[Landmark]
    bits: Sequence[Landmark]
    output_part: Part
    comments: Comments
    always_shown: Sequence[Part] = ()


def print_small(model: Model, circuit: Circuit) -> PrintedDatapath:
    """The Verilog of the `circuit` that was planned for `model`."""
    check_result_width(len(circuit.outputs))
    encoding = model.encoding
    network = model.hardware
    depth = len(network.layers)
    names = field_names(encoding.fields)

    used = set(circuit.used_inputs)
    inputs = {
        index: Word(names[index], offset, field.width, stem=f"field{index}")
        for index, (field, offset) in enumerate(zip(encoding.fields, encoding.offsets, strict=True))
        if not used.isdisjoint(range(offset, offset + field.width))
    }
    layout = OutputLayout.of(network, scores=circuit.scores)
    outputs = [Word("decision", 0, layout.decision_width)]
    for unit in range(layout.scores):
        outputs.append(Word(score_name(unit), layout.score_offset(unit), layout.score_width, True))

    cuts = [signal_name(0, index) for index in range(len(encoding.cuts))]
    compared = [*names, *(sum_text(terms, names) for terms in encoding.sums)]
    tests = [f"{compared[cut.field]} {cut.test} {cut.code}" for cut in encoding.cuts]
    last_prefix = "argmax" if network.readout == "argmax" else "decision"
    labels = Labels(
        inputs=list(inputs.values()),
        outputs=outputs,
        signals=signal_landmarks(circuit),
        bits=list(score_landmarks(model, circuit)),
        output_part=Part(depth + 1, SHARED),
        comments=Comments(network, cuts, tests, Ending(last_prefix, "The decision.")),
        always_shown=[Part(depth, unit) for unit in range(network.shape[-1])],
    )

    legend = [LEGEND]
    if circuit.certificate.totals and not circuit.scores:
        legend.append(_RELATIVE_SCORES)
    return PrintedDatapath(
        encoding=encoding,
        fields={index: word.name for index, word in inputs.items()},
        used_inputs=circuit.used_inputs,
        lines=legend + print_circuit(circuit, labels),
        waivers=_waivers(circuit),
        result=concatenation([word.name for word in outputs]),
        result_width=len(circuit.outputs),
    )


def print_circuit(circuit: Circuit, labels: Labels) -> list[str]:
    """The lines of Verilog for a `circuit`, whose nets have these `labels`."""
    return _Printer(circuit, labels).lines()


def _waivers(circuit: Circuit) -> tuple[str, ...]:
    waivers = ["UNUSED"]
    if circuit.stages:
        waivers.append("PROCASSINIT")
    is_portable = circuit.fabric.primitives is None
    if is_portable and any(len(node.inputs) > MOST_BITWISE_INPUTS for node in circuit.nodes):
        waivers.append("WIDTH")
    return tuple(waivers)


class _Printer:
    """Names every net of a circuit, and then writes each piece into the section of its part."""

    def __init__(self, circuit: Circuit, labels: Labels) -> None:
        self._circuit = circuit
        self._labels = labels
        self._comments = labels.comments

        # Of several landmarks on one wire, the first gives it its name.
        self._landmarks: dict[int, Landmark] = {}
        for landmark in (*labels.signals, *labels.bits):
            self._landmarks.setdefault(wire_of(landmark.literal), landmark)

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
        self._parts = parts_of(self._pieces, owners, labels.output_part)

        shown = {*self._parts, *(signal.part for signal in labels.signals), *labels.always_shown}
        self._comments.show(shown)
        self._sections: dict[Part, _Section] = defaultdict(_Section)
        self._sections.update((part, _Section()) for part in shown)

        # The name of each net where it is computed, and of what carries it in each stage. The
        # outputs are read after the last stage.
        self._names = {LOW: "1'h0", HIGH: "1'h1"}
        self._carriers = [dict(self._names) for _ in range(circuit.stages + 1)]
        self._first_reader = self._first_readers()

    def lines(self) -> list[str]:
        circuit = self._circuit
        self._name_inputs()
        if circuit.fabric.primitives:
            blocks = zip(circuit.primitives, self._parts, circuit.block_stages, strict=True)
            for primitives, part, stage in blocks:
                self._add_primitives(primitives, part, stage)
        else:
            self._add_gates()
        self._add_signals()
        self._add_outputs()

        lines = []
        for part, section in sorted(self._sections.items()):
            comment = ["  // Bits of the fields that later stages read."]
            lines += ["", *(comment if part == _INPUTS else self._comments.above(part))]
            lines += section.declarations + section.logic
            if section.loads:
                lines += clocked_block(ENABLE, section.loads)
        return lines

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
        used = set(self._circuit.used_inputs)
        for word in self._labels.inputs:
            for place in range(word.width):
                if word.offset + place in used:
                    wire = 1 + word.offset + place
                    bit = select(word.name, word.width, place)
                    self._names[wire] = self._carriers[0][wire] = bit
                    self._add_registers(wire, f"{word.stem}_bit{place}", _INPUTS, _INPUTS)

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
        for literal, name, part in self._labels.signals:
            value = self._value(literal, self._names)
            if value != name:
                self._sections[part].declarations.append(f"  wire {name};")
                self._sections[part].logic.append(f"  assign {name} = {value};")

    def _add_outputs(self) -> None:
        bits = [self._value(literal, self._carriers[-1]) for literal in self._circuit.outputs]
        for name, offset, width, signed, _ in self._labels.outputs:
            section = self._sections[self._labels.output_part]
            section.declarations.append(f"  {declaration('wire', name, width, signed=signed)};")
            section.logic.append(
                f"  assign {name} = {concatenation(bits[offset : offset + width])};"
            )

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
