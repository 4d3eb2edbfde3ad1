"""The cocotb test that co-simulation runs inside a simulator. It records the pins, and judges nothing."""

import os
import pickle
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge

from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.cycles import EXPECTED, LOW_IN_RESET, Cycles, Episode, expect
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.traffic import episodes
from hwmad.verify.cosim.words import to_integers, to_words
from hwmad.verify.drivers import StreamDriver, evaluate

Seen = dict[str, list[str]]
"""The bits of each output on each cycle, as text."""


@cocotb.test()
async def record(dut: Any) -> None:
    exchange = Path(os.environ["HWMAD_EXCHANGE"])
    job: SimulationJob = pickle.loads(exchange.read_bytes())
    beats = to_integers(job.beats)
    seen: Seen = defaultdict(list)
    if job.manifest.is_stream:
        driver, parts = StreamDriver(dut, job.manifest), []
        for episode in episodes(job.manifest, job.rows, job.seed):
            parts.append(expect(job.manifest, await play(driver, episode, beats, seen)))
            if is_lost(seen):
                break
        cycles = np.concatenate(parts)
    else:
        seen["y"] = [str(await evaluate(dut, beat)) for beat in beats]
        cycles = job.script()
    exchange.write_bytes(pickle.dumps(trace_of(job.manifest, cycles, seen)))


async def play(
    driver: StreamDriver, episode: Episode, beats: list[int], seen: Seen, also: tuple[str, ...] = ()
) -> Episode:
    """Return the episode as it really went: cocotbext-axi follows the gaps and stalls a clock or two late."""
    dut = driver.dut
    watched = {
        port.name: dut[port.name]
        for port in driver.manifest.ports
        if port.name in (*EXPECTED, "m_axis_tdata")
    }
    watched |= {name: dut[name] for name in also}
    await driver.reset()
    for (
        name,
        pin,
    ) in watched.items():  # The pins are still as they were just before the reset's edge.
        seen[name].append(
            str(pin.value) if name in (*LOW_IN_RESET, "s_axil_bvalid", "s_axil_rvalid") else "0"
        )
    for frame in np.split(episode.beat, np.flatnonzero(episode.last[:-1]) + 1):
        driver.source.send_nowait([beats[index] for index in frame])
    offered, accepted = [], []
    for offer, accept in zip(episode.offer.tolist(), episode.accept.tolist(), strict=True):
        driver.source.pause, driver.sink.pause = not offer, not accept
        await FallingEdge(dut.clk)
        offered.append(bool(dut.s_axis_tvalid.value))
        accepted.append(bool(dut.m_axis_tready.value))
        for name, pin in watched.items():
            seen[name].append(str(pin.value))
        if is_lost(seen):
            break
        await RisingEdge(dut.clk)
    return replace(episode, offer=np.array(offered), accept=np.array(accepted))


def is_lost(seen: Seen) -> bool:
    """Whether the latest cycle has an X or a Z on which cocotbext-axi would crash at the coming edge."""
    payload = () if seen["m_axis_tvalid"][-1] == "1" else ("m_axis_tdata", "m_axis_tlast")
    pins = seen.keys() - payload
    return not all(seen[name][-1].isdigit() for name in pins)


def trace_of(manifest: Manifest, cycles: Cycles, seen: Seen) -> Trace:
    widths = {port.name: port.width for port in manifest.ports}
    return Trace(
        cycles,
        {
            name: to_words(
                (int(bits, 2) if bits.isdigit() else 0 for bits in seen[name]), widths[name]
            )
            for name in seen
        },
        {name: np.array([not bits.isdigit() for bits in seen[name]]) for name in seen},
    )
