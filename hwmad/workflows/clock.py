"""Find the fewest pipeline stages with which a core meets a clock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import isfinite
from typing import NamedTuple

from hwmad.circuit.options import CoreOptions
from hwmad.circuit.passes.stages import Timing
from hwmad.circuit.plan import plan, plan_counts
from hwmad.circuit.scanning.speed import machine_fmax
from hwmad.errors import HwmadError, MissingToolError
from hwmad.export.design import GeneratedDesign, make_design
from hwmad.fpga.synthesis import measure, measuring_tools
from hwmad.model.model import Model
from hwmad.progress import Progress
from hwmad.targets import find_target

_PLACED_MARGIN = 1.05
"""Another seed, or the design around the core, moves nextpnr's figure by a few per cent."""
_ESTIMATED_MARGIN = 1.2
"""The planner's delay model is less certain than that."""


@dataclass(frozen=True, kw_only=True)
class Clocked:
    """How a core meets a clock.

    Attributes
    ----------
    wanted
        The clock that was asked for, in MHz.
    fmax
        The fastest clock that the core can follow, in MHz.
    device
        The chip on which nextpnr found `fmax`. None if it is an estimate from the delay model.
    """

    wanted: float
    fmax: float
    device: str | None


class ClockedDesign(NamedTuple):
    """A `design` with some number of stages, and its speed, `clocked`."""

    design: GeneratedDesign
    clocked: Clocked

    @property
    def speedup_needed(self) -> float:
        """How many times faster it must be to meet the clock with a margin. 1 or less is enough."""
        margin = _PLACED_MARGIN if self.clocked.device else _ESTIMATED_MARGIN
        return self.clocked.wanted * margin / self.clocked.fmax


def meet_clock(model: Model, options: CoreOptions, mhz: float, progress: Progress) -> ClockedDesign:
    """The core with the fewest stages that meets a clock.

    The planner's delay model proposes each number of stages. If nextpnr has the family, and the
    design fits its chip, nextpnr judges it. Otherwise the delay model does.

    Parameters
    ----------
    model
        The model to build.
    options
        The core's other options. They must set neither `stages` nor `fold`.
    mhz
        The clock.
    progress
        Is told of each run of the tools.
    """
    if not (isfinite(mhz) and mhz > 0):
        raise HwmadError(f"the clock must be a number of MHz above 0, not {mhz}")
    if options.stages is not None or options.fold is not None:
        raise HwmadError(
            "a clock chooses the stages of a parallel core: "
            "leave out --stages and --fold, or --clock"
        )
    if options.is_plain:
        raise HwmadError(
            "hwmad has no delay model for the plain style: give --stages in place of --clock, "
            "and measure the core with --synth"
        )
    timing = _timing(model, options)
    can_place = _can_place(options.family)

    @cache
    def attempt(stages: int) -> ClockedDesign:
        def show(doing: str, share: float | None) -> None:
            progress(f"Trying {stages} stages. {doing}", share)

        design = make_design(model, replace(options, stages=stages))
        fmax = machine_fmax(design.machine) if design.machine else timing.fmax(stages)
        clocked = Clocked(wanted=mhz, fmax=fmax, device=None)
        if can_place:
            measured = measure(design.verilog, options.name, options.family, progress=show)
            if measured.fmax:
                clocked = Clocked(wanted=mhz, fmax=measured.fmax, device=measured.device)
        return ClockedDesign(design, clocked)

    return _search(attempt, timing, mhz)


def _timing(model: Model, options: CoreOptions) -> Timing:
    """The delay model of the logic that the stages divide."""
    if model.scan:
        fabric = find_target(options.family).fabric
        network, _ = plan_counts(model.hardware, fabric, scores=options.scores)
        return network.timing
    return plan(model, family=options.family, stages=1, scores=options.scores).timing


def _search(attempt: Callable[[int], ClockedDesign], timing: Timing, mhz: float) -> ClockedDesign:
    """Add stages until the clock is met, and then take away any that were not needed."""
    stages = timing.fewest_stages(mhz)
    too_few = 0  # The most stages that are known to miss the clock.
    while attempt(stages).speedup_needed > 1 and stages < timing.most_stages:
        # Ask the delay model for the same speedup over its own figure, which corrects its error.
        aim = timing.fmax(stages) * attempt(stages).speedup_needed
        too_few = stages
        stages = max(stages + 1, timing.fewest_stages(aim))

    if attempt(stages).speedup_needed > 1:
        last_tried = [too_few, stages] if too_few else [stages]
        return _without_margin([attempt(count) for count in last_tried], mhz)

    while stages - 1 > too_few and attempt(stages - 1).speedup_needed <= 1:
        stages -= 1
    return attempt(stages)


def _without_margin(attempts: list[ClockedDesign], mhz: float) -> ClockedDesign:
    """Where no core has the margin, the fastest will do if it meets the clock at all."""
    fastest = max(attempts, key=lambda attempt: attempt.clocked.fmax)
    design, clocked = fastest
    if clocked.fmax >= mhz:
        return fastest

    source = f"nextpnr, {clocked.device}" if clocked.device else "an estimate"
    raise HwmadError(
        f"no pipelining can meet {mhz:g} MHz: {design.manifest.stages} stages reach "
        f"{clocked.fmax:.0f} MHz ({source}), and more do not help. Ask for a slower clock"
    )


def _can_place(family: str) -> bool:
    """Whether nextpnr can judge the family's cores here. Portable logic has no chip of its own."""
    target = find_target(family)
    if target.is_portable or not target.synthesis.placer:
        return False
    try:
        measuring_tools(family)
    except MissingToolError:
        return False
    return True
