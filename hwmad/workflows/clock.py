"""Find the fewest pipeline stages with which a core meets a clock."""

from dataclasses import dataclass, replace
from functools import cache
from math import isfinite

from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.errors import HwmadError, MissingToolError
from hwmad.export.design import Design, make_design
from hwmad.fpga.synthesis import measure, measuring_tools
from hwmad.model.model import Model
from hwmad.progress import Progress
from hwmad.targets import find_target

_PLACED_MARGIN = 1.05
"""Another seed, or the design around the core, moves nextpnr's figure by a few per cent."""
_ESTIMATED_MARGIN = 1.2


@dataclass(frozen=True)
class Clocked:
    """`fmax` is in MHz. It is nextpnr's on `device`, or, with no device, an estimate from the delay model."""

    wanted: float
    fmax: float
    device: str | None


def meet_clock(
    model: Model, options: CoreOptions, mhz: float, progress: Progress
) -> tuple[Design, Clocked]:
    """The delay model proposes. Where nextpnr has the family and the design fits, nextpnr decides."""
    if not (isfinite(mhz) and mhz > 0):
        raise HwmadError(f"the clock must be a number of MHz above 0, not {mhz}")
    if options.stages is not None or options.fold is not None:
        raise HwmadError(
            "a clock chooses the stages of a parallel core: leave out --stages and --fold, or --clock"
        )
    timing = plan(model, family=options.family, stages=1, scores=options.scores).timing
    target = find_target(options.family)
    placing = (
        bool(target.synthesis.placer) and not target.is_portable and _has_tools(options.family)
    )

    @cache
    def attempt(stages: int) -> tuple[Design, Clocked]:
        design = make_design(model, replace(options, stages=stages))
        if placing:
            found = measure(
                design.verilog,
                options.name,
                options.family,
                progress=lambda doing, share: progress(f"Trying {stages} stages. {doing}", share),
            )
            if found.fmax:
                return design, Clocked(mhz, found.fmax, found.device)
        return design, Clocked(mhz, timing.fmax(stages), None)

    def shortfall(stages: int) -> float:
        clocked = attempt(stages)[1]
        return mhz * (_PLACED_MARGIN if clocked.device else _ESTIMATED_MARGIN) / clocked.fmax

    stages, failed = timing.fewest_stages(mhz), 0
    while shortfall(stages) > 1 and stages < timing.most_stages:
        stages, failed = (
            max(stages + 1, timing.fewest_stages(timing.fmax(stages) * shortfall(stages))),
            stages,
        )
    if shortfall(stages) > 1:
        tried = [count for count in (failed, stages) if count]
        design, clocked = max(map(attempt, tried), key=lambda result: result[1].fmax)
        if clocked.fmax >= mhz:
            return design, clocked
        source = f"nextpnr, {clocked.device}" if clocked.device else "an estimate"
        raise HwmadError(
            f"no pipelining can meet {mhz:g} MHz: {design.manifest.stages} stages reach {clocked.fmax:.0f} MHz "
            f"({source}), and more do not help. Ask for a slower clock"
        )
    while stages - 1 > failed and shortfall(stages - 1) <= 1:
        stages -= 1
    return attempt(stages)


def _has_tools(family: str) -> bool:
    try:
        return bool(measuring_tools(family))
    except MissingToolError:
        return False
