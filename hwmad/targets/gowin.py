"""Gowin GW1N: LUT4 and an ALU. hwmad gives it portable logic, which Yosys maps."""

from dataclasses import replace

from hwmad.targets import generic
from hwmad.targets.target import FAST_ABC, Bitstream, Chip, Resources


def _for_himbaechel(command: list[str]) -> list[str]:
    """Amaranth calls a Gowin placer that has since become part of nextpnr-himbaechel, with other options."""
    if command[0] != "nextpnr-gowin":
        return command
    arguments = command[1:]
    for option in ("family", "cst"):
        place = arguments.index(f"--{option}")
        arguments[place : place + 2] = ["--vopt", f"{option}={arguments[place + 1]}"]
    return ["nextpnr-himbaechel-gowin", *arguments]


# Its LUT4 and its 18-kbit block RAM are much like an ECP5's, on which generic logic is costed and measured.
TARGET = replace(
    generic.TARGET,
    name="gowin",
    padded_ram=None,
    resources=Resources(
        cells=("LUT4", "ALU", *generic.TARGET.resources.cells),
        block_rams=("BSRAM", *generic.TARGET.resources.block_rams),
        flip_flops=("DFF", *generic.TARGET.resources.flip_flops),
    ),
    bitstream=Bitstream(
        file="top.fs",
        constraints="top.cst",
        before_synthesis=FAST_ABC,  # Portable logic leaves its adders to ABC.
        synthesis_options="-nowidelut",
        adapt_command=_for_himbaechel,
    ),
    chips=(
        Chip(
            devices=("GW1N-LV9", "GW1N-UV9", "GW1NR-LV9", "GW1NR-UV9"),
            cells=8640,
            block_rams=26,
            slowness=3.2,
            growth=2.7,
        ),
    ),
    tools={"nextpnr-himbaechel-gowin": "gowin", "gowin_pack": "gowin"},
)
