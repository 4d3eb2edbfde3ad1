"""The FPGA families. Each has one module here, whose `TARGET` holds all that hwmad knows of it.

To add a family, write its module and put its name in `FAMILIES`. If it instantiates primitives,
also give their meaning in `hwmad.verify.netlist`. The proof keeps its own account of them on
purpose, so that a mistake here cannot hide there.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from hwmad.targets.target import Target

FAMILIES = ("generic", "ice40", "ecp5", "xc7", "gowin")
"""The names of the modules. Each loads on first use, so that `hwmad --help` starts quickly."""


def find_target(family: str) -> "Target":
    """The target of the `family` with this name."""
    if family not in FAMILIES:
        raise HwmadError(f"there is no family {family!r}: choose from {', '.join(FAMILIES)}")
    target: Target = import_module(f"{__name__}.{family}").TARGET
    return target


def all_targets() -> list["Target"]:
    """The target of every family."""
    return [find_target(family) for family in FAMILIES]
