"""`hwmad run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.display import DataArgument, JsonOption, ModelArgument, note, progress_bar, show
from hwmad.cli.predict import label_lines
from hwmad.cli.table import HeaderOption, IgnoreOption, TargetOption, table_options
from hwmad.link.protocol import DEFAULT_BAUD

if TYPE_CHECKING:
    from hwmad.workflows.run import Ran

_PORT_HELP = (
    "The board's serial port, such as /dev/ttyUSB1 or COM4. With no hardware, `sim` simulates a "
    "board for MODEL, `sim:DIR` the design that was built in DIR, and `bitstream:DIR` its iCE40 "
    "bitstream."
)
_LOAD_HELP = "First load MODEL's weights into the board, which must have been built with --fold."
_BAUD_HELP = "The baud rate that the bitstream was built for."
_TIMEOUT_HELP = "How long to wait for a reply before asking again."


def run(
    model: ModelArgument,
    data: DataArgument,
    port: Annotated[str, typer.Option(metavar="P", help=_PORT_HELP, show_default=False)],
    load: Annotated[bool, typer.Option("--load", help=_LOAD_HELP)] = False,
    baud: Annotated[int, typer.Option(help=_BAUD_HELP)] = DEFAULT_BAUD,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help=_TIMEOUT_HELP)] = 1.0,
    target: TargetOption = None,
    header: HeaderOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Label each row, or each window, on a board. Exits 1 if one differs from `predict`'s."""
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

    fields = vars(result).copy()
    if result.starts is None:
        del fields["files"], fields["starts"]
    show(fields, label_lines(result.labels), as_json=as_json)
    for line in (*result.notes, *_summary(result)):
        note(line)
    if result.disagreements:
        raise typer.Exit(1)


def _summary(result: "Ran") -> list[str]:
    simulated = "simulated " if result.simulated else ""
    noun = "rows" if result.starts is None else "windows"
    accuracy = "" if result.accuracy is None else f", {result.accuracy:.2%} right"
    rows = (
        f"{len(result.labels):,} {noun} on the {simulated}board{accuracy}. "
        f"Disagreements with the software model: {result.disagreements:,}."
    )

    clocks = "clocks" if result.latency > 1 else "clock"
    microseconds = result.latency / result.clock * 1e6
    core = (
        f"Core: a latency of {result.latency:,} {clocks}, "
        f"{microseconds:,.2f} µs at {result.clock / 1e6:g} MHz."
    )

    link = (
        f"Link: {result.rows_per_second:,.0f} {noun} a {simulated}second "
        f"at {result.baud:,} baud. Requests repeated: {result.resent:,}."
    )
    return [rows, core, link]
