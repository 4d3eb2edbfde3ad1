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
    plain = np.stack([_by_field(scan, field, random) for field in fields], axis=-1)
    basic = np.concatenate([plain, _at_cuts(scan, fields, plain, random)])
    return np.concatenate([basic, _search(model, basic, random)])


def codes_near_cuts(
    field: Field, quantity: Quantity, cuts: Sequence[int], count: int, random: np.random.Generator
) -> list[Int64s]:
    """`count` `random` codes of a `field`, which put a `quantity` at or beside one of its `cuts`.

    For a difference, a second array has the codes of the earlier samples.
    """
    low, high = field.lowest >> quantity.shift, field.highest >> quantity.shift
    values = random.choice(cuts, count) + random.integers(-1, 2, count)
    if quantity.lag:
        steps = values.clip(low - high, high - low)
        # The earlier sample leaves room for the step.
        earlier = random.integers(low - steps.clip(max=0), high - steps.clip(min=0), endpoint=True)
        tops = [earlier + steps, earlier]
    else:
        tops = [values.clip(low, high)]
    return [
        (top << quantity.shift) + random.integers(1 << quantity.shift, size=count) for top in tops
    ]


def _by_field(scan: Scan, field: Field, random: np.random.Generator) -> Int64s:
    """One field's windows: its lowest code, its highest, both, random codes and random walks."""
    shape = (_WINDOWS_OF_A_KIND, scan.samples)
    ends = np.array([field.lowest, field.highest])
    steps = np.geomspace(1, field.highest - field.lowest, _WINDOWS_OF_A_KIND)[:, None]
    walks = random.normal(0, steps, shape).cumsum(axis=1) + random.integers(
        field.lowest, field.highest, steps.shape
    )
    kinds = [
        np.repeat(ends[:, None], scan.samples, axis=1),
        random.choice(ends, (2, scan.samples)),
        random.integers(field.lowest, field.highest, shape, endpoint=True),
        walks.clip(*ends).astype(np.int64),
    ]
    return np.concatenate(kinds)


def _at_cuts(
    scan: Scan, fields: Sequence[Field], plain: Int64s, random: np.random.Generator
) -> Int64s:
    """For each quantity that reads a field, two `plain` windows, changed to meet its cuts."""
    windows = []
    for index, quantity in 2 * list(enumerate(scan.quantities)):
        cuts = [cut.code for cut in scan.cuts if cut.field == index]
        if quantity.field is None or not cuts:
            continue
        # A difference is set in every other stretch of one lag, with the stretch before it.
        lag = scan.clocks(quantity.lag) if quantity.lag else 0
        places = np.arange(scan.samples)
        later = places[places // lag % 2 == 1] if lag else places
        codes = codes_near_cuts(fields[quantity.field], quantity, cuts, len(later), random)

        window = random.choice(plain).copy()
        for chosen, values in zip((later, later - lag), codes, strict=False):
            window[chosen, quantity.field] = values
        windows.append(window)
    return np.array(windows, np.int64).reshape(-1, scan.samples, len(fields))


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
