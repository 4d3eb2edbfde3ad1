"""`hwmad demo`: three small classifiers, from data to simulated Verilog."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.check import summary
from hwmad.cli.display import JsonOption, progress_bar, show
from hwmad.wording import shape_in_words

if TYPE_CHECKING:
    from hwmad.workflows.demo import Demonstration


def demo(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="The folder to write the cores into."),
    ] = Path("rtl_out"),
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that are not as hwmad wrote them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Train, quantize, emit and co-simulate three small classifiers, offline."""
    from hwmad.workflows.demo import demo

    with progress_bar() as progress:
        cores = demo(output, force=force, progress=progress)
    passed = all(core.passed for core in cores)

    paragraphs = ["\n  ".join([core.title, *_lines(core)]) for core in cores]
    if passed:
        folder = cores[-1].folder
        command = shlex.join(["hwmad", "prove", str(folder / "model.json"), "--rtl", str(folder)])
        paragraphs.append(f"Next, prove that a core equals its model on every input: {command}")

    by_name = {core.folder.name: core for core in cores}
    show({"passed": passed, **by_name}, "\n\n".join(paragraphs), as_json=as_json)
    raise typer.Exit(0 if passed else 1)


def _lines(core: "Demonstration") -> Iterator[str]:
    yield shape_in_words(core.shape, scans=core.check.are_windows)
    yield "On data that training never saw:"
    yield from (f"  {line}" for line in summary(core.check))
    yield from (f"Failed: {failure}" for failure in core.check.failures)
    yield f"Wrote {core.verilog}: an estimated {core.estimated_cells:,} logic cells"

    run = core.cosim
    yield f"Co-simulation ({run.simulator}) ran {run.ran}"
    if run.failure:
        yield f"Failed: {run.failure}"
    else:
        yield f"The core matched the model on all {run.cycles:,} clock cycles"
