"""Ask the SAT solver CaDiCaL whether a literal of a graph can be 1."""

import time
from collections.abc import Container

from pysat.solvers import Cadical195

from hwmad.logic.literals import FALSE, is_inverted, literal_of, wire_of
from hwmad.verify.netlist.graph import Graph

_CONFLICTS_PER_TURN = 2000

ONE_TURN = 0.0
"""A deadline that has always passed, so that the solver gets only its first turn."""

Witness = dict[int, int]
"""A satisfying assignment: 0 or 1 for the literal of each leaf and each free net."""


class UndecidedError(Exception):
    """The solver ran out of time."""


def satisfy(
    graph: Graph, literal: int, deadline: float, free_nets: Container[int] = ()
) -> Witness | None:
    """Values that make a literal 1, or None if there are none.

    Parameters
    ----------
    graph, literal
        The logic, and the literal of it that is asked about.
    deadline
        When to give up, as a time of `time.monotonic`. The solver works in short turns, and it
        always gets the first.
    free_nets
        Nets to treat as free inputs, without the gates that drive them. An answer of None holds
        for the whole graph too, but a witness may give them values that they can never have.

    Raises
    ------
    UndecidedError
        If the deadline passes first.
    """
    if literal == FALSE:
        return None
    nets = graph.cone([literal], stop=free_nets)
    variables = {net: variable for variable, net in enumerate([0, *nets], start=1)}

    def signed(pin: int) -> int:
        """A literal as the solver writes it: its variable, negative if it is inverted."""
        variable = variables[wire_of(pin)]
        return -variable if is_inverted(pin) else variable

    # The constant is 0, and the literal must be 1.
    with Cadical195(bootstrap_with=[[-signed(FALSE)], [signed(literal)]]) as solver:
        inputs = []
        for net in nets:
            gate = graph.gates[net]
            if gate and net not in free_nets:
                select, high, low = map(signed, gate)
                solver.append_formula(_mux_clauses(select, high, low, output=variables[net]))
            else:
                inputs.append(net)
        if not _solve(solver, deadline):
            return None
        true_variables = set(solver.get_model() or ())
    return {literal_of(net): int(variables[net] in true_variables) for net in inputs}


def _mux_clauses(select: int, high: int, low: int, output: int) -> list[list[int]]:
    """The Tseitin encoding of `output = high if select else low`."""
    return [
        [-select, -high, output],
        [-select, high, -output],
        [select, -low, output],
        [select, low, -output],
    ]


def _solve(solver: Cadical195, deadline: float) -> bool:
    """The solver counts conflicts and not time, so the clock is read between its turns."""
    while True:
        solver.conf_budget(_CONFLICTS_PER_TURN)
        is_satisfiable: bool | None = solver.solve_limited()
        if is_satisfiable is not None:
            return is_satisfiable
        if time.monotonic() > deadline:
            raise UndecidedError
