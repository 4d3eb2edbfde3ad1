"""Clock a core's registers through the beats of one sample, with its beat counter known and its data symbolic.

A long sample has many beats and many registers, so taking each register through each beat's logic would be too slow.
But a register only sees the counter through an enable. Those that share their enables form a group, and what a group
does is worked out once for each value of them. For a shift register that is a permutation, which NumPy applies.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwmad.logic.literals import FALSE
from hwmad.verify.netlist.graph import Graph


@dataclass(frozen=True)
class _Transfer:
    """The places `targets` take the literals at `sources`, perhaps `inverted`. Those in `computed` take some logic."""

    targets: NDArray[np.int64]
    sources: NDArray[np.int64]
    inverted: NDArray[np.int64]
    computed: dict[int, int]


class Registers:
    """`following` gives each register's next value, from the registers, the `counter` and the beat's `data`.

    They start with any values, which their own leaves stand for.
    """

    def __init__(
        self,
        graph: Graph,
        following: Mapping[int, int],
        counter: Sequence[int],
        data: Sequence[int],
    ) -> None:
        self._graph, self._following = graph, following
        leaves = [FALSE, *following, *data]
        self._places = {leaf: place for place, leaf in enumerate(leaves)}
        self._literals = np.array(leaves, np.int64)
        groups = _by_enables(graph, following, counter)
        self._enables = sorted({enable for enables in groups for enable in enables})
        self._groups = list(groups.items())
        self._transfers: dict[tuple[int, tuple[int, ...]], _Transfer] = {}

    @property
    def values(self) -> dict[int, int]:
        return dict(zip(self._following, self._literals[1:].tolist(), strict=False))

    def clock(self, count: Mapping[int, int], beat: Sequence[int]) -> None:
        """`count` has 0 or 1 for each leaf of the counter, and `beat` a literal for each bit of the data."""
        self._literals[1 + len(self._following) :] = beat
        levels = dict(zip(self._enables, self._graph.evaluate(self._enables, count), strict=True))
        changes = []
        for group, (enables, _) in enumerate(self._groups):
            transfer = self._transfer(group, tuple(map(levels.__getitem__, enables)))
            if transfer.targets.size:
                changes.append(
                    (transfer.targets, self._literals[transfer.sources] ^ transfer.inverted)
                )
            if transfer.computed:
                now = dict(zip(self._places, self._literals.tolist(), strict=True))
                literals = self._graph.substitute(list(transfer.computed.values()), now)
                changes.append((np.array(list(transfer.computed)), np.array(literals)))
        for targets, results in changes:
            self._literals[targets] = results

    def _transfer(self, group: int, levels: tuple[int, ...]) -> _Transfer:
        if (group, levels) not in self._transfers:
            enables, registers = self._groups[group]
            known = dict(zip(enables, levels, strict=True))
            following = self._graph.substitute(
                [self._following[register] for register in registers], known
            )
            copies, computed = [], {}
            for register, literal in zip(registers, following, strict=True):
                inverted = literal & 1
                if literal ^ inverted not in self._places:
                    computed[self._places[register]] = literal
                elif literal != register:
                    copies.append(
                        (self._places[register], self._places[literal ^ inverted], inverted)
                    )
            targets, sources, inversions = np.array(copies, np.int64).reshape(-1, 3).T
            self._transfers[group, levels] = _Transfer(targets, sources, inversions, computed)
        return self._transfers[group, levels]


def _by_enables(
    graph: Graph, following: Mapping[int, int], counter: Sequence[int]
) -> dict[tuple[int, ...], list[int]]:
    """The registers by their enables: the last nets, on the way to them, that depend on the counter alone."""
    of_counter = {0, *(leaf >> 1 for leaf in counter)}
    enables: dict[int, frozenset[int]] = {0: frozenset()}
    for net in graph.cone(following.values()):
        sources = [pin >> 1 for pin in graph.gates[net] or ()]
        if net in of_counter or (sources and of_counter.issuperset(sources)):
            of_counter.add(net)
            enables[net] = frozenset([2 * net])
        else:
            enables[net] = frozenset().union(*(enables[source] for source in sources))
    groups = defaultdict(list)
    for register, literal in following.items():
        groups[tuple(sorted(enables[literal >> 1]))].append(register)
    return groups
