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

_BASIC_VHDL_IDENTIFIER = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*")
# The reserved words of VHDL up to 2019, and then the names that a component must not hide.
_TAKEN_IN_VHDL = """
abs access after alias all and architecture array assert assume assume_guarantee attribute begin
block body buffer bus case component configuration constant context cover default disconnect downto
else elsif end entity exit fairness file for force function generate generic group guarded if impure
in inertial inherit inout is label library linkage literal loop map mod nand new next nor not null
of on open or others out package parameter port postponed private procedure process property
protected pure range record register reject release rem report restrict restrict_guarantee return
rol ror select sequence severity shared signal sla sll sra srl strong subtype then to transport type
unaffected units until use variable view vmode vpkg vprop vunit wait when while with xnor xor
ieee std work std_logic std_logic_vector
"""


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


def vhdl_name(name: str) -> str:
    """The Verilog identifier `name` in VHDL: as it is if it may be, or else an extended one."""
    is_basic = _BASIC_VHDL_IDENTIFIER.fullmatch(name) is not None
    return name if is_basic and name.lower() not in _TAKEN_IN_VHDL.split() else f"\\{name}\\"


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
