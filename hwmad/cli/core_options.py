"""The options of the commands that make a core."""

from typing import Annotated, Any

import typer

from hwmad.targets import FAMILIES

FamilyOption = Annotated[
    str | None,
    typer.Option(
        "--family",
        metavar="FAMILY",
        help=f"One of {', '.join(FAMILIES)}. The default, generic, uses no primitive.",
    ),
]
StagesOption = Annotated[
    int | None,
    typer.Option(
        "--stages",
        metavar="N",
        help="The latency in clocks; 0 is combinational. Default: one a layer, plus one.",
    ),
]
BusWidthOption = Annotated[
    int | None,
    typer.Option(
        "--bus-width", metavar="BITS", help="Take each sample over several beats of this width."
    ),
]
ScoresOption = Annotated[
    bool, typer.Option("--scores", help="Add the last layer's sums to the output.")
]
FoldOption = Annotated[
    int | None,
    typer.Option(
        "--fold",
        metavar="N",
        help="Keep the weights in RAM, and take up to N clocks for each sample.",
    ),
]


def given(**options: Any) -> dict[str, Any]:
    """Those that the user typed."""
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }
