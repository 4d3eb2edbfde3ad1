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
from hwmad.logic.tables import MUX, cofactors, packed, rows

MOST_OUTPUTS = 8
"""The bits of a function's result, which is held in a byte."""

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
        last level it is None, and the tables are the bits of the result.
    is_selected
        Whether the last level has one input too many for a table. That one selects between two.
    """

    cost: int
    bound: tuple[int, ...]
    tables: tuple[int, ...]
    rest: "Split | None" = None
    is_selected: bool = False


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
    return decompose_word(rows(table, inputs).tobytes(), fabric)


@lru_cache(maxsize=1 << 12)
def decompose_word(values: bytes, fabric: Fabric) -> Split | None:
    """As `decompose` in this `fabric`, for a function whose result is a word of a few bits.

    `values` has that word for each row of the truth table.
    """
    inputs = len(values).bit_length() - 1
    outputs = max(1, max(values).bit_length())
    splits = []

    # Many outputs may have more cofactors than any bound set can number. A multiplexer of two
    # tables then reads one more input than a table can.
    is_selected = inputs == fabric.table_inputs + 1 and outputs > 1
    if inputs <= fabric.table_inputs or is_selected:
        cost = 3 * outputs if is_selected else fabric.table_cost(inputs, outputs)
        whole = Split(cost, tuple(range(inputs)), _bit_tables(values, outputs), None, is_selected)
        if cost <= 2 or cost == fabric.table_cost(0, outputs):
            return whole
        splits.append(whole)

    options = sorted(_options(values, inputs, outputs, fabric), key=lambda option: option.rank)
    for option in options[:_BOUND_SETS_FOLLOWED]:
        # Numbering the cofactors by how often they are 1 keeps the rest of a threshold function
        # rising with the code, which helps it to split again.
        distinct = sorted(set(option.cofactors), key=lambda cofactor: (sum(cofactor), cofactor))
        rest = decompose_word(_rest_values(distinct, option.code_width), fabric)
        if rest is None:
            continue

        codes = bytes(distinct.index(cofactor) for cofactor in option.cofactors)
        tables = _bit_tables(codes, option.code_width)
        cost = option.cost + rest.cost
        splits.append(Split(cost=cost, bound=option.bound, tables=tables, rest=rest))
    return min(splits, key=lambda split: split.cost, default=None)


def build_split(gates: Gates, split: Split, literals: Sequence[int]) -> list[int]:
    """Add the tables of a `split` to `gates`, with `literals` as inputs. Return its bits."""
    bound = [literals[index] for index in split.bound]
    if split.is_selected:
        *others, select = bound
        halves = (cofactors(table, len(bound)) for table in split.tables)
        return [
            gates.gate(MUX, select, gates.gate(low, *others), gates.gate(high, *others))
            for low, high in halves
        ]

    outputs = [gates.gate(table, *bound) for table in split.tables]
    if split.rest is None:
        return outputs

    free = [literal for index, literal in enumerate(literals) if index not in split.bound]
    return build_split(gates, split.rest, outputs + free)


def _bit_tables(values: bytes, width: int) -> tuple[int, ...]:
    """A truth table for each bit of the values, lowest first."""
    words = np.frombuffer(values, dtype=np.uint8)
    return tuple(packed((words >> place) & 1 == 1) for place in range(width))


def _bound_sets(inputs: int, fabric: Fabric) -> Iterator[tuple[int, ...]]:
    """The sets of inputs to try: those that fill a table, and those with one input fewer."""
    for size in (fabric.table_inputs, fabric.table_inputs - 1):
        if inputs <= _MOST_INPUTS_FOR_ALL_SETS:
            yield from combinations(range(inputs), size)
        else:
            for start in range(inputs - size + 1):
                yield tuple(range(start, start + size))


def _options(values: bytes, inputs: int, outputs: int, fabric: Fabric) -> Iterator[_Option]:
    """The bound sets that would leave the function with fewer inputs."""
    # Axis k of this array is input k.
    cube = np.frombuffer(values, dtype=np.uint8).reshape((2,) * inputs).T

    for bound in _bound_sets(inputs, fabric):
        free = [index for index in range(inputs) if index not in bound]
        # The decomposition chart has a row for each setting of the bound inputs. The axes are
        # reversed because the last axis changes fastest, as a truth table's first input does.
        chart = cube.transpose([*bound[::-1], *free[::-1]]).reshape(1 << len(bound), -1)
        chart_rows = [row.tobytes() for row in chart]

        distinct = len(set(chart_rows))
        code_width = (distinct - 1).bit_length()
        if not 0 < code_width < len(bound):
            continue

        # Best are the sets whose rest fits one table, by their cost. The others follow by their
        # cost for each input that they remove. In a tie, fewer cofactors leave a simpler rest.
        cost = fabric.table_cost(len(bound), code_width)
        removed = len(bound) - code_width
        rank = (1, cost / removed, distinct)
        if inputs - removed <= fabric.table_inputs:
            rank = (0, cost + fabric.table_cost(inputs - removed, outputs), distinct)
        yield _Option(
            bound=bound, cofactors=chart_rows, code_width=code_width, cost=cost, rank=rank
        )


def _rest_values(distinct: list[bytes], code_width: int) -> bytes:
    """The truth table, over a code and then the free inputs, in which code k selects cofactor k."""
    # The spare codes never occur. Repeating the last cofactor for them adds no new one.
    code_count = 1 << code_width
    padded = distinct + [distinct[-1]] * (code_count - len(distinct))
    by_code = np.frombuffer(b"".join(padded), dtype=np.uint8).reshape(code_count, -1)
    return by_code.T.tobytes()
