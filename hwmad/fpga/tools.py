"""Find and run the open FPGA tools, as native programs or as YoWASP's WebAssembly builds."""

import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hwmad.cache import locked, tool_environment
from hwmad.errors import HwmadError, MissingToolError
from hwmad.extras import install_hint
from hwmad.targets import all_targets

EXTRAS = {"yosys": "yosys"} | {
    tool: extra for target in all_targets() for tool, extra in target.tools.items()
}
"""The extra that installs each tool."""

# None stands for PATH. The others are this Python's own environment, which may not be activated.
_PLACES = (None, sysconfig.get_path("scripts"), str(Path(sys.executable).parent))
_QUOTED_LINES = 5


class ToolError(HwmadError):
    """A tool ran and failed."""


@dataclass(frozen=True)
class Tool:
    """The tool called `name`, such as "yosys", whose program is the file `path`."""

    name: str
    path: str

    @property
    def is_wasm(self) -> bool:
        """Whether it is YoWASP's WebAssembly build."""
        return Path(self.path).name.startswith("yowasp-")

    def run(
        self,
        *arguments: str,
        folder: Path,
        timeout: float | None = None,
        stuck: Callable[[], bool] = lambda: False,
    ) -> str:
        """Run the tool, and return its standard output followed by its standard error.

        Parameters
        ----------
        *arguments
            Its command line. Name files relative to `folder`: a WebAssembly tool sees no others.
        folder
            Where to run it.
        timeout
            How many seconds it may take.
        stuck
            Is called every second. If it returns True, the run ends as if it had timed out.

        Raises
        ------
        subprocess.TimeoutExpired
            If it timed out or was stuck.
        ToolError
            If it failed.
        """
        if self.is_wasm:
            self.version()  # This compiles the tool under a lock, if it has never run before.
        start = time.monotonic()

        def should_stop() -> bool:
            timed_out = timeout is not None and time.monotonic() - start > timeout
            return timed_out or stuck()

        with subprocess.Popen(
            [self.path, *arguments],
            cwd=folder,
            env=tool_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                output = _wait_for_output(process, should_stop)
            finally:
                process.kill()

        if process.returncode:
            lines = output.strip().splitlines()
            errors = [line for line in lines if "error" in line.lower()] or lines
            raise ToolError(f"{self.name} failed: " + "\n".join(errors[-_QUOTED_LINES:]))
        return output

    def version(self) -> str:
        """The line in which the tool gives its version."""
        return _version(self)


def locate(name: str) -> Tool | None:
    """The tool called `name`, or None if it is not installed.

    YoWASP's build comes first, since a system's Yosys is often years old.
    """
    return _which(name, f"yowasp-{name}") or _which(name, name)


def find_tool(name: str) -> Tool:
    """The tool called `name`. If it is missing, the error says how to install it."""
    if tool := locate(name):
        return tool
    if name in EXTRAS:
        remedy = install_hint(EXTRAS[name])
    else:
        remedy = "install it with the system's package manager"
    raise MissingToolError(f"{name} was not found: {remedy}")


def find_toolchain(*names: str) -> list[Tool]:
    """The tools with these `names`, which must read each other's files.

    Native tools are faster, and are taken if all of them are present.
    """
    native = [tool for name in names if (tool := _which(name, name))]
    if len(native) == len(names):
        return native
    return [find_tool(name) for name in names]


def _which(name: str, program: str) -> Tool | None:
    for place in _PLACES:
        if path := shutil.which(program, path=place):
            return Tool(name, path)
    return None


def _wait_for_output(process: subprocess.Popen[str], should_stop: Callable[[], bool]) -> str:
    while True:
        try:
            stdout, stderr = process.communicate(timeout=1)
            return stdout + stderr
        except subprocess.TimeoutExpired:
            if should_stop():
                raise


@cache
def _version(tool: Tool) -> str:
    # A YoWASP tool compiles itself at first use, and has no lock on its own cache.
    with locked(tool.name):
        done = subprocess.run(
            [tool.path, "-V"], env=tool_environment(), capture_output=True, text=True
        )
    lines = (done.stdout + done.stderr).splitlines()
    return next((line for line in lines if not line.startswith("Preparing to run")), "")
