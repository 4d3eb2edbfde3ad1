"""Corner cases that a data set seldom has: extreme sums, sums at a threshold, and class borders.

Rows are arrays of codes, with a column for each field. Units are numbered through all the layers.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from hwmad.data.encoding import Encoding
from hwmad.model.layer import Layer
from hwmad.model.model import Model

Int64s = NDArray[np.int64]

_MOST_BITS_TO_ENUMERATE = 10
_RANDOM_ROWS = 128
_CROSSINGS_PER_UNIT = 4


def corner_rows(
    model: Model, seed: int = 0, *, most_units: int = 512, borders: int = 128
) -> Int64s:
    """Generate rows on which a fault in a core is likely to show.

    For each unit it seeks the lowest sum, the highest, and the nearest on each side of the
    threshold. The extremes of a first layer on single fields are exact. The rest are the best that
    a quick search finds. A model with only a few input bits gets every possible row instead.

    Parameters
    ----------
    model
        The model whose corners are wanted.
    seed
        The seed of the search.
    most_units
        How many units to search for. Those with the most inputs are taken, since random rows
        already reach every sum of a small unit.
    borders
        The most pairs of rows to add that differ in one field and in their result.

    Returns
    -------
    ndarray of shape (rows, fields)
        The codes of a few hundred rows, and of up to four more for each unit.
    """
    encoding = model.encoding
    random = np.random.default_rng(seed)
    if encoding.width <= _MOST_BITS_TO_ENUMERATE:
        # `unpack` ignores higher bits, so a very small input space is gone through several times.
        count = max(1 << encoding.width, 2 * _RANDOM_ROWS)
        return encoding.unpack(random.permutation(count).tolist())

    edge_codes = _edge_codes(encoding)
    basic = np.vstack([_basic_rows(edge_codes, random), *_extremes_of_sums(encoding, most_units)])
    units = _widest_units(model, most_units)

    candidates = np.vstack([basic, _extreme_rows(model, units, edge_codes)])
    candidates = np.vstack([candidates, _threshold_pairs(model, units, candidates, random)])
    best = _best_candidates(_sums(model, units, candidates))
    best = best[best >= len(basic)]  # The basic rows are all kept anyway.

    return np.vstack([basic, candidates[best], _border_pairs(model, candidates, borders, random)])


def _edge_codes(encoding: Encoding) -> list[Int64s]:
    """For each field, in rising order: its two ends, and the codes at and beside its cuts."""
    codes = [{field.lowest, field.highest} for field in encoding.fields]
    for cut in encoding.cuts:
        if encoding.is_sum(cut.field):
            continue
        field = encoding.fields[cut.field]
        below = max(field.lowest, cut.code - 1)
        above = min(field.highest, cut.code + 1)
        codes[cut.field] |= {below, cut.code, above}
    return [np.array(sorted(of_field)) for of_field in codes]


def _basic_rows(edge_codes: list[Int64s], random: np.random.Generator) -> Int64s:
    """A row of zeros, rows with each edge code in turn, random edge codes, and random codes."""
    most_edges = max(map(len, edge_codes))
    columns = []
    for codes in edge_codes:
        in_turn = np.resize(codes, most_edges)
        random_edges = random.choice(codes, _RANDOM_ROWS)
        random_codes = random.integers(codes[0], codes[-1], _RANDOM_ROWS, endpoint=True)
        columns.append(np.concatenate([[0], in_turn, random_edges, random_codes]))
    return np.column_stack(columns)


def _extremes_of_sums(encoding: Encoding, count: int) -> Iterator[Int64s]:
    """The rows on which each of the `count` longest sums of fields is lowest and highest."""
    ends = np.array([(field.lowest, field.highest) for field in encoding.fields]).T
    for terms in sorted(encoding.sums, key=len, reverse=True)[:count]:
        falls = np.zeros(len(encoding.fields), dtype=bool)
        falls[[term.field for term in terms if term.weight < 0]] = True
        yield np.where(falls, ends[::-1], ends)


def _widest_units(model: Model, count: int) -> Int64s:
    """The `count` units with the most inputs."""
    fan_ins = [layer.fan_ins for layer in model.hardware.layers]
    return np.argsort(-np.concatenate(fan_ins), kind="stable")[:count]


def _by_layer(model: Model, units: Int64s) -> Iterator[tuple[Int64s, Int64s]]:
    """For each layer, where in `units` its own units are listed, and their numbers within it."""
    first = 0
    for layer in model.hardware.layers:
        places = np.flatnonzero((units >= first) & (units < first + layer.units))
        yield places, units[places] - first
        first += layer.units


def _sums(model: Model, units: Int64s, rows: Int64s) -> NDArray[Any]:
    """The weighted sums of some units, of shape (rows, units). A unit's threshold is at 0."""
    network = model.hardware
    # Only the signs of the other units are needed, and those are much quicker than whole sums.
    watched = [
        (places, Layer(layer.connections[own], layer.biases[own]) if len(own) else None)
        for layer, (places, own) in zip(network.layers, _by_layer(model, units), strict=True)
    ]

    sums = np.empty((len(rows), len(units)), np.int64)
    for block in network.row_blocks(len(rows)):
        signals = model.encoding.signals(rows[block])
        for layer, (places, part) in zip(network.layers, watched, strict=True):
            if part is not None:
                sums[block, places] = part.sums(signals)
            signals = layer.signs(signals)
    return sums


def _best_candidates(sums: NDArray[Any]) -> Int64s:
    """The indices of the rows on which some unit is most extreme, or nearest to its threshold."""
    out_of_range = np.abs(sums).max() + 1
    lowest = sums.argmin(axis=0)
    just_below = np.where(sums < 0, sums, -out_of_range).argmax(axis=0)
    just_above = np.where(sums >= 0, sums, out_of_range).argmin(axis=0)
    highest = sums.argmax(axis=0)
    return np.unique([lowest, just_below, just_above, highest])


def _influences(model: Model, units: Int64s) -> NDArray[np.float64]:
    """How strongly each cut's signal raises some units' sums, of shape (units, cuts).

    In the first layer this is the weight. In a later one it is an estimate: each unit that is read
    votes with its weight, in the direction in which the signal moves it.
    """
    influences = np.empty((len(units), len(model.encoding.cuts)))
    directions = None
    for layer, (places, own) in zip(model.hardware.layers, _by_layer(model, units), strict=True):
        weights = layer.real_matrix()
        of_layer = weights if directions is None else weights @ directions
        influences[places] = csr_array(of_layer[own]).toarray()
        directions = of_layer.sign() if issparse(of_layer) else np.sign(of_layer)
    return influences


def _extreme_rows(model: Model, units: Int64s, edge_codes: list[Int64s]) -> Int64s:
    """For each unit, the row that pushes its sum furthest down. Then the same for up."""
    encoding = model.encoding
    influences = _influences(model, units).T
    cuts_of_field = defaultdict(list)
    for index, cut in enumerate(encoding.cuts):
        if not encoding.is_sum(cut.field):
            cuts_of_field[cut.field].append(index)

    # Fields add to a sum independently, so the best code of each can be chosen alone.
    lowest_codes = [codes[0] for codes in edge_codes]
    rows = np.tile(lowest_codes, (2 * len(units), 1))
    for field, indices in cuts_of_field.items():
        codes = edge_codes[field]
        cuts = tuple(replace(encoding.cuts[index], field=0) for index in indices)
        field_alone = Encoding((encoding.fields[field],), cuts)
        contributions = field_alone.signals(codes[:, None]) @ influences[indices]
        best = np.append(contributions.argmin(axis=0), contributions.argmax(axis=0))
        rows[:, field] = codes[best]
    return rows


def _threshold_pairs(
    model: Model, units: Int64s, candidates: Int64s, random: np.random.Generator
) -> Int64s:
    """Pairs of rows between which a unit changes sign, for each unit that shows both signs."""
    is_high = _sums(model, units, candidates) >= 0
    has_both_signs = is_high.any(axis=0) & ~is_high.all(axis=0)
    unit_of_pair = np.repeat(np.flatnonzero(has_both_signs), _CROSSINGS_PER_UNIT)
    pairs = np.arange(len(unit_of_pair))

    # With noise below 1 added, the least is a random low row and the greatest a random high one.
    noise = random.random((len(candidates), len(pairs)), dtype=np.float32)
    ranks = noise + is_high[:, unit_of_pair]
    low_rows = candidates[ranks.argmin(axis=0)]
    high_rows = candidates[ranks.argmax(axis=0)]

    def has_turned_high(rows: Int64s) -> NDArray[np.bool_]:
        return _sums(model, units, rows)[pairs, unit_of_pair] >= 0

    return _bisect(model.encoding, low_rows, high_rows, has_turned_high, random)


def _border_pairs(
    model: Model, candidates: Int64s, count: int, random: np.random.Generator
) -> Int64s:
    """Up to `count` pairs of rows between which the model's result changes."""
    _, results = np.unique(model.decide(candidates), axis=0, return_inverse=True)
    results = results.ravel()

    # Rare results are drawn as often as common ones.
    weights = 1 / np.bincount(results)[results]
    first, second = random.choice(len(candidates), (2, count), p=weights / weights.sum())
    results_differ = results[first] != results[second]
    start = candidates[first[results_differ]]
    end = candidates[second[results_differ]]
    result_at_start = model.decide(start)

    def has_changed(rows: Int64s) -> NDArray[np.bool_]:
        differs: NDArray[np.bool_] = model.decide(rows) != result_at_start
        return differs if differs.ndim == 1 else np.asarray(differs.any(axis=1))

    return _bisect(model.encoding, start, end, has_changed, random)


def _bisect(
    encoding: Encoding,
    start: Int64s,
    end: Int64s,
    has_crossed: Callable[[Int64s], NDArray[np.bool_]],
    random: np.random.Generator,
) -> Int64s:
    """Narrow pairs of rows down until each pair differs in one field.

    `has_crossed` is false for the rows of `start` and true for those of `end`. A path leads from
    one to the other, changing a field at a time in random order. A binary search along it finds a
    step on which `has_crossed` turns true. Returns all rows before that step, then all after it.
    """
    pairs, fields = start.shape
    in_order = np.broadcast_to(np.arange(fields, dtype=np.int32), start.shape)
    step_of_field = random.permuted(in_order, axis=1)

    def rows_after(steps: Int64s) -> Int64s:
        return np.where(step_of_field < steps[:, None], end, start)

    before = np.zeros(pairs, dtype=np.int64)
    after = np.full(pairs, fields)
    while (after - before > 1).any():
        middle = (before + after) // 2
        crossed = has_crossed(rows_after(middle))
        before = np.where(crossed, before, middle)
        after = np.where(crossed, middle, after)
    start, end = rows_after(before), rows_after(after)

    # A sum's threshold is at no edge code, so the search goes on until the two codes are adjacent.
    while encoding.sums and (abs(end - start) > 1).any():
        halfway = start + (end - start) // 2
        crossed = has_crossed(halfway)[:, None]
        start = np.where(crossed, start, halfway)
        end = np.where(crossed, halfway, end)
    return np.vstack([start, end])
