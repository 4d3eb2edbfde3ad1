"""The cycle model: what each control pin of a streaming core must show on each clock.

It is written from the manifest's promises, and on purpose shares no code with the gateware.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.reload_cycles import BusModel
from hwmad.verify.framing import Framing

DRIVEN = ("rst", "s_axis_tvalid", "s_axis_tlast", "s_axis_tuser", "m_axis_tready")
"""The control pins that the bench drives."""
EXPECTED = ("s_axis_tready", "m_axis_tvalid", "m_axis_tlast", "framing_error")
"""The control pins that the core drives."""
LOW_IN_RESET = ("s_axis_tready", "m_axis_tvalid")
"""The only outputs that are defined on a clock with `rst` high."""
NO_ROW = -1

CYCLE = np.dtype(
    [*((pin, np.uint8) for pin in DRIVEN + EXPECTED), ("beat", np.int32), ("row", np.int32)]
)

Cycles = NDArray[Any]
"""One `CYCLE` record for each clock. It has the control pins just before the rising edge, and:

- `beat`, the index of the beat that is on the data input;
- `row`, the row whose result must be on the data output, or `NO_ROW`. For a scanning core, that is
  the index of the window's last beat.
"""


@dataclass(frozen=True, eq=False)
class Episode:
    """One clock of reset and the traffic that follows, until the next episode's reset ends it.

    Attributes
    ----------
    beat
        The index of each beat to send. The beats of row `r` are numbered from `r * manifest.beats`.
    last
        For each beat to send, its `tlast`.
    offer
        For each clock after the reset, whether the source may begin to offer a beat.
    accept
        For each clock after the reset, whether the sink is ready.
    framing
        For a scanning core, how the beats make up windows.
    user
        For a scanning core, each beat's `tuser`.
    """

    beat: NDArray[np.int32]
    last: NDArray[np.bool_]
    offer: NDArray[np.bool_]
    accept: NDArray[np.bool_]
    framing: Framing | None = None
    user: NDArray[np.bool_] | None = None

    def users(self) -> NDArray[np.bool_]:
        """Each beat's `tuser`, which is low if none was given."""
        return np.zeros_like(self.last) if self.user is None else self.user


@dataclass(slots=True)
class _Result:
    """A sample that the core has taken."""

    due: int  # When its result is first offered, in clocks on which the pipeline moved.
    row: int
    last: bool


_NO_RESULT = _Result(due=0, row=NO_ROW, last=False)


def expect(manifest: Manifest, episode: Episode, bus: BusModel | None = None) -> Cycles:
    """Play an episode against an ideal core.

    Parameters
    ----------
    manifest
        The core's beats per sample, latency and interval between samples.
    episode
        The traffic.
    bus
        The model of a folded core's AXI4-Lite port, if that is in use. It is clocked along.

    Returns
    -------
    Cycles
        The clock of the reset, and then each clock of the episode.
    """
    beats = episode.beat.tolist()
    lasts = episode.last.tolist()
    users = episode.users().tolist()
    framing = episode.framing

    # The source.
    sent = 0
    must_keep_offering = False  # AXI4-Stream forbids taking back a beat that was refused.

    # The core. Its time stands still while it is stalled, which is after the sink refused a result.
    now = 0
    stalled = False
    beat_in_sample = 0
    state = framing.first_state if framing else 0
    next_sample_at = 0
    framing_error = False
    in_flight: deque[_Result] = deque()
    output = _NO_RESULT

    records = _reset_cycle(beats[0]).tolist()
    for offer, accept in zip(episode.offer.tolist(), episode.accept.tolist(), strict=True):
        if not stalled:
            is_due = in_flight and in_flight[0].due == now
            output = in_flight.popleft() if is_due else _NO_RESULT
        has_result = output.row != NO_ROW

        index = min(sent, len(beats) - 1)  # After the last beat, the data input keeps its value.
        valid = sent < len(beats) and (offer or must_keep_offering)
        last = lasts[index]

        ends_sample = beat_in_sample == manifest.beats - 1
        too_soon = ends_sample and now < next_sample_at
        bus_allows = bus is None or bus.clock(idle=not in_flight or in_flight[-1].due == now)
        ready = bus_allows and not stalled and not too_soon

        # This is a `CYCLE`. It is a plain tuple, since this loop can run millions of times.
        records.append(
            (
                False,  # rst
                valid,  # s_axis_tvalid
                last,  # s_axis_tlast
                users[index],  # s_axis_tuser
                accept,  # m_axis_tready
                ready,  # s_axis_tready
                has_result,  # m_axis_tvalid
                output.last,  # m_axis_tlast
                framing_error,
                beats[index],
                output.row,
            )
        )

        if valid and ready:
            sent += 1
            if framing:
                state, _, completes, last, is_error = framing.step(state, last, users[index])
                framing_error |= is_error
                if completes:
                    in_flight.append(_Result(now + manifest.latency, beats[index], last))
            elif ends_sample:
                row = beats[index] // manifest.beats + (bus.first_row if bus else 0)
                in_flight.append(_Result(due=now + manifest.latency, row=row, last=last))
                next_sample_at = now + manifest.interval
            elif last:
                framing_error = True
            beat_in_sample = 0 if ends_sample or last else beat_in_sample + 1

        if not stalled:
            now += 1
        must_keep_offering = valid and not ready
        stalled = has_result and not accept

    return np.array(records, dtype=CYCLE)


def _reset_cycle(first_beat: int) -> Cycles:
    cycle = np.zeros(1, dtype=CYCLE)
    cycle["rst"] = 1
    cycle["beat"] = first_beat
    cycle["row"] = NO_ROW
    return cycle


def offset_rows(cycles: Cycles, rows: int, manifest: Manifest) -> None:
    """Renumber `cycles` in place, as if `rows` rows of `manifest.beats` beats came before them."""
    cycles["beat"] += rows * manifest.beats
    cycles["row"][cycles["row"] != NO_ROW] += rows
