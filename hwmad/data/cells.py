"""What the text of one table cell means: a number, a missing value, or a word.

A *word* is any text that is neither a number nor a missing value, such as `red` or `5 kg`.
"""

import re
import unicodedata
from collections.abc import Container, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

# These are missing values in every column.
_MISSING_MARKS = frozenset({"", "?", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "-nan", r"\N"})

MISSING_WORDS = frozenset({"NA", "na", "N/A", "n/a", "N/a", "n.a.", "null", "Null", "NULL"})
"""Missing values too, except in a column that is known to have such a category or class."""

_MISSING = _MISSING_MARKS | MISSING_WORDS

MISSING_NUMBERS = _MISSING | {"None", "none", "nil", "missing", "-", "--", "–", "—", "."}
"""The missing values in a column of numbers. Elsewhere, the added ones can be real categories."""

_CASEFOLDED_MISSING = {word.casefold() for word in MISSING_NUMBERS}

_PLAIN_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)

# Thirteen digits are the most that a float holds exactly.
_HEX_NUMBER = re.compile(r"[+-]?0x[\da-f]{1,13}", re.ASCII)

# For each decimal mark, the numbers whose thousands are grouped beyond doubt. With a decimal
# point, they look like 1 234.5, 1'234, 1,234.5 or 1,234,567. With a comma, the marks swap.
_GROUPED_NUMBER = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(([ ']\d{3})+(\.\d+)?|(,\d{3})+\.\d+|(,\d{3}){2,})"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(([ ']\d{3})+(,\d+)?|(\.\d{3})+,\d+|(\.\d{3}){2,})"),
}

POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
"""A number such as 2.500, which is 2.5 in an English file and 2500 in a German one."""

# The spaces, underscores or hyphens that follow a letter inside a name, as in "petal_width (cm)".
_GAP_IN_NAME = re.compile(r"(?<=[^\W\d])[\s_-]+(?=[\w(])")


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The value of the cell `text`, in a file whose decimal mark is `decimal`.

    A missing value gives NaN, and a word gives None. So does an ambiguous number, such as 1,234
    in a file with decimal points.
    """
    if decimal == "." and _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    plain = _plain_number(text, decimal)
    return None if plain is None else float(plain)


def _plain_number(text: str, decimal: str) -> str | None:
    """The number as Python writes one, with all of its digits, or None if it is not a number."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    text = text.replace("\N{MINUS SIGN}", "-")
    if text in _CASEFOLDED_MISSING:
        return "nan"
    if _HEX_NUMBER.fullmatch(text):
        return str(int(text, 16))

    if _GROUPED_NUMBER[decimal].fullmatch(text):
        # Only the minus sign, the digits and the decimal mark stay.
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    elif decimal == "," and POINT_OR_THOUSANDS.fullmatch(text):
        return None

    text = text.replace(decimal, ".")
    return text if _PLAIN_NUMBER.fullmatch(text) else None


@lru_cache(maxsize=4096)
def is_word(text: str) -> bool:
    """Whether `text` is neither a missing value nor a number, under either decimal mark."""
    return parse_number(text) is None and parse_number(text, ",") is None


def is_number(text: str) -> bool:
    """Whether `text` is a number, under either decimal mark. A missing value is none."""
    if _PLAIN_NUMBER.fullmatch(text):
        return text[-1] not in "fy"  # Alone, `inf` and `infinity` may be names.
    return any(map(str.isdigit, text)) and not is_word(text)


def category_name(text: str, not_missing: Container[str] = ()) -> str | None:
    """The category or label in the cell `text`, without padding, or None for a missing value.

    `not_missing` has the texts, such as NA, that are real categories in this column.
    """
    text = unicodedata.normalize("NFC", text).strip()
    if text in _MISSING and text not in not_missing:
        return None
    return text


def spelling_key(text: str) -> str | Decimal:
    """A key that is equal for two spellings of the name `text`.

    It ignores letter case, spacing, a final full stop and a zero fraction. So `Petal Width`
    matches `petal_width`, `>50K.` matches `>50K`, and `1.0` matches `1`.
    """
    text = unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")
    number = _plain_number(text.replace(",", "."), ".")
    if number is not None and number != "nan":
        with suppress(ArithmeticError):
            # As floats, long ids would equal their neighbours.
            return Decimal(number)
    return _GAP_IN_NAME.sub("", text)


def find_names(wanted: Sequence[str], among: Sequence[str]) -> list[int]:
    """The index in `among` of each name in `wanted`, or -1 where there is none.

    An exact match comes first. Otherwise another spelling matches, if `among` has only one.
    """
    exact = {name: index for index, name in enumerate(among)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]

    by_key: dict[str | Decimal, int] = {}
    for index, name in enumerate(among):
        key = spelling_key(name)
        by_key[key] = -1 if key in by_key else index
    return [exact[name] if name in exact else by_key.get(spelling_key(name), -1) for name in wanted]
