"""Seeded traffic for a streaming core: gaps, stalls, back-to-back runs, torn samples and resets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.cycles import CYCLE, Cycles, Episode, expect, shift

_MOST_ROWS = 100
_MOST_CLOCKS = 50_000
_MOST_EARLY_RESETS = 8
_ROUGH_EPISODES = (0, 2, 3)
# The chances of a gap and of a stall in each spell of a rough episode.
_WEATHER = np.array([(0.5, 0.5), (0.0, 0.5), (0.5, 0.0), (0.1, 0.9), (0.9, 0.1), (0.0, 0.2)])


def episodes(manifest: Manifest, rows: int, seed: int) -> Iterator[Episode]:
    """First some that a reset cuts off. In the rest, each row is sent whole and delivered exactly once."""
    random = np.random.default_rng(seed)
    yield from _jams(manifest, rows, random)
    size = min(_MOST_ROWS, max(8, _MOST_CLOCKS // sample_period(manifest)), -(-rows // 2))
    for number, first in enumerate(range(0, rows, size)):
        chosen = np.arange(first, min(rows, first + size))
        yield (
            _rough(manifest, chosen, random)
            if number in _ROUGH_EPISODES
            else _smooth(manifest, chosen)
        )


def script(manifest: Manifest, rows: int, seed: int) -> Cycles:
    """Every clock of a run, for a simulator that needs its inputs beforehand."""
    if not manifest.is_stream:
        return _one_row_a_step(rows)
    played: dict[bytes, Cycles] = {}
    parts = []
    for episode in episodes(manifest, rows, seed):
        # Most episodes are the same but for their first row, and a run can have millions of clocks.
        first = int(episode.beat.min())
        shape = replace(episode, beat=episode.beat - first)
        key = b"".join(
            part.tobytes() for part in (shape.beat, shape.last, shape.offer, shape.accept)
        )
        if key not in played:
            played[key] = expect(manifest, shape)
        parts.append(played[key].copy())
        shift(parts[-1], first // manifest.beats, manifest)
    return np.concatenate(parts)


def sample_period(manifest: Manifest) -> int:
    """The clocks from one sample to the next at full rate."""
    return max(manifest.beats, manifest.interval)


def _one_row_a_step(rows: int) -> Cycles:
    steps = np.zeros(rows, dtype=CYCLE)
    steps["beat"] = steps["row"] = np.arange(rows)
    return steps


def _smooth(manifest: Manifest, rows: NDArray[np.int64]) -> Episode:
    """One batch at full rate, and then some idle clocks, on which nothing more may arrive."""
    beat = (rows[:, None] * manifest.beats + np.arange(manifest.beats)).astype(np.int32).ravel()
    always = np.ones(
        len(rows) * sample_period(manifest) + manifest.beats + manifest.latency + 6, dtype=bool
    )
    return Episode(beat, np.arange(len(beat)) == len(beat) - 1, always, always)


def _rough(manifest: Manifest, rows: NDArray[np.int64], random: np.random.Generator) -> Episode:
    """Short batches under changing weather, then a calm long enough for all that is left."""
    smooth = _smooth(manifest, rows)
    last = smooth.last.copy()
    last[manifest.beats - 1 :: manifest.beats] |= random.random(len(rows)) < 0.3
    spell = -(-len(smooth.offer) // 4)
    gaps, stalls = np.repeat(random.permutation(_WEATHER), spell, axis=0).T
    offer, accept = (
        np.append(random.random(len(chance)) >= chance, smooth.offer) for chance in (gaps, stalls)
    )
    return _tear(manifest, Episode(smooth.beat, last, offer, accept), len(rows) // 2, random)


def _jams(manifest: Manifest, rows: int, random: np.random.Generator) -> Iterator[Episode]:
    """A sink that takes nothing, so that resets find a sample in each stage, and at last in the skid register."""
    period = sample_period(manifest)
    full = _smooth(manifest, np.arange(manifest.latency // period + 3) % rows)
    full = replace(full, accept=~full.accept)
    for early in range(min(period, manifest.latency, _MOST_EARLY_RESETS) + 1):
        clocks = max(1, manifest.beats + manifest.latency - early)
        yield replace(full, offer=full.offer[:clocks], accept=full.accept[:clocks])
    yield _tear(manifest, full, 0, random)


def _tear(
    manifest: Manifest, episode: Episode, before: int, random: np.random.Generator
) -> Episode:
    """Put a part of a sample, ended by tlast, before one of the episode's samples."""
    if manifest.beats == 1:
        return episode
    length, at = int(random.integers(1, manifest.beats)), before * manifest.beats
    beat = np.insert(episode.beat, at, episode.beat[:length])
    return replace(
        episode, beat=beat, last=np.insert(episode.last, at, np.arange(length) == length - 1)
    )
