"""`hwmad weights`."""

from pathlib import Path
from typing import Annotated

import typer

from hwmad.cli.display import JsonOption, ModelArgument, show


def weights(
    model: ModelArgument,
    rtl: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of a core emitted with --fold.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Print the AXI4-Lite writes that load a model into a folded core.

    Each line has an address and a 32-bit word, in hex.
    """
    from hwmad.workflows.weights import weights

    result = weights(model, rtl=rtl)
    lines = [f"{address:x} {word:08x}" for address, word in result.writes]
    show(result, "\n".join(lines), as_json=as_json)
