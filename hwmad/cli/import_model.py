"""`hwmad import`."""

from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from hwmad.cli.display import JsonOption, show
from hwmad.cli.table import FieldsOption
from hwmad.wording import shape_in_words


def _number(text: str) -> float:
    """Parse a decimal number, or a fraction such as 1/255."""
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError):
        raise typer.BadParameter(f"give a number such as 0.5 or 1/255, not {text!r}") from None


def import_model(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="An .onnx graph, or an .npz file with the arrays w0, b0, w1, b1, ... and readout.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    fields: FieldsOption = None,
    input_scale: Annotated[
        float | None,
        typer.Option(
            parser=_number,
            metavar="FACTOR",
            help="For .onnx: the graph is given each input value times this. "
            "Use 1/255 for a graph that was trained on pixels from 0 to 1.",
        ),
    ] = None,
    input_offset: Annotated[
        float | None,
        typer.Option(
            parser=_number,
            metavar="NUMBER",
            help="For .onnx: added to each input value after --input-scale.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            help="For .npz: each input is a byte, or one of --fields, "
            "and counts as +1 from this value up."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a model file of a network that was trained elsewhere."""
    from hwmad.workflows.import_model import import_model

    result = import_model(
        file,
        output,
        fields=fields,
        input_scale=input_scale,
        input_offset=input_offset,
        threshold=threshold,
    )
    network = result.model.network
    summary = {
        "output": output,
        "shape": network.shape,
        "readout": network.readout,
        "notes": result.notes,
    }
    wrote = f"Wrote {output}. {shape_in_words(network.shape)} Its readout is {network.readout}."
    show(summary, "\n".join((*result.notes, wrote)), as_json=as_json)
