"""The names of a network's nets. Both styles of Verilog use them, and so do the waveforms.

Layers count from 1. Fields, cuts, units and classes count from 0.
"""

import re
from collections.abc import Sequence

from hwmad.circuit.module_names import check_module_name
from hwmad.data.encoding import Field
from hwmad.errors import HwmadError

ENABLE = "en"
"""The clock enable of the pipeline's registers."""

_GENERATED = re.compile(
    rf"((field|weighted|cut|layer|score)\d+|argmax(\d+to\d+)?|encoder|decision)(_\w*)?|{ENABLE}"
)
"""The forms of name that are kept for the nets of a network."""
_SCANNING = re.compile(r"(quantity|tap|count|sum|total)\d+(_\w*)?|(beat|scan|window|frame)_\w*")
"""The forms that are also kept in a scanning core."""
_PRAGMA = re.compile(r"(translate|synthesis)_(?=o(ff|n))", re.IGNORECASE)
"""Some tools obey `translate_off` wherever it stands in a comment."""
_LONGEST_COLUMN = 48


def signal_name(layer: int, index: int) -> str:
    """The output of unit `index` in a `layer` or, if that is 0, of cut `index`."""
    return f"layer{layer}_unit{index}" if layer else f"cut{index}"


def sum_name(layer: int, unit: int) -> str:
    """The weighted sum of a `unit` in a `layer`."""
    return f"{signal_name(layer, unit)}_sum"


def score_name(unit: int) -> str:
    """The sum of a `unit` in the last layer, at the width that all scores share."""
    return f"score{unit}"


def register_name(net: str, stage: int) -> str:
    """The register that holds a `net` at the end of a `stage`, which counts from 1."""
    return f"{net}_q{stage}"


def field_names(fields: Sequence[Field], *, scanning: bool = False) -> list[str]:
    """A different legal identifier for each of the `fields`, made from its column's name.

    One that is reserved or already taken gets a prefix with its index, as in `field3_input`. A
    `scanning` core reserves more names.
    """
    names: dict[str, str] = {}
    for index, field in enumerate(fields):
        words = re.findall(r"[A-Za-z0-9]+", field.name)
        name = _PRAGMA.sub(r"\1", "_".join(words))[:_LONGEST_COLUMN].rstrip("_")
        # Names must differ in more than their case, which VHDL and some linters do not tell apart.
        lower = name.lower()
        if (
            lower in names
            or _GENERATED.fullmatch(lower)
            or (scanning and _SCANNING.fullmatch(lower))
            or not (_is_legal(name) and _is_legal(lower))
        ):
            name = f"field{index}_{name}".rstrip("_")
        names[name.lower()] = name
    return list(names.values())


def _is_legal(name: str) -> bool:
    """A net, like a module, must not be named as a keyword, a port or a primitive is."""
    try:
        check_module_name(name)
    except HwmadError:
        return False
    return True
