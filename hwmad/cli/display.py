"""What the commands share: common arguments, the progress bar, and printing results."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from hwmad.progress import Progress

ModelArgument = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL", help="A model file, as `hwmad train` writes.", show_default=False
    ),
]
DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A table, such as a CSV file, a serial log or a NumPy .npz, or a folder with a file "
        "for each class. For a model with a window, also WAV files.",
        show_default=False,
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
SeedOption = Annotated[
    int, typer.Option(min=0, help="The random seed. The same seed gives the same result.")
]
ForceOption = Annotated[
    bool,
    typer.Option("--force", help="Also replace files that you have edited, or written yourself."),
]

_ALMOST_DONE = 0.999
"""The bar stops short of its end, where Rich would stop its timer for all later steps too."""


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, shown only on a terminal."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    bar = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    )
    task = bar.add_task("", total=1)

    def update(doing: str, share: float | None) -> None:
        bar.update(task, description=doing, completed=min(share or 0, _ALMOST_DONE))

    with bar:
        yield update


def show(result: Any, text: str, *, as_json: bool) -> None:
    """Print `text`, or with `as_json` the `result`, which is a dataclass or plain values."""
    print(json.dumps(result, default=_plain, indent=2) if as_json else text)


def note(text: str) -> None:
    """Print `text` on standard error, apart from the results."""
    print(text, file=sys.stderr)


def _plain(value: Any) -> Any:
    """A value that JSON can hold, for a dataclass, a NumPy value or a path."""
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if hasattr(value, "tolist"):  # Importing NumPy to test the type would slow every command.
        return value.tolist()
    return str(value)
