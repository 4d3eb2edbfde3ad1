"""What passes between co-simulation and a simulator."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.verify.cosim.cycles import DRIVEN, Cycles
from hwmad.verify.cosim.traffic import script
from hwmad.verify.cosim.words import WordRows, byte_count


@dataclass(frozen=True, eq=False)
class SimulationJob:
    """Send every row through the core in `verilog`. `beats` has `manifest.beats` values of the input for each row.

    `folder` is a scratch folder.
    """

    model: Model
    manifest: Manifest
    verilog: Path
    beats: WordRows
    folder: Path
    seed: int = 0
    progress: Progress = silent

    bench: ClassVar[str] = "hwmad.verify.simulators.cocotb_bench"

    @property
    def rows(self) -> int:
        return len(self.beats) // self.manifest.beats

    def script(self) -> Cycles:
        return script(self.manifest, self.rows, self.seed)

    def inputs(self, cycles: Cycles) -> dict[str, tuple[WordRows, NDArray[np.integer]]]:
        """For each input port but the clock, its values and the index of its value on each cycle."""
        levels = np.array([[0], [1]], dtype=np.uint8)
        driven = {pin: (levels, cycles[pin]) for pin in DRIVEN}
        driven[self.manifest.data_ports[0].name] = (self.beats, cycles["beat"])
        idle = np.broadcast_to(np.uint8(0), len(cycles))
        return {
            port.name: driven.get(port.name)
            or (np.zeros((1, byte_count(port.width)), dtype=np.uint8), idle)
            for port in self.manifest.ports
            if port.direction == "input" and port.name != "clk"
        }


@dataclass(frozen=True, eq=False)
class Trace:
    """What was driven and expected on each cycle, and what each output port showed just before the rising edge.

    `unknown` marks the cycles on which a port had a bit that was X or Z. Two-state simulators leave it empty.
    """

    cycles: Cycles
    outputs: dict[str, WordRows]
    unknown: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    @classmethod
    def joined(cls, parts: list["Trace"]) -> "Trace":
        return cls(
            np.concatenate([part.cycles for part in parts]),
            {
                port: np.concatenate([part.outputs[port] for part in parts])
                for port in parts[0].outputs
            },
            {
                port: np.concatenate([part.unknown[port] for part in parts])
                for port in parts[0].unknown
            },
        )
