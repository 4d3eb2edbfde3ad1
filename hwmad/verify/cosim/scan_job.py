"""A simulation of a scanning core, and the results that it must give."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.verify.compare import result_words
from hwmad.verify.cosim.cycles import NO_ROW, Cycles, Episode
from hwmad.verify.cosim.job import SimulationJob
from hwmad.verify.cosim.scan_traffic import Run
from hwmad.verify.cosim.stimulus import input_beats
from hwmad.verify.cosim.traffic import play_episodes
from hwmad.verify.cosim.words import WordRows, byte_count, to_words

_BEATS_PER_PART = 20_000
_SAMPLES_PER_BATCH = 1 << 18


@dataclass(frozen=True, eq=False, kw_only=True)
class ScanJob(SimulationJob):
    """A job that sends a `run` to a scanning core. A result's row is its window's last beat."""

    run: Run

    @classmethod
    def of(
        cls,
        model: Model,
        manifest: Manifest,
        run: Run,
        *,
        verilog: Path = Path(),
        seed: int = 0,
        progress: Progress = silent,
    ) -> Self:
        """The job of this `run`.

        The parameters are its attributes. Its folder is the one that `verilog` lies in.
        """
        return cls(
            model=model,
            manifest=manifest,
            verilog=verilog,
            beats=input_beats(model.encoding, run.samples, manifest, seed),
            folder=verilog.parent,
            seed=seed,
            progress=progress,
            run=run,
        )

    def episodes(self) -> Iterable[Episode]:
        """The run's episodes."""
        return self.run.episodes

    def script(self) -> Cycles:
        """What is driven and expected on every clock of the run."""
        return play_episodes(self.manifest, self.run.episodes)

    def parts(self, most: int) -> list[tuple[int, Self]]:
        """As for any job, with up to `most` parts. They are cut between episodes."""
        episodes = self.run.episodes
        starts = np.array([*(episode.beat[0] for episode in episodes), len(self.beats)])
        count = min(most, ceil_div(len(self.beats), _BEATS_PER_PART))
        borders = np.unique(np.searchsorted(starts, np.linspace(0, len(self.beats), count + 1)))

        parts = []
        for begin, stop in pairwise(borders.tolist()):
            first, end = int(starts[begin]), int(starts[stop])
            own = tuple(replace(each, beat=each.beat - first) for each in episodes[begin:stop])
            run = replace(self.run, samples=self.run.samples[first:end], episodes=own)
            parts.append((first, replace(self, beats=self.beats[first:end], run=run)))
        return parts

    def windows(self, ends: NDArray[np.integer]) -> Codes:
        """The codes of the windows whose last beats are `ends`."""
        assert self.model.scan
        places = np.arange(1 - self.model.scan.samples, 1)
        return self.run.samples.take(ends[:, None] + places, axis=0)

    def results(self, cycles: Cycles) -> WordRows:
        """For each beat, the model's result for the window that ends there, if `cycles` has it."""
        _, port = self.manifest.data_ports
        ends = window_ends(cycles)
        words = []
        for windows in self._batches(ends):
            words += result_words(self.model, windows, self.manifest)
        results = np.zeros((len(self.beats), byte_count(port.width)), np.uint8)
        results[ends] = to_words(words, port.width)
        return results

    def totals(self, ends: NDArray[np.integer]) -> NDArray[np.int64]:
        """The model's totals for the windows whose last beats are `ends`."""
        return np.concatenate([self.model.scores(windows) for windows in self._batches(ends)])

    def _batches(self, ends: NDArray[np.integer]) -> Iterator[Codes]:
        """The windows, a few at a time: if they overlap, they take more room than the samples."""
        assert self.model.scan
        step = ceil_div(_SAMPLES_PER_BATCH, self.model.scan.samples)
        for first in range(0, len(ends), step):
            self.progress("Computing the model's results", first / len(ends))
            yield self.windows(ends[first : first + step])


def window_ends(cycles: Cycles) -> NDArray[np.int32]:
    """The last beat of each window whose result is due in `cycles`, in order."""
    rows = cycles["row"]
    return np.unique(rows[rows != NO_ROW])
