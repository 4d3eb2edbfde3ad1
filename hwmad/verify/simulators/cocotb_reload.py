"""The cocotb test of a reload. It is `cocotb_bench` with an AXI4-Lite manager added."""

import logging
import os
import pickle
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

from hwmad.verify.cosim.job import EXCHANGE_VARIABLE
from hwmad.verify.cosim.reload import ReloadJob, Scenario
from hwmad.verify.cosim.reload_cycles import BUS_PORTS, BusInputs, Manager
from hwmad.verify.cosim.words import to_integers
from hwmad.verify.drivers import StreamDriver
from hwmad.verify.simulators.cocotb_bench import Seen, has_fatal_unknown, play, trace_of

_PAUSE_CHANCE = 0.2
_WORD_BYTES = 4


@cocotb.test()
async def record(dut: Any) -> None:
    """Read a job from the exchange file, run it on `dut`, and leave the trace in the same file."""
    exchange = Path(os.environ[EXCHANGE_VARIABLE])
    job: ReloadJob = pickle.loads(exchange.read_bytes())
    manager = _pausing_manager(dut, job.seed)
    driver = StreamDriver(dut, job.manifest)
    beats = to_integers(job.beats)
    contents = job.contents()

    seen: Seen = defaultdict(list)
    parts = []
    for scenario in job.scenarios():
        transacting = cocotb.start_soon(_transact(dut, manager, scenario))
        played = await play(driver, scenario.episode, beats, seen, extra_pins=BUS_PORTS)
        transacting.cancel()
        parts.append(job.expect(played, contents, _replay(seen, clocks=len(played.offer))))
        if has_fatal_unknown(seen):
            break

    exchange.write_bytes(pickle.dumps(trace_of(job.manifest, np.concatenate(parts), seen)))


def _pausing_manager(dut: Any, seed: int) -> AxiLiteMaster:
    """A manager whose five channels each pause at random."""
    logging.getLogger(f"cocotb.{dut._name}.s_axil").setLevel(logging.ERROR)
    bus = AxiLiteBus.from_prefix(dut, "s_axil", case_insensitive=False)
    manager = AxiLiteMaster(bus, dut.clk, dut.rst)
    generator = random.Random(seed)

    def pauses() -> Iterator[bool]:
        while True:
            yield generator.random() < _PAUSE_CHANCE

    for channel in (
        manager.write_if.aw_channel,
        manager.write_if.w_channel,
        manager.write_if.b_channel,
        manager.read_if.ar_channel,
        manager.read_if.r_channel,
    ):
        channel.set_pause_generator(pauses())
    return manager


async def _transact(dut: Any, manager: AxiLiteMaster, scenario: Scenario) -> None:
    """Writes are queued, so that each is offered while the one before is still being answered."""
    await ClockCycles(dut.clk, scenario.delay)
    for address, word in scenario.transactions:
        if word is None:
            await manager.wait()
            await manager.read(address, _WORD_BYTES)
        else:
            manager.init_write(address, word.to_bytes(_WORD_BYTES, "little"))


def _replay(seen: Seen, clocks: int) -> Manager:
    """A manager for the cycle model, which repeats what cocotbext-axi did on the last `clocks`."""
    histories = [seen[f"s_axil_{pin}"][-clocks:] for pin in BusInputs._fields]
    recorded = (
        BusInputs._make(int(bits, 2) for bits in pins) for pins in zip(*histories, strict=True)
    )
    return lambda _: next(recorded)
