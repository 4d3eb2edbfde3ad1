"""`hwmad weights`."""

from pathlib import Path
from typing import Annotated

import typer

from hwmad.cli.display import JsonOption, ModelArgument, show
from hwmad.errors import HwmadError


def weights(
    model: ModelArgument,
    rtl: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of a core emitted with --fold.")
    ],
    c_array: Annotated[
        str | None,
        typer.Option(
            "--c",
            metavar="ARRAY",
            help="Print the words as a C array of this name, for the core's C header to load.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the AXI4-Lite writes that load a model into a folded core.

    Each line has an address and a 32-bit word, in hex.
    """
    from hwmad.workflows.weights import weights

    if c_array is not None and as_json:
        raise HwmadError("--c and --json are two forms of the same words: give only one")
    result = weights(model, rtl=rtl)
    if c_array is None:
        text = "\n".join(f"{address:x} {word:08x}" for address, word in result.writes)
    else:
        text = result.c_array(c_array)
    show(result, text, as_json=as_json)
