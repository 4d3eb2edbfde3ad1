"""Choose each column's field from its training values."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import MAX_EXPONENT, MAX_FIELD_BITS, Field

_SAMPLE_ROWS = 50_000
_QUANTILES = 32

# The most bits for a code's magnitude. That leaves one for a sign, and one for a missing code.
_MAGNITUDE_BITS = MAX_FIELD_BITS - 2

# A value is an outlier if it is this many times as large as the largest ordinary value.
_OUTLIER_FACTOR = 16


def category_field(name: str, categories: tuple[str, ...], *, missing: bool) -> Field:
    """The field called `name` for these `categories`, with a missing code if `missing` is set.

    One code is always left over, for values that are missing or that training never saw.
    """
    spare_code = len(categories)
    return Field(
        name=name,
        width=max(1, spare_code.bit_length()),
        categories=categories,
        missing=spare_code if missing else None,
    )


def number_field(name: str, values: NDArray[Any], *, missing: bool) -> Field:
    """The field called `name` for these `values`, with a missing code if `missing` is set.

    Whole numbers are their own codes. Real numbers get a step that resolves the densest part of
    their distribution.
    """
    is_float = values.dtype.kind == "f"
    if is_float:
        values = values[np.isfinite(values)]
    if not values.size:
        return Field(name=name, width=1, missing=1 if missing else None)

    low, high = float(values.min()), float(values.max())
    is_whole = not is_float or bool((values == np.floor(values)).all())
    exponent = 0
    if not is_whole or max(-low, high) >= 2**_MAGNITUDE_BITS:
        exponent, outlier_bound = _exponent_and_outlier_bound(values)
        low = max(low, -outlier_bound)
        high = min(high, outlier_bound)
        finest_that_fits = _binary_exponent(max(-low, high)) - _MAGNITUDE_BITS
        exponent = max(exponent, finest_that_fits, -MAX_EXPONENT)
        exponent = min(exponent, MAX_EXPONENT)

    lowest = math.floor(math.ldexp(low, -exponent))
    highest = math.floor(math.ldexp(high, -exponent))
    if missing:
        highest += 1  # The missing code lies above every value.

    signed = lowest < 0
    sign_bits = 1 if signed else 0
    # In two's complement, a negative number n takes as many bits as -n - 1 does.
    magnitude_bits = max(highest, -lowest - 1, 0).bit_length()
    width = min(MAX_FIELD_BITS, max(1, magnitude_bits + sign_bits))

    field = Field(name=name, width=width, signed=signed, exponent=exponent)
    return replace(field, missing=field.highest) if missing else field


def resolution_notes(field: Field, values: NDArray[Any]) -> list[str]:
    """A note if `field` is about as wide as can be, yet gives one code to many of the `values`."""
    if field.width < MAX_FIELD_BITS - 3 or not field.exponent:
        return []

    distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
    with np.errstate(over="ignore"):
        codes = np.floor(distinct * 2.0**-field.exponent)
    _, counts = np.unique(codes, return_counts=True)
    if counts.max() <= max(1, len(distinct) / _QUANTILES):
        return []
    return [
        f"Column {field.name!r} spans more than a field's {MAX_FIELD_BITS} bits can resolve, so "
        f"{counts.max():,} of its {len(distinct):,} different values share one code. "
        "Give its logarithm instead."
    ]


def _binary_exponent(value: float) -> int:
    """The e for which 2**(e - 1) <= abs(value) < 2**e."""
    _, exponent = math.frexp(value)
    return exponent


def _exponent_and_outlier_bound(values: NDArray[Any]) -> tuple[int, float]:
    """The exponent of the field's step, and the magnitude past which values may saturate."""
    stride = ceil_div(len(values), _SAMPLE_ROWS)
    distinct = np.unique(values[::stride]).astype(np.float64)
    shares = np.linspace(0, 1, _QUANTILES + 1)
    quantiles = np.unique(np.quantile(distinct, shares, method="nearest"))
    if len(quantiles) == 1:
        # A constant has no spacing to resolve, so it gets four significant bits.
        return _binary_exponent(quantiles[0]) - 4, math.inf

    # The step is at most half the gap between close quantiles. Halving first cannot overflow.
    half_gaps = np.diff(quantiles / 2)
    # A few values must all stay apart. Among many, a rare close pair must not widen the field.
    has_many = len(distinct) > _QUANTILES
    step = np.quantile(half_gaps, 0.1 if has_many else 0, method="lower")
    if len(distinct) > 8 * _QUANTILES and half_gaps.min() < step / 4:
        # With so many values, a much smaller gap is no accident. They span several orders of
        # magnitude, and the smallest need codes of their own too.
        step = half_gaps.min()

    # Among many values, the largest one and the largest thousandth may be outliers.
    magnitudes = np.sort(np.abs(distinct))
    possible_outliers = 1 + len(distinct) // 1000 if has_many else 0
    largest_ordinary = magnitudes[-1 - possible_outliers]
    return _binary_exponent(step) - 1, _OUTLIER_FACTOR * float(largest_ordinary)
