"""Which tools are present, and how to install the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from hwmad.errors import MissingToolError
from hwmad.extras import require
from hwmad.fpga.tools import EXTRAS, find_tool
from hwmad.verify.simulators.table import SIMULATORS, find_simulator

_USES = {"yosys": "synthesis, and the primitives' models"}
_PROGRAMS = {"openFPGALoader": "flash", "icebox_vlog": "simulating an iCE40 bitstream"}
_PACKAGES = {
    "onnx": ("onnx", "ONNX import and export"),
    "onnxruntime": ("onnx", "checking an ONNX import"),
    "matplotlib": ("plots", "report, sweep and study"),
    "distributed": ("dask", "sweep --scheduler"),
}


@dataclass(frozen=True)
class Finding:
    """`remedy` is None for what is present. `path` is where a program was found."""

    name: str
    use: str
    path: str | None = None
    remedy: str | None = None

    @property
    def found(self) -> bool:
        return self.remedy is None


def doctor() -> tuple[Finding, ...]:
    """Look for every optional tool. None is run, except to ask Verilator for its version."""
    programs = {
        name: _USES.get(extra, f"{extra} boards") for name, extra in EXTRAS.items()
    } | _PROGRAMS
    return (
        *(
            _look(name, f"cosim --simulator {name}", partial(find_simulator, name))
            for name in SIMULATORS
        ),
        *(_look(name, use, partial(find_tool, name)) for name, use in programs.items()),
        *(
            _look(name, use, partial(require, name, extra=extra))
            for name, (extra, use) in _PACKAGES.items()
        ),
    )


def _look(name: str, use: str, find: Callable[[], object]) -> Finding:
    try:
        return Finding(name, use, path=getattr(find(), "path", None))
    except MissingToolError as error:
        return Finding(name, use, remedy=str(error))
