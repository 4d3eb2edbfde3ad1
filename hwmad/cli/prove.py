"""hwmad prove"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hwmad.cli.display import JsonOption, ModelArgument, progress_bar, show

if TYPE_CHECKING:
    from hwmad.verify.proof.findings import Proof

_STATUS = {"proved": 0, "refuted": 1, "unknown": 3}


def prove(
    model: ModelArgument,
    rtl: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A folder that emit wrote. Without it, a default core is proved."
        ),
    ] = None,
    timeout: Annotated[
        float,
        typer.Option(
            min=0, metavar="SECONDS", help="How long to search, if the logic was changed."
        ),
    ] = 120,
    as_json: JsonOption = False,
) -> None:
    """Prove that the Verilog equals the model on every input. Exit 0 if proved, 1 if refuted, and 3 if unknown."""
    from hwmad.workflows.prove import prove

    with progress_bar() as progress:
        proof = prove(model, rtl=rtl, timeout=timeout, progress=progress)
    source = f"in {rtl}" if rtl else "as emitted with the default options"
    show(
        proof,
        "\n".join([f"{proof.verdict}: module {proof.module}, {source}", *_details(proof)]),
        as_json=as_json,
    )
    raise typer.Exit(_STATUS[proof.verdict])


def _details(proof: "Proof") -> list[str]:
    if mismatch := proof.mismatch:
        lines = [
            f"input: {proof.input}",
            f"{mismatch.port} is {mismatch.actual:#x} in simulation, and should be {mismatch.wanted:#x}",
            *([f"first difference: {proof.where}"] if proof.where else []),
            *(f"in doubt: {claim}" for claim in proof.unproved if not proof.where),
        ]
    else:
        lines = [
            *(f"shown: {claim}" for claim in proof.proved),
            *(f"not shown: {claim}" for claim in proof.unproved),
        ]
    return [f"  {line}" for line in lines]
