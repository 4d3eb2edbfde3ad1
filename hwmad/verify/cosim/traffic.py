"""Repeatable traffic for a streaming core: full rate, gaps, stalls, truncated samples and resets.

A *gap* is a clock on which the source offers nothing. A *stall* is one on which the sink is not
ready.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.export.manifest import Manifest
from hwmad.verify.cosim.cycles import CYCLE, Cycles, Episode, expect, offset_rows

# An episode has as many rows as fit in `_EPISODE_CLOCKS`, within these limits.
_FEWEST_EPISODE_ROWS = 8
_MOST_EPISODE_ROWS = 100
_EPISODE_CLOCKS = 50_000

_TRAILING_IDLE_CLOCKS = 6
_MOST_EARLY_RESETS = 8
_TLAST_CHANCE = 0.3

# Only these episodes have gaps and stalls. The rest run at full rate, which takes fewer clocks.
_IRREGULAR_EPISODES = (0, 2, 3)
# An irregular episode goes through these phases in random order. Each row has the chance of a gap
# and the chance of a stall.
_PHASES = np.array([(0.5, 0.5), (0.0, 0.5), (0.5, 0.0), (0.1, 0.9), (0.9, 0.1), (0.0, 0.2)])


def episodes(manifest: Manifest, rows: int, seed: int) -> Iterator[Episode]:
    """The episodes that send `rows` rows to the core of `manifest`. A `seed` fixes them all.

    The first few are cut off by a reset before they deliver anything. In the rest, each row is
    sent whole and delivered exactly once.
    """
    random = np.random.default_rng(seed)
    yield from _blocked_episodes(manifest, rows, random)

    size = max(_FEWEST_EPISODE_ROWS, _EPISODE_CLOCKS // sample_period(manifest))
    # Even a short run has two episodes, so that one of them is at full rate.
    size = min(size, _MOST_EPISODE_ROWS, ceil_div(rows, 2))
    for number, first in enumerate(range(0, rows, size)):
        chosen = np.arange(first, min(rows, first + size))
        if number in _IRREGULAR_EPISODES:
            yield _irregular_episode(manifest, chosen, random)
        else:
            yield full_rate_episode(manifest, chosen)


def script(manifest: Manifest, rows: int, seed: int) -> Cycles:
    """Every clock of a run, for a simulator that needs all its inputs beforehand.

    The parameters are those of `episodes`. A combinational core gets one row on each step.
    """
    if not manifest.is_stream:
        steps = np.zeros(rows, dtype=CYCLE)
        steps["beat"] = steps["row"] = np.arange(rows)
        return steps
    return play_episodes(manifest, episodes(manifest, rows, seed))


def play_episodes(manifest: Manifest, run: Iterable[Episode]) -> Cycles:
    """Every clock of a `run` of episodes, on the core of `manifest`."""
    # A run can have millions of clocks, and most of its episodes differ only in their first row.
    # So each episode is renumbered from row 0, and the cycle model plays each distinct one once.
    played: dict[bytes, Cycles] = {}
    parts = []
    for episode in run:
        first_beat = int(episode.beat.min())
        from_zero = replace(episode, beat=episode.beat - first_beat)
        arrays = (from_zero.beat, episode.last, episode.users(), episode.offer, episode.accept)
        key = b"".join(array.tobytes() for array in arrays)
        if key not in played:
            played[key] = expect(manifest, from_zero)

        cycles = played[key].copy()
        offset_rows(cycles, first_beat // manifest.beats, manifest)
        parts.append(cycles)
    return np.concatenate(parts)


def sample_period(manifest: Manifest) -> int:
    """The clocks from one sample to the next, when the core of `manifest` runs at full rate."""
    return max(manifest.beats, manifest.interval)


def full_rate_episode(manifest: Manifest, rows: NDArray[np.int64]) -> Episode:
    """One batch of `rows` at full rate, for the core of `manifest`.

    Some idle clocks follow, on which nothing more may arrive.
    """
    beats_by_row = rows[:, None] * manifest.beats + np.arange(manifest.beats)
    beat = beats_by_row.astype(np.int32).ravel()

    busy_clocks = len(rows) * sample_period(manifest) + manifest.beats + manifest.latency
    always = np.ones(busy_clocks + _TRAILING_IDLE_CLOCKS, dtype=bool)
    return Episode(beat=beat, last=_only_the_last(len(beat)), offer=always, accept=always)


def _irregular_episode(
    manifest: Manifest, rows: NDArray[np.int64], random: np.random.Generator
) -> Episode:
    """Short batches with gaps and stalls, and then enough clocks at full rate to finish."""
    full_rate = full_rate_episode(manifest, rows)
    last = full_rate.last.copy()
    sample_ends = slice(manifest.beats - 1, None, manifest.beats)
    last[sample_ends] |= random.random(len(rows)) < _TLAST_CHANCE

    episode = with_pauses(replace(full_rate, last=last), random)
    return _with_truncated_sample(manifest, episode, len(rows) // 2, random)


def with_pauses(full_rate: Episode, random: np.random.Generator) -> Episode:
    """An episode at `full_rate`, with clocks in front that have `random` gaps and stalls."""
    phase_clocks = ceil_div(len(full_rate.offer), 4)
    gap_chance, stall_chance = np.repeat(random.permutation(_PHASES), phase_clocks, axis=0).T
    offer = random.random(len(gap_chance)) >= gap_chance
    accept = random.random(len(stall_chance)) >= stall_chance

    return replace(
        full_rate,
        offer=np.append(offer, full_rate.offer),
        accept=np.append(accept, full_rate.accept),
    )


def _blocked_episodes(
    manifest: Manifest, rows: int, random: np.random.Generator
) -> Iterator[Episode]:
    """Episodes whose sink takes nothing, to test that a reset empties the core.

    They end at different times, so that the resets find a sample in each stage of the pipeline.
    The last one runs on until the skid register is full too.
    """
    period = sample_period(manifest)
    enough_to_fill = np.arange(manifest.latency // period + 3) % rows
    full_rate = full_rate_episode(manifest, enough_to_fill)
    blocked = replace(full_rate, accept=np.zeros_like(full_rate.accept))

    for clocks_early in range(min(period, manifest.latency, _MOST_EARLY_RESETS) + 1):
        clocks = max(1, manifest.beats + manifest.latency - clocks_early)
        yield replace(blocked, offer=blocked.offer[:clocks], accept=blocked.accept[:clocks])
    yield _with_truncated_sample(manifest, blocked, 0, random)


def _with_truncated_sample(
    manifest: Manifest, episode: Episode, before_sample: int, random: np.random.Generator
) -> Episode:
    """Insert a sample that `tlast` ends too early. The core must drop it and flag the error."""
    if manifest.beats == 1:
        return episode
    length = int(random.integers(1, manifest.beats))
    position = before_sample * manifest.beats
    return replace(
        episode,
        beat=np.insert(episode.beat, position, episode.beat[:length]),
        last=np.insert(episode.last, position, _only_the_last(length)),
    )


def _only_the_last(beats: int) -> NDArray[np.bool_]:
    """The `tlast` of each beat of a batch."""
    last = np.zeros(beats, dtype=bool)
    last[-1] = True
    return last
