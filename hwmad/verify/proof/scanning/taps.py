"""Find the nets of a scanning core that carry its taps, and show that they do.

A *delay* register is one that changes only on a take. So its value follows from the inputs and the
registers of the take before, and so on. A beat's *age* is the number of takes since its own. At a
position, the beats up to the age of the scan's reach all lie in the window, so no reset has come
between. The logic of a take is unrolled that far, onto a set of leaves for each age.

Simulation then proposes nets for each tap, and the solver shows that they equal its cut of the
right samples. A cut on the position is checked on every transition of the control.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

import numpy as np

from hwmad.data.encoding import Encoding
from hwmad.logic.forms import Form
from hwmad.logic.literals import FALSE, is_inverted, literal_of, negate, wire_of
from hwmad.model.scan import Quantity, Scan, Tap
from hwmad.verify.cosim.corner_windows import codes_near_cuts
from hwmad.verify.netlist.graph import Columns, Graph, resized, uninverted
from hwmad.verify.netlist.sums import signed_terms
from hwmad.verify.proof.plain import cut_literal
from hwmad.verify.proof.scanning.claims import is_never
from hwmad.verify.proof.scanning.control import Control, packed
from hwmad.verify.proof.scanning.machine import Machine

_POSITION = -1
"""Stands in the place of a field's index, for the control's leaves."""
_MOST_NESTED_LINES = 8
"""A line of cuts reads a line of samples. Much deeper nesting is a loop, which is not followed."""
_CASES_PER_CUT = 64

_Source = tuple[int, int]
"""The index of a field, or `_POSITION`, and an age."""


class Taps:
    """The taps of a `scan` on samples of this `encoding`, as a `machine` has them on a take.

    Parameters
    ----------
    machine, control, scan, encoding
        The core, its control's states, and what it should read.
    nets
        The machine's nets to search, in order, with all that they depend on.
    deadline
        When the solver must give up.
    """

    def __init__(
        self,
        machine: Machine,
        control: Control,
        scan: Scan,
        encoding: Encoding,
        nets: Sequence[int],
        deadline: float,
    ) -> None:
        self._machine = machine
        self._control = control
        self._scan = scan
        self._encoding = encoding
        self._deadline = deadline
        self._random = np.random.default_rng(0)
        self._delays = machine.waiting - set(control.registers)

        self._unrolled = Graph()
        self._copies_by_age: dict[int, dict[int, int]] = {}
        self._source_of_leaf: dict[int, _Source] = {}
        literals = [FALSE, *map(literal_of, nets)]
        self._unrolled_of = dict(zip(literals, self._at_age(literals, 0, depth=0), strict=True))

        sources = self._sources()
        self._by_sources = defaultdict(list)
        for literal, unrolled in self._unrolled_of.items():
            self._by_sources[sources[wire_of(unrolled)]].append(literal)

    def find(self, tap: Tap) -> list[int]:
        """The machine's literals that equal this `tap` whenever the beat taken is a position."""
        scan = self._scan
        quantity = scan.quantities[scan.cuts[tap.cut].field]
        age = scan.clocks(tap.delay)
        if quantity.field is None:
            return self._find_position_cut(tap, quantity, age)
        return self._find_sample_cut(tap, quantity, age)

    def _find_position_cut(self, tap: Tap, quantity: Quantity, age: int) -> list[int]:
        control = self._control
        cut = self._scan.cuts[tap.cut]
        outcomes = (each.outcome for each in control.transitions)
        places = np.array(
            [-1 if not each or each.place is None else each.place for each in outcomes]
        )
        coordinates = np.unravel_index(places.clip(0), self._scan.window)[quantity.axis or 0]
        wanted = coordinates == cut.code if cut.test == "==" else coordinates >= cut.code

        leaves = dict(zip(self._leaves(control.leaves, age), control.columns, strict=True))
        candidates = self._reading([(_POSITION, age)])
        columns = self._simulate(candidates, leaves)
        return list(self._agreeing(candidates, columns, packed(wanted), packed(places >= 0)))

    def _find_sample_cut(self, tap: Tap, quantity: Quantity, age: int) -> list[int]:
        assert quantity.field is not None
        scan = self._scan
        graph = self._unrolled
        field = self._encoding.fields[quantity.field]
        offset = self._encoding.offsets[quantity.field]
        ages = [age, age + scan.clocks(quantity.lag)] if quantity.lag else [age]
        words = [self._leaves(self._machine.data[offset : offset + field.width], at) for at in ages]

        # This is the quantity's definition. With one more bit, any code is a signed number.
        form = Form()
        for word, sign in zip(words, (1, -1), strict=False):
            code = resized(word, field.width + 1, signed=field.signed)
            form.add(signed_terms(code[quantity.shift :]), sign)
        cut = scan.cuts[tap.cut]
        wanted = cut_literal(graph, graph.bits_of(form), cut)

        near = [other.code for other in scan.cuts if other.field == cut.field]
        cases = _CASES_PER_CUT * len(near)
        samples = codes_near_cuts(field, quantity, near, cases, self._random)
        leaves = {
            leaf: packed((codes >> place) & 1 == 1)
            for word, codes in zip(words, samples, strict=True)
            for place, leaf in enumerate(word)
        }
        candidates = self._reading([(quantity.field, at) for at in ages])
        columns = self._simulate(candidates, leaves, wanted)
        return [
            literal
            for literal in self._agreeing(candidates, columns, columns[wanted], (1 << cases) - 1)
            if is_never(graph, graph.xor(self._unrolled_literal(literal), wanted), self._deadline)
        ]

    def _reading(self, sources: list[_Source]) -> list[int]:
        """The literals that read some of these sources, and nothing else."""
        distinct = set(sources)
        subsets = chain(*(combinations(distinct, size) for size in range(len(distinct) + 1)))
        return sorted(chain(*(self._by_sources[frozenset(subset)] for subset in subsets)))

    def _simulate(self, candidates: list[int], leaves: dict[int, int], *more: int) -> Columns:
        graph = self._unrolled
        return graph.simulate(graph.cone([*map(self._unrolled_literal, candidates), *more]), leaves)

    def _agreeing(
        self, candidates: list[int], columns: Columns, wanted: int, cases: int
    ) -> Iterator[int]:
        """The candidates, or their complements, that are as `wanted` in the mask of `cases`."""
        for literal in chain(candidates, map(negate, candidates)):
            if not (columns[self._unrolled_literal(literal)] ^ wanted) & cases:
                yield literal

    def _unrolled_literal(self, literal: int) -> int:
        return negate(self._unrolled_of[uninverted(literal)], when=is_inverted(literal))

    def _leaves(self, leaves: Sequence[int], age: int) -> list[int]:
        return self._at_age(leaves, age, depth=0)

    def _at_age(self, literals: Sequence[int], age: int, depth: int) -> list[int]:
        """The unrolled literals for what these were on the take of this age."""
        graph = self._machine.graph
        copies = self._copies(age)
        for net in graph.cone(literals, stop=copies):
            if net not in copies and literal_of(net) in self._delays:
                copies[net] = self._stored(literal_of(net), age, depth)
        return graph.copy_into(self._unrolled, literals, copies)

    def _stored(self, register: int, age: int, depth: int) -> int:
        """The unrolled literal for what a delay register held before the take of this age."""
        reach = self._scan.clocks(self._scan.reach)
        literal = register
        while age < reach and depth < _MOST_NESTED_LINES:
            literal = negate(self._machine.take[uninverted(literal)], when=is_inverted(literal))
            age += 1
            if uninverted(literal) not in self._delays:
                return self._at_age([literal], age, depth + 1)[0]
        return self._unrolled.leaves(1)[0]  # It is from before the window, so it can be anything.

    def _copies(self, age: int) -> dict[int, int]:
        """The unrolled literal of each net at this age, so far. It starts with the inputs."""
        if age not in self._copies_by_age:
            encoding = self._encoding
            groups = {_POSITION: self._control.leaves}
            for index, (field, at) in enumerate(
                zip(encoding.fields, encoding.offsets, strict=True)
            ):
                groups[index] = self._machine.data[at : at + field.width]

            copies = self._copies_by_age[age] = {}
            for index, leaves in groups.items():
                new_leaves = self._unrolled.leaves(len(leaves))
                copies.update(zip(map(wire_of, leaves), new_leaves, strict=True))
                self._source_of_leaf.update(dict.fromkeys(map(wire_of, new_leaves), (index, age)))
        return self._copies_by_age[age]

    def _sources(self) -> list[frozenset[_Source] | None]:
        """What each unrolled net reads, or None if that is more than a cut can read."""
        sources: list[frozenset[_Source] | None] = [frozenset()]
        for net, gate in enumerate(self._unrolled.gates[1:], start=1):
            read = None
            if gate:
                select, high, low = (sources[wire_of(pin)] for pin in gate)
                if select is not None and high is not None and low is not None:
                    read = select | high | low
            elif net in self._source_of_leaf:
                read = frozenset([self._source_of_leaf[net]])
            sources.append(read if read is not None and len(read) <= 2 else None)
        return sources
