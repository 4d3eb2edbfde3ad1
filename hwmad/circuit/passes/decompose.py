"""Split a function of a few inputs into lookup tables, by Ashenhurst-Curtis decomposition."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Gates
from hwmad.logic.tables import rows, tabulate

_TRIES = 3
_EXHAUSTIVE = 8
"""Past this many inputs, only neighbours are tried together. A unit's inputs come sorted by weight."""


class Split(NamedTuple):
    """`tables` of the `bound` inputs replace them. They come first among the inputs of `rest`."""

    cost: int
    bound: tuple[int, ...]
    tables: tuple[int, ...]
    rest: "Split | None" = None


def most_inputs(fabric: Fabric) -> int:
    return 2 * fabric.table_inputs if fabric.carry else fabric.table_inputs


@lru_cache(maxsize=1 << 14)
def decompose(table: int, inputs: int, fabric: Fabric) -> Split | None:
    """The cheapest split found, or None if no few inputs can be told apart by fewer bits."""
    if inputs <= fabric.table_inputs:
        return Split(1, tuple(range(inputs)), (table,))
    cube = rows(table, inputs).reshape((2,) * inputs).T
    options = []
    for bound in _bound_sets(inputs, fabric):
        free = [index for index in range(inputs) if index not in bound]
        chart = cube.transpose([*bound[::-1], *free[::-1]]).reshape(1 << len(bound), -1)
        residues = [row.tobytes() for row in chart]
        kinds = len(set(residues))
        bits = (kinds - 1).bit_length()
        if 0 < bits < len(bound):
            cost = fabric.table_cost(len(bound), bits)
            last = inputs - len(bound) + bits <= fabric.table_inputs
            options.append(
                (
                    (not last, cost if last else cost / (len(bound) - bits), kinds),
                    bound,
                    residues,
                    cost,
                )
            )
    splits = []
    for _, bound, residues, cost in sorted(options, key=lambda option: option[0])[:_TRIES]:
        classes = sorted(set(residues), key=lambda residue: (sum(residue), residue))
        bits = (len(classes) - 1).bit_length()
        codes = [classes.index(residue) for residue in residues]
        padded = classes + classes[-1:] * ((1 << bits) - len(classes))
        remainder = tabulate(
            np.frombuffer(b"".join(padded), dtype=np.uint8).reshape(1 << bits, -1).T.ravel()
        )
        if rest := decompose(remainder, inputs - len(bound) + bits, fabric):
            tables = tuple(tabulate(code >> place & 1 for code in codes) for place in range(bits))
            splits.append(Split(cost + rest.cost, bound, tables, rest))
    return min(splits, key=lambda split: split.cost, default=None)


def _bound_sets(inputs: int, fabric: Fabric) -> Iterator[tuple[int, ...]]:
    for size in (fabric.table_inputs, fabric.table_inputs - 1):
        if inputs <= _EXHAUSTIVE:
            yield from combinations(range(inputs), size)
        else:
            yield from (tuple(range(start, start + size)) for start in range(inputs - size + 1))


def build_split(gates: Gates, split: Split, literals: Sequence[int]) -> int:
    outputs = [
        gates.gate(table, *(literals[index] for index in split.bound)) for table in split.tables
    ]
    if split.rest is None:
        return outputs[0]
    free = [literal for index, literal in enumerate(literals) if index not in split.bound]
    return build_split(gates, split.rest, outputs + free)
