"""What the report says of the core: the planner's counts, and what tools measured on the user's files."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from hwmad.circuit.estimate import estimate
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.cost.core import folded_size, parallel_size
from hwmad.errors import HwmadError
from hwmad.export.checks import Check, recorded_checks
from hwmad.export.design import read_design
from hwmad.files import PathLike
from hwmad.folded.folding import fold
from hwmad.fpga.record import read_build
from hwmad.model.file import model_id
from hwmad.model.model import Model


@dataclass(frozen=True)
class Part:
    """A part of the core works in clocks `first` to `last` of the latency, counted from 0."""

    name: str
    first: int
    last: int


@dataclass(frozen=True)
class SizeRow:
    """An estimate or a measurement, as `source` says. What that source does not know is None."""

    source: str
    cells: int | None
    flip_flops: int | None
    block_rams: int | None
    mhz: float | None
    samples_a_second: float | None


@dataclass(frozen=True)
class Hardware:
    """A sample enters every `interval` clocks. `part_cells` and the first of `sizes` are estimates.

    `verilog` is the file that the `checks` ran on, if there is one.
    """

    options: CoreOptions
    parts: tuple[Part, ...]
    part_cells: dict[str, int]
    sizes: tuple[SizeRow, ...]
    latency: int
    interval: int
    verilog: Path | None
    edited: bool
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class _Planned:
    parts: tuple[Part, ...]
    part_cells: dict[str, int]
    figures: dict[str, Any]


def describe_hardware(
    model: Model, rtl: PathLike | None, build: PathLike | None, family: str | None
) -> Hardware:
    design = None if rtl is None else read_design(rtl)
    built = None if build is None else read_build(build)
    for folder, record in ((rtl, design and design.manifest), (build, built)):
        if record and record.model_id != model_id(model):
            raise HwmadError(
                f"{folder} was made from another model: make it again from this one, or leave it out"
            )
    options = (
        design.manifest.options if design else CoreOptions(family=family or _trained_for(model))
    )
    if family not in (None, options.family):
        raise HwmadError(
            f"the Verilog in {rtl} is for the family {options.family}: leave out --family"
        )
    verilog = Path(rtl, design.manifest.verilog_file) if rtl and design else None
    checks = tuple(recorded_checks(verilog)) if verilog else ()
    interval = max(design.manifest.interval, design.manifest.beats) if design else 1
    planned = _folded(model, options, options.fold) if options.fold else _parallel(model, options)
    sizes = [_size(f"Estimate for {options.family}", planned.figures, interval)]
    sizes += [
        _size(f"Measured: {check.summary}", check.figures, interval)
        for check in checks
        if "cells" in check.figures
    ]
    if built:
        # The link, not the core, sets a board's rate.
        sizes.append(_size(f"Measured: the {built.board} build, with its link", vars(built), None))
    latency = design.manifest.latency if design else options.stages_for(model) or 0
    edited = bool(design and design.is_edited)
    return Hardware(
        options,
        planned.parts,
        planned.part_cells,
        tuple(sizes),
        latency,
        interval,
        verilog,
        edited,
        checks,
    )


def _size(source: str, figures: dict[str, Any], interval: int | None) -> SizeRow:
    cells, flip_flops, block_rams, mhz = (
        figures.get(name) for name in ("cells", "flip_flops", "block_rams", "fmax")
    )
    return SizeRow(
        source,
        cells,
        flip_flops,
        block_rams,
        mhz,
        float(f"{1e6 * mhz / interval:.3g}") if mhz and interval else None,
    )


def _trained_for(model: Model) -> str:
    family: str = model.training.get("family", "generic")
    return family


def _names(model: Model) -> list[str]:
    return [
        "Encoder",
        *(f"Layer {number}" for number in range(1, len(model.network.layers) + 1)),
        "Argmax",
    ]


def _parallel(model: Model, options: CoreOptions) -> _Planned:
    circuit = plan(
        model, family=options.family, stages=options.stages_for(model) or 0, scores=options.scores
    )
    names = _names(model)
    stages: dict[int, list[int]] = {}
    for part, stage in zip(circuit.block_parts, circuit.block_stages, strict=True):
        stages.setdefault(part, []).append(stage)
    parts = tuple(
        Part(names[index], min(stages[index]), max(stages[index])) for index in sorted(stages)
    )
    fmax = circuit.timing.fmax(max(1, circuit.stages))
    size = parallel_size(circuit, options.bus_width)
    part_cells = {names[index]: circuit.part_cells[index] for index in sorted(stages)}
    return _Planned(
        parts,
        part_cells | _shell(size.cells - sum(part_cells.values())),
        vars(size) | {"fmax": fmax},
    )


def _shell(cells: int) -> dict[str, int]:
    return {"Handshake and registers": cells} if cells > 0 else {}


def _folded(model: Model, options: CoreOptions, clocks: int) -> _Planned:
    folding = fold(model, clocks, scores=options.scores, stages=options.stages)
    starts = list(accumulate((layer.latency for layer in folding.layers), initial=0))
    parts = tuple(
        Part(name, first, end - 1)
        for name, (first, end) in zip(_names(model)[1:], pairwise(starts), strict=False)
    )
    whole = folded_size(model, folding, options.family, options.bus_width)
    encoder = estimate(model, options.family).encoder
    return _Planned(
        parts, {"Encoder": encoder, "Layers and loader": whole.cells - encoder}, vars(whole)
    )
