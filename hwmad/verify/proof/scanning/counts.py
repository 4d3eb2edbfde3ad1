"""Follow the taps through a scanning core's network, to the nets that carry each class's sum.

This is the proof of a parallel core, on the taps in place of an input word. A small core's nets are
matched with a plan whose certificate has been checked. A plain core's sums are compared with the
model's as linear identities.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hwmad.circuit.certificate import CertificateError, checked_counts
from hwmad.circuit.circuit import Circuit
from hwmad.logic.literals import FALSE, TRUE, is_inverted, literal_of, negate, wire_of
from hwmad.model.network import Network
from hwmad.verify.netlist.graph import Graph, translate, uninverted
from hwmad.verify.netlist.sums import SumGraph, signed_terms
from hwmad.verify.proof.matching import Matcher
from hwmad.verify.proof.plain import last_sums
from hwmad.verify.proof.scanning.claims import COUNTS, NotShownError, require
from hwmad.verify.proof.scanning.machine import Machine

Equal = list[int]
"""Literals of the machine that all have one value, whenever the beat taken is a position."""


@dataclass(frozen=True, kw_only=True)
class Count:
    """What a position adds for one class.

    The class's sum is `divisor * count + constant`, plus a part that is the same for all classes.
    That part is 0 in a core that gives its scores.

    Attributes
    ----------
    bits
        The worth of each bit of the count, and its literals.
    lowest, highest
        The bounds of the count.
    divisor, constant
        As above. All classes have the same divisor.
    """

    bits: list[tuple[int, Equal]]
    lowest: int
    highest: int
    divisor: int = 1
    constant: int = 0

    def __post_init__(self) -> None:
        require(all(equal for _, equal in self.bits), COUNTS, "no net carries a bit of a sum")


def read_taps(network: Network, circuit: Circuit | None) -> list[int]:
    """The indices of the taps that the plan `circuit` reads, or with no plan, the `network`."""
    if circuit:
        return list(circuit.used_inputs)
    indices: list[int] = np.unique(network.layers[0].connections.indices).tolist()
    return indices


def planned_counts(
    machine: Machine,
    nets: Sequence[int],
    taps: dict[int, Equal],
    network: Network,
    circuit: Circuit,
) -> list[Count]:
    """The counts among the `nets` of a `machine` that follows the plan `circuit` of a `network`.

    `taps` has the literals of each tap that is read, by its index.
    """
    try:
        counts = checked_counts(network, circuit)
    except CertificateError as error:
        raise NotShownError(COUNTS, f"hwmad's own plan is at fault: {error}") from None

    matcher = Matcher(machine.graph, nets)
    equal = {0: [FALSE]} | {1 + index: literals for index, literals in taps.items()}
    for node in circuit.nodes:
        equal[node.wire] = matcher.find(node.table, [equal[wire] for wire in node.inputs])

    outputs = (
        [negate(literal, when=is_inverted(output)) for literal in equal[wire_of(output)]]
        for output in circuit.outputs
    )
    return [
        Count(
            bits=[(1 << place, next(outputs)) for place in range(width)],
            lowest=0,
            highest=highest,
            divisor=counts.divisor,
            constant=constant,
        )
        for width, highest, constant in zip(
            counts.widths, counts.highest, counts.constants, strict=True
        )
    ]


def plain_counts(machine: Machine, taps: dict[int, Equal], network: Network) -> list[Count]:
    """The counts of a plain `machine`, which are the last sums of its `network` themselves.

    `taps` is as for `planned_counts`.
    """
    source = machine.source
    nets = source.cone(machine.source_take)
    sums = SumGraph()
    copies, signal_of = _cut_at_taps(machine, nets, taps, sums)
    source.copy_into(sums, machine.source_take, copies)
    signals = [signal_of(index) for index in range(network.shape[0])]

    # For each literal among the sums, the machine's literals for the file's nets that became it.
    equal: dict[int, Equal] = defaultdict(list)
    for net in (0, *nets):
        if net in copies:
            equal[copies[net]].append(machine.copies[net])
            equal[negate(copies[net])].append(negate(machine.copies[net]))

    last = network.layers[-1]
    return [
        Count(
            bits=[(worth, equal[bit]) for worth, bit in signed_terms(total)],
            lowest=bias - reach,
            highest=bias + reach,
        )
        for total, bias, reach in zip(
            last_sums(sums, network, signals),
            last.biases.tolist(),
            last.reach.tolist(),
            strict=True,
        )
    ]


def _cut_at_taps(
    machine: Machine, nets: Sequence[int], taps: dict[int, Equal], sums: SumGraph
) -> tuple[dict[int, int], Callable[[int], int]]:
    """Give the file's nets that carry taps a leaf each in `sums`, which equal taps share.

    It returns those copies, and a function for the literal of a tap once the rest are copied too.
    """
    stand_ins = stand_ins_for(taps.values(), sums)

    # A net that only taps feed is left as it is. It may be one bit of a sum, which is needed whole.
    copies = {0: FALSE}
    from_taps = {0}
    carriers = {FALSE: FALSE, TRUE: TRUE}
    for net in nets:
        sources = machine.source.sources(net)
        literal = machine.copies[net]
        is_tap = wire_of(literal) in stand_ins and literal > TRUE
        if sources and from_taps.issuperset(map(wire_of, sources)):
            from_taps.add(net)
        elif is_tap:
            copies[net] = translate(literal, stand_ins)
            from_taps.add(net)
        if is_tap:
            stand_in = translate(literal, stand_ins)
            carriers.setdefault(stand_in, literal_of(net))
            carriers.setdefault(negate(stand_in), negate(literal_of(net)))

    def signal_of(index: int) -> int:
        carrier = carriers.get(translate(taps[index][0], stand_ins)) if taps.get(index) else None
        if carrier is None or wire_of(carrier) not in copies:
            return sums.leaves(1)[0]  # No net carries it, so no sum may depend on it.
        return translate(carrier, copies)

    return copies, signal_of


def stand_ins_for(groups: Iterable[Equal], graph: Graph) -> dict[int, int]:
    """For each net in some `groups`, a new leaf of `graph` or a constant. Equal nets share one."""
    # This is union-find, on literals. The lowest net leads its set, so a constant leads any.
    leaders = {0: FALSE}

    def leader(literal: int) -> int:
        leaders.setdefault(wire_of(literal), uninverted(literal))
        while (higher := translate(literal, leaders)) != literal:
            literal = higher
        return literal

    for equal in groups:
        for literal in equal:
            lower, other = sorted([leader(equal[0]), leader(literal)])
            if wire_of(lower) != wire_of(other):
                leaders[wire_of(other)] = negate(lower, when=is_inverted(other))

    leaves = dict(zip(leaders, graph.leaves(len(leaders)), strict=True)) | {0: FALSE}
    return {net: translate(leader(literal_of(net)), leaves) for net in leaders}
