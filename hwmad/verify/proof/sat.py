"""Ask CaDiCaL whether a literal of a graph can be 1."""

import time
from collections.abc import Container

from pysat.solvers import Cadical195

from hwmad.logic.literals import FALSE
from hwmad.verify.netlist.graph import Graph

_CONFLICTS_A_TURN = 2000

Witness = dict[int, int]
"""The values of the nets that were left free, by their literals."""


class UndecidedError(Exception):
    """The solver ran out of time."""


def satisfy(
    graph: Graph, literal: int, deadline: float, free: Container[int] = ()
) -> Witness | None:
    """Values that make `literal` 1, or None if there are none. The nets in `free` are cut off from their gates.

    `deadline` is a time of `time.monotonic`. The solver always gets one turn.
    """
    if literal == FALSE:
        return None
    nets = graph.cone([literal], free)
    variables = {net: variable for variable, net in enumerate([0, *nets], 1)}

    def signed(pin: int) -> int:
        return -variables[pin >> 1] if pin & 1 else variables[pin >> 1]

    with Cadical195(bootstrap_with=[[-1], [signed(literal)]]) as solver:
        loose = []
        for net in nets:
            if (gate := graph.gates[net]) and net not in free:
                out, (select, high, low) = variables[net], map(signed, gate)
                solver.append_formula(
                    (
                        [-select, -high, out],
                        [-select, high, -out],
                        [select, -low, out],
                        [select, low, -out],
                    )
                )
            else:
                loose.append(net)
        while True:
            solver.conf_budget(_CONFLICTS_A_TURN)
            if (found := solver.solve_limited()) is not None:
                break
            if time.monotonic() > deadline:
                raise UndecidedError
        true = set(solver.get_model() or ())
    return {2 * net: int(variables[net] in true) for net in loose} if found else None
