"""What passes between co-simulation and a simulator: a job goes in, and a trace comes out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.verify.cosim.cycles import DRIVEN, Cycles, Episode
from hwmad.verify.cosim.traffic import episodes, script
from hwmad.verify.cosim.words import WordRows, to_words

EXCHANGE_VARIABLE = "HWMAD_EXCHANGE"
"""The environment variable that tells a cocotb bench which file holds its job."""

_ROWS_PER_PART = 1000


class Wave(NamedTuple):
    """What an input port carries over time. A wide value is stored once, however long it is held.

    Attributes
    ----------
    values
        The values that the port takes.
    value_index
        For each cycle, the index of the value that is on the port.
    """

    values: WordRows
    value_index: NDArray[np.integer]

    def on_each_cycle(self) -> WordRows:
        """The port's value, with a row for each cycle."""
        return self.values.take(self.value_index, axis=0)


@dataclass(frozen=True, eq=False)
class SimulationJob:
    """A request to send some rows through a core.

    Attributes
    ----------
    model
        The model that the core should equal.
    manifest
        The core's ports and timing.
    verilog
        The file that holds the core.
    beats
        The values for the core's data input: `manifest.beats` of them for each row.
    folder
        A scratch folder for the simulator.
    seed
        The seed of the gaps and stalls in the traffic.
    progress
        Is told what the simulator is doing.
    bench
        The module of the cocotb test that runs this kind of job.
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
        """The number of rows to send."""
        return len(self.beats) // self.manifest.beats

    def episodes(self) -> Iterable[Episode]:
        """The traffic of a streaming core."""
        return episodes(self.manifest, self.rows, self.seed)

    def parts(self, most: int) -> list[tuple[int, Self]]:
        """Up to `most` jobs that together do this one, each with the rows that come before it."""
        count = min(most, ceil_div(self.rows, _ROWS_PER_PART))
        borders = np.linspace(0, self.rows, count + 1, dtype=int).tolist()
        size = self.manifest.beats
        return [
            (
                first,
                replace(self, beats=self.beats[first * size : end * size], seed=self.seed + first),
            )
            for first, end in pairwise(borders)
        ]

    def script(self) -> Cycles:
        """What is driven and expected on every clock of the run."""
        return script(self.manifest, self.rows, self.seed)

    def inputs(self, cycles: Cycles) -> dict[str, Wave]:
        """What each input port but the clock carries during `cycles`. Unused ports are 0."""
        sample_port, _ = self.manifest.data_ports
        low_and_high = to_words([0, 1], width=1)
        always_first = np.broadcast_to(np.uint8(0), len(cycles))

        waves = {}
        for port in self.manifest.ports:
            if port.direction != "input" or port.name == "clk":
                continue
            if port.name == sample_port.name:
                waves[port.name] = Wave(self.beats, cycles["beat"])
            elif port.name in DRIVEN:
                waves[port.name] = Wave(low_and_high, cycles[port.name])
            else:
                waves[port.name] = Wave(to_words([0], port.width), always_first)
        return waves


@dataclass(frozen=True, eq=False)
class Trace:
    """The record of a simulation.

    Attributes
    ----------
    cycles
        What was driven and expected on each cycle.
    outputs
        For each output port, what it showed just before each rising edge.
    unknown
        For each output port, the cycles on which one of its bits was X or Z. Two-state simulators
        leave this empty.
    """

    cycles: Cycles
    outputs: dict[str, WordRows]
    unknown: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    def is_unknown(self, port: str) -> NDArray[np.bool_]:
        """For each cycle, whether `port` had a bit that was X or Z."""
        return self.unknown.get(port, np.zeros(len(self.cycles), dtype=bool))

    @classmethod
    def joined(cls, parts: list["Trace"]) -> "Trace":
        """One trace in which the `parts` follow each other."""
        outputs = {
            port: np.concatenate([part.outputs[port] for part in parts])
            for port in parts[0].outputs
        }
        unknown = {
            port: np.concatenate([part.unknown[port] for part in parts])
            for port in parts[0].unknown
        }
        cycles = np.concatenate([part.cycles for part in parts])
        return cls(cycles=cycles, outputs=outputs, unknown=unknown)
