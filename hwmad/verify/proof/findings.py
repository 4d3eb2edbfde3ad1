"""What a proof has shown and what it has not, and the verdict that follows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hwmad.arithmetic import ceil_div
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.verify.compare import Mismatch, first_mismatch, result_words
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.cosim.job import SimulationJob
from hwmad.verify.cosim.words import byte_count, to_words
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.locate import first_difference
from hwmad.verify.simulators.bit_parallel import play

_REPEATS = 32
"""A counterexample is sent this often, so that it meets different gaps, stalls and tlasts."""


@dataclass(frozen=True)
class Proof:
    """The outcome of `prove`.

    Attributes
    ----------
    verdict
        "proved" if every claim holds for all inputs, "refuted" if the core failed in simulation,
        and otherwise "unknown".
    module
        The name of the Verilog module.
    proved
        The claims that were shown. It is empty for a refuted core.
    unproved
        The claims that were not shown. It is empty only if the verdict is "proved".
    input
        For a refuted core, the counterexample in hex: the value of port `x`, or of a sample's
        beats with the first lowest. For a scanning core it is the window whose result was due, with
        its first sample lowest and no padding.
    mismatch
        For a refuted core, the port that was wrong in simulation, with its wanted and actual value.
    where
        For a refuted core whose fault is in the logic, the first layer and unit that differ.
    stream
        For a refuted scanning core, each input port's value on each clock from power-up. The
        `mismatch` is on the last of those clocks.
    """

    verdict: Literal["proved", "refuted", "unknown"]
    module: str
    proved: tuple[str, ...] = ()
    unproved: tuple[str, ...] = ()
    input: str | None = None
    mismatch: Mismatch | None = None
    where: str | None = None
    stream: dict[str, tuple[int, ...]] | None = None

    @property
    def word(self) -> int | None:
        """`input` as an integer."""
        return None if self.input is None else int(self.input, 16)


class Findings:
    """Collects the claims about the core that has this `manifest` and `netlist`, against `model`.

    Attributes
    ----------
    proved, unproved
        The claims so far that were shown, and those that were not.
    counterexamples
        Input words on which a claim seems to fail. They are not yet confirmed: the solver may have
        used a state that the registers can never reach.
    """

    def __init__(self, model: Model, manifest: Manifest, netlist: Netlist) -> None:
        self._model = model
        self._manifest = manifest
        self._netlist = netlist
        self.proved: list[str] = []
        self.unproved: list[str] = []
        self.counterexamples: list[int] = []

    def record(self, claim: str, holds: bool) -> None:
        """Note a `claim` as proved if it `holds`, and otherwise as unproved."""
        if holds:
            self.proved.append(claim)
        else:
            self.unproved.append(claim)

    def conclude(self) -> Proof:
        """The verdict. A core is called refuted only after it has failed in simulation."""
        module = self._netlist.name
        if not self.unproved:
            return Proof(verdict="proved", module=module, proved=tuple(self.proved))

        # Each counterexample runs alone, the latest first. Then all run after other rows, because
        # a fault in the stream may show only when neighbouring samples differ.
        runs = [[word] * _REPEATS for word in reversed(self.counterexamples)]
        corners = self._model.encoding.pack(corner_rows(self._model))
        runs.append(corners + self.counterexamples * _REPEATS)
        for words in runs:
            if mismatch := self._simulate(words):
                return self._refutation(words[mismatch.row], mismatch)
        return Proof(
            verdict="unknown",
            module=module,
            proved=tuple(self.proved),
            unproved=tuple(self.unproved),
        )

    def _simulate(self, words: list[int]) -> Mismatch | None:
        """Co-simulate the netlist on these input words, and return its first mistake."""
        model = self._model
        manifest = self._manifest
        sample_port, result_port = manifest.data_ports
        samples = to_words(words, manifest.beats * sample_port.width)
        beats = samples.reshape(-1, byte_count(sample_port.width))

        # The netlist is already in memory, so the job needs neither a file nor a folder.
        job = SimulationJob(
            model=model, manifest=manifest, verilog=Path(), beats=beats, folder=Path()
        )
        trace = play(job, self._netlist)
        wanted = result_words(model, model.encoding.unpack(words), manifest)
        return first_mismatch(manifest, trace, to_words(wanted, result_port.width))

    def _refutation(self, word: int, mismatch: Mismatch) -> Proof:
        _, result_port = self._manifest.data_ports
        where = None
        if mismatch.port == result_port.name:
            where = first_difference(self._model, self._manifest, self._netlist, word)
        hex_digits = ceil_div(self._model.encoding.width, 4)
        return Proof(
            verdict="refuted",
            module=self._netlist.name,
            unproved=tuple(self.unproved),
            input=f"0x{word:0{hex_digits}x}",
            mismatch=mismatch,
            where=where,
        )
