"""Truth tables as integers.

Bit i of a table is the function's value in row i, where input k carries bit k of i. So the AND of
two inputs is 0b1000. A table does not record its number of inputs, which these functions take as
`inputs`.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

OR2 = 0xE
XOR2 = 0x6
XOR4 = 0x6996
MAJORITY = 0xE8
"""Of three inputs: the carry of a full adder."""
MUX = 0xE4
"""Of (select, low, high): `high` when select is 1, and otherwise `low`."""
COPY = 0b10
"""Of one input: that input."""


def ones(inputs: int) -> int:
    """The table of the constant 1, over this many `inputs`."""
    return (1 << (1 << inputs)) - 1


def inverse(table: int, inputs: int, when: int = 1) -> int:
    """The complement of a `table` of this many `inputs` if `when` is 1, and else the table."""
    return table ^ ones(inputs) if when else table


@cache
def variables(inputs: int) -> tuple[int, ...]:
    """The table of each of these `inputs` itself. For two, they are 0b1010 and 0b1100."""
    tables = []
    for index in range(inputs):
        run = 1 << index
        # The quotient is `run` ones, then `run` zeros, and so on: 0xFF // 0b101 is 0b00110011.
        where_low = ones(inputs) // ((1 << run) + 1)
        tables.append(where_low << run)
    return tuple(tables)


def as_variables(wires: Sequence[int]) -> dict[int, int]:
    """The table of each of the `wires`, when they are taken in order as a function's inputs."""
    return dict(zip(wires, variables(len(wires)), strict=True))


def tabulate(values: Iterable[object]) -> int:
    """The table that is 1 in each row whose item of `values` is true."""
    return packed(np.fromiter(values, dtype=bool))


def packed(values: NDArray[np.bool_]) -> int:
    """`tabulate`, for `values` that are an array already."""
    return int.from_bytes(np.packbits(values, bitorder="little").tobytes(), "little")


def rows(table: int, inputs: int) -> NDArray[np.uint8]:
    """The value, 0 or 1, in each row of a `table` of this many `inputs`."""
    row_count = 1 << inputs
    octets = np.frombuffer(table.to_bytes(max(1, row_count // 8), "little"), dtype=np.uint8)
    return np.unpackbits(octets, bitorder="little")[:row_count]


def weighted_sums(weights: Iterable[int]) -> NDArray[np.int64]:
    """For each row of a table, the sum of the `weights` of the inputs that are 1."""
    sums = np.zeros(1, dtype=np.int64)
    for weight in weights:
        sums = np.concatenate([sums, sums + weight])
    return sums


def cofactors(table: int, inputs: int) -> tuple[int, int]:
    """What remains of a `table` when the last of its `inputs` is 0, and when it is 1."""
    half = 1 << (inputs - 1)
    return table & ones(inputs - 1), table >> half


@lru_cache(maxsize=1 << 16)
def compose(table: int, operands: tuple[int, ...], inputs: int) -> int:
    """The function `table` applied to `operands`, which are tables over the same `inputs`."""
    if table == 0:
        return 0
    if table == ones(len(operands)):
        return ones(inputs)

    # Shannon expansion: the last operand selects between the two cofactors.
    others, select = operands[:-1], operands[-1]
    low_half, high_half = cofactors(table, len(operands))
    low = compose(low_half, others, inputs)
    high = compose(high_half, others, inputs)
    return (low & ~select) | (high & select)


def depends(table: int, index: int, inputs: int) -> bool:
    """Whether input `index` ever changes the value of a `table` of this many `inputs`."""
    # The shift moves each row where the input is 0 onto the row that differs only in that input.
    differences = table ^ (table << (1 << index))
    return bool(differences & variables(inputs)[index])
