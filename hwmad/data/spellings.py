"""The one rule for letter case and spacing in labels and categories, in training and prediction.

Spellings that differ only in those ways are one category, and the user is told. The exception is
a column of short codes in which training finds two such spellings, such as the letters a and A,
or the genotypes Aa and aa. There, the difference matters.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hwmad.data.cells import find_names, is_word, spelling_key
from hwmad.data.columns import Column

_LONGEST_CODE = 2
_PAIRS_SHOWN = 5


def merge_spellings(column: Column, notes: list[str]) -> Column:
    """A training `column` with each word in its commonest spelling. `notes` is told of changes."""
    names, indices = column.categories
    groups = _spelling_groups(names)
    if not groups:
        return column
    if all(len(name) <= _LONGEST_CODE for name in names):
        one, other, *_ = groups[0]
        notes.append(
            f"In {column.name!r}, short codes such as {one!r} and {other!r} are kept apart."
        )
        return column

    counts = dict(zip(names, np.bincount(indices[indices >= 0]).tolist(), strict=True))
    respelled = {}
    for group in groups:
        commonest = max(group, key=counts.__getitem__)
        respelled.update({name: commonest for name in group if name != commonest})
    notes.append(_merge_note(column.name, respelled))

    # A missing value has the index -1, which the modulo turns into that of the empty last text.
    texts = [*(respelled.get(name, name) for name in names), ""]
    return replace(column, values=indices % len(texts), texts=texts)


def match_spellings(
    column: str, names: Sequence[str], known: Sequence[str], notes: list[str]
) -> list[int]:
    """Match the categories or labels in a new table to those of a model.

    Parameters
    ----------
    column
        The name of their column, for the note.
    names
        The distinct categories or labels in the new table.
    known
        The model's categories or classes.
    notes
        Gets a sentence if any name is matched in another spelling.

    Returns
    -------
    The index in `known` of each name, or -1 where there is none.
    """
    indices = find_names(names, known)
    respelled = {
        name: known[index]
        for name, index in zip(names, indices, strict=True)
        if index >= 0 and name != known[index]
    }
    if respelled and _spelling_groups(known):
        # Training kept spellings such as Aa and aa apart, so here a word must match exactly.
        for position, name in enumerate(names):
            if name in respelled and is_word(name):
                indices[position] = -1
                del respelled[name]
    if respelled:
        notes.append(_merge_note(column, respelled))
    return indices


def _spelling_groups(names: Sequence[str]) -> list[list[str]]:
    """The groups of words that differ only in letter case or spacing.

    Numbers are never grouped, since the category 010 is not the category 10.
    """
    groups = defaultdict(list)
    for name in filter(is_word, names):
        groups[spelling_key(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _merge_note(column: str, respelled: Mapping[str, str]) -> str:
    pairs = [f"{name!r} as {meant!r}" for name, meant in respelled.items()]
    if len(pairs) > _PAIRS_SHOWN:
        pairs[_PAIRS_SHOWN:] = [f"and {len(pairs) - _PAIRS_SHOWN:,} more"]
    return f"Other spellings in {column!r} are taken as one: {', '.join(pairs)}."
