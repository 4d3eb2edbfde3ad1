"""Build any function of a few signals from tables and multiplexers, by Shannon expansion.

The function is given by its value in each case that can occur, and may be anything in the others.
Inputs that it can do without are dropped. If the rest fit one table, that is the function.
Otherwise one or two of them select among its *cofactors*, which are what is left of the function
once their values are fixed. Those are built in the same way, and equal ones are built once.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Gates
from hwmad.logic.literals import negate
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import MUX, tabulate

_MOST_CASES_LOOKED_AHEAD = 256
"""With more cases, a select is chosen without finding the inputs that its cofactors will need."""

_MUX4_INPUTS = 6
_MUX4 = tabulate((row >> 2) >> (row & 3) & 1 for row in range(1 << _MUX4_INPUTS))
"""Of two selects and four data inputs: the one that the selects number."""

_MUX_OR_SELECT = tabulate(row & 1 if row & 2 else (row >> 2) >> (row & 1) & 1 for row in range(16))
"""Of (select, bypass, low, high): the select itself if bypass is 1, and else what it selects."""


class TooLargeError(Exception):
    """The functions take more gates than they are allowed."""


class _Function(NamedTuple):
    """The cases in which a function is 1 and 0. Bit i of a case is the value of variable i.

    `variables` are those that it may read. The bits of all others are 0.
    """

    ones: frozenset[int]
    zeros: frozenset[int]
    variables: tuple[int, ...]

    def without(self, variable: int, value: int | None = None) -> "_Function":
        """The function with a `variable` fixed at a `value`, or with no value just ignored."""

        def kept(cases: frozenset[int]) -> frozenset[int]:
            bit = 1 << variable
            if value is None:
                return frozenset([case & ~bit for case in cases])
            return frozenset([case & ~bit for case in cases if case & bit == value << variable])

        others = tuple(other for other in self.variables if other != variable)
        return _Function(kept(self.ones), kept(self.zeros), others)

    def reduced(self) -> "_Function":
        """The same function, of variables of which none can be dropped."""
        function = self
        for variable in self.variables:
            bit = 1 << variable
            if not any(case ^ bit in function.zeros for case in function.ones):
                function = function.without(variable)
        return function


def build_functions(
    gates: Gates,
    inputs: Mapping[int, NDArray[np.bool_]],
    outputs: Sequence[NDArray[np.bool_]],
    fabric: Fabric,
    most_gates: int,
) -> list[int]:
    """Build functions of some literals, and return the literal of each.

    Parameters
    ----------
    gates
        Receives the tables.
    inputs
        Each literal that may be read, with its value in each case.
    outputs
        The value of each function in each case. Cases with equal inputs must have equal outputs.
    fabric
        The family's cells.
    most_gates
        The length that `gates.gates` may reach.

    Raises
    ------
    TooLargeError
        If that is too few.
    """
    literals = list(inputs)
    cases = np.zeros(len(outputs[0]), dtype=object)
    for variable, values in enumerate(inputs.values()):
        cases[values] += 1 << variable

    def build(function: _Function) -> int:
        if len(gates.gates) > most_gates:
            raise TooLargeError
        function = function.reduced()
        excess = len(function.variables) - fabric.table_inputs
        if excess <= 0:
            return gates.gate(_table(function), *(literals[at] for at in function.variables))

        # Selecting one of four is cheaper than three selections of two, so the odd one comes first.
        cofactors = [function]
        selects = []
        for _ in range(1 if excess % 2 else 2):
            variable = _best_select(cofactors, fabric)
            cofactors = [part.without(variable, value) for value in (0, 1) for part in cofactors]
            selects.append(literals[variable])
        return _multiplexer(gates, selects, [build(part) for part in cofactors], fabric)

    variables = tuple(range(len(literals)))
    return [
        build(_Function(frozenset(cases[values]), frozenset(cases[~values]), variables))
        for values in outputs
    ]


def _table(function: _Function) -> int:
    """The truth table over the function's variables. It is 0 where no case can occur."""
    table = 0
    for case in function.ones:
        row = sum((case >> variable & 1) << pin for pin, variable in enumerate(function.variables))
        table |= 1 << row
    return table


def _best_select(functions: Sequence[_Function], fabric: Fabric) -> int:
    """The variable that leaves the simplest cofactors of some functions of the same variables."""
    cases = sum(len(function.ones) + len(function.zeros) for function in functions)

    def difficulty(variable: int) -> tuple[int, int]:
        parts = [function.without(variable, value) for function in functions for value in (0, 1)]
        # The pairs of cases that are still to be told apart are a measure that takes no search.
        confusions = sum(len(part.ones) * len(part.zeros) for part in parts)
        if cases > _MOST_CASES_LOOKED_AHEAD:
            return 0, confusions

        sizes = [len(part.reduced().variables) for part in parts]
        tables = sum(1 << max(0, size - fabric.table_inputs) for size in sizes if size > 1)
        return tables, confusions

    return min(functions[0].variables, key=difficulty)


def _multiplexer(gates: Gates, selects: Sequence[int], data: Sequence[int], fabric: Fabric) -> int:
    """The item of `data` that one or two selects number, lowest select first."""
    if len(selects) == 1:
        return gates.gate(MUX, *selects, *data)
    if len(wires_of([*selects, *data])) <= fabric.table_inputs:
        return gates.gate(_MUX4, *selects, *data)

    # Two LUT4 are enough. The first gives either the result, or the select that the second needs.
    low, high = selects
    first = gates.gate(_MUX_OR_SELECT, low, high, *data[:2])
    return gates.gate(_MUX_OR_SELECT, first, negate(high), *data[2:])
