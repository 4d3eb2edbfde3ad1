"""Gowin GW1N: LUT4 and an ALU. hwmad gives it portable logic, which Yosys maps."""

from dataclasses import replace

from hwmad.targets import generic
from hwmad.targets.target import FAST_ABC, Bitstream, Chip, Resources


def _for_himbaechel(command: list[str]) -> list[str]:
    """Turn Amaranth's call of nextpnr-gowin into one of its successor, nextpnr-himbaechel."""
    program, *arguments = command
    if program != "nextpnr-gowin":
        return command

    # Each `--option value` becomes `--vopt option=value`.
    for option in ("family", "cst"):
        place = arguments.index(f"--{option}")
        arguments[place : place + 2] = ["--vopt", f"{option}={arguments[place + 1]}"]
    return ["nextpnr-himbaechel-gowin", *arguments]


# Generic logic is estimated and measured on an ECP5, whose LUT4 and 18-kbit block RAM are much like
# Gowin's. So the `folded_costs` are generic's, and were fitted to no Gowin core.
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
