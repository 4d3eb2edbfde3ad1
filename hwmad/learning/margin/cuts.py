"""The cuts on offer to a network. Training keeps those that are worth their cells."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hwmad.data.cuts import default_cuts, roundest
from hwmad.data.encoding import Codes, Cut, Encoding, Field
from hwmad.errors import HwmadError
from hwmad.learning.margin.kernel import Array

_SAMPLE_ROWS = 50_000
_MOST_CUTS = 1200
_EXACT_FLOAT_BITS = 24
_WIDE = 128
"""A table with more fields than this gets only a few cheap cuts for each."""


def offer_cuts(
    fields: Sequence[Field],
    codes: Codes,
    labels: Array,
    image: tuple[int, int] | None,
    most_bits: int | None,
) -> list[Cut]:
    """Together they read at most `most_bits` bits of the input: those that tell least for their bits are left out."""
    cuts = _all_cuts(fields, codes, labels, image)
    if most_bits is None or stored_bits(Encoding(tuple(fields), tuple(cuts))) <= most_bits:
        return cuts
    stride = -(-len(codes) * 8 // _SAMPLE_ROWS)
    signals, classes = (
        Encoding(tuple(fields), tuple(cuts)).signals(codes[::stride]),
        labels[::stride],
    )
    telling = sum(
        (signals[classes == k].sum(axis=0) - (classes == k).sum() * signals.mean(axis=0)) ** 2
        for k in set(classes)
    )
    bits = np.array([bits_read(fields, cut) for cut in cuts])
    deepest, kept = np.zeros(len(fields), np.int64), []
    for index in np.argsort(-(telling + 1) / bits**2, kind="stable"):
        field = cuts[index].field
        if deepest.sum() + max(0, bits[index] - deepest[field]) <= most_bits:
            deepest[field] = max(deepest[field], bits[index])
            kept.append(index)
    return [cuts[index] for index in sorted(kept)]


def _all_cuts(
    fields: Sequence[Field], codes: Codes, labels: Array, image: tuple[int, int] | None
) -> list[Cut]:
    stride, per_field = -(-len(codes) // _SAMPLE_ROWS), min(15, max(1, _MOST_CUTS // len(fields)))
    if image:
        return _pixel_cuts(fields, codes[::stride], image, min(3, per_field))
    if len(fields) <= _WIDE:
        cuts = {
            *default_cuts(fields, codes, per_field),
            *_tree_cuts(fields, codes[::stride], labels[::stride]),
        }
    else:
        sample = codes[:: 8 * stride] if len(codes) > _SAMPLE_ROWS / 8 else codes
        tested = any(field.categories is not None or field.missing is not None for field in fields)
        cuts = (
            {cut for cut in default_cuts(fields, codes, 1) if cut.test == "=="} if tested else set()
        )
        for index, field in enumerate(fields):
            if field.categories is None:
                cuts |= {
                    Cut(index, ">=", code) for code in _round_codes(sample[:, index], per_field)
                }
    return sorted(cuts, key=lambda cut: (cut.field, cut.test, cut.code)) or list(
        default_cuts(fields, codes)
    )


def bits_read(fields: Sequence[Field], cut: Cut) -> int:
    """A `>=` ignores the bits below its constant's lowest 1."""
    field = fields[cut.field]
    if cut.test == "==":
        return field.width
    bound = cut.code - field.lowest
    return field.width + 1 - (bound & -bound).bit_length() if bound else 0


def stored_bits(encoding: Encoding) -> int:
    """How many bits of the input word the cuts read."""
    deepest: dict[int, int] = {}
    for cut in encoding.cuts:
        deepest[cut.field] = max(deepest.get(cut.field, 0), bits_read(encoding.fields, cut))
    return sum(deepest.values())


def _round_codes(values: Array, count: int) -> set[int]:
    """Up to `count` very round codes, spread over the distinct values."""
    levels = np.unique(values).tolist()
    marks = [int((len(levels) - 1) * (place + 0.5) / (count + 1)) for place in range(count + 1)]
    bands = [
        (levels[low] + 1, levels[max(high, low + 1)])
        for low, high in pairwise(marks)
        if len(levels) > 1
    ]
    return {roundest(low, high) for low, high in bands}


def _pixel_cuts(
    fields: Sequence[Field], codes: Codes, image: tuple[int, int], count: int
) -> list[Cut]:
    """The same brightnesses for every pixel, so that a shifted image can be read with its neighbour's cuts."""
    if (
        min(image) < 1
        or image[0] * image[1] != len(fields)
        or any(field.categories for field in fields)
    ):
        raise HwmadError(
            f"an image of {image[0]}x{image[1]} needs {image[0] * image[1]} columns of numbers, and nothing else, "
            f"but the data has {len(fields)} columns: check the size, or leave the others out with --ignore"
        )
    brightest = int(
        np.argmax([codes[:, i].max() * 2.0**field.exponent for i, field in enumerate(fields)])
    )
    levels = sorted(_round_codes(codes[:, brightest], count))
    cuts = []
    for index, field in enumerate(fields):
        own = [
            int(np.ceil(level * 2.0 ** (fields[brightest].exponent - field.exponent)))
            for level in levels
        ]
        if all(field.lowest < code <= field.highest for code in own):
            cuts += [Cut(index, ">=", code) for code in own]
    return cuts or list(default_cuts(fields, codes))


def _tree_cuts(fields: Sequence[Field], codes: Codes, labels: Array) -> set[Cut]:
    """Where a small decision tree splits: sharp borders, and those of rare classes, which quantiles miss."""
    from sklearn.tree import DecisionTreeClassifier

    numbers = [
        i
        for i, field in enumerate(fields)
        if field.categories is None and len(np.unique(codes[:, i])) > 16
    ]
    if not numbers:
        return set()
    values = codes[:, numbers].astype(np.float32)
    for place, index in enumerate(numbers):
        if (
            fields[index].width > _EXACT_FLOAT_BITS
        ):  # The tree works in float32, and needs only the order.
            values[:, place] = np.unique(codes[:, index], return_inverse=True)[1]
    model = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=40, min_samples_leaf=2, random_state=0
    )
    tree, paths = model.fit(values, labels).tree_, model.decision_path(values).tocsc()
    cuts = set()
    for node in np.flatnonzero(tree.children_left >= 0):
        field = numbers[tree.feature[node]]
        below, above = (
            codes[paths[:, side[node]].indices, field]
            for side in (tree.children_left, tree.children_right)
        )
        low, high = int(below.max()) + 1, int(above.min())
        slack = (high - low) // 4
        cuts.add(Cut(field, ">=", roundest(low + slack, high - slack)))
    return cuts
