"""Add each class's counts up over a window."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from amaranth import Const, Mux, Shape, Signal, Value

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.scanning.machine import Machine
from hwmad.gateware.scanning.delays import add_delay_lines
from hwmad.gateware.scanning.rtl import Rtl, side_by_side


class _Summed(NamedTuple):
    """What the accumulators read: each class's count and start value, and the flags."""

    counts: Sequence[Signal]
    starts: Sequence[Const]
    opens: Value
    adds: Value


def add_totals(
    rtl: Rtl,
    machine: Machine,
    counts: Sequence[Signal],
    *,
    opens: Value,
    adds: Value,
    closed: Value,
) -> list[Signal]:
    """Add to `rtl` the accumulators of `machine`, and return each class's total.

    The flags `opens` and `adds` stand beside the `counts`. `closed` is high on the move after a
    window's last count.
    """
    shapes = [Shape(each.width, machine.options.is_plain) for each in machine.accumulators]
    starts = [
        Const(accumulator.start, shape)
        for accumulator, shape in zip(machine.accumulators, shapes, strict=True)
    ]
    add_sums = _add_running_sums if machine.snapshot_lines else _add_window_sums
    values = add_sums(rtl, machine, _Summed(counts, starts, opens, adds))

    rtl.comment("The totals of the window that has closed.")
    totals = []
    for unit, (value, shape) in enumerate(zip(values, shapes, strict=True)):
        if machine.keeps_totals:
            totals.append(rtl.register(f"total{unit}", shape))
            rtl.load(totals[-1], value, rtl.en & closed)
        else:
            totals.append(rtl.wire(f"total{unit}", value))
    return totals


def _add_window_sums(rtl: Rtl, machine: Machine, summed: _Summed) -> list[Value]:
    """Accumulators that start again for each window."""
    counts, starts, opens, adds = summed
    rtl.comment("The accumulators. A start value holds the class's bias, and all other constants.")
    starts_low = machine.fabric.flip_flops_start_low
    sums = [
        rtl.register(f"sum{unit}", start.shape(), init=0 if starts_low else start.value)
        for unit, start in enumerate(starts)
    ]
    if any(machine.scan.reach):
        # The flip-flops' own set and reset load the start value, before the first position.
        for total, added, start in zip(
            sums, _added(rtl, machine, sums, counts), starts, strict=True
        ):
            rtl.load(total, added, rtl.en & adds, clear=rtl.en & opens, cleared=start.value)
    else:
        bases = [
            rtl.wire(f"{total.name}_base", Mux(opens, start, total))
            for total, start in zip(sums, starts, strict=True)
        ]
        for total, added in zip(sums, _added(rtl, machine, bases, counts), strict=True):
            rtl.load(total, added, rtl.en & adds)
    return list(sums)


def _added(
    rtl: Rtl, machine: Machine, sums: Sequence[Signal], counts: Sequence[Signal]
) -> Sequence[Value]:
    """Each of the sums plus its count."""
    pairs = list(zip(sums, counts, strict=True))
    if machine.adders is None:
        return [total + count for total, count in pairs]
    return _add_planned(rtl, machine.adders, pairs, "added")


def _add_running_sums(rtl: Rtl, machine: Machine, summed: _Summed) -> list[Value]:
    """Accumulators that never start again, and each total as a difference of two values."""
    counts, starts, opens, adds = summed
    rtl.comment(
        "Windows overlap, so each sum runs on, and is noted as each window opens. A sum may wrap,\n"
        "but the difference of two of its values is exact, since any total fits its width."
    )
    sums = [rtl.register(f"sum{unit}", start.shape()) for unit, start in enumerate(starts)]
    for total, added in zip(sums, _added(rtl, machine, sums, counts), strict=True):
        rtl.load(total, added, rtl.en & adds)
    words = add_delay_lines(
        rtl, "sum", machine.snapshot_lines, dict(enumerate(sums)), rtl.en & opens
    )

    snapshots = [
        rtl.wire(f"sum{unit}_at_opening", line[max(line)], sums[unit].shape())
        for unit, line in words.items()
    ]
    pairs = list(zip(sums, snapshots, strict=True))
    if machine.gains:
        return list(_add_planned(rtl, machine.gains, pairs, "of_window"))
    gains = [total - snapshot for total, snapshot in pairs]
    return [
        gain + start if start.value else gain for gain, start in zip(gains, starts, strict=True)
    ]


def _add_planned(
    rtl: Rtl, circuit: Circuit, pairs: Sequence[tuple[Signal, Signal]], suffix: str
) -> list[Signal]:
    """The results of a circuit that has two operands for each class, as wide as the first."""
    results = [
        Signal(len(first), name=f"sum{unit}_{suffix}") for unit, (first, _) in enumerate(pairs)
    ]
    rtl.planned(circuit, side_by_side(chain(*pairs)), side_by_side(results))
    return results
