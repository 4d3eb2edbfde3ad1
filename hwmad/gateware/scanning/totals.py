"""Add each class's counts up over a window."""

from collections.abc import Sequence

from amaranth import Const, Mux, Shape, Signal, Value

from hwmad.circuit.scanning.machine import Machine
from hwmad.gateware.scanning.delays import add_delay_lines
from hwmad.gateware.scanning.rtl import Rtl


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
    if machine.snapshot_lines:
        values = _add_running_sums(rtl, machine, counts, starts, opens=opens, adds=adds)
    else:
        values = _add_window_sums(rtl, machine, counts, starts, opens=opens, adds=adds)

    rtl.comment("The totals of the window that has closed.")
    totals = []
    for unit, (value, shape) in enumerate(zip(values, shapes, strict=True)):
        if machine.keeps_totals:
            totals.append(rtl.register(f"total{unit}", shape))
            rtl.load(totals[-1], value, rtl.en & closed)
        else:
            totals.append(rtl.wire(f"total{unit}", value))
    return totals


def _add_window_sums(
    rtl: Rtl,
    machine: Machine,
    counts: Sequence[Signal],
    starts: Sequence[Const],
    *,
    opens: Value,
    adds: Value,
) -> list[Value]:
    """Accumulators that start again for each window."""
    rtl.comment("The accumulators. A start value holds the class's bias, and all other constants.")
    sums: list[Value] = []
    for unit, (count, start) in enumerate(zip(counts, starts, strict=True)):
        init = 0 if machine.fabric.flip_flops_start_low else start.value
        register = rtl.register(f"sum{unit}", start.shape(), init=init)
        if any(machine.scan.reach):
            # The flip-flops' own set and reset load the start value, before the first position.
            clear = rtl.en & opens
            rtl.load(register, register + count, rtl.en & adds, clear=clear, cleared=start.value)
        else:
            rtl.load(register, Mux(opens, start, register) + count, rtl.en & adds)
        sums.append(register)
    return sums


def _add_running_sums(
    rtl: Rtl,
    machine: Machine,
    counts: Sequence[Signal],
    starts: Sequence[Const],
    *,
    opens: Value,
    adds: Value,
) -> list[Value]:
    """Accumulators that never start again, and each total as a difference of two values."""
    rtl.comment(
        "Windows overlap, so each sum runs on, and is noted as each window opens. A sum may wrap,\n"
        "but the difference of two of its values is exact, since any total fits its width."
    )
    sums = {}
    for unit, (count, start) in enumerate(zip(counts, starts, strict=True)):
        sums[unit] = rtl.register(f"sum{unit}", start.shape())
        rtl.load(sums[unit], sums[unit] + count, rtl.en & adds)
    words = add_delay_lines(rtl, "sum", machine.snapshot_lines, sums, rtl.en & opens)

    totals: list[Value] = []
    for unit, start in enumerate(starts):
        oldest = words[unit][max(words[unit])]
        gain = sums[unit] - rtl.wire(f"sum{unit}_at_opening", oldest, start.shape())
        totals.append(gain + start if start.value else gain)
    return totals
