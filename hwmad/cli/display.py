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
    Path, typer.Argument(metavar="MODEL", help="A model file.", show_default=False)
]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table, or an .npz.", show_default=False)
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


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
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda doing, share: bar.update(
            task, description=doing, completed=min(share or 0, 0.999)
        )


def show(result: Any, text: str, *, as_json: bool) -> None:
    """Print a command's result, a dataclass or plain values, as JSON or as `text`."""
    print(json.dumps(result, default=_plain, indent=2) if as_json else text)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
