"""hwmad prove"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.core_options import StyleOption
from hwmad.cli.display import JsonOption, ModelArgument, progress_bar, show

if TYPE_CHECKING:
    from hwmad.verify.proof.findings import Proof

_EXIT_STATUS = {"proved": 0, "refuted": 1, "unknown": 3}


def prove(
    model: ModelArgument,
    rtl: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A folder that `hwmad emit` wrote. Without it, a core with the default options "
            "is emitted in memory and proved.",
        ),
    ] = None,
    style: StyleOption = None,
    timeout: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="How long the SAT solver may search. Verilog that is as it was emitted needs no "
            "search.",
        ),
    ] = 120,
    as_json: JsonOption = False,
) -> None:
    """Prove that the Verilog equals the model on every input.

    The exit status is 0 if it is proved, 1 if a failing input is found, and 3 if neither.
    """
    from hwmad.workflows.prove import prove

    with progress_bar() as progress:
        proof = prove(model, rtl=rtl, style=style, timeout=timeout, progress=progress)

    options = f"--style {style}" if style else "the default options"
    source = f"in {rtl}" if rtl else f"as emitted with {options}"
    lines = [f"{proof.verdict}: module {proof.module}, {source}"]
    lines += [f"  {detail}" for detail in _details(proof)]
    show(proof, "\n".join(lines), as_json=as_json)
    raise typer.Exit(_EXIT_STATUS[proof.verdict])


def _details(proof: "Proof") -> list[str]:
    """The counterexample if there is one, and otherwise the claims."""
    not_shown = [f"not shown: {claim}" for claim in proof.unproved]
    mismatch = proof.mismatch
    if mismatch is None:
        return [f"shown: {claim}" for claim in proof.proved] + not_shown

    lines = [
        f"input: {proof.input}",
        f"{mismatch.port} is {mismatch.actual:#x} in simulation, "
        f"and should be {mismatch.wanted:#x}",
    ]
    if proof.stream:
        lines.append(f"that is on clock {mismatch.cycle:,} of the stream that --json prints")
    if proof.where:
        return [*lines, f"first difference: {proof.where}"]
    return lines + not_shown
