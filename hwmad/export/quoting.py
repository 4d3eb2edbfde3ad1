"""Users' column and class names as inert text in the files that go with a core."""

import re
from collections.abc import Sequence


def comment(text: str) -> str:
    """In quotes on one line, with nothing that could end a Verilog or C comment or begin a directive."""
    return '"' + _escaped(text, '"\\*`?') + '"'


def markdown(text: str) -> str:
    """For a table cell: no markup, no link and no HTML."""
    markup = r"[\\`*\[\]<>|&~!#$:@]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(markup, lambda match: f"&#{ord(match[0])};", _escaped(text, ""))


def c_string(text: str) -> str:
    """A literal of the text's UTF-8 bytes, in ASCII. Octal escapes cannot run on into the next character."""
    safe = re.compile(rb"[\w +\-.,:;=<>()]")
    data = text.encode(errors="backslashreplace")
    return (
        '"'
        + "".join(chr(byte) if safe.match(bytes([byte])) else f"\\{byte:03o}" for byte in data)
        + '"'
    )


def identifiers(names: Sequence[str]) -> list[str]:
    """A different upper-case word for each name. One that is taken or has no ASCII letter gets its index added."""
    words: dict[str, None] = {}
    for index, name in enumerate(names):
        word = "_".join(re.findall(r"[A-Za-z0-9]+", name)).upper()[:48].rstrip("_")
        words[f"{word}_n{index}" if word in words or not word else word] = None
    return list(words)


def _escaped(text: str, unsafe: str) -> str:
    return "".join(
        char if char.isprintable() and char not in unsafe else f"\\u{ord(char):04x}"
        for char in text
    )
