"""The cycle model: what each control pin of a streaming core must show on each clock."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.reload_cycles import Bus

DRIVEN = ("rst", "s_axis_tvalid", "s_axis_tlast", "m_axis_tready")
EXPECTED = ("s_axis_tready", "m_axis_tvalid", "m_axis_tlast", "framing_error")
LOW_IN_RESET = ("s_axis_tready", "m_axis_tvalid")
CYCLE = np.dtype(
    [*((pin, np.uint8) for pin in DRIVEN + EXPECTED), ("beat", np.int32), ("row", np.int32)]
)

Cycles = NDArray[Any]
"""One `CYCLE` for each clock: the pins just before its rising edge, the index of the beat that is on the input,
and the row whose result must be on the output, or -1. On a clock with `rst` high, only `LOW_IN_RESET` are defined."""


@dataclass(frozen=True, eq=False)
class Episode:
    """One clock of reset and the traffic that follows it, until the next episode's reset cuts it off.

    `beat` and `last` have an entry for each beat to send: row `r`'s beats are numbered from `r * manifest.beats`.
    `offer` and `accept` have one for each clock after the reset: whether the source may begin to offer a beat,
    and whether the sink is ready.
    """

    beat: NDArray[np.int32]
    last: NDArray[np.bool_]
    offer: NDArray[np.bool_]
    accept: NDArray[np.bool_]


def expect(manifest: Manifest, episode: Episode, bus: Bus | None = None) -> Cycles:
    """Play an episode against a core that keeps the manifest's promises. This shares nothing with the gateware.

    `bus` is a folded core's AXI4-Lite port, if it is in use.
    """
    beats, lasts = episode.beat.tolist(), episode.last.tolist()
    cycles = [(1, 0, 0, 0, 0, 0, 0, 0, beats[0], -1)]
    in_flight: deque[tuple[int, int, bool]] = deque()  # When it is due, its row and its tlast.
    sent = position = now = free_at = 0  # `now` counts only the clocks on which the pipeline moves.
    waiting = stalled = torn = False
    row, row_last = -1, False
    for offer, accept in zip(episode.offer.tolist(), episode.accept.tolist(), strict=True):
        if not stalled:
            _, row, row_last = (
                in_flight.popleft() if in_flight and in_flight[0][0] == now else (0, -1, False)
            )
        index = min(sent, len(beats) - 1)
        valid, last = sent < len(beats) and (offer or waiting), lasts[index]
        final = position == manifest.beats - 1
        is_open = not bus or bus.clock(idle=not in_flight or in_flight[-1][0] == now)
        ready = is_open and not stalled and (not final or now >= free_at)
        cycles.append((0, valid, last, accept, ready, row >= 0, row_last, torn, beats[index], row))
        if valid and ready:
            if final:
                result = beats[index] // manifest.beats + (bus.first_row if bus else 0)
                in_flight.append((now + manifest.latency, result, last))
                free_at = now + manifest.interval
            torn = torn or (last and not final)
            position = 0 if final or last else position + 1
            sent += 1
        now += not stalled
        waiting, stalled = valid and not ready, row >= 0 and not accept
    return np.array(cycles, dtype=CYCLE)


def shift(cycles: Cycles, rows: int, manifest: Manifest) -> None:
    """Make the cycles speak of later rows."""
    cycles["beat"] += rows * manifest.beats
    cycles["row"][cycles["row"] >= 0] += rows
