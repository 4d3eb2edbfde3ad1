"""What the text of one cell means: a number, a missing value, or a word."""

import re
import unicodedata
from collections.abc import Container, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

_MISSING_MARKS = frozenset({"", "?", "#N/A", "#NA", "<NA>", "NaN", "nan", "NAN", "-nan", r"\N"})
MISSING_WORDS = frozenset({"NA", "na", "N/A", "n/a", "N/a", "n.a.", "null", "Null", "NULL"})
"""These are missing values too, except in a column that is known to have such a category or class."""
_MISSING = _MISSING_MARKS | MISSING_WORDS
# These can be real categories or classes, so they mean "missing" only among numbers.
MISSING_NUMBERS = _MISSING | {"None", "none", "nil", "missing", "-", "--", "–", "—", "."}
_FOLDED_MISSING = {word.casefold() for word in MISSING_NUMBERS}
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(([ ']\d{3})+(\.\d+)?|(,\d{3})+\.\d+|(,\d{3}){2,})"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(([ ']\d{3})+(,\d+)?|(\.\d{3})+,\d+|(\.\d{3}){2,})"),
}
POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The value of a cell, NaN if it is missing, or None if it is a word. So is 1,234, which has two readings."""
    plain = text if decimal == "." and _NUMBER.fullmatch(text) else _plain_number(text, decimal)
    return None if plain is None else float(plain)


def _plain_number(text: str, decimal: str) -> str | None:
    """The number as Python writes one, with all of its digits."""
    text = unicodedata.normalize("NFKC", text).strip().casefold().replace("−", "-")
    if text in _FOLDED_MISSING:
        return "nan"
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    elif decimal == "," and POINT_OR_THOUSANDS.fullmatch(text):
        return None
    text = text.replace(decimal, ".")
    return text if _NUMBER.fullmatch(text) else None


@lru_cache(maxsize=4096)
def is_word(text: str) -> bool:
    return parse_number(text) is None and parse_number(text, ",") is None


def spelling(text: str, literal: Container[str] = ()) -> str | None:
    """A category or a label without its padding, or None if it is missing. One that is `literal` never is."""
    text = unicodedata.normalize("NFC", text).strip()
    return None if text in _MISSING and text not in literal else text


def loose(text: str) -> str | Decimal:
    """What two spellings of one name share: letter case, spacing, a final full stop and a zero fraction aside."""
    text = unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")
    number = _plain_number(text.replace(",", "."), ".")
    if number is not None and number != "nan":
        with suppress(ArithmeticError):
            return Decimal(number)  # As floats, long ids would equal their neighbours.
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[\w(])", "", text)


def find(wanted: Sequence[str], among: Sequence[str]) -> list[int]:
    """Where each wanted name stands: spelled exactly or, failing that, loosely and only once. Otherwise -1."""
    exact = {name: index for index, name in enumerate(among)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    near: dict[str | Decimal, int] = {}
    for index, key in enumerate(map(loose, among)):
        near[key] = -1 if key in near else index
    return [exact[name] if name in exact else near.get(loose(name), -1) for name in wanted]
