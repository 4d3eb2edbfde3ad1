"""Read what `nextpnr --report` writes."""

import json
from dataclasses import dataclass
from pathlib import Path

from hwmad.targets.target import Resources


@dataclass(frozen=True)
class Utilization:
    """What a design takes. `fmax` is the slowest clock's limit in MHz, or None where nothing was timed."""

    cells: int
    flip_flops: int
    block_rams: int
    fmax: float | None


def read_report(report: Path, netlist: Path, names: Resources) -> Utilization:
    """`netlist` is the JSON that nextpnr read. Flip-flops are counted there, as a report may hide them in cells."""
    content = json.loads(report.read_text())
    used = {name: entry["used"] for name, entry in content["utilization"].items()}
    modules = json.loads(netlist.read_text())["modules"].values()
    kinds = [cell["type"] for module in modules for cell in module["cells"].values()]
    return Utilization(
        cells=sum(used.get(name, 0) for name in names.cells),
        flip_flops=sum(kind.startswith(names.flip_flops) for kind in kinds),
        block_rams=sum(used.get(name, 0) for name in names.block_rams),
        fmax=min((clock["achieved"] for clock in content["fmax"].values()), default=None),
    )
