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


@dataclass(frozen=True)
class Check:
    kind: str
    outcome: Outcome
    summary: str
    figures: dict[str, Any]
    sha256: str


def record_check(
    verilog: Path, kind: str, outcome: Outcome, summary: str, figures: dict[str, Any] | None = None
) -> None:
    """Add a check, or renew the same one. In a folder that cannot be written to, it goes unrecorded."""
    checks = [
        check
        for check in recorded_checks(verilog)
        if (check.kind, check.summary) != (kind, summary)
    ]
    checks.append(Check(kind, outcome, summary, figures or {}, _hash(verilog)))
    with suppress(HwmadError):
        write_file(_record(verilog), msgspec.json.format(msgspec.json.encode(checks)) + b"\n")


def recorded_checks(verilog: Path) -> list[Check]:
    """The checks that ran on the file as it is now, oldest first."""
    try:
        checks = msgspec.json.decode(_record(verilog).read_bytes(), type=list[Check])
    except (OSError, msgspec.DecodeError):
        return []
    current = _hash(verilog)
    return [check for check in checks if check.sha256 == current]


def _record(verilog: Path) -> Path:
    return verilog.with_suffix(".checks.json")


def _hash(verilog: Path) -> str:
    return hashlib.sha256(verilog.read_bytes()).hexdigest()
