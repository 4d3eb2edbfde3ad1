"""`hwmad demo`: the whole path on two small problems."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.check import summary
from hwmad.cli.display import JsonOption, progress_bar, show

if TYPE_CHECKING:
    from hwmad.workflows.demo import Demonstration


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the two cores.")
    ] = Path("rtl_out"),
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that are not as hwmad wrote them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Train, quantize, emit and co-simulate two small classifiers, offline."""
    from hwmad.workflows.demo import demo

    with progress_bar() as progress:
        cores = demo(output, force=force, progress=progress)
    passed, last = all(core.passed for core in cores), cores[-1].folder
    proof = shlex.join(["hwmad", "prove", str(last / "model.json"), "--rtl", str(last)])
    parts = ["\n  ".join([core.title, *_lines(core)]) for core in cores]
    text = "\n\n".join(
        [*parts, f"Next, prove a core for every input: {proof}"] if passed else parts
    )
    show({"passed": passed, **{core.folder.name: core for core in cores}}, text, as_json=as_json)
    raise typer.Exit(0 if passed else 1)


def _lines(core: "Demonstration") -> Iterator[str]:
    yield f"A network of {'-'.join(map(str, core.shape))}. On the held-out rows:"
    yield from summary(core.check)
    yield from (f"Failed: {failure}" for failure in core.check.failures)
    yield f"Wrote {core.verilog}: an estimated {core.estimated_cells:,} logic cells"
    run = core.cosim
    yield f"Co-simulation ({run.simulator}) ran {run.ran}"
    yield (
        f"Failed: {run.failure}"
        if run.failure
        else f"No mismatch on any of {run.cycles:,} clock cycles"
    )
