"""Windows that recordings seldom have: extreme totals, ties, and values at and beside each cut.

Windows are arrays of codes, of shape (windows, samples, fields).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Field
from hwmad.model.model import Model
from hwmad.model.scan import Quantity, Scan

Int64s = NDArray[np.int64]

_WINDOWS_OF_A_KIND = 8
_SEARCH_SAMPLES = 1 << 19
"""The search for extremes tries windows with about this many samples in all."""
_MOST_ROUNDS = 60


def corner_windows(model: Model, scan: Scan, seed: int) -> Int64s:
    """Generate windows on which a fault in the core of `model`, which has this `scan`, may show.

    For each class they have the lowest total, the highest, and the closest contest with another
    class, as far as a quick search from this `seed` finds them.
    """
    random = np.random.default_rng(seed)
    fields = model.encoding.fields
    basic = np.concatenate(
        [_by_field(scan, fields, random), _at_difference_cuts(scan, fields, random)]
    )
    return np.concatenate([basic, _search(model, basic, random)])


def _by_field(scan: Scan, fields: Sequence[Field], random: np.random.Generator) -> Int64s:
    """Windows of the lowest code, the highest, edge codes, random codes, and random walks."""
    shape = (_WINDOWS_OF_A_KIND, scan.samples)
    columns = []
    for index, field in enumerate(fields):
        ends = np.array([field.lowest, field.highest])
        steps = np.geomspace(1, field.highest - field.lowest, _WINDOWS_OF_A_KIND)[:, None]
        walks = random.normal(0, steps, shape).cumsum(axis=1) + random.uniform(*ends, steps.shape)
        kinds = [
            np.repeat(ends[:, None], scan.samples, axis=1),
            random.choice(_edge_codes(scan, index, field), shape),
            random.integers(field.lowest, field.highest, shape, endpoint=True),
            walks.clip(*ends).astype(np.int64),
        ]
        columns.append(np.concatenate(kinds))
    return np.stack(columns, axis=-1)


def _edge_codes(scan: Scan, index: int, field: Field) -> Int64s:
    """A field's two ends, and the codes on both sides of each place where a cut on it changes."""
    codes = [field.lowest, field.highest]
    for cut in scan.cuts:
        quantity = scan.quantities[cut.field]
        if quantity.field == index and not quantity.lag:
            for border in (cut.code << quantity.shift, (cut.code + 1) << quantity.shift):
                codes += [border - 1, border]
    return np.unique(np.clip(codes, field.lowest, field.highest))


def _at_difference_cuts(scan: Scan, fields: Sequence[Field], random: np.random.Generator) -> Int64s:
    """For each difference of samples, two windows in which it lies at or beside its cuts."""
    windows = []
    for index, quantity in 2 * list(enumerate(scan.quantities)):
        codes = [cut.code for cut in scan.cuts if cut.field == index]
        if quantity.lag and codes:
            differences = random.choice(codes, scan.samples) + random.integers(-1, 2, scan.samples)
            windows.append(_with_differences(scan, fields, quantity, differences, random))
    return np.array(windows, np.int64).reshape(-1, scan.samples, len(fields))


def _with_differences(
    scan: Scan,
    fields: Sequence[Field],
    quantity: Quantity,
    differences: Int64s,
    random: np.random.Generator,
) -> Int64s:
    """A random window in which `quantity` has these `differences`, at every other lag's worth."""
    assert quantity.field is not None
    assert quantity.lag
    lowest, highest = np.array([(field.lowest, field.highest) for field in fields]).T
    window = random.integers(lowest, highest, (scan.samples, len(fields)), endpoint=True)

    lag = max(1, scan.clocks(quantity.lag))
    places = np.arange(scan.samples)
    later = places[places // lag % 2 == 1]
    field = fields[quantity.field]
    low, high = field.lowest >> quantity.shift, field.highest >> quantity.shift
    steps = differences[later].clip(low - high, high - low)
    # The earlier sample leaves room for the step.
    earlier = random.integers(low - steps.clip(max=0), high - steps.clip(min=0), endpoint=True)
    window[later - lag, quantity.field] = earlier << quantity.shift
    window[later, quantity.field] = (earlier + steps) << quantity.shift
    return window


def _search(model: Model, basic: Int64s, random: np.random.Generator) -> Int64s:
    """Climb from the `basic` windows towards each of the aims that `_merits` lists."""
    merits = _merits(model, basic)
    best = basic[merits.argmax(axis=0)]
    best_merits = merits.max(axis=0)

    samples_per_round = best.shape[0] * best.shape[1]
    for _ in range(min(_MOST_ROUNDS, _SEARCH_SAMPLES // samples_per_round)):
        donors = np.concatenate([basic, best])
        trials = np.array([_varied(window, random.choice(donors), random) for window in best])
        merits = _merits(model, trials)
        # A trial may serve another aim than the one that it was made for.
        is_better = merits.max(axis=0) >= best_merits
        best[is_better] = trials[merits.argmax(axis=0)[is_better]]
        best_merits = np.maximum(best_merits, merits.max(axis=0))
    return np.unique(best, axis=0)


def _merits(model: Model, windows: Int64s) -> Int64s:
    """For each class: how high its total is, how low, and how near to the best of the others."""
    totals = model.scores(windows)
    second, first = np.sort(np.hstack([totals, totals.min(axis=1, keepdims=True)]))[:, -2:].T
    rivals = np.where(totals == first[:, None], second[:, None], first[:, None])
    return np.hstack([totals, -totals, -abs(totals - rivals)])


def _varied(window: Int64s, donor: Int64s, random: np.random.Generator) -> Int64s:
    """A copy of `window` in which one stretch repeats a piece of itself, or of the `donor`.

    A total is extreme when the same best pattern lies at every position, hence the repeats.
    """
    samples = len(window)
    piece_length, length = (samples ** random.random(2)).astype(int) + 1
    piece_start, start = random.integers(samples, size=2)
    source = window if random.random() < 0.5 else donor
    piece = source[piece_start : piece_start + piece_length]

    varied = window.copy()
    stretch = varied[start : start + length] if random.random() < 0.8 else varied
    stretch[:] = np.resize(piece, stretch.shape)
    return varied
