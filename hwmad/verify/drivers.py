"""Drive an emitted core from a cocotb test. This module can be imported only inside a simulator."""

import logging
from collections.abc import Sequence
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.cycles import DRIVEN
from hwmad.verify.cosim.traffic import sample_period

CLOCK_NS = 10
_TIMEOUT_FACTOR = 100  # A batch may take this many times as long as it would at full rate.


class StreamDriver:
    """Starts the clock of a streaming core, and drives its reset and its two streams.

    Any other input, such as a folded core's AXI4-Lite port, is set to 0.

    Parameters
    ----------
    dut
        cocotb's handle of the core.
    manifest
        The core's manifest, as `hwmad.read_manifest` gives it.

    Attributes
    ----------
    dut, manifest
        As given.
    source, sink
        cocotbext-axi's `AxiStreamSource` on the input and `AxiStreamSink` on the output. Their
        frames are lists of whole beats, not of bytes.
    """

    def __init__(self, dut: Any, manifest: Manifest) -> None:
        self.dut = dut
        self.manifest = manifest
        for port in manifest.ports:
            if port.direction == "input" and port.name not in ("clk", *DRIVEN):
                dut[port.name].value = 0
        Clock(dut.clk, CLOCK_NS, unit="ns").start(start_high=False)
        self.source = self._attach(AxiStreamSource, "s_axis")
        self.sink = self._attach(AxiStreamSink, "m_axis")

    async def reset(self) -> None:
        """Hold `rst` for one clock, and forget what was still to be sent or read."""
        self.dut.rst.value = 1
        await RisingEdge(self.dut.clk)
        self.source.clear()
        self.sink.clear()
        self.dut.rst.value = 0

    async def classify(self, samples: Sequence[int]) -> list[int]:
        """Send samples as one batch, and wait for their results. A core that hangs times out.

        Parameters
        ----------
        samples
            The input word of each row, as `model.encoding.pack` gives them.

        Returns
        -------
        list of int
            The output word of each row.
        """
        manifest = self.manifest
        sample_port, _ = manifest.data_ports
        beat_mask = (1 << sample_port.width) - 1
        shifts = [beat * sample_port.width for beat in range(manifest.beats)]
        beats = [(sample >> shift) & beat_mask for sample in samples for shift in shifts]
        await self.source.send(beats)

        full_rate_clocks = len(samples) * sample_period(manifest) + manifest.latency
        return await self._receive(full_rate_clocks)

    async def classify_window(self, samples: Sequence[int]) -> int:
        """Send one window to a scanning core, as a recording or as a frame of video.

        `samples` has each sample's input word. It returns the window's output word.
        """
        manifest = self.manifest
        line = manifest.window[-1] if manifest.window and manifest.framing else len(samples)
        for first in range(0, len(samples), line):
            user = [int(first == 0)] + [0] * (line - 1)
            await self.source.send(AxiStreamFrame(list(samples[first : first + line]), tuser=user))
        (result,) = await self._receive(len(samples) + manifest.latency)
        return result

    async def _receive(self, full_rate_clocks: int) -> list[int]:
        timeout_ns = _TIMEOUT_FACTOR * full_rate_clocks * CLOCK_NS
        frame = await with_timeout(self.sink.recv(), timeout_ns, "ns")
        return list(frame.tdata)

    def _attach(self, endpoint_class: Any, prefix: str) -> Any:
        logging.getLogger(f"cocotb.{self.dut._name}.{prefix}").setLevel(logging.ERROR)
        # A search that ignores case would list every net of the design.
        bus = AxiStreamBus.from_prefix(self.dut, prefix, case_insensitive=False)
        return endpoint_class(bus, self.dut.clk, self.dut.rst, byte_lanes=1)


async def evaluate(dut: Any, sample: int) -> Any:
    """The output of the combinational core `dut` for the input word `sample`, as a cocotb value."""
    dut.x.value = sample
    await Timer(CLOCK_NS, unit="ns")
    return dut.y.value
