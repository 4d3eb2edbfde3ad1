"""Rows that a data set seldom has: extreme sums, sums at each threshold, and the edges between classes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Encoding
from hwmad.model.model import Model

Int64s = NDArray[np.int64]

_MOST_BITS_TO_ENUMERATE = 10
_RANDOM_ROWS = 128
_CROSSINGS_PER_UNIT = 4


def corner_rows(
    model: Model, seed: int = 0, *, most_units: int = 512, borders: int = 128
) -> Int64s:
    """The fields' codes for a few hundred rows, and up to four for each unit. A small input space is given whole.

    The first layer's extremes are the true ones. The rest are the best that a quick search finds. It serves the
    `most_units` units with the most inputs, since random rows reach every sum of a small one. `borders` is the
    number of pairs that differ in one field and in their result, where a fault inside is most likely to show.
    """
    encoding, random = model.encoding, np.random.default_rng(seed)
    if encoding.width <= _MOST_BITS_TO_ENUMERATE:
        return encoding.unpack(
            random.permutation(max(1 << encoding.width, 2 * _RANDOM_ROWS)).tolist()
        )
    edges = _edge_codes(encoding)
    given = _field_rows(edges, random)
    fan_in = np.concatenate(
        [np.count_nonzero(layer.weights, axis=1) for layer in model.hardware.layers]
    )
    units = np.argsort(-fan_in, kind="stable")[:most_units]

    pool = np.vstack([given, _extremes(model, units, edges)])
    pool = np.vstack([pool, _thresholds(model, units, pool, random)])
    sums = _sums(model, units, pool)
    far = np.abs(sums).max() + 1
    below, above = np.where(sums < 0, sums, -far), np.where(sums >= 0, sums, far)
    best = np.unique(
        [sums.argmin(axis=0), below.argmax(axis=0), above.argmin(axis=0), sums.argmax(axis=0)]
    )
    return np.vstack(
        [given, pool[best[best >= len(given)]], _borders(model, pool, borders, random)]
    )


def _edge_codes(encoding: Encoding) -> list[Int64s]:
    """For each field its two ends, and the codes at and beside each of its cuts."""
    codes = [{field.lowest, field.highest} for field in encoding.fields]
    for cut in encoding.cuts:
        field = encoding.fields[cut.field]
        codes[cut.field] |= {
            max(field.lowest, cut.code - 1),
            cut.code,
            min(field.highest, cut.code + 1),
        }
    return [np.array(sorted(edges)) for edges in codes]


def _field_rows(edges: list[Int64s], random: np.random.Generator) -> Int64s:
    """All zeros, each field's edges in turn, random choices of edges, and random codes."""
    steps = max(map(len, edges))
    columns = (
        (
            [0],
            np.resize(codes, steps),
            random.choice(codes, _RANDOM_ROWS),
            random.integers(codes[0], codes[-1], _RANDOM_ROWS, endpoint=True),
        )
        for codes in edges
    )
    return np.column_stack([np.concatenate(parts) for parts in columns])


def _sums(model: Model, units: Int64s, rows: Int64s) -> NDArray[Any]:
    """The sums of some units, which are numbered through all the layers."""
    return np.vstack(
        [np.hstack(model.hardware.trace(signals))[:, units] for signals in model.batches(rows)]
    )


def _extremes(model: Model, units: Int64s, edges: list[Int64s]) -> Int64s:
    """For each unit, the rows that pull it furthest down and up. A deeper unit pulls as the units that it reads do."""
    pulls = [model.hardware.layers[0].weights.astype(np.float64)]
    for layer in model.hardware.layers[1:]:
        pulls.append(layer.weights @ np.sign(pulls[-1]))
    pull = np.vstack(pulls)[units].T
    cuts_of = defaultdict(list)
    for index, cut in enumerate(model.encoding.cuts):
        cuts_of[cut.field].append(index)
    rows = np.tile([codes[0] for codes in edges], (2 * pull.shape[1], 1))
    for field, indices in cuts_of.items():
        cuts = tuple(replace(model.encoding.cuts[index], field=0) for index in indices)
        shares = (
            Encoding((model.encoding.fields[field],), cuts).signals(edges[field][:, None])
            @ pull[indices]
        )
        rows[:, field] = edges[field][np.append(shares.argmin(axis=0), shares.argmax(axis=0))]
    return rows


def _thresholds(model: Model, units: Int64s, pool: Int64s, random: np.random.Generator) -> Int64s:
    """Pairs of rows between which a unit changes its sign, for each unit that has both signs in the pool."""
    high = _sums(model, units, pool) >= 0
    walks = np.repeat(np.flatnonzero(high.any(axis=0) & ~high.all(axis=0)), _CROSSINGS_PER_UNIT)
    ranked = random.random((len(pool), len(walks)), dtype=np.float32) + high[:, walks]
    start, end = pool[ranked.argmin(axis=0)], pool[ranked.argmax(axis=0)]
    return _bisect(
        start,
        end,
        lambda rows: _sums(model, units, rows)[np.arange(len(walks)), walks] >= 0,
        random,
    )


def _borders(model: Model, pool: Int64s, count: int, random: np.random.Generator) -> Int64s:
    """Pairs of rows between which the result changes. Rare results are drawn as often as common ones."""
    results = np.unique(model.decide(pool), axis=0, return_inverse=True)[1].ravel()
    chances = 1 / np.bincount(results)[results]
    first, second = random.choice(len(pool), (2, count), p=chances / chances.sum())
    first, second = (indices[results[first] != results[second]] for indices in (first, second))
    before = model.decide(pool[first])

    def changed(rows: Int64s) -> NDArray[np.bool_]:
        differs: NDArray[np.bool_] = model.decide(rows) != before
        return differs if differs.ndim == 1 else np.asarray(differs.any(axis=1))

    return _bisect(pool[first], pool[second], changed, random)


def _bisect(
    start: Int64s,
    end: Int64s,
    crossed: Callable[[Int64s], NDArray[np.bool_]],
    random: np.random.Generator,
) -> Int64s:
    """Walk from `start` to `end` a field at a time, and return the rows on both sides of a step that crosses."""
    count, fields = start.shape
    turn = random.permuted(np.broadcast_to(np.arange(fields, dtype=np.int32), start.shape), axis=1)
    near, far = np.zeros(count, dtype=np.int64), np.full(count, fields)

    def after(steps: Int64s) -> Int64s:
        return np.where(turn < steps[:, None], end, start)

    while (far - near > 1).any():
        middle = (near + far) // 2
        over = crossed(after(middle))
        near, far = np.where(over, near, middle), np.where(over, middle, far)
    return np.vstack([after(near), after(far)])
