"""Choose each column's field from its training values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import MAX_EXPONENT, MAX_FIELD_BITS, Field

_SAMPLE_ROWS = 50_000
_QUANTILES = 32


def category_field(name: str, categories: tuple[str, ...], *, missing: bool) -> Field:
    """One code is always left over, for values that are missing or that training never saw."""
    count = len(categories)
    return Field(
        name, max(1, count.bit_length()), categories=categories, missing=count if missing else None
    )


def number_field(name: str, values: NDArray[Any], *, missing: bool) -> Field:
    """Whole numbers keep their values. Real ones get a step that resolves the densest part of their distribution."""
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    if not values.size:
        return Field(name, 1, missing=1 if missing else None)
    low, high = float(values.min()), float(values.max())
    whole = values.dtype.kind != "f" or bool((values == np.floor(values)).all())
    exponent = 0
    if not whole or max(-low, high) >= 2 ** (MAX_FIELD_BITS - 2):
        exponent, reach = _step_and_reach(values)
        low, high = max(low, -reach), min(high, reach)
        exponent = max(exponent, math.frexp(max(-low, high))[1] - MAX_FIELD_BITS + 2, -MAX_EXPONENT)
        exponent = min(exponent, MAX_EXPONENT)
    lowest, highest = (math.floor(math.ldexp(value, -exponent)) for value in (low, high))
    signed = lowest < 0
    width = min(MAX_FIELD_BITS, max(1, max(highest + missing, ~lowest, 0).bit_length() + signed))
    return Field(
        name, width, signed, exponent, missing=(1 << width - signed) - 1 if missing else None
    )


def lost_range(field: Field, values: NDArray[Any]) -> list[str]:
    """A note, if even the widest field gives one code to many different values."""
    if field.width < MAX_FIELD_BITS - 3 or not field.exponent:
        return []
    distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
    with np.errstate(over="ignore"):
        _, counts = np.unique(np.floor(distinct * 2.0**-field.exponent), return_counts=True)
    if counts.max() <= max(1, len(distinct) / _QUANTILES):
        return []
    return [
        f"Column {field.name!r} spans more than a field's {MAX_FIELD_BITS} bits can resolve, so {counts.max():,} of "
        f"its {len(distinct):,} different values share one code. Give its logarithm instead."
    ]


def _step_and_reach(values: NDArray[Any]) -> tuple[int, float]:
    """The step's exponent, and the magnitude past which a value is an outlier that may as well saturate."""
    distinct = np.unique(values[:: -(-len(values) // _SAMPLE_ROWS)]).astype(np.float64)
    marks = np.unique(np.quantile(distinct, np.linspace(0, 1, _QUANTILES + 1), method="nearest"))
    if len(marks) == 1:
        return math.frexp(marks[0])[1] - 4, math.inf
    # A few values must all stay apart. Among many, a rare close pair must not widen the field.
    gaps = np.diff(marks / 2)
    gap = np.quantile(gaps, 0.1 if len(distinct) > _QUANTILES else 0, method="lower")
    if len(distinct) > 8 * _QUANTILES and gaps.min() < gap / 4:
        gap = (
            gaps.min()
        )  # That is no chance: the values span decades, and the smallest need their codes too.
    magnitudes = np.sort(np.abs(distinct))
    usual = magnitudes[-2 - len(distinct) // 1000] if len(distinct) > _QUANTILES else magnitudes[-1]
    return math.frexp(gap)[1] - 1, 16 * float(usual)
