"""Truth tables as integers: bit i is the value when input k carries bit k of i."""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

XOR2, XOR4 = 0x6, 0x6996
MAJORITY = 0xE8
MUX = 0xE4
"""Of (select, low, high): `high` when select is 1."""
COPY = 0b10


def ones(inputs: int) -> int:
    return (1 << (1 << inputs)) - 1


@cache
def variables(inputs: int) -> tuple[int, ...]:
    """The table of each input itself."""
    return tuple(ones(inputs) // (ones(k) + 2) << (1 << k) for k in range(inputs))


def tabulate(values: Iterable[object]) -> int:
    return int.from_bytes(
        np.packbits(np.fromiter(values, dtype=bool), bitorder="little").tobytes(), "little"
    )


def rows(table: int, inputs: int) -> NDArray[np.uint8]:
    packed = np.frombuffer(table.to_bytes(max(1, (1 << inputs) // 8), "little"), dtype=np.uint8)
    return np.unpackbits(packed, bitorder="little")[: 1 << inputs]


def weighted_sums(weights: Iterable[int]) -> NDArray[np.int64]:
    """The sum of the weights of the inputs that are 1, for each row of a table."""
    sums = np.zeros(1, dtype=np.int64)
    for weight in weights:
        sums = np.concatenate([sums, sums + weight])
    return sums


def cofactors(table: int, inputs: int) -> tuple[int, int]:
    """The tables that remain when the last input is 0, and when it is 1."""
    return table & ones(inputs - 1), table >> (1 << inputs - 1)


@lru_cache(maxsize=1 << 16)
def compose(table: int, operands: tuple[int, ...], inputs: int) -> int:
    """The table of a function applied to `operands`, which are tables over `inputs` common inputs."""
    if table == 0 or table == ones(len(operands)):
        return table and ones(inputs)
    low, high = (compose(half, operands[:-1], inputs) for half in cofactors(table, len(operands)))
    return low ^ (low ^ high) & operands[-1]


def depends(table: int, index: int, inputs: int) -> bool:
    return bool((table ^ table << (1 << index)) & variables(inputs)[index])
