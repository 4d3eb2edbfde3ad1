"""NAME.certificate.json: a core's plan and the facts about it, saved beside its Verilog.

With it, the proof need not plan the core again, and so does not depend on the planner of the day.
Nothing in the file is trusted. A plan that is read is given out only once `check_certificate` has
shown that it computes the model, and the proof must still find it in the Verilog.

The facts are the dataclasses of `hwmad.logic.facts`, each written as an object without the
attributes that have their defaults. So a new attribute with a default leaves older files readable.
Steps are shared, so they are listed once and cited by index.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Final, Literal, NamedTuple, get_args, get_type_hints

import msgspec

from hwmad.circuit.certificate import check_certificate
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.scanning.parts import Parts, checked_accumulators
from hwmad.circuit.sum_checker import require
from hwmad.export.manifest import Manifest
from hwmad.logic.block import Block
from hwmad.logic.facts import INPUT, Certificate, Step
from hwmad.logic.gates import Gates
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import ones
from hwmad.model.layer import MAX_BIAS
from hwmad.model.model import Model
from hwmad.targets import find_target

_FORMAT: Final = "hwmad-certificate-1"

_MOST_NODE_INPUTS = 6
_MOST_GATE_INPUTS = 12
_MOST_ENUMERATED = 14
"""The wires of a fact that is checked by enumeration. The checker holds thousands of its tables."""
_BYTES_PER_BIT = 1024
"""A file may be this large for each bit of its model's weights, cuts and input, and one megabyte
more. A true one takes a twentieth of that."""


class _Plan(msgspec.Struct, kw_only=True):
    """One circuit.

    Attributes
    ----------
    outputs
        The literal of each bit of the output word.
    nodes
        The wires that are built, in order. Each is a list of the wire and then those that it reads,
        or is the wire alone if it reads what its gate does.
    steps
        Every `Step`, each after those that it cites.
    certificate
        The `Certificate`, or null for a plain core.
    """

    outputs: tuple[int, ...]
    nodes: list[int | tuple[int, ...]]
    steps: list[Any]
    certificate: Any = None


class _File(_Plan, kw_only=True, omit_defaults=True):
    """The file's keys. Those of a `_Plan` are for the whole logic, or a scanning core's network.

    Attributes
    ----------
    format
        The version of this file's format.
    verilog_digest
        The manifest's, by which a file that is left from an earlier core is noticed.
    cuts, argmax
        The other circuits of a scanning core, as in `Parts`.
    """

    format: Literal["hwmad-certificate-1"]
    verilog_digest: str
    cuts: _Plan | None = None
    argmax: _Plan | None = None


def certificate_text(planned: Circuit | Parts | None, manifest: Manifest) -> bytes:
    """The file for the logic that was `planned` for the core that has this `manifest`.

    A plain core has no plan, and its proof needs no facts. Its file says so.
    """
    others: dict[str, Any] = {}
    if isinstance(planned, Parts):
        others["cuts"] = _plan(planned.cuts)
        if planned.argmax:
            others["argmax"] = _plan(planned.argmax)
        planned = planned.network

    main = msgspec.structs.asdict(_plan(planned))
    file = _File(format=_FORMAT, verilog_digest=manifest.verilog_digest, **main, **others)
    return msgspec.json.encode(file) + b"\n"


def _plan(circuit: Circuit | None) -> _Plan:
    if circuit is None:
        return _Plan(outputs=(), nodes=[], steps=[])
    gates = circuit.certificate.gates
    packer = _Packer()
    certificate = packer.pack(circuit.certificate)
    return _Plan(
        outputs=circuit.outputs,
        nodes=[
            node.wire if node.inputs == gates[node.wire][0] else (node.wire, *node.inputs)
            for node in circuit.nodes
        ],
        steps=packer.steps,
        certificate=certificate,
    )


def read_checked_circuit(model: Model, manifest: Manifest, folder: Path) -> Circuit | None:
    """The plan that is saved in `folder` for the core of `manifest`, if it computes the `model`.

    It has the nodes, the outputs and the facts, and nothing of cells or stages. The result is None
    if the file is missing, is for another core, or is wrong in any way.
    """
    try:
        circuit = _circuit(_read_file(model, manifest, folder), scores=manifest.scores)
        check_certificate(model, circuit)
    except Exception:
        # Made-up facts can trip the checker anywhere, and every way of failing is a refusal.
        return None
    return circuit


def read_checked_parts(model: Model, manifest: Manifest, folder: Path) -> Parts | None:
    """As `read_checked_circuit`, for the core of a scanning `model`.

    `checked_accumulators` has passed the parts that are saved in `folder` for this `manifest`.
    """
    try:
        file = _read_file(model, manifest, folder)
        if model.scan is None or file.cuts is None:
            return None
        parts = Parts(
            cuts=_circuit(file.cuts, scores=False),
            network=_circuit(file, scores=manifest.scores),
            argmax=_circuit(file.argmax, scores=False) if file.argmax else None,
        )
        checked_accumulators(model, model.scan, parts)
    except Exception:
        return None
    return parts


def _read_file(model: Model, manifest: Manifest, folder: Path) -> _File:
    path = folder / manifest.certificate_file
    require(path.is_file() and path.stat().st_size <= _most_bytes(model), "it is no such file")
    file = msgspec.json.decode(path.read_bytes(), type=_File)
    require(file.verilog_digest == manifest.verilog_digest, "it is for another core")
    return file


def _most_bytes(model: Model) -> int:
    encoding = model.scan.encoding(model.encoding.fields) if model.scan else model.encoding
    bits = encoding.width + sum(encoding.quantities[cut.field].width for cut in encoding.cuts)
    for terms in encoding.sums:
        bits += sum(
            encoding.fields[field].width * weight.bit_length() for field, weight, _ in terms
        )
    for layer in model.hardware.layers:
        bits += (layer.connections.nnz + layer.units) * (layer.weight_bits or 1)
    return (1 << 20) + _BYTES_PER_BIT * bits


def _circuit(file: _Plan, *, scores: bool) -> Circuit:
    """A circuit in which each of the file's nodes is a lookup table."""
    steps: list[Step] = []
    for step in file.steps:
        steps.append(_unpack_fact(step, Step, steps))
    certificate: Certificate = _unpack_fact(file.certificate, Certificate, steps)
    _check_limits(certificate, steps)

    blocks = []
    for node in file.nodes:
        wire, *sources = (node, *certificate.gates[node][0]) if isinstance(node, int) else node
        inputs = frozenset(sources)
        require(wire > 0 and len(inputs) <= _MOST_NODE_INPUTS, "a node cannot be matched")
        blocks.append(Block(level=0, inputs=inputs, outputs=(wire,), tables={wire: inputs}))

    # The checker holds the gates that are marked as inputs against the model's input word.
    gates = Gates(sum(table == INPUT for _, table in certificate.gates))
    gates.gates = list(certificate.gates)
    return Circuit(
        fabric=find_target("generic").fabric,
        scores=scores,
        stages=0,
        outputs=file.outputs,
        blocks=tuple(blocks),
        gates=gates,
        certificate=certificate,
        part_ends=(),
    )


def _check_limits(certificate: Certificate, steps: list[Step]) -> None:
    """Refuse what the checker takes for granted of a planner, and a forger need not keep to."""
    for sources, table in certificate.gates:
        # Python would count a negative wire from the end, which could close a loop.
        are_wires = len(sources) <= _MOST_GATE_INPUTS and min(sources, default=0) >= 0
        require(are_wires and INPUT <= table <= ones(len(sources)), "a gate is malformed")

    enumerated = [sign.wires for signs in certificate.signs for sign in signs if sign]
    enumerated += [
        tuple(wires_of(literal for _, literal in step.old)) for step in steps if not step.because
    ]
    require(max(map(len, enumerated), default=0) <= _MOST_ENUMERATED, "a fact is too large")

    if certificate.totals:
        # These are subtracted from the weights, and added up, in 64-bit integers.
        require(sum(map(abs, certificate.totals.common)) <= MAX_BIAS, "a sum could overflow")


class _Attribute(NamedTuple):
    """An attribute of a fact: its `name`, its type `hint` and its `default`."""

    name: str
    hint: Any
    default: Any


@cache
def _attributes(kind: Any) -> dict[str, _Attribute]:
    hints = get_type_hints(kind)
    return {
        field.name: _Attribute(field.name, hints[field.name], field.default)
        for field in fields(kind)
    }


@cache
def _holds_facts(hint: Any) -> bool:
    """Whether a type has a dataclass in it. If not, msgspec reads and writes it as it is."""
    return is_dataclass(hint) or any(map(_holds_facts, get_args(hint)))


class _Packer:
    """Turns facts into plain values. `steps` lists each distinct step that it has met."""

    def __init__(self) -> None:
        self.steps: list[Any] = []
        self._index_of: dict[Step, int] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self.pack(item) for item in value]
        if not isinstance(value, Step):
            return self._pack_fact(value) if is_dataclass(value) else value
        if value not in self._index_of:
            self.steps.append(self._pack_fact(value))
            self._index_of[value] = len(self.steps) - 1
        return self._index_of[value]

    def _pack_fact(self, fact: Any) -> dict[str, Any]:
        packed = {}
        for name, hint, default in _attributes(fact.__class__).values():
            value = getattr(fact, name)
            if value != default:
                packed[name] = self.pack(value) if _holds_facts(hint) else value
        return packed


def _unpack(value: Any, hint: Any, steps: list[Step]) -> Any:
    """The plain `value` as the type `hint`, which is checked. It can cite only these `steps`."""
    if not _holds_facts(hint):
        return value if type(value) is hint else msgspec.convert(value, hint)
    if hint is Step:
        return steps[value]
    if is_dataclass(hint):
        return _unpack_fact(value, hint, steps)

    arguments = get_args(hint)
    if isinstance(hint, UnionType):
        kind, _ = arguments  # The only union is that of a fact and None.
        return None if value is None else _unpack(value, kind, steps)
    hints = arguments[:1] * len(value) if arguments[-1] is Ellipsis else arguments
    return tuple(_unpack(item, kind, steps) for item, kind in zip(value, hints, strict=True))


def _unpack_fact(packed: dict[str, Any], kind: Any, steps: list[Step]) -> Any:
    attributes = _attributes(kind)
    values = {name: _unpack(value, attributes[name].hint, steps) for name, value in packed.items()}
    return kind(**values)
