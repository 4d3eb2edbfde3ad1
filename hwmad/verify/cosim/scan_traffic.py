"""Repeatable traffic for a scanning core: whole recordings, and recordings that go wrong.

A *run* lists every sample that is sent, in order, and each of its episodes sends a stretch of
them. So the window that ends at any beat is the samples just before it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.cycles import Episode
from hwmad.verify.cosim.traffic import full_rate_episode, with_pauses
from hwmad.verify.framing import Framing

_EPISODE_BEATS = 4096
"""An episode of data ends with the first recording that takes it past this many beats."""
_IRREGULAR_EPISODES = (0, 2)
_WINDOWS_PER_EPISODE = 6
_RANDOM_PLACES = 2
_MOST_LATE_RESETS = 12


class Beats(NamedTuple):
    """Beats of a stream: the codes of their `samples`, and the `last` and `user` of each."""

    samples: Codes
    last: NDArray[np.bool_]
    user: NDArray[np.bool_]

    @classmethod
    def joined(cls, parts: Sequence["Beats"]) -> "Beats":
        """The `parts`, one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def first(self, count: int) -> "Beats":
        """A copy of the first `count` beats."""
        return Beats(self.samples[:count], self.last[:count].copy(), self.user[:count].copy())


@dataclass(frozen=True, eq=False)
class Run:
    """All that is sent to a scanning core.

    Attributes
    ----------
    samples
        The codes of every beat, of shape (beats, fields).
    episodes
        The traffic. Each episode's beats follow those of the one before it.
    data_beats
        How many beats, from the first, are the user's. The rest were generated.
    """

    samples: Codes
    episodes: tuple[Episode, ...]
    data_beats: int


def scan_run(
    manifest: Manifest, framing: Framing, data: Sequence[Codes], generated: Codes, seed: int
) -> Run:
    """The run that sends each recording of `data` whole, and then the `generated` windows.

    The core has this `manifest` and `framing`. The `seed` fixes the gaps, stalls and faults.
    """
    traffic = _Traffic(manifest, framing, generated, seed)
    for number, recordings in enumerate(_batches(data)):
        parts = [traffic.recording(samples) for samples in recordings]
        traffic.send(parts, has_pauses=number in _IRREGULAR_EPISODES)
    data_beats = traffic.count

    traffic.send_windows()
    traffic.send_faults()
    traffic.send_interrupted()
    return Run(np.concatenate(traffic.samples), tuple(traffic.episodes), data_beats)


def _batches(recordings: Sequence[Codes]) -> Iterator[list[Codes]]:
    batch: list[Codes] = []
    beats = 0
    for samples in recordings:
        batch.append(samples)
        beats += len(samples)
        if beats >= _EPISODE_BEATS:
            yield batch
            batch, beats = [], 0
    if batch:
        yield batch


class _Traffic:
    """Collects the `samples` and the `episodes` of a run, which so far have `count` beats."""

    def __init__(self, manifest: Manifest, framing: Framing, windows: Codes, seed: int) -> None:
        self._manifest = manifest
        self._framing = framing
        self._windows = windows
        self._random = np.random.default_rng(seed)
        self.samples: list[Codes] = []
        self.episodes: list[Episode] = []
        self.count = 0

    def recording(self, samples: Codes) -> Beats:
        """Samples as they should be sent: with one `tlast` at the end, or as frames of video."""
        framing = self._framing
        places = np.arange(len(samples))
        line = framing.window[-1] if framing.is_video else len(samples)
        user = (places % framing.samples == 0) & framing.is_video
        return Beats(samples, last=(places + 1) % line == 0, user=user)

    def send(self, parts: Sequence[Beats], *, has_pauses: bool) -> None:
        """Add an episode that delivers all that the `parts` give."""
        beats = Beats.joined(parts)
        # cocotbext-axi cannot leave out the `tlast` of the last beat that it sends.
        beats.last[-1] = True
        full_rate = full_rate_episode(self._manifest, self.count + np.arange(len(beats.last)))
        episode = replace(full_rate, last=beats.last, user=beats.user, framing=self._framing)
        self.episodes.append(with_pauses(episode, self._random) if has_pauses else episode)
        self.samples.append(beats.samples)
        self.count += len(beats.last)

    def send_windows(self) -> None:
        """Send each generated window from its start, some after a `tlast` and some after none."""
        for number, first in enumerate(range(0, len(self._windows), _WINDOWS_PER_EPISODE)):
            parts = list(map(self.recording, self._windows[first : first + _WINDOWS_PER_EPISODE]))
            if not self._framing.is_video:
                for part in parts:
                    part.last[-1] = self._random.random() < 0.5
            self.send(parts, has_pauses=number % 2 == 0)

    def send_faults(self) -> None:
        """Send windows that are broken at various places, each before a whole one."""
        for number, place in enumerate(self._places()):
            if self._framing.is_video:
                # Each fault has an episode of its own, since only a reset clears the error flag.
                for fault in self._broken_frames(place):
                    self.send([fault, self._any_window()], has_pauses=number % 2 == 0)
            else:
                cut_short = self.recording(self._any_window().samples[: place + 1])
                whole = self._any_window()
                whole.last[-1] = False
                parts = [cut_short, whole, cut_short, self._any_window()]
                self.send(parts, has_pauses=number % 2 == 0)

    def send_interrupted(self) -> None:
        """Reset the core inside a window, while a result is on its way, and while one is refused.

        A whole window follows each reset, to show that nothing was left behind.
        """
        samples = self._framing.samples
        latency = self._manifest.latency
        late = np.unique(np.linspace(0, latency + 2, _MOST_LATE_RESETS, dtype=int))
        for clocks in (samples // 2, samples - 1, *(samples + late).tolist()):
            self.send([self._any_window(), self._any_window()], has_pauses=False)
            whole = self.episodes[-1]
            refusing = np.zeros(clocks, dtype=bool)
            self.episodes[-1] = replace(whole, offer=whole.offer[:clocks], accept=refusing)
            self.send([self._any_window()], has_pauses=False)

    def _places(self) -> list[int]:
        """Places in a window: near its ends, near the end of a line or a hop, and at random."""
        samples = self._framing.samples
        stride = min(self._framing.window[-1], self._framing.hop)
        anywhere = self._random.integers(samples, size=_RANDOM_PLACES).tolist()
        places = {0, 1, stride - 2, stride - 1, stride, samples - 2, samples - 1, *anywhere}
        return sorted(place for place in places if 0 <= place < samples)

    def _broken_frames(self, place: int) -> Iterator[Beats]:
        """Frames that go wrong at the pixel `place`."""
        wrong_last = self._any_window()
        wrong_last.last[place] ^= True  # That ends a line early, or lets it run on.
        yield wrong_last

        if place:
            yield self._any_window().first(place)  # The next `tuser` comes early.
        stray = self._any_window().first(place + 1)
        stray.user[0] = False
        yield stray  # Before the first frame, this is no error.
        yield Beats.joined([self._any_window(), stray])

    def _any_window(self) -> Beats:
        return self.recording(self._random.choice(self._windows))
