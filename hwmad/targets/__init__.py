"""The FPGA families. Each has one module here, whose `TARGET` holds all that hwmad knows of it."""

from importlib import import_module
from typing import TYPE_CHECKING

from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from hwmad.targets.target import Target

FAMILIES = ("generic", "ice40", "ecp5", "xc7", "gowin")
"""The names of those modules. They load on first use, so that `hwmad --help` imports nothing heavy."""


def find_target(family: str) -> "Target":
    """The target of the family with this name."""
    if family not in FAMILIES:
        raise HwmadError(f"there is no family {family!r}: choose from {', '.join(FAMILIES)}")
    target: Target = import_module(f"{__name__}.{family}").TARGET
    return target


def all_targets() -> list["Target"]:
    """The target of every family."""
    return [find_target(family) for family in FAMILIES]
