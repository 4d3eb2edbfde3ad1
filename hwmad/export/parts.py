"""Which part of the network each piece of a planned circuit serves, and a comment for each part."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.claims import contending, value_bits
from hwmad.gateware.names import score_name, signal_name
from hwmad.logic.literals import wire_of
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.output import OutputLayout

SHARED = -1
"""In place of a part's index: the logic that several parts read."""

_COMMENT_COLUMNS = 95


class Part(NamedTuple):
    """A cut if `layer` is 0, and otherwise a unit. Past the last layer, it is the decision."""

    layer: int
    number: int


class Landmark(NamedTuple):
    """A `literal` that means something in the model, its `name`, and the `part` that gives it."""

    literal: int
    name: str
    part: Part


class Piece(NamedTuple):
    """A gate, or a block of primitives: the wires that it reads and drives, and its `stage`."""

    inputs: Collection[int]
    outputs: Collection[int]
    stage: int


class Ending(NamedTuple):
    """The logic that only a circuit's outputs read: the `prefix` of its nets, and its `comment`."""

    prefix: str
    comment: str


def signal_landmarks(circuit: Circuit) -> list[Landmark]:
    """The cuts and units that have a net. The others are merged into the LUTs that read them."""
    built = {wire for block in circuit.blocks for wire in block.outputs}
    built.update([0, *(1 + bit for bit in circuit.used_inputs)])
    return [
        Landmark(sign.literal, signal_name(layer, number), Part(layer, number))
        for layer, signs in enumerate(circuit.certificate.signs)
        for number, sign in enumerate(signs)
        if sign is not None and wire_of(sign.literal) in built
    ]


def score_landmarks(model: Model, circuit: Circuit) -> Iterator[Landmark]:
    """The bits of the last layer's sums, as far as the readout needs them as numbers."""
    network = model.hardware
    totals = circuit.certificate.totals
    if circuit.scores:
        layout = OutputLayout.of(network, scores=True)
        starts = {unit: layout.score_offset(unit) for unit in range(layout.scores)}
        scores = {
            unit: circuit.outputs[at : at + layout.score_width] for unit, at in starts.items()
        }
    elif totals:
        units, _ = contending(network.layers[-1], scores=False)
        scores = dict(zip(units, map(value_bits, totals.values), strict=True))
    else:
        scores = {}

    for unit, bits in scores.items():
        for place, literal in enumerate(bits):
            yield Landmark(
                literal, f"{score_name(unit)}_bit{place}", Part(len(network.layers), unit)
            )


def count_landmarks(circuit: Circuit, depth: int) -> list[Landmark]:
    """The bits of the counts in the `circuit` of a scanning network with `depth` layers."""
    totals = circuit.certificate.totals
    return [
        Landmark(literal, f"count{unit}_bit{place}", Part(depth, unit))
        for unit, step in enumerate(totals.values if totals else ())
        for place, literal in enumerate(value_bits(step))
    ]


def parts_of(pieces: Sequence[Piece], owners: dict[int, Part], decision: Part) -> list[Part]:
    """The part of each of a circuit's `pieces`, which come after those that they read.

    A piece that drives one of the wires in `owners` is in that wire's part. Any other is in the
    part of all that read it, or in the `decision` if only the output word does. If its readers
    differ, it is in the shared part of the first layer among them.
    """
    readers: dict[int, Part] = {}
    parts = []
    for inputs, outputs, _ in reversed(pieces):
        owned = [owners[wire] for wire in outputs if wire in owners]
        if owned:
            part = min(owned)
        else:
            first, *others = {readers.get(wire, decision) for wire in outputs}
            part = Part(min(first, *others).layer, SHARED) if others else first
        parts.append(part)

        for wire in inputs:
            other = readers.setdefault(wire, part)
            if other != part:
                readers[wire] = Part(min(other.layer, part.layer), SHARED)
    return parts[::-1]


class Comments:
    """Says what each part of a `network` computes.

    Parameters
    ----------
    network
        The network.
    inputs
        The name of each of its inputs.
    tests
        What each input tests, or None if the inputs are explained elsewhere.
    ending
        Describes the logic that follows the last layer.
    """

    def __init__(
        self, network: Network, inputs: list[str], tests: list[str] | None, ending: Ending
    ) -> None:
        self._network = network
        self._tests = tests
        self._ending = ending
        self._names = [inputs] + [
            [signal_name(layer, number) for number in range(count)]
            for layer, count in enumerate(network.shape[1:], 1)
        ]
        self._undescribed = [set(range(len(names))) for names in self._names]
        if tests is None:
            self._undescribed[0].clear()

    def show(self, parts: Iterable[Part]) -> None:
        """Note the `parts` that have a section of their own.

        Any other is described once, under the first part that reads it.
        """
        for part in parts:
            if part.layer < len(self._undescribed):
                self._undescribed[part.layer].discard(part.number)

    def prefix(self, part: Part) -> str:
        """How the names of the inner nets of a `part` begin."""
        if part.layer == len(self._names):
            return self._ending.prefix
        if part.number == SHARED:
            return f"layer{part.layer}_shared" if part.layer else "encoder_shared"
        return self._names[part.layer][part.number]

    def above(self, part: Part) -> list[str]:
        """The lines of the comment above the logic of a `part`."""
        if part.layer == len(self._names):
            return [f"  // {self._ending.comment}"]
        if part.number == SHARED:
            readers = f"units of layer {part.layer}" if part.layer else "cuts"
            return [f"  // Logic that is shared by {readers}, or with later parts."]
        return list(self._describe(part, "  // "))

    def _describe(self, part: Part, lead: str) -> Iterator[str]:
        name = self.prefix(part)
        if part.layer == 0:
            assert self._tests, "inputs that are explained elsewhere have no section"
            yield f"{lead}{name}: {self._tests[part.number]}"
            return

        layer = self._network.layers[part.layer - 1]
        inputs, weights = (array.tolist() for array in layer.row(part.number))
        names = self._names[part.layer - 1]
        terms = [f"{names[at]} {weight:+}" for at, weight in zip(inputs, weights, strict=True)]
        yield from _wrapped(lead, [f"{name}: bias {layer.biases[part.number]:+}", *terms])

        undescribed = self._undescribed[part.layer - 1]
        merged = sorted(undescribed.intersection(inputs))
        undescribed.difference_update(merged)
        for number in merged:
            yield from self._describe(Part(part.layer - 1, number), "  //   merged: ")


def _wrapped(lead: str, items: list[str]) -> Iterator[str]:
    """The items with commas between them, as a comment of several lines. `textwrap` is too slow."""
    line = lead + items[0]
    for item in items[1:]:
        if len(line) + len(item) > _COMMENT_COLUMNS:
            yield f"{line},"
            line = f"  //     {item}"
        else:
            line += f", {item}"
    yield line
