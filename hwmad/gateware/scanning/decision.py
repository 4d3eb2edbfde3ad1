"""From the totals to the result: the argmax, and any scores."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Shape, Signal, Value, signed

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.scanning.machine import Machine
from hwmad.circuit.scanning.parts import key_width
from hwmad.gateware.madaline import argmax
from hwmad.gateware.names import score_name
from hwmad.gateware.scanning.rtl import Rtl, side_by_side


class Result(NamedTuple):
    """The output `word`, and whether it is `valid`. `last` is None with video framing."""

    word: Value
    valid: Value
    last: Value | None


def add_decision(
    rtl: Rtl,
    machine: Machine,
    totals: Sequence[Signal],
    *,
    ready: Value,
    last: Value | None,
) -> Result:
    """Add to `rtl` the argmax of `machine`.

    The flag `ready` is high on the first move on which the `totals` are a window's. `last` stands
    beside it.
    """
    if machine.match:
        result = _add_serial_argmax(rtl, machine, machine.match, totals, ready, last)
        stages = range(0)  # The totals stand still until the result has left.
    else:
        result = _add_parallel_argmax(rtl, machine, totals, ready, last)
        stages = range(1, machine.argmax_clocks + 1)
    if not machine.options.scores:
        return result

    rtl.comment("The scores, which are the model's totals in two's complement.")
    scores = []
    for unit, total in enumerate(totals):
        held = rtl.delayed(total.name, total, stages)
        shape = signed(machine.layout.score_width)
        scores.append(rtl.wire(score_name(unit), _score(machine, unit, held), shape))
    return result._replace(word=Cat(result.word, *scores))


def _score(machine: Machine, unit: int, total: Value) -> Value:
    if machine.options.is_plain:
        return total
    # Offset binary differs from two's complement only in its top bit.
    remainder = machine.accumulators[unit].remainder
    if machine.layout.score_width == 1:
        return Const(1 - remainder, 1)
    return Cat(Const(remainder, 1), total[:-1], ~total[-1])


def _add_parallel_argmax(
    rtl: Rtl, machine: Machine, totals: Sequence[Signal], ready: Value, last: Value | None
) -> Result:
    rtl.comment("The argmax: a tournament between the totals. The lowest class wins a tie.")
    width = machine.layout.decision_width
    if machine.parts and machine.parts.argmax:
        decision = Signal(width, name="decision")
        rtl.planned(machine.parts.argmax, side_by_side(totals), {0: decision})
    else:
        winner = argmax(rtl.wire, totals, width)
        decision = rtl.register("decision", Shape(width))
        rtl.load(decision, winner, rtl.en)

    rtl.comment("The flags go on beside the argmax.")
    stages = range(machine.latency - machine.argmax_clocks + 1, machine.latency + 1)
    return Result(
        word=decision,
        valid=rtl.delayed("window_closes", ready, stages, resets=True),
        last=None if last is None else rtl.delayed("window_last", last, stages, resets=True),
    )


def _add_serial_argmax(
    rtl: Rtl,
    machine: Machine,
    match: Circuit,
    totals: Sequence[Signal],
    ready: Value,
    last: Value | None,
) -> Result:
    rtl.comment(
        "The argmax looks at one class on each move, and keeps the best so far. A key is a total,\n"
        "above any constant bits that settle a tie."
    )
    index_shape = Shape.cast(range(len(totals)))
    key_shape = Shape(key_width(machine.accumulators))
    step = rtl.register("argmax_step", index_shape, resets=True)
    best = rtl.register("argmax_best", key_shape)
    key = Signal(key_shape, name="argmax_key")
    is_greater = Signal(name="argmax_greater")
    rtl.planned(match, side_by_side([*totals, step, best]), side_by_side([key, is_greater]))

    rtl.comment("The step rests at 0 until the totals are ready.")
    is_first = rtl.wire("argmax_first", step == 0)
    is_final = rtl.wire("argmax_final", step == len(totals) - 1)
    rtl.load(step, step + 1, rtl.en & (ready | ~is_first), clear=rtl.en & is_final)

    leads = rtl.wire("argmax_leads", rtl.en & (is_first | is_greater))
    decision = rtl.register("decision", index_shape)
    rtl.load(best, key, leads)
    rtl.load(decision, step, leads)

    done = rtl.register("argmax_done", Shape(1), resets=True)
    rtl.load(done, is_final, rtl.en)
    if last is None:
        return Result(word=decision, valid=done, last=None)
    kept_last = rtl.register("argmax_last", Shape(1))
    rtl.load(kept_last, last, rtl.en & is_first)
    return Result(word=decision, valid=done, last=kept_last)
