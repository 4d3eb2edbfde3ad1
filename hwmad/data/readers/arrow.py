"""Convert Arrow's columns to hwmad's.

Arrow's own `to_numpy` is avoided, since it would spend a second importing pandas.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hwmad.data.columns import FLOAT_INTEGER_LIMIT, Column

TEXT = pa.dictionary(pa.int32(), pa.string())
"""The Arrow type for text: each distinct text once, and an index for each row."""

# After a table of more bytes than this, Arrow's spare memory is given back to the system.
_BYTES_WORTH_RELEASING = 1 << 26
_MOST_TEXTS_AT_ONCE = 1 << 16


class _ArrowTexts(Sequence[str]):
    """Very many texts, such as timestamps. As Python's strings they would take thrice the room."""

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: Any) -> Any:
        found = self._texts[index]
        return found.to_pylist() if isinstance(index, slice) else found.as_py()

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _MOST_TEXTS_AT_ONCE):
            yield from self[first : first + _MOST_TEXTS_AT_ONCE]


def arrow_columns(
    names: Sequence[str], arrays: list[pa.ChunkedArray], decimal: str = "."
) -> tuple[Column, ...]:
    """The `arrays` as columns with these `names`. `decimal` is the decimal mark in their texts.

    It empties the list `arrays` as it goes, so that the table is never in memory twice.
    """
    columns = tuple(_column(name, arrays.pop(0), decimal) for name in names)
    if sum(column.values.nbytes for column in columns) > _BYTES_WORTH_RELEASING:
        pa.default_memory_pool().release_unused()
    return columns


def _column(name: str, chunks: pa.ChunkedArray, decimal: str) -> Column:
    if pa.types.is_decimal(chunks.type):
        chunks = chunks.cast(pa.float64())

    is_integer = pa.types.is_integer(chunks.type)
    if is_integer or pa.types.is_floating(chunks.type):
        parts = [_numbers(chunk) for chunk in chunks.chunks]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)])
        # Integers become floats if some are missing. That would round long ids, so a column of
        # those is kept as text.
        became_floats = is_integer and chunks.null_count
        if not (became_floats and (np.abs(values) >= FLOAT_INTEGER_LIMIT).any()):
            return Column(name=name, values=values)

    if chunks.type != TEXT:
        cells = ("" if value is None else str(value) for value in chunks.to_pylist())
        return Column.of_texts(name, cells)

    array = chunks.combine_chunks()
    indices = _numbers(array.indices)
    if len(array.dictionary) > _MOST_TEXTS_AT_ONCE and not array.null_count:
        return Column(
            name=name, values=indices, texts=_ArrowTexts(array.dictionary), decimal=decimal
        )
    texts = array.dictionary.to_pylist()
    if array.null_count:
        # A null gets the index of the empty text that is added at the end.
        indices = np.nan_to_num(indices, nan=len(texts)).astype(np.int32)
    return Column(name=name, values=indices, texts=[*texts, ""], decimal=decimal)


def _numbers(array: pa.Array) -> NDArray[Any]:
    """An Arrow array of numbers in NumPy. If it has nulls, it becomes floats with NaN for them."""
    if not array.null_count:
        return np.from_dlpack(array)
    tensor = pa.record_batch([array], ["values"]).to_tensor(null_to_nan=True)
    return np.asarray(tensor)[:, 0]
