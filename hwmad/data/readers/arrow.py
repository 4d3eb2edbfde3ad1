"""Arrow's columns as hwmad's. It avoids Arrow's own `to_numpy`, which would spend a second importing pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hwmad.data.columns import EXACT_WHOLE, Column

TEXT = pa.dictionary(pa.int32(), pa.string())
_WORTH_RELEASING = 1 << 26


def arrow_columns(
    names: Sequence[str], arrays: list[pa.ChunkedArray], decimal: str = "."
) -> tuple[Column, ...]:
    """It empties `arrays` as it goes, so that the table is never held twice."""
    columns = tuple(_column(name, arrays.pop(0), decimal) for name in names)
    if sum(column.values.nbytes for column in columns) > _WORTH_RELEASING:
        pa.default_memory_pool().release_unused()
    return columns


def _column(name: str, chunks: pa.ChunkedArray, decimal: str) -> Column:
    if pa.types.is_decimal(chunks.type):
        chunks = chunks.cast(pa.float64())
    if pa.types.is_integer(chunks.type) or pa.types.is_floating(chunks.type):
        parts = [_numbers(chunk) for chunk in chunks.chunks]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)])
        # Among missing values whole numbers become floats. Long ids must go as text instead.
        if not (
            pa.types.is_integer(chunks.type)
            and chunks.null_count
            and (np.abs(values) >= EXACT_WHOLE).any()
        ):
            return Column(name, values)
    if chunks.type != TEXT:
        return Column.of_texts(
            name, ("" if value is None else str(value) for value in chunks.to_pylist())
        )
    array = chunks.combine_chunks()
    words = array.dictionary.to_pylist()
    indices = _numbers(array.indices)
    if array.null_count:
        indices = np.nan_to_num(indices, nan=len(words)).astype(np.int32)
    return Column(name, indices, [*words, ""], decimal)


def _numbers(array: pa.Array) -> NDArray[Any]:
    if not array.null_count:
        return np.from_dlpack(array)
    return np.asarray(pa.record_batch([array], ["values"]).to_tensor(null_to_nan=True))[:, 0]
