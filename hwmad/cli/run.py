"""`hwmad run`."""

from typing import Annotated

import typer

from hwmad.cli.display import DataArgument, JsonOption, ModelArgument, note, progress_bar, show
from hwmad.cli.predict import label_lines
from hwmad.cli.table import HeaderOption, IgnoreOption, TargetOption, table_options
from hwmad.link.protocol import DEFAULT_BAUD

_PORT = "A serial port, such as /dev/ttyUSB1 or COM4. Or, with no hardware: sim, sim:DIR or bitstream:DIR."


def run(
    model: ModelArgument,
    data: DataArgument,
    port: Annotated[str, typer.Option(metavar="P", help=_PORT, show_default=False)],
    load: Annotated[
        bool, typer.Option("--load", help="First load MODEL's weights into a folded core.")
    ] = False,
    baud: Annotated[
        int, typer.Option(help="The rate that the bitstream was built for.")
    ] = DEFAULT_BAUD,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How late a reply may be.")
    ] = 1.0,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print each row's label as a board gives it. Exit with 1 if any differs from the software model's."""
    from hwmad.workflows.run import run

    table = table_options(target, header, ignore)
    with progress_bar() as progress:
        result = run(
            model,
            data,
            port=port,
            load=load,
            baud=baud,
            timeout=timeout,
            table=table,
            progress=progress,
        )
    show(vars(result), label_lines(result.labels), as_json=as_json)
    right = "" if result.accuracy is None else f", {result.accuracy:.2%} right"
    simulated = "simulated " * result.simulated
    for line in (
        *result.notes,
        f"{len(result.labels):,} rows on the {simulated}board{right}. "
        f"Disagreements with the software model: {result.disagreements:,}.",
        f"Core: a latency of {result.latency:,} clock{'s' * (result.latency > 1)}, "
        f"{result.latency / result.clock * 1e6:,.2f} µs at {result.clock / 1e6:g} MHz.",
        f"Link: {result.rows_per_second:,.0f} rows a {simulated}second at {result.baud:,} baud. "
        f"Requests repeated: {result.resent:,}.",
    ):
        note(line)
    if result.disagreements:
        raise typer.Exit(1)
