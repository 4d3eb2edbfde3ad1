"""What a proof has shown and what it has not. Nothing is called refuted until it has failed in simulation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.verify.compare import Mismatch, first_mismatch, result_words
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.cosim.job import SimulationJob
from hwmad.verify.cosim.words import byte_count, to_words
from hwmad.verify.netlist.netlist import Netlist
from hwmad.verify.proof.locate import first_difference
from hwmad.verify.simulators.bit_parallel import play

_REPEATS = 32


@dataclass(frozen=True)
class Proof:
    """`proved` lists what was shown. `unproved` lists what was not, and is empty only if the verdict is "proved".

    A refuted core has `input`, the value in hex of port `x` or of a sample's beats, on which it fails in simulation,
    and that simulation's `mismatch`. `where` names the first layer and unit that differ, if the fault is in the logic.
    """

    verdict: Literal["proved", "refuted", "unknown"]
    module: str
    proved: tuple[str, ...] = ()
    unproved: tuple[str, ...] = ()
    input: str | None = None
    mismatch: Mismatch | None = None
    where: str | None = None

    @property
    def word(self) -> int | None:
        return None if self.input is None else int(self.input, 16)


class Findings:
    """`suspects` are input words that may show why a claim could not be proved."""

    def __init__(self, model: Model, manifest: Manifest, netlist: Netlist) -> None:
        self.model, self.manifest, self.netlist = model, manifest, netlist
        self.proved: list[str] = []
        self.unproved: list[str] = []
        self.suspects: list[int] = []

    def record(self, claim: str, holds: bool) -> None:
        (self.proved if holds else self.unproved).append(claim)

    def conclude(self) -> Proof:
        """Unless all is proved, co-simulate each suspect alone and then, for the stream's sake, among other rows."""
        if not self.unproved:
            return Proof("proved", self.netlist.name, tuple(self.proved))
        corners = self.model.encoding.pack(corner_rows(self.model))
        for words in (
            *([word] * _REPEATS for word in reversed(self.suspects)),
            corners + self.suspects * _REPEATS,
        ):
            if mismatch := self._simulate(words):
                return self._refuted(words[mismatch.row], mismatch)
        return Proof("unknown", self.netlist.name, tuple(self.proved), tuple(self.unproved))

    def _simulate(self, words: list[int]) -> Mismatch | None:
        model, manifest = self.model, self.manifest
        source, sink = manifest.data_ports
        beats = to_words(words, manifest.beats * source.width).reshape(-1, byte_count(source.width))
        trace = play(SimulationJob(model, manifest, Path(), beats, Path()), self.netlist)
        results = result_words(model, model.encoding.unpack(words), manifest)
        return first_mismatch(manifest, trace, to_words(results, sink.width))

    def _refuted(self, word: int, mismatch: Mismatch) -> Proof:
        in_result = mismatch.port == self.manifest.data_ports[1].name
        return Proof(
            "refuted",
            self.netlist.name,
            unproved=tuple(self.unproved),
            input=f"0x{word:0{-(-self.model.encoding.width // 4)}x}",
            mismatch=mismatch,
            where=first_difference(self.model, self.manifest, self.netlist, word)
            if in_result
            else None,
        )
