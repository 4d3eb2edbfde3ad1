"""Run Yosys and nextpnr: in a scratch folder, once for each design, and past a stuck router.

Both tool flows use this module: `flow.py` makes bitstreams, and `synthesis.py` measures cores.
"""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from hwmad.cache import cached, locked
from hwmad.files import digest
from hwmad.fpga.tools import Tool, ToolError
from hwmad.progress import Progress

Result = TypeVar("Result")

NEXTPNR_LOG = "nextpnr.log"

_SEEDS = 3
"""How many placements to try before changing the router."""
_STUCK_ITERATION = 300
"""router2 never gives up by itself, so it counts as stuck once its log shows this iteration."""
_NO_ROOM = re.compile(
    r"(unable|failed) to (place|expand|find legal)|no BELs remaining|utilisation limit",
    re.IGNORECASE,
)


class OverfullError(ToolError):
    """nextpnr found no room for the design."""


class UnroutedError(ToolError):
    """nextpnr did not finish routing the design."""


@dataclass(frozen=True)
class JobResult(Generic[Result]):
    """The `value` that a job returned, and whether it came `from_cache`."""

    value: Result
    from_cache: bool


def run_cached(
    job: Callable[[Path], Result],
    *,
    kind: str,
    inputs: Sequence[str | bytes],
    tools: Sequence[Tool],
    progress: Progress,
) -> JobResult[Result]:
    """Run a job in a scratch folder, unless the cache has its result.

    If another process is running the same job, this one waits, and then takes its result.

    Parameters
    ----------
    job
        Runs the tools in the empty folder that it is given. The folder is deleted afterwards.
    kind
        The part of the cache in which to keep the result.
    inputs
        Everything that the result depends on, apart from the tools.
    tools
        The tools whose versions the result depends on.
    progress
        Is told that the tools are starting.
    """
    progress("Starting the tools (their first run ever takes about a minute)", None)
    key = digest(*inputs, *(tool.version() for tool in tools))
    from_cache = True

    def run_in_scratch() -> Result:
        nonlocal from_cache
        from_cache = False
        with tempfile.TemporaryDirectory(prefix="hwmad-") as scratch:
            return job(Path(scratch))

    with locked(key):
        value = cached(kind, key, run_in_scratch)
    return JobResult(value, from_cache)


def place_and_route(
    nextpnr: Tool, arguments: Sequence[str], *, folder: Path, seed: int, minutes: float
) -> None:
    """Run nextpnr, and start it again whenever its router gets stuck.

    With some placements, nextpnr's router2 gives two nets the same wire for ever. Another seed
    gives another placement. The last resort is router1, which is much slower on this logic.

    Parameters
    ----------
    nextpnr
        The program for the design's family.
    arguments
        Its arguments. This function sets `--seed` and `--log`.
    folder
        Where to run it. The log of the last attempt is left there as `NEXTPNR_LOG`.
    seed
        The placer's seed for the first attempt.
    minutes
        How long each attempt may take.

    Raises
    ------
    OverfullError
        If the design does not fit the chip.
    UnroutedError
        If an attempt runs out of time, or if every attempt gets stuck.
    """
    log = folder / NEXTPNR_LOG

    def is_stuck() -> bool:
        return log.exists() and f"iter={_STUCK_ITERATION} " in log.read_text()

    for attempt in _attempts(arguments, seed):
        log.unlink(missing_ok=True)
        try:
            nextpnr.run(*attempt, folder=folder, timeout=60 * minutes, stuck=is_stuck)
            return
        except subprocess.TimeoutExpired:
            if not is_stuck():
                break  # It was only slow, and another attempt would be as slow.
        except ToolError as error:
            if _NO_ROOM.search(str(error)):
                raise OverfullError(str(error)) from error
            raise

    raise UnroutedError(
        f"{nextpnr.name} had not finished after {minutes:g} minutes. "
        "The design is most likely too crowded to route: build it with a larger --fold, "
        "or train a smaller model with `hwmad train --board`"
    )


def _attempts(arguments: Sequence[str], seed: int) -> Iterator[list[str]]:
    """The arguments of each attempt: some seeds with the given router, then one with router1."""
    logged = _with_option(arguments, "--log", NEXTPNR_LOG)
    for retry in range(_SEEDS):
        yield _with_option(logged, "--seed", str(seed + retry))

    last = _with_option(logged, "--seed", str(seed + _SEEDS))
    yield _with_option(last, "--router", "router1")


def _with_option(arguments: Sequence[str], option: str, value: str) -> list[str]:
    """A copy of `arguments` in which `option` has this value. nextpnr refuses a repeated option."""
    if option not in arguments:
        return [*arguments, option, value]
    changed = list(arguments)
    changed[changed.index(option) + 1] = value
    return changed
