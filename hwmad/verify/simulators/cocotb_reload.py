"""The cocotb test of a reload, with cocotbext-axi on the streams and on AXI4-Lite. It only records the pins."""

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

from hwmad.verify.cosim.reload import ReloadJob, Scene
from hwmad.verify.cosim.reload_cycles import BUS_CYCLE, Driven, Manager
from hwmad.verify.cosim.words import to_integers
from hwmad.verify.drivers import StreamDriver
from hwmad.verify.simulators.cocotb_bench import Seen, is_lost, play, trace_of


@cocotb.test()
async def record(dut: Any) -> None:
    exchange = Path(os.environ["HWMAD_EXCHANGE"])
    job: ReloadJob = pickle.loads(exchange.read_bytes())
    manager, driver = _manager(dut, job.seed), StreamDriver(dut, job.manifest)
    seen: Seen = defaultdict(list)
    contents, parts = job.contents(), []
    for scene in job.scenes():
        transacting = cocotb.start_soon(_transact(dut, manager, scene))
        episode = await play(
            driver, scene.episode, to_integers(job.beats), seen, also=BUS_CYCLE.names or ()
        )
        transacting.cancel()
        parts.append(job.expect(episode, contents, _replay(seen, len(episode.offer))))
        if is_lost(seen):
            break
    exchange.write_bytes(pickle.dumps(trace_of(job.manifest, np.concatenate(parts), seen)))


def _manager(dut: Any, seed: int) -> AxiLiteMaster:
    logging.getLogger(f"cocotb.{dut._name}.s_axil").setLevel(logging.ERROR)
    manager = AxiLiteMaster(
        AxiLiteBus.from_prefix(dut, "s_axil", case_insensitive=False), dut.clk, dut.rst
    )
    writes, reads, chance = manager.write_if, manager.read_if, random.Random(seed)
    for channel in (
        writes.aw_channel,
        writes.w_channel,
        writes.b_channel,
        reads.ar_channel,
        reads.r_channel,
    ):
        channel.set_pause_generator(iter(lambda: chance.random() < 0.2, None))
    return manager


async def _transact(dut: Any, manager: AxiLiteMaster, scene: Scene) -> None:
    """Writes are queued, so that each is offered while the one before is still being answered."""
    await ClockCycles(dut.clk, scene.delay)
    for address, word in scene.transactions:
        if word is None:
            await manager.wait()
            await manager.read(address, 4)
        else:
            manager.init_write(address, word.to_bytes(4, "little"))


def _replay(seen: Seen, clocks: int) -> Manager:
    """A manager that does again what cocotbext-axi did on the latest `clocks` clocks."""
    columns = (seen[f"s_axil_{pin}"][-clocks:] for pin in Driven._fields)
    pins: Iterator[Driven] = (
        Driven(*(int(bits, 2) for bits in row)) for row in zip(*columns, strict=True)
    )
    return lambda _: next(pins)
