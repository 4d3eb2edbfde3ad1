"""`hwmad flash`."""

from pathlib import Path
from typing import Annotated

import typer

from hwmad.cli.display import JsonOption, progress_bar, show


def flash(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder from `hwmad build`.", show_default=False)
    ],
    as_json: JsonOption = False,
) -> None:
    """Program a board with a bitstream from `hwmad build`."""
    from hwmad.workflows.flash import flash

    with progress_bar() as progress:
        progress("Programming the board", None)
        result = flash(folder)
    text = (
        f"Put model {result.model_id[:8]} on the {result.board}, with {result.programmer}. "
        "An LED should now blink, except on the UPduino."
    )
    show(result, text, as_json=as_json)
