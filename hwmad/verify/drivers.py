"""Drive an emitted core from a cocotb test. This module can be imported only inside a simulator."""

import logging
from collections.abc import Sequence
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.cycles import DRIVEN
from hwmad.verify.cosim.traffic import sample_period

CLOCK_NS = 10
_PATIENCE = 100


class StreamDriver:
    """Owns the clock, the reset, and cocotbext-axi's `source` and `sink`, whose frames are lists of whole beats."""

    def __init__(self, dut: Any, manifest: Manifest) -> None:
        self.dut, self.manifest = dut, manifest
        for port in manifest.ports:
            if port.direction == "input" and port.name not in ("clk", *DRIVEN):
                dut[port.name].value = 0
        Clock(dut.clk, CLOCK_NS, unit="ns").start(start_high=False)
        self.source = self._end(AxiStreamSource, "s_axis")
        self.sink = self._end(AxiStreamSink, "m_axis")

    async def reset(self) -> None:
        """Hold `rst` for one clock, and forget what was still to be sent or read."""
        self.dut.rst.value = 1
        await RisingEdge(self.dut.clk)
        self.source.clear()
        self.sink.clear()
        self.dut.rst.value = 0

    async def classify(self, samples: Sequence[int]) -> list[int]:
        """Send input words as one batch, and return their output words. A core that hangs raises a timeout."""
        width = self.manifest.data_ports[0].width
        shifts = range(0, self.manifest.beats * width, width)
        beats = [sample >> shift & (1 << width) - 1 for sample in samples for shift in shifts]
        await self.source.send(beats)
        clocks = _PATIENCE * (len(samples) * sample_period(self.manifest) + self.manifest.latency)
        return list((await with_timeout(self.sink.recv(), clocks * CLOCK_NS, "ns")).tdata)

    def _end(self, kind: Any, prefix: str) -> Any:
        logging.getLogger(f"cocotb.{self.dut._name}.{prefix}").setLevel(logging.ERROR)
        # A search that ignores case would list every net of the design.
        bus = AxiStreamBus.from_prefix(self.dut, prefix, case_insensitive=False)
        return kind(bus, self.dut.clk, self.dut.rst, byte_lanes=1)


async def evaluate(dut: Any, sample: int) -> Any:
    """The output of a combinational core, as a cocotb value."""
    dut.x.value = sample
    await Timer(CLOCK_NS, unit="ns")
    return dut.y.value
