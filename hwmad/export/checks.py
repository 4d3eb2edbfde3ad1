"""The record, beside a Verilog file, of the checks that ran on it. Editing the file voids them."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from hwmad.errors import HwmadError
from hwmad.files import write_file

Outcome = Literal["passed", "failed", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Check:
    """One check that ran on a Verilog file.

    Attributes
    ----------
    kind
        "cosim", "prove" or "synthesis".
    outcome
        How it ended.
    summary
        What was checked, in words.
    figures
        What it measured, by name.
    sha256
        The hash of the file that it ran on.
    """

    kind: str
    outcome: Outcome
    summary: str
    figures: dict[str, Any]
    sha256: str


def record_check(
    verilog: Path, kind: str, outcome: Outcome, summary: str, figures: dict[str, Any] | None = None
) -> None:
    """Add a check to a file's record. In a folder that cannot be written to, it goes unrecorded.

    Parameters
    ----------
    verilog
        The file that was checked.
    kind, outcome, summary, figures
        As in `Check`. An earlier check with the same kind and summary is replaced.
    """
    checks = [
        earlier
        for earlier in recorded_checks(verilog)
        if earlier.kind != kind or earlier.summary != summary
    ]
    latest = Check(
        kind=kind, outcome=outcome, summary=summary, figures=figures or {}, sha256=_hash(verilog)
    )
    text = msgspec.json.format(msgspec.json.encode([*checks, latest])) + b"\n"
    with suppress(HwmadError):
        write_file(_record_path(verilog), text)


def recorded_checks(verilog: Path) -> list[Check]:
    """The checks that ran on the file `verilog` as it is now, oldest first."""
    try:
        checks = msgspec.json.decode(_record_path(verilog).read_bytes(), type=list[Check])
    except (OSError, msgspec.DecodeError):
        return []
    current = _hash(verilog)
    return [check for check in checks if check.sha256 == current]


def _record_path(verilog: Path) -> Path:
    return verilog.with_suffix(".checks.json")


def _hash(verilog: Path) -> str:
    return hashlib.sha256(verilog.read_bytes()).hexdigest()
