"""The cocotb test that co-simulation runs inside Icarus or Verilator.

It only records the pins. `cocotb_sim` starts it, and `hwmad.verify.compare` judges the result.
"""

import os
import pickle
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge
from cocotbext.axi import AxiStreamFrame

from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.cycles import EXPECTED, LOW_IN_RESET, Cycles, Episode, expect
from hwmad.verify.cosim.job import EXCHANGE_VARIABLE, SimulationJob, Trace
from hwmad.verify.cosim.words import to_integers, to_words
from hwmad.verify.drivers import StreamDriver, evaluate

Seen = dict[str, list[str]]
"""For each pin, its bits on each cycle. They are text, since a bit may be X or Z."""

_DEFINED_IN_RESET = (*LOW_IN_RESET, "s_axil_bvalid", "s_axil_rvalid")


@cocotb.test()
async def record(dut: Any) -> None:
    """Read a job from the exchange file, run it on `dut`, and leave the trace in the same file."""
    exchange = Path(os.environ[EXCHANGE_VARIABLE])
    job: SimulationJob = pickle.loads(exchange.read_bytes())
    beats = to_integers(job.beats)
    seen: Seen = defaultdict(list)

    if job.manifest.is_stream:
        driver = StreamDriver(dut, job.manifest)
        parts = []
        for episode in job.episodes():
            played = await play(driver, episode, beats, seen)
            parts.append(expect(job.manifest, played))
            if has_fatal_unknown(seen):
                break
        cycles = np.concatenate(parts)
    else:
        seen["y"] = [str(await evaluate(dut, beat)) for beat in beats]
        cycles = job.script()

    exchange.write_bytes(pickle.dumps(trace_of(job.manifest, cycles, seen)))


async def play(
    driver: StreamDriver,
    episode: Episode,
    beats: list[int],
    seen: Seen,
    extra_pins: tuple[str, ...] = (),
) -> Episode:
    """Reset the core, and send an episode through it.

    Parameters
    ----------
    driver
        The driver of the core.
    episode
        The traffic to aim for.
    beats
        The value of each beat, by the index that the episode gives.
    seen
        The record of the pins, which grows by an entry for each clock.
    extra_pins
        Pins to record beside the outputs of the streams.

    Returns
    -------
    Episode
        What really happened. cocotbext-axi follows the gaps and stalls a clock or two late.
    """
    dut = driver.dut
    stream_outputs = (*EXPECTED, "m_axis_tdata")
    names = [port.name for port in driver.manifest.ports if port.name in stream_outputs]
    watched = {name: dut[name] for name in (*names, *extra_pins)}

    await driver.reset()
    # The pins are still as they were just before the clock edge of the reset.
    for name, pin in watched.items():
        seen[name].append(str(pin.value) if name in _DEFINED_IN_RESET else "0")

    frame_starts = np.flatnonzero(episode.last[:-1]) + 1
    frames = np.split(episode.beat, frame_starts)
    users = np.split(episode.users().astype(int), frame_starts)
    for frame, user in zip(frames, users, strict=True):
        data = [beats[index] for index in frame]
        driver.source.send_nowait(AxiStreamFrame(data, tuser=user.tolist()))

    offered, accepted = [], []
    for offer, accept in zip(episode.offer.tolist(), episode.accept.tolist(), strict=True):
        driver.source.pause = not offer
        driver.sink.pause = not accept
        await FallingEdge(dut.clk)

        offered.append(bool(dut.s_axis_tvalid.value))
        accepted.append(bool(dut.m_axis_tready.value))
        for name, pin in watched.items():
            seen[name].append(str(pin.value))
        if has_fatal_unknown(seen):
            break
        await RisingEdge(dut.clk)
    return replace(episode, offer=np.array(offered), accept=np.array(accepted))


def has_fatal_unknown(seen: Seen) -> bool:
    """Whether the last cycle in `seen` has an X or a Z that would crash cocotbext-axi."""
    has_result = seen["m_axis_tvalid"][-1] == "1"
    unread = () if has_result else ("m_axis_tdata", "m_axis_tlast")
    return not all(seen[name][-1].isdigit() for name in seen if name not in unread)


def trace_of(manifest: Manifest, cycles: Cycles, seen: Seen) -> Trace:
    """The trace of the `cycles` that were `seen`. The `manifest` gives the ports' widths."""
    widths = {port.name: port.width for port in manifest.ports}
    outputs, unknown = {}, {}
    for name, history in seen.items():
        values = (int(bits, 2) if bits.isdigit() else 0 for bits in history)
        outputs[name] = to_words(values, widths[name])
        unknown[name] = np.array([not bits.isdigit() for bits in history])
    return Trace(cycles=cycles, outputs=outputs, unknown=unknown)
