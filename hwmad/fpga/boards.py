"""The boards. Any Amaranth platform for an iCE40, ECP5 or Gowin chip is one, if it has a clock and a UART."""

import os
import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from amaranth.build import Platform

from hwmad.errors import HwmadError
from hwmad.targets import all_targets
from hwmad.targets.target import Bitstream, Chip, Target

BOARDS = {
    "icebreaker": "ICEBreaker",
    "upduino": "UPduino",
    "ulx3s-12f": "ULX3S12F",
    "ulx3s-25f": "ULX3S25F",
    "ulx3s-45f": "ULX3S45F",
    "ulx3s-85f": "ULX3S85F",
    "tangnano9k": "TangNano9K",
}
"""Each board's class in `hwmad.fpga.platforms`."""

LINK_CELLS = 340
LINK_BLOCK_RAMS = 2


@dataclass(frozen=True)
class Board:
    """`platform` is a class, as an Amaranth platform builds only once. `clock` is in hertz."""

    name: str
    platform: type[Platform]
    target: Target
    chip: Chip
    bitstream: Bitstream
    clock: int

    @property
    def family(self) -> str:
        return self.target.name

    def cell_budget(self, stored_bits: int) -> int:
        """The cells left for a model's logic, when the core keeps `stored_bits` bits of each sample.

        Three eighths of the chip are held back: a little for registers, and most because a network's scattered
        connections use up the wires before the cells.
        """
        cells = self.chip.cells * 5 // 8 - LINK_CELLS - min(stored_bits, self.chip.cells // 5)
        return int(cells / self.chip.growth)


def find_board(name: str) -> Board:
    """A board by its name, or a user's own platform as `module:Class`."""
    if ":" not in name and name.lower() not in BOARDS:
        raise HwmadError(
            f"there is no board {name!r}: choose from {', '.join(BOARDS)}, or give module:Class"
        )
    name = name if ":" in name else name.lower()
    kind = _import_class(name if ":" in name else f"hwmad.fpga.platforms:{BOARDS[name]}")
    if not (isinstance(kind, type) and issubclass(kind, Platform)):
        raise HwmadError(
            f"{name} is not an Amaranth platform: start from boards/template.py in hwmad's source"
        )
    try:
        platform = kind()
        platform.lookup("uart")
        clock = round(platform.default_clk_frequency)
    except Exception as error:
        raise HwmadError(
            f"the board {name} needs a device, a default clock and a `uart` resource: {error}"
        ) from error
    device = str(getattr(platform, "part", None) or getattr(platform, "device", None))
    for target in all_targets():
        for chip in target.chips:
            if target.bitstream and device.startswith(chip.devices):
                return Board(name, kind, target, chip, target.bitstream, clock)
    families = ", ".join(target.name for target in all_targets() if target.chips)
    raise HwmadError(
        f"hwmad cannot build for the {device} of {name}, only for some chips of the families {families}. "
        "`hwmad emit` writes Verilog for any other"
    )


def _import_class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    sys.path.append(os.getcwd())  # An installed command does not look in the current folder.
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:
        raise HwmadError(
            f"cannot load the board {name}: {error}. Run hwmad in the folder of its file"
        ) from error
    finally:
        sys.path.pop()
