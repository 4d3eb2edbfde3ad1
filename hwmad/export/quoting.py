"""Users' column and class names as inert text in the files that go with a core."""

import re
from collections.abc import Sequence

_MARKUP = re.compile(
    r"""
      [\\`*\[\]<>|&~!\#$:@]  # Each of these can begin markup, a link or HTML.
    | (?<![^\W_])_           # So can an underscore, unless it has a letter or a digit before it
    | _(?![^\W_])            # and after it.
    """,
    re.VERBOSE,
)
_SAFE_IN_C = re.compile(rb"[\w +\-.,:;=<>()]")
_LONGEST_IDENTIFIER = 48


def comment(text: str) -> str:
    """`text` in quotes, on one line, for a comment in Verilog or C.

    Nothing is left that could end the comment, or begin a directive or a trigraph.
    """
    return '"' + _escaped(text, unsafe='"\\*`?') + '"'


def markdown(text: str) -> str:
    """`text` for a cell of a Markdown table, with no markup, no link and no HTML."""
    printable = _escaped(text, unsafe="")
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", printable)


def c_string(text: str) -> str:
    """A C literal, in ASCII, of the UTF-8 bytes of `text`."""
    pieces = []
    for byte in text.encode(errors="backslashreplace"):
        if _SAFE_IN_C.match(bytes([byte])):
            pieces.append(chr(byte))
        else:
            # An octal escape ends after three digits. One in hex would swallow a following digit.
            pieces.append(f"\\{byte:03o}")
    return '"' + "".join(pieces) + '"'


def identifiers(names: Sequence[str]) -> list[str]:
    """A different upper-case identifier for each of `names`.

    One that is already taken, or that would be empty, has its index added after a lower-case "n".
    """
    found = []
    taken = set()
    for index, name in enumerate(names):
        words = re.findall(r"[A-Za-z0-9]+", name)
        identifier = "_".join(words).upper()[:_LONGEST_IDENTIFIER].rstrip("_")
        if not identifier or identifier in taken:
            identifier = f"{identifier}_n{index}"
        found.append(identifier)
        taken.add(identifier)
    return found


def _escaped(text: str, *, unsafe: str) -> str:
    """`text`, with a Unicode escape for each character that is unprintable or in `unsafe`."""
    return "".join(
        char if char.isprintable() and char not in unsafe else f"\\u{ord(char):04x}"
        for char in text
    )
