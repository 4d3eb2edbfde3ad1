"""The one rule for letter case and spacing in labels and categories, in training and at prediction.

Spellings that differ only in those are one, and the user is told. The exception is a column of short codes in which
training finds two such spellings, as with the letters a and A, or the genotypes Aa and aa. There they matter.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hwmad.data.cells import find, is_word, loose
from hwmad.data.columns import Column

_LONGEST_CODE = 2
_SHOWN = 5


def merge_spellings(column: Column, notes: list[str]) -> Column:
    """A training column with each word in its commonest spelling."""
    names, rows = column.categories
    groups = _respellings(names)
    if not groups:
        return column
    if all(len(name) <= _LONGEST_CODE for name in names):
        notes.append(
            f"In {column.name!r}, short codes such as {groups[0][0]!r} and {groups[0][1]!r} are kept apart."
        )
        return column
    counts = dict(zip(names, np.bincount(rows + 1)[1:].tolist(), strict=True))
    usual = {name: max(group, key=counts.__getitem__) for group in groups for name in group}
    notes.append(
        _merged(column.name, {name: meant for name, meant in usual.items() if name != meant})
    )
    # The row of a missing value has the index -1, which is that of the empty word at the end.
    words = [*(usual.get(name, name) for name in names), ""]
    return replace(column, values=rows % len(words), words=words)


def match_spellings(
    column: str, names: Sequence[str], known: Sequence[str], notes: list[str]
) -> list[int]:
    """Where each name stands among the `known` categories or classes of a model, or -1."""
    places = find(names, known)
    merged = {name: known[place] for name, place in zip(names, places, strict=True) if place >= 0}
    merged = {name: meant for name, meant in merged.items() if name != meant}
    if merged and _respellings(known):
        places = [
            -1 if name in merged and is_word(name) else place
            for name, place in zip(names, places, strict=True)
        ]
        merged = {name: meant for name, meant in merged.items() if not is_word(name)}
    if merged:
        notes.append(_merged(column, merged))
    return places


def _respellings(names: Sequence[str]) -> list[list[str]]:
    """The groups of words that differ only in letter case or spacing. Numbers are text here: 010 is not 10."""
    groups = defaultdict(list)
    for name in filter(is_word, names):
        groups[loose(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _merged(column: str, merged: Mapping[str, str]) -> str:
    pairs = [f"{name!r} as {meant!r}" for name, meant in list(merged.items())[:_SHOWN]]
    more = f", and {len(merged) - _SHOWN:,} more" if len(merged) > _SHOWN else ""
    return f"Other spellings in {column!r} are taken as one: {', '.join(pairs)}{more}."
