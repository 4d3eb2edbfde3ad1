"""The candidate cuts. Training starts with all of them, and keeps those that are worth their cells.

A *round* constant is one with many trailing zeros in binary. It makes a cheap cut, because the
comparator can ignore those bits.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.cost.prices import bits_read, stored_bits
from hwmad.data.cuts import default_cuts, roundest
from hwmad.data.encoding import Codes, Cut, Encoding, Field
from hwmad.errors import HwmadError
from hwmad.learning.margin.kernel_types import Array

_SAMPLE_ROWS = 50_000
"""Of a longer table, only about this many rows are looked at."""
_SMALL_SAMPLE_ROWS = _SAMPLE_ROWS // 8
_MOST_CUTS = 1200
"""The fields share about this many cuts. Each of MNIST's 784 pixels then gets one."""
_MOST_CUTS_PER_FIELD = 15
_MOST_CUTS_PER_PIXEL = 3
_WIDE_TABLE_FIELDS = 128
"""A table with more fields than this gets only a few cheap cuts for each."""
_FEW_VALUES = _MOST_CUTS_PER_FIELD + 1
_EXACT_FLOAT32_BITS = 24


def candidate_cuts(
    fields: Sequence[Field],
    codes: Codes,
    labels: Array,
    image: tuple[int, int] | None,
    most_bits: int | None,
) -> list[Cut]:
    """Choose the cuts with which training starts.

    Parameters
    ----------
    fields, codes, labels
        The table's fields, its training rows, and each row's class index.
    image
        The height and width of the image whose pixels the fields are, if they are.
    most_bits
        How many bits of the input word the cuts may read between them, or None for no limit.
    """
    cuts = _all_cuts(fields, codes, labels, image)
    encoding = Encoding(tuple(fields), tuple(cuts))
    if most_bits is None or stored_bits(encoding) <= most_bits:
        return cuts
    return _best_cuts_within(most_bits, encoding, codes, labels)


def _best_cuts_within(most_bits: int, encoding: Encoding, codes: Codes, labels: Array) -> list[Cut]:
    """Greedily keep the cuts that say the most about the class for the bits that they read."""
    stride = ceil_div(len(codes), _SMALL_SAMPLE_ROWS)
    relevance = _relevance(encoding.signals(codes[::stride]), labels[::stride])
    bits = np.array([bits_read(encoding.fields, cut) for cut in encoding.cuts])
    best_first = np.argsort(-(relevance + 1) / bits**2, kind="stable")

    # The cuts of one field all read its top bits, so only the widest of them counts.
    bits_of_field = np.zeros(len(encoding.fields), np.int64)
    kept = []
    for index in best_first:
        field = encoding.cuts[index].field
        extra_bits = max(0, bits[index] - bits_of_field[field])
        if bits_of_field.sum() + extra_bits <= most_bits:
            bits_of_field[field] += extra_bits
            kept.append(index)
    return [encoding.cuts[index] for index in sorted(kept)]


def _relevance(signals: Array, labels: Array) -> Array:
    """Measure how far each signal's total in each class is from what chance would give."""
    means = signals.mean(axis=0)
    relevance = np.zeros(signals.shape[1])
    for label in set(labels):
        in_class = labels == label
        observed = signals[in_class].sum(axis=0)
        expected = in_class.sum() * means
        relevance += (observed - expected) ** 2
    return relevance


def _all_cuts(
    fields: Sequence[Field], codes: Codes, labels: Array, image: tuple[int, int] | None
) -> list[Cut]:
    stride = ceil_div(len(codes), _SAMPLE_ROWS)
    per_field = min(_MOST_CUTS_PER_FIELD, max(1, _MOST_CUTS // len(fields)))
    if image:
        return _pixel_cuts(fields, codes[::stride], image, min(_MOST_CUTS_PER_PIXEL, per_field))

    if len(fields) <= _WIDE_TABLE_FIELDS:
        cuts = set(default_cuts(fields, codes, per_field))
        cuts |= _tree_cuts(fields, codes[::stride], labels[::stride])
    else:
        sample = codes[:: 8 * stride] if len(codes) > _SMALL_SAMPLE_ROWS else codes
        cuts = _equality_cuts(fields, codes) | _round_cuts(fields, sample, per_field)

    if not cuts:
        return list(default_cuts(fields, codes))
    return sorted(cuts, key=lambda cut: (cut.field, cut.test, cut.code))


def _equality_cuts(fields: Sequence[Field], codes: Codes) -> set[Cut]:
    """Find the tests for categories and for missing values."""
    if all(field.categories is None and field.missing is None for field in fields):
        return set()  # There are none, and looking for them in a wide table is slow.
    return {cut for cut in default_cuts(fields, codes, 1) if cut.test == "=="}


def _round_cuts(fields: Sequence[Field], codes: Codes, per_field: int) -> set[Cut]:
    """Cut each numeric field at up to `per_field` round constants."""
    return {
        Cut(index, ">=", code)
        for index, field in enumerate(fields)
        if field.categories is None
        for code in round_codes(codes[:, index], per_field)
    }


def round_codes(values: Array, count: int) -> set[int]:
    """Part the distinct `values` into `count` bands, and take the roundest code in each."""
    levels = np.unique(values).tolist()
    if len(levels) <= 1:
        return set()
    last = len(levels) - 1
    edges = [int(last * (edge + 0.5) / (count + 1)) for edge in range(count + 1)]
    return {roundest(levels[low] + 1, levels[max(high, low + 1)]) for low, high in pairwise(edges)}


def _pixel_cuts(
    fields: Sequence[Field], codes: Codes, image: tuple[int, int], count: int
) -> list[Cut]:
    """Cut every pixel at the same `count` brightnesses, so that the image can be shifted."""
    height, width = image
    has_categories = any(field.categories for field in fields)
    if min(image) < 1 or height * width != len(fields) or has_categories:
        raise HwmadError(
            f"an image of {height}x{width} needs {height * width} columns of numbers, and nothing "
            f"else, but the data has {len(fields)} columns: check the size, or leave the others "
            "out with --ignore"
        )

    peaks = [codes[:, index].max() * 2.0**field.exponent for index, field in enumerate(fields)]
    brightest = int(np.argmax(peaks))
    levels = sorted(round_codes(codes[:, brightest], count))

    cuts = []
    for index, field in enumerate(fields):
        # Each field has its own fixed-point scale, so one brightness has a different code in each.
        scale = 2.0 ** (fields[brightest].exponent - field.exponent)
        own_codes = [int(np.ceil(level * scale)) for level in levels]
        if all(field.lowest < code <= field.highest for code in own_codes):
            cuts += [Cut(index, ">=", code) for code in own_codes]
    return cuts or list(default_cuts(fields, codes))


def _tree_cuts(fields: Sequence[Field], codes: Codes, labels: Array) -> set[Cut]:
    """Cut where a small decision tree splits.

    The tree finds sharp borders, and the borders of rare classes, which quantiles miss.
    """
    from sklearn.tree import DecisionTreeClassifier

    numeric = [
        index
        for index, field in enumerate(fields)
        if field.categories is None and len(np.unique(codes[:, index])) > _FEW_VALUES
    ]
    if not numeric:
        return set()

    values = codes[:, numeric].astype(np.float32)
    for feature, index in enumerate(numeric):
        if fields[index].width > _EXACT_FLOAT32_BITS:
            # The tree works in float32, which would merge such codes. It needs only their ranks.
            _, ranks = np.unique(codes[:, index], return_inverse=True)
            values[:, feature] = ranks

    classifier = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=40, min_samples_leaf=2, random_state=0
    )
    tree = classifier.fit(values, labels).tree_
    visits = classifier.decision_path(values).tocsc()

    cuts = set()
    for node in np.flatnonzero(tree.children_left >= 0):
        field = numeric[tree.feature[node]]
        rows_below = visits[:, tree.children_left[node]].indices
        rows_above = visits[:, tree.children_right[node]].indices
        # Any code from `low` to `high` makes this split. Take a round one from the middle half.
        low = int(codes[rows_below, field].max()) + 1
        high = int(codes[rows_above, field].min())
        quarter = (high - low) // 4
        cuts.add(Cut(field, ">=", roundest(low + quarter, high - quarter)))
    return cuts
