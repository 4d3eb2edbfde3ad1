"""How fast a scanning core can be clocked, in the planner's delay model."""

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.scanning.machine import Machine
from hwmad.logic.fabric import Fabric


def machine_fmax(machine: Machine) -> float:
    """An estimate, in MHz, of the fastest clock for a `machine` in the small style.

    Stages divide only the network and a parallel argmax. The path from a sample to its cuts, an
    accumulator's loop and a serial argmax's loop each take one clock.
    """
    assert machine.parts, "the plain style has no delay model"
    fabric = machine.fabric
    parts = machine.parts

    sample_width = max((field.width for field in machine.differences.values()), default=0)
    front = _adder_period(machine.subtractors, sample_width, fabric) + _period(parts.cuts)

    total_width = max(accumulator.width for accumulator in machine.accumulators)
    adding = _adder_period(machine.adders, total_width, fabric)
    if machine.snapshot_lines or not any(machine.scan.reach):
        adding += fabric.table_delay  # The start value comes in through one more table.

    # A serial argmax's comparison passes one more table, on its way to the registers' enable.
    serial = _period(machine.match) + fabric.table_delay
    others = map(_period, (machine.gains, parts.network, parts.argmax))
    slowest = max(front, adding, serial, *others)
    return 1000 / (slowest + fabric.register_delay)


def _period(circuit: Circuit | None) -> float:
    """The nanoseconds for the slowest stage of a circuit, if there is one."""
    return circuit.timing.shortest_period(max(1, circuit.stages)) if circuit else 0


def _adder_period(planned: Circuit | None, width: int, fabric: Fabric) -> float:
    if planned or not width:
        return _period(planned)
    # Portable logic is taken to get a chain that is ten times as quick as a table.
    place_delay = fabric.carry.delay if fabric.carry else fabric.table_delay / 10
    return fabric.table_delay + width * place_delay
