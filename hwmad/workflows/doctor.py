"""Which tools are present, and how to install the rest."""

from dataclasses import dataclass

from hwmad.errors import MissingToolError
from hwmad.extras import require
from hwmad.fpga.tools import EXTRAS, find_tool
from hwmad.verify.simulators.table import SIMULATORS, find_simulator


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What `doctor` found out about one optional tool.

    Attributes
    ----------
    name
        The simulator, program or Python package.
    use
        What hwmad needs it for.
    path
        Where it is, if it is one of the FPGA programs and was found.
    remedy
        How to install it, or None if it is present.
    """

    name: str
    use: str
    path: str | None = None
    remedy: str | None = None

    @property
    def found(self) -> bool:
        """Whether it is present."""
        return self.remedy is None


def doctor() -> tuple[Finding, ...]:
    """Look for every optional tool. None is run, except to ask Verilator for its version.

    Returns
    -------
    tuple of Finding
        One for each simulator, each program and each Python package.
    """
    findings = [_simulator(name) for name in SIMULATORS]
    for name, extra in EXTRAS.items():
        use = "synthesis, and the primitives' models" if name == "yosys" else f"{extra} boards"
        findings.append(_program(name, use=use))
    findings += [
        _program("openFPGALoader", use="flash"),
        _program("icebox_vlog", use="simulating an iCE40 bitstream"),
        _package("onnx", extra="onnx", use="ONNX import and export"),
        _package("onnxruntime", extra="onnx", use="checking an ONNX import"),
        _package("matplotlib", extra="plots", use="report, sweep and study"),
        _package("distributed", extra="dask", use="sweep --scheduler"),
    ]
    return tuple(findings)


def _simulator(name: str) -> Finding:
    use = f"cosim --simulator {name}"
    try:
        find_simulator(name)
    except MissingToolError as error:
        return Finding(name=name, use=use, remedy=str(error))
    return Finding(name=name, use=use)


def _program(name: str, *, use: str) -> Finding:
    try:
        tool = find_tool(name)
    except MissingToolError as error:
        return Finding(name=name, use=use, remedy=str(error))
    return Finding(name=name, use=use, path=tool.path)


def _package(name: str, *, extra: str, use: str) -> Finding:
    try:
        require(name, extra=extra)
    except MissingToolError as error:
        return Finding(name=name, use=use, remedy=str(error))
    return Finding(name=name, use=use)
