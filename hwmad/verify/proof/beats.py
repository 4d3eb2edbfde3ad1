"""Simulate a core's registers symbolically, through the beats of one sample.

The beat counter has known values, and each other register holds a literal: some function of the
beats so far.

A long sample has many beats and many registers, so taking each register through its logic on each
beat would be too slow. But a register sees the counter only through its *enables*: the last nets on
the way to it that depend on the counter alone. Registers with the same enables form a group, and
what a group does is worked out once for each value of its enables. In a shift register that is a
mere copying of literals, which NumPy does for the whole group at once.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwmad.logic.literals import FALSE, is_inverted, literal_of, wire_of
from hwmad.verify.netlist.graph import Graph, uninverted


@dataclass(frozen=True)
class _Transfer:
    """What a group of registers does on one clock. One that is not listed keeps its value.

    Attributes
    ----------
    targets, sources, inverted
        The slot `targets[i]` takes the literal in slot `sources[i]`, negated if `inverted[i]` is 1.
    computed
        For each slot that takes more than a copy, the literal of its logic.
    """

    targets: NDArray[np.int64]
    sources: NDArray[np.int64]
    inverted: NDArray[np.int64]
    computed: dict[int, int]


@dataclass(frozen=True)
class _Group:
    """The `registers` that share these `enables`, with their `transfers` by the enables' values."""

    enables: tuple[int, ...]
    registers: list[int]
    transfers: dict[tuple[int, ...], _Transfer]


class SymbolicRegisters:
    """Registers that hold literals. Each starts as its own leaf, which stands for any value.

    Parameters
    ----------
    graph
        The logic. Gates are added to it.
    next_values
        For the leaf of each register, its value after a beat is taken. That should depend only on
        these registers, the counter and the data.
    counter
        The leaves of the beat counter's registers.
    data
        The leaves of the port on which the beats arrive.
    """

    def __init__(
        self,
        graph: Graph,
        next_values: Mapping[int, int],
        counter: Sequence[int],
        data: Sequence[int],
    ) -> None:
        self._graph = graph
        self._next_values = next_values

        # One array holds the present literals. It has a slot for the constant, then one for each
        # register, and then one for each bit of the beat.
        leaves = [FALSE, *next_values, *data]
        self._slot_of = {leaf: slot for slot, leaf in enumerate(leaves)}
        self._literals = np.array(leaves, np.int64)
        self._first_data_slot = 1 + len(next_values)

        self._groups = _group_by_enables(graph, next_values, counter)
        self._enables = sorted({enable for group in self._groups for enable in group.enables})

    @property
    def values(self) -> dict[int, int]:
        """The literal that each register holds now, by the register's leaf."""
        literals = self._literals[1 : self._first_data_slot].tolist()
        return dict(zip(self._next_values, literals, strict=True))

    def clock(self, count: Mapping[int, int], beat: Sequence[int]) -> None:
        """Take the literals `beat` as data, while each leaf of the counter is as in `count`."""
        self._literals[self._first_data_slot :] = beat
        levels = self._graph.evaluate(self._enables, count)
        level_of = dict(zip(self._enables, levels, strict=True))

        # All registers change at once, so every new value is worked out before any is stored.
        changes = []
        for group in self._groups:
            transfer = self._transfer(group, tuple(map(level_of.__getitem__, group.enables)))
            if transfer.targets.size:
                copies = self._literals[transfer.sources] ^ transfer.inverted
                changes.append((transfer.targets, copies))
            if transfer.computed:
                present = dict(zip(self._slot_of, self._literals.tolist(), strict=True))
                results = self._graph.substitute(list(transfer.computed.values()), present)
                changes.append((np.array(list(transfer.computed)), np.array(results)))
        for slots, literals in changes:
            self._literals[slots] = literals

    def _transfer(self, group: _Group, levels: tuple[int, ...]) -> _Transfer:
        """What a group does when its enables have these levels."""
        if levels in group.transfers:
            return group.transfers[levels]

        next_values = self._graph.substitute(
            [self._next_values[register] for register in group.registers],
            dict(zip(group.enables, levels, strict=True)),
        )
        targets = []
        sources = []
        inverted = []
        computed = {}
        for register, value in zip(group.registers, next_values, strict=True):
            source = self._slot_of.get(uninverted(value))
            if source is None:
                computed[self._slot_of[register]] = value
            elif value != register:
                targets.append(self._slot_of[register])
                sources.append(source)
                inverted.append(is_inverted(value))

        group.transfers[levels] = _Transfer(
            targets=np.array(targets, np.int64),
            sources=np.array(sources, np.int64),
            inverted=np.array(inverted, np.int64),
            computed=computed,
        )
        return group.transfers[levels]


def _group_by_enables(
    graph: Graph, next_values: Mapping[int, int], counter: Sequence[int]
) -> list[_Group]:
    # The nets that depend on the counter alone, and the enables through which each net sees it.
    counter_nets = {0, *map(wire_of, counter)}
    enables_of: dict[int, frozenset[int]] = {0: frozenset()}
    for net in graph.cone(next_values.values()):
        sources = [wire_of(pin) for pin in graph.gates[net] or ()]
        if net in counter_nets or (sources and counter_nets.issuperset(sources)):
            counter_nets.add(net)
            enables_of[net] = frozenset([literal_of(net)])
        else:
            enables_of[net] = frozenset().union(*(enables_of[source] for source in sources))

    by_enables = defaultdict(list)
    for register, value in next_values.items():
        enables = tuple(sorted(enables_of[wire_of(value)]))
        by_enables[enables].append(register)
    return [
        _Group(enables=enables, registers=registers, transfers={})
        for enables, registers in by_enables.items()
    ]
