"""Read a design's size and speed from the files that Yosys and nextpnr write."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwmad.targets.target import Resources

JsonModule = dict[str, Any]
"""One module of the netlist that Yosys's `write_json` writes."""

REPORT = "report.json"
"""The file that nextpnr is told to write with `--report`."""


@dataclass(frozen=True, kw_only=True)
class Measured:
    """A design's size and speed, as the tools found them.

    Attributes
    ----------
    device
        The chip or the board that the figures are for.
    cells, flip_flops, block_rams
        How many logic cells, flip-flops and block RAMs the design takes.
    fmax
        The fastest clock that it can follow, in MHz. None if it was not placed and routed.
    """

    device: str
    cells: int
    flip_flops: int
    block_rams: int
    fmax: float | None


def read_modules(netlist: Path) -> dict[str, JsonModule]:
    """The modules of the JSON file `netlist`, by name."""
    modules: dict[str, JsonModule] = json.loads(netlist.read_text())["modules"]
    return modules


def count_instances(modules: Iterable[JsonModule], prefixes: tuple[str, ...]) -> int:
    """How many instances in `modules` have a type that begins with one of `prefixes`."""
    return sum(
        instance["type"].startswith(prefixes)
        for module in modules
        for instance in module["cells"].values()
    )


def read_report(netlist: Path, names: Resources, *, device: str) -> Measured:
    """The figures of nextpnr's last run.

    Parameters
    ----------
    netlist
        The JSON file that nextpnr read, beside which it wrote `REPORT`. Flip-flops are counted in
        the netlist, since the report may count them only as part of a logic cell.
    names
        What the tools call the family's resources.
    device
        What to record as the device.
    """
    report = json.loads(netlist.with_name(REPORT).read_text())
    used = {name: entry["used"] for name, entry in report["utilization"].items()}
    clocks = report["fmax"].values()
    return Measured(
        device=device,
        cells=sum(used.get(name, 0) for name in names.cells),
        flip_flops=count_instances(read_modules(netlist).values(), names.flip_flops),
        block_rams=sum(used.get(name, 0) for name in names.block_rams),
        fmax=min((clock["achieved"] for clock in clocks), default=None),
    )
