"""Weighted sums of fields. A cut on one is Widrow's Adaline with analog inputs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from hwmad.data.encoding import Codes, Field


class Term(NamedTuple):
    """A part of a sum: `weight * floor(code / 2**shift)`, for the code of the field `field`."""

    field: int
    weight: int
    shift: int = 0


Sum = tuple[Term, ...]


def check_shift(fields: Sequence["Field"], index: int, shift: int) -> None:
    """Refuse to read field `index` of the `fields` with this `shift`, if that leaves no bit."""
    if not 0 <= index < len(fields):
        raise HwmadError(f"a sum reads field {index}, but there are only {len(fields)} fields")
    if not 0 <= shift < fields[index].width:
        raise HwmadError(
            f"a sum shifts field {fields[index].name!r} by {shift}, "
            f"outside 0 to {fields[index].width - 1}"
        )


def sum_bounds(terms: Sum, fields: Sequence["Field"]) -> tuple[int, int]:
    """Bounds on the sum of the `terms`. Both are reached, unless it reads a field twice."""
    lowest = highest = 0
    for index, weight, shift in terms:
        ends = (weight * (fields[index].lowest >> shift), weight * (fields[index].highest >> shift))
        lowest += min(ends)
        highest += max(ends)
    return lowest, highest


def sum_text(terms: Sum, names: Sequence[str]) -> str:
    """The sum of the `terms` as people write it, such as `3*a - (b >> 2)`, with these `names`."""
    text = ""
    for index, weight, shift in terms:
        value = f"({names[index]} >> {shift})" if shift else names[index]
        product = value if abs(weight) == 1 else f"{abs(weight)}*{value}"
        if text:
            text += f" - {product}" if weight < 0 else f" + {product}"
        else:
            text = f"-{product}" if weight < 0 else product
    return text or "0"


class SumMatrix:
    """Computes some `sums` on many rows at once.

    Attributes
    ----------
    fields, shifts
        Each different pair of a field and a shift that any term has.
    weights
        A SciPy sparse array with a row for each sum, and a column for each of those pairs.
    """

    def __init__(self, sums: Sequence[Sum]) -> None:
        from scipy.sparse import csr_array  # It is slow to import, and most models have no sums.

        terms = np.array([term for terms in sums for term in terms], np.int64).reshape(-1, 3)
        fields, weights, shifts = terms.T
        pairs, columns = np.unique(np.column_stack([fields, shifts]), axis=0, return_inverse=True)
        rows = np.repeat(np.arange(len(sums)), [len(terms) for terms in sums])

        self.fields, self.shifts = pairs.T
        self.weights = csr_array((weights, (rows, columns.ravel())), (len(sums), len(pairs)))

    def values(self, codes: "Codes") -> NDArray[np.int64]:
        """The exact sums for each row of `codes`, of shape (rows, sums)."""
        shifted = codes.T[self.fields].astype(np.int64) >> self.shifts[:, None]
        return np.asarray(self.weights @ shifted).T


def number_sum(terms: Sum, places: dict[Sum, int], field_count: int) -> int:
    """The index by which a cut reads this sum. A sum that is not yet in `places` is added.

    Sums are numbered after the fields, in the order in which they are first met.
    """
    return places.setdefault(terms, field_count + len(places))
