"""The boards that hwmad can build for.

Any Amaranth platform for an iCE40, ECP5 or Gowin chip will do, if it has a clock and a UART.
"""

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
"""The cells that the serial link to the host takes, beside the core."""
LINK_BLOCK_RAMS = 2
"""The block RAMs that it takes."""


@dataclass(frozen=True)
class Board:
    """A board, and what hwmad knows of its chip.

    Attributes
    ----------
    name
        A key of `BOARDS`, or `module:Class` for a user's own.
    platform
        The Amaranth platform. It is a class, because an instance can build only once.
    target
        The chip's FPGA family.
    chip
        The chip's size and speed.
    bitstream
        How the family's bitstreams are made.
    clock
        The frequency of the default clock, in hertz.
    """

    name: str
    platform: type[Platform]
    target: Target
    chip: Chip
    bitstream: Bitstream
    clock: int

    @property
    def family(self) -> str:
        """The name of the chip's family."""
        return self.target.name

    @property
    def most_stored_bits(self) -> int:
        """The most bits of a sample that a model trained for this board may read.

        The core stores each such bit in a cell, and storage may take a fifth of the chip. This is
        that fifth, counted as the budget is in the planner's cells.
        """
        return self.cell_budget(0) - self.cell_budget(self._most_storage_cells)

    @property
    def _most_storage_cells(self) -> int:
        return self.chip.cells // 5

    def cell_budget(self, stored_bits: int) -> int:
        """Count the planner's cells left for a model whose core keeps `stored_bits` of a sample.

        Three eighths of the chip are held back. A little of that is for registers. Most is because
        a network's scattered connections use up the wires before the cells.
        """
        usable = self.chip.cells * 5 // 8
        storage = min(stored_bits, self._most_storage_cells)
        return int((usable - LINK_CELLS - storage) / self.chip.growth)


def find_board(name: str) -> Board:
    """Find the board with this `name`, which is a key of `BOARDS` or else `module:Class`."""
    if ":" in name:
        class_path = name
    elif name.lower() in BOARDS:
        name = name.lower()
        class_path = f"hwmad.fpga.platforms:{BOARDS[name]}"
    else:
        raise HwmadError(
            f"there is no board {name!r}: choose from {', '.join(BOARDS)}, or give module:Class"
        )

    platform_class = _import_class(class_path)
    if not (isinstance(platform_class, type) and issubclass(platform_class, Platform)):
        raise HwmadError(
            f"{name} is not an Amaranth platform: start from boards/template.py in hwmad's source"
        )
    try:
        platform = platform_class()
        platform.lookup("uart")
        clock = round(platform.default_clk_frequency)
    except Exception as error:
        raise HwmadError(
            f"the board {name} needs a device, a default clock and a `uart` resource: {error}"
        ) from error

    # Amaranth's Gowin platforms name their chip in `part`, and the others in `device`.
    device = str(getattr(platform, "part", None) or getattr(platform, "device", None))
    for target in all_targets():
        for chip in target.chips:
            if target.bitstream and device.startswith(chip.devices):
                return Board(
                    name=name,
                    platform=platform_class,
                    target=target,
                    chip=chip,
                    bitstream=target.bitstream,
                    clock=clock,
                )
    families = ", ".join(target.name for target in all_targets() if target.chips)
    raise HwmadError(
        f"hwmad cannot build for the {device} of {name}, only for some chips of the families "
        f"{families}. `hwmad emit` writes Verilog for any other"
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
