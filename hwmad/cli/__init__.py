"""The command line, which only parses arguments and shows results.

Each command imports its workflow when it runs, so that `hwmad --help` starts quickly.
"""

import gc
import sys
from typing import Annotated

import typer

from hwmad import __version__
from hwmad.cli import (
    build,
    check,
    cosim,
    demo,
    doctor,
    emit,
    flash,
    import_model,
    predict,
    prove,
    report,
    run,
    study,
    sweep,
    train,
    weights,
)
from hwmad.errors import HwmadError

_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000

app = typer.Typer(
    help="Train Madaline networks and turn them into tiny, proved Verilog classifier cores.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(train.train)
app.command()(check.quantize)
app.command()(check.check)
app.command()(study.study)
app.command()(emit.emit)
app.command()(cosim.cosim)
app.command()(prove.prove)
app.command()(build.build)
app.command()(flash.flash)
app.command()(run.run)
app.command()(weights.weights)
app.command()(predict.predict)
app.command()(predict.encode)
app.command("import")(import_model.import_model)
app.command()(report.report)
app.command()(sweep.sweep)
app.command()(doctor.doctor)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"hwmad {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """Take the options that come before any command."""


def main() -> None:
    """Run the `hwmad` command. Bad input, or a fault of the machine, ends it with status 2."""
    # A large design has millions of objects, and searching them for reference cycles is slow.
    # The process ends with the command, so it can afford to search seldom.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app(prog_name="hwmad")
    except (HwmadError, OSError, MemoryError, ImportError) as error:
        # Left uncaught, these would give status 1, which means that a check failed.
        print(f"hwmad: {_explained(error)}", file=sys.stderr)
        sys.exit(2)


def _explained(error: Exception) -> str:
    """The error's cause and its remedy. hwmad's own errors already have both."""
    if isinstance(error, MemoryError):
        return (
            "out of memory: close other programs, lift any `ulimit`, "
            "or use fewer rows or a smaller network"
        )
    if isinstance(error, ImportError):
        last_line = str(error).strip().rpartition("\n")[2]
        return (
            f"cannot load a library ({last_line}): lift any limit on memory, or install hwmad again"
        )
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        remedy = "check the room on the disk and in TMPDIR, memory, and permissions"
        return f"{error.strerror or error}{place}: {remedy}"
    return str(error)
