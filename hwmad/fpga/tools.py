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
from hwmad.progress import Progress, silent
from hwmad.targets import all_targets

EXTRAS = {"yosys": "yosys"} | {
    tool: extra for target in all_targets() for tool, extra in target.tools.items()
}
"""The extra that installs each tool."""

# PATH, and then this Python's own environment, which may not be activated.
_PLACES = (None, sysconfig.get_path("scripts"), str(Path(sys.executable).parent))


class ToolError(HwmadError):
    """A tool ran and failed."""


@dataclass(frozen=True)
class Tool:
    name: str
    path: str

    @property
    def is_wasm(self) -> bool:
        return Path(self.path).name.startswith("yowasp-")

    def run(
        self,
        *arguments: str,
        folder: Path,
        timeout: float | None = None,
        stuck: Callable[[], bool] = lambda: False,
        progress: Progress = silent,
    ) -> str:
        """Run in `folder` and return the output. Name files relative to it: WebAssembly tools see no others.

        `stuck` is asked every second, and a yes ends the run as a timeout does, with `subprocess.TimeoutExpired`.
        """
        if self.is_wasm:
            _warm(self, progress)
        pipe, start, output = subprocess.PIPE, time.monotonic(), None
        command, environment = [self.path, *arguments], tool_environment()
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=pipe, stderr=pipe, text=True
        ) as process:
            try:
                while output is None:
                    try:
                        output = "".join(process.communicate(timeout=1))
                    except subprocess.TimeoutExpired:
                        if stuck() or (timeout is not None and time.monotonic() - start > timeout):
                            raise
            finally:
                process.kill()
        if process.returncode:
            lines = output.strip().splitlines()
            errors = [line for line in lines if "error" in line.lower()] or lines
            raise ToolError(f"{self.name} failed: " + "\n".join(errors[-5:]))
        return output

    def version(self) -> str:
        return _version(self)


def locate(name: str) -> Tool | None:
    """The tool on its own. YoWASP's build comes first, since a system's lone Yosys is often years old."""
    return _which(name, f"yowasp-{name}") or _which(name, name)


def find_tool(name: str) -> Tool:
    if tool := locate(name):
        return tool
    remedy = (
        install_hint(EXTRAS[name])
        if name in EXTRAS
        else "install it with the system's package manager"
    )
    raise MissingToolError(f"{name} was not found: {remedy}")


def find_toolchain(*names: str) -> list[Tool]:
    """Tools that read each other's files. Native ones are faster, and are taken when all of them are present."""
    native = [tool for name in names if (tool := _which(name, name))]
    return native if len(native) == len(names) else [find_tool(name) for name in names]


def _which(name: str, program: str) -> Tool | None:
    for place in _PLACES:
        if path := shutil.which(program, path=place):
            return Tool(name, path)
    return None


@cache
def _version(tool: Tool) -> str:
    # A YoWASP tool compiles itself at first use, and has no lock on its own cache.
    with locked(tool.name):
        done = subprocess.run(
            [tool.path, "-V"], env=tool_environment(), capture_output=True, text=True
        )
    lines = (done.stdout + done.stderr).splitlines()
    return next((line for line in lines if not line.startswith("Preparing to run")), "")


def _warm(tool: Tool, progress: Progress) -> None:
    progress(f"Running {tool.name} (its first run ever takes about a minute)", None)
    tool.version()
