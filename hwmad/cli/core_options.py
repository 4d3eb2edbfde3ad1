"""The options of the commands that make a core."""

from typing import Annotated, Any

import typer

from hwmad.targets import FAMILIES

_FAMILY = (
    f"The FPGA family whose primitives to use: {', '.join(FAMILIES)}. "
    "The default, generic, is portable Verilog for any tool."
)
_STAGES = (
    "The number of pipeline stages, which is the latency in clocks. 0 makes a combinational core. "
    "Default: one for each layer, plus one. For a scanning model, the stages of its network."
)
_BUS_WIDTH = (
    "Take each sample in several transfers (beats) of this many bits, a multiple of 8. "
    "Default: the whole sample at once."
)
_SCORES = "Add each output unit's sum (its score) to the result."
_FOLD = (
    "Make a smaller, slower core that takes up to N clocks for each sample. "
    "Its weights are in RAM, and can be reloaded."
)
_STYLE = (
    "small (the default) is planned logic in the fewest cells. "
    "plain is comparisons and weighted sums that can be read."
)
_FRAMING = (
    "For a model that scans images: follow AXI4-Stream video, "
    "in which tuser starts a frame and tlast ends a line."
)

FamilyOption = Annotated[str | None, typer.Option("--family", metavar="FAMILY", help=_FAMILY)]
StagesOption = Annotated[int | None, typer.Option("--stages", metavar="N", help=_STAGES)]
BusWidthOption = Annotated[int | None, typer.Option("--bus-width", metavar="BITS", help=_BUS_WIDTH)]
ScoresOption = Annotated[bool, typer.Option("--scores", help=_SCORES)]
FoldOption = Annotated[int | None, typer.Option("--fold", metavar="N", help=_FOLD)]
StyleOption = Annotated[str | None, typer.Option("--style", metavar="small|plain", help=_STYLE)]
FramingOption = Annotated[str | None, typer.Option("--framing", metavar="video", help=_FRAMING)]


def given(**options: Any) -> dict[str, Any]:
    """Those of the `options` that the user typed. The rest are left to the workflow's defaults."""
    # This compares by identity, since `--stages 0` equals False.
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }
