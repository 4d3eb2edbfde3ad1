"""Split a function of a few inputs into lookup tables, by Ashenhurst-Curtis decomposition.

Divide the inputs into a *bound set*, which one table can read, and a *free set*. Each setting of
the bound inputs leaves some function of the free ones, called a cofactor. If there are only a few
distinct cofactors, then all that the function needs to know of the bound inputs is which cofactor
they select. That is a short code, and each of its bits is one table:

    f(bound, free) = rest(code(bound), free)

For example, if f depends only on how many of six bound inputs are 1, there are at most seven
cofactors, so three bits replace those six. `rest` has fewer inputs than f, and is split in the
same way until it fits one table.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hwmad.logic.fabric import Fabric
from hwmad.logic.gates import Gates
from hwmad.logic.tables import rows, tabulate

_BOUND_SETS_FOLLOWED = 3
"""At each level, only this many of the most promising bound sets are followed to the end."""

_MOST_INPUTS_FOR_ALL_SETS = 8
"""With more inputs, only runs of neighbours are tried as bound sets.

A unit's inputs come sorted by weight, and inputs of like weight tend to have few cofactors.
"""


class Split(NamedTuple):
    """One level of a decomposition.

    Attributes
    ----------
    cost
        The cells of this level and all later ones.
    bound
        The positions of the bound inputs.
    tables
        For each bit of the code, its truth table over the bound inputs.
    rest
        The next level, whose inputs are the bits of the code and then the free inputs. At the
        last level it is None, and the only table is the result.
    """

    cost: int
    bound: tuple[int, ...]
    tables: tuple[int, ...]
    rest: "Split | None" = None


class _Option(NamedTuple):
    """A bound set whose code is shorter than itself.

    `cofactors` has a truth table for each setting of the bound inputs, with a byte for each row.
    `cost` is the cells for the code. A lower `rank` is more promising.
    """

    bound: tuple[int, ...]
    cofactors: list[bytes]
    code_width: int
    cost: int
    rank: tuple[int, float, int]


def most_inputs(fabric: Fabric) -> int:
    """The most inputs of a unit that is worth trying as tables in this `fabric`."""
    return 2 * fabric.table_inputs if fabric.carry else fabric.table_inputs


@lru_cache(maxsize=1 << 14)
def decompose(table: int, inputs: int, fabric: Fabric) -> Split | None:
    """The cheapest decomposition that is found, or None if none is.

    Parameters
    ----------
    table
        The function's truth table.
    inputs
        How many inputs it has.
    fabric
        The family's cells.
    """
    if inputs <= fabric.table_inputs:
        return Split(cost=1, bound=tuple(range(inputs)), tables=(table,))

    options = sorted(_options(table, inputs, fabric), key=lambda option: option.rank)
    splits = []
    for option in options[:_BOUND_SETS_FOLLOWED]:
        # Numbering the cofactors by how often they are 1 keeps the rest of a threshold function
        # rising with the code, which helps it to split again.
        distinct = sorted(set(option.cofactors), key=lambda cofactor: (sum(cofactor), cofactor))
        rest_inputs = inputs - len(option.bound) + option.code_width
        rest = decompose(_rest_table(distinct, option.code_width), rest_inputs, fabric)
        if rest is None:
            continue

        codes = [distinct.index(cofactor) for cofactor in option.cofactors]
        tables = tuple(
            tabulate((code >> place) & 1 for code in codes) for place in range(option.code_width)
        )
        cost = option.cost + rest.cost
        splits.append(Split(cost=cost, bound=option.bound, tables=tables, rest=rest))
    return min(splits, key=lambda split: split.cost, default=None)


def build_split(gates: Gates, split: Split, literals: Sequence[int]) -> int:
    """Add the tables of a `split` to `gates`, with `literals` as inputs. Return the result."""
    bound = [literals[index] for index in split.bound]
    outputs = [gates.gate(table, *bound) for table in split.tables]
    if split.rest is None:
        return outputs[0]

    free = [literal for index, literal in enumerate(literals) if index not in split.bound]
    return build_split(gates, split.rest, outputs + free)


def _bound_sets(inputs: int, fabric: Fabric) -> Iterator[tuple[int, ...]]:
    """The sets of inputs to try: those that fill a table, and those with one input fewer."""
    for size in (fabric.table_inputs, fabric.table_inputs - 1):
        if inputs <= _MOST_INPUTS_FOR_ALL_SETS:
            yield from combinations(range(inputs), size)
        else:
            for start in range(inputs - size + 1):
                yield tuple(range(start, start + size))


def _options(table: int, inputs: int, fabric: Fabric) -> Iterator[_Option]:
    """The bound sets that would leave the function with fewer inputs."""
    # Axis k of this array is input k.
    cube = rows(table, inputs).reshape((2,) * inputs).T

    for bound in _bound_sets(inputs, fabric):
        free = [index for index in range(inputs) if index not in bound]
        # The decomposition chart has a row for each setting of the bound inputs. The axes are
        # reversed because the last axis changes fastest, as a truth table's first input does.
        chart = cube.transpose([*bound[::-1], *free[::-1]]).reshape(1 << len(bound), -1)
        cofactors = [row.tobytes() for row in chart]

        distinct = len(set(cofactors))
        code_width = (distinct - 1).bit_length()
        if not 0 < code_width < len(bound):
            continue

        # Best are the sets whose rest fits one table, by their cost. The others follow by their
        # cost for each input that they remove. In a tie, fewer cofactors leave a simpler rest.
        cost = fabric.table_cost(len(bound), code_width)
        removed = len(bound) - code_width
        rest_fits = inputs - removed <= fabric.table_inputs
        rank = (0, cost, distinct) if rest_fits else (1, cost / removed, distinct)
        yield _Option(bound=bound, cofactors=cofactors, code_width=code_width, cost=cost, rank=rank)


def _rest_table(cofactors: list[bytes], code_width: int) -> int:
    """The truth table, over a code and then the free inputs, in which code k selects cofactor k."""
    # The spare codes never occur. Repeating the last cofactor for them adds no new one.
    code_count = 1 << code_width
    padded = cofactors + [cofactors[-1]] * (code_count - len(cofactors))
    by_code = np.frombuffer(b"".join(padded), dtype=np.uint8).reshape(code_count, -1)
    return tabulate(by_code.T.ravel())
