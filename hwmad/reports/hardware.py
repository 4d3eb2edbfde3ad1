"""What the report says of the core: the planner's estimates, and what tools have measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hwmad.circuit.estimate import estimate
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.circuit.scanning.machine import plan_machine
from hwmad.cost.core import folded_size, parallel_size
from hwmad.cost.scan import machine_size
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
    """The part `name` of the core works on a sample in clocks `first` to `last`, counted from 0."""

    name: str
    first: int
    last: int


@dataclass(frozen=True)
class SizeRow:
    """One estimate or measurement of size and speed. A figure that it lacks is None.

    Attributes
    ----------
    source
        Where the figures come from, in words.
    cells, flip_flops, block_rams
        The logic cells, flip-flops and block RAMs that are used.
    mhz
        The highest clock frequency.
    samples_a_second
        The throughput at that frequency.
    """

    source: str
    cells: int | None
    flip_flops: int | None
    block_rams: int | None
    mhz: float | None
    samples_a_second: float | None


@dataclass(frozen=True)
class Hardware:
    """The report's figures on a core.

    Attributes
    ----------
    options
        The options that the core was, or would be, emitted with.
    parts
        When each part of the core works.
    part_cells
        The estimated logic cells of each part, by name.
    sizes
        The planner's estimate, and then any measurements.
    latency
        The clocks from a sample, or a window's last, to its result.
    interval
        The clocks from one sample to the next.
    verilog
        The core's Verilog file, if a folder was given.
    edited
        Whether that file was changed after hwmad wrote it.
    checks
        The checks that have run on that file as it is now.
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
    """The planner's share of `Hardware`. `figures` has the keys that `_size_row` reads.

    Only a scanning core has a `latency` here, since that depends on its plan.
    """

    parts: tuple[Part, ...]
    part_cells: dict[str, int]
    figures: dict[str, Any]
    latency: int | None = None


def describe_hardware(
    model: Model, rtl: PathLike | None, build: PathLike | None, family: str | None
) -> Hardware:
    """Gather what is known of a model's core.

    Parameters
    ----------
    model
        The model, which needs integer weights.
    rtl
        A folder that `emit` wrote. If None, the core is the one that `emit` would make.
    build
        A folder that `build` wrote, or None.
    family
        The FPGA family. If None, it is that of `rtl`, or else the one the model was trained for.
    """
    design = None if rtl is None else read_design(rtl)
    built = None if build is None else read_build(build)
    if design:
        _check_same_model(model, design.manifest.model_id, rtl)
    if built:
        _check_same_model(model, built.model_id, build)

    if design:
        options = design.manifest.options
        if family not in (None, options.family):
            raise HwmadError(
                f"the Verilog in {rtl} is for the family {options.family}: leave out --family"
            )
        latency = design.manifest.latency
        # A sample that arrives in several beats takes at least that many clocks.
        interval = max(design.manifest.interval, design.manifest.beats)
    else:
        options = CoreOptions(family=family or model.training.get("family", "generic"))
        latency = options.stages_for(model) or 0
        interval = 1
    verilog = Path(rtl, design.manifest.verilog_file) if rtl and design else None
    checks = tuple(recorded_checks(verilog)) if verilog else ()

    if model.scan:
        planned = _scanning(model, options)
    elif options.fold:
        planned = _folded(model, options, options.fold)
    else:
        planned = _parallel(model, options)
    # The plain style has no estimate. That of the small style still shows where its cells go.
    subject = f"the small style on {options.family}" if options.is_plain else options.family
    sizes = [_size_row(f"Estimate for {subject}", planned.figures, interval)]
    for check in checks:
        if "cells" in check.figures:
            sizes.append(_size_row(f"Measured: {check.summary}", check.figures, interval))
    if built:
        # The serial link, not the core, sets a board's throughput, so none is given.
        source = f"Measured: the {built.board} build, with its link"
        sizes.append(_size_row(source, vars(built), interval=None))

    return Hardware(
        options=options,
        parts=planned.parts,
        part_cells=planned.part_cells,
        sizes=tuple(sizes),
        latency=latency if design else planned.latency or latency,
        interval=interval,
        verilog=verilog,
        edited=bool(design and design.is_edited),
        checks=checks,
    )


def _check_same_model(model: Model, recorded_id: str, folder: PathLike | None) -> None:
    if recorded_id != model_id(model):
        raise HwmadError(
            f"{folder} was made from another model: make it again from this one, or leave it out"
        )


def _size_row(source: str, figures: Mapping[str, Any], interval: int | None) -> SizeRow:
    mhz = figures.get("fmax")
    samples_a_second = None
    if mhz and interval:
        samples_a_second = float(f"{1e6 * mhz / interval:.3g}")  # To three significant digits.
    return SizeRow(
        source=source,
        cells=figures.get("cells"),
        flip_flops=figures.get("flip_flops"),
        block_rams=figures.get("block_rams"),
        mhz=mhz,
        samples_a_second=samples_a_second,
    )


def _names_after_the_encoder(model: Model) -> list[str]:
    layers = [f"Layer {number}" for number in range(1, len(model.network.layers) + 1)]
    return [*layers, "Argmax"]


def _parallel(model: Model, options: CoreOptions) -> _Planned:
    """The plan of a core that has logic for every unit."""
    circuit = plan(
        model, family=options.family, stages=options.stages_for(model) or 0, scores=options.scores
    )
    stages_of_part: dict[int, list[int]] = {}
    for part, stage in zip(circuit.block_parts, circuit.block_stages, strict=True):
        stages_of_part.setdefault(part, []).append(stage)

    names = ["Encoder", *_names_after_the_encoder(model)]
    parts = []
    part_cells = {}
    for part, stages in sorted(stages_of_part.items()):
        parts.append(Part(name=names[part], first=min(stages), last=max(stages)))
        part_cells[names[part]] = circuit.part_cells[part]

    size = parallel_size(circuit, options.bus_width)
    other_cells = size.cells - sum(part_cells.values())
    if other_cells > 0:
        part_cells["Handshake and registers"] = other_cells

    figures = vars(size) | {"fmax": circuit.timing.fmax(max(1, circuit.stages))}
    return _Planned(parts=tuple(parts), part_cells=part_cells, figures=figures)


def _scanning(model: Model, options: CoreOptions) -> _Planned:
    """The plan of a core that slides its network along a stream. Sizes are the small style's."""
    machine = plan_machine(model, options)
    clocks = {
        "Delay line": 1,
        "Network": machine.stages,
        "Accumulators": 1 + machine.keeps_totals,
        "Argmax": machine.argmax_clocks,
    }
    parts = []
    first = 0
    for name, count in clocks.items():
        parts.append(Part(name=name, first=first, last=first + count - 1))
        first += count

    small = plan_machine(model, replace(options, style="small")) if options.is_plain else machine
    assert small.parts is not None
    size = machine_size(small)
    spare = small.fabric.spare_cells
    part_cells = {
        "Encoder": small.parts.cuts.cells - spare,
        "Network": small.parts.network.cells - spare,
    }
    part_cells["Delay line, accumulators, argmax and handshake"] = size.cells - sum(
        part_cells.values()
    )
    return _Planned(
        parts=tuple(parts), part_cells=part_cells, figures=vars(size), latency=machine.latency
    )


def _folded(model: Model, options: CoreOptions, clocks: int) -> _Planned:
    """The plan of a core that keeps its weights in RAM, and takes several clocks for a sample."""
    folding = fold(model, clocks, scores=options.scores, stages=options.stages)
    parts = []
    first = 0
    for name, layer in zip(_names_after_the_encoder(model), folding.layers, strict=False):
        parts.append(Part(name=name, first=first, last=first + layer.latency - 1))
        first += layer.latency

    size = folded_size(model, folding, options.family, options.bus_width)
    encoder_cells = estimate(model, options.family).encoder
    part_cells = {"Encoder": encoder_cells, "Layers and loader": size.cells - encoder_cells}
    return _Planned(parts=tuple(parts), part_cells=part_cells, figures=vars(size))
