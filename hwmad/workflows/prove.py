"""Prove that a core's Verilog is its model, for every input."""

from pathlib import Path

from hwmad.circuit.options import CoreOptions
from hwmad.errors import HwmadError
from hwmad.export.checks import Outcome, record_check
from hwmad.export.companions import file_of_another_model
from hwmad.export.design import make_design
from hwmad.export.manifest import Manifest, read_manifest
from hwmad.files import PathLike
from hwmad.model.file import ModelSource, as_model, model_id
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.verify.netlist.netlist import Netlist, parse_netlist, read_verilog
from hwmad.verify.netlist.rtlil import UnreadableVerilogError, UnsupportedVerilogError
from hwmad.verify.netlist.subset import is_verilog, subset_fault
from hwmad.verify.proof.findings import Proof
from hwmad.verify.proof.folded import prove_folded
from hwmad.verify.proof.parallel import documented_ports, prove_parallel

_OUTCOMES: dict[str, Outcome] = {"proved": "passed", "refuted": "failed", "unknown": "unknown"}


def prove(
    model: ModelSource,
    *,
    rtl: PathLike | None = None,
    timeout: float = 120,
    progress: Progress = silent,
) -> Proof:
    """Prove the Verilog in the folder `rtl`, or else the Verilog that `emit` writes by default.

    `timeout` bounds, in seconds, the search that a file needs if its logic is not as it was emitted.
    """
    model = as_model(model)
    if rtl is None:
        design = make_design(model, CoreOptions())
        return _prove(model, design.manifest, design.verilog.encode(), timeout, progress)
    manifest = read_manifest(rtl)
    path = Path(rtl, manifest.verilog_file)
    proof = _prove(model, manifest, read_verilog(path), timeout, progress)
    stranger = file_of_another_model(Path(rtl), manifest, model_id(model))
    if stranger is None:
        summary = f"the Verilog against the model, for all 2^{model.encoding.width} inputs"
        record_check(path, "prove", _OUTCOMES[proof.verdict], summary)
    elif proof.verdict != "refuted":
        # The same weights can go with other scales, categories or classes, which only the other files show.
        raise HwmadError(
            f"{stranger} was emitted from another model: give that model, or emit this one again"
        )
    return proof


def _prove(
    model: Model, manifest: Manifest, verilog: bytes, timeout: float, progress: Progress
) -> Proof:
    """A file outside the subset is never proved. But if what Yosys makes of it is wrong, it is refuted all the same."""
    outside = subset_fault(verilog, memories=bool(manifest.fold))
    try:
        proof = _prove_netlist(model, manifest, verilog, timeout, progress)
    except UnreadableVerilogError:
        if outside is None or not is_verilog(verilog):
            raise
    else:
        if outside is None or proof.verdict == "refuted":
            return proof
    reason = f"anything, since {outside}. That is outside the subset of Verilog in docs/proof.md"
    return Proof("unknown", manifest.name, unproved=(reason,))


def _prove_netlist(
    model: Model, manifest: Manifest, verilog: bytes, timeout: float, progress: Progress
) -> Proof:
    progress("Reading the Verilog with Yosys", None)
    try:
        netlist = parse_netlist(verilog, manifest.name)
    except UnsupportedVerilogError as error:
        return Proof("unknown", manifest.name, unproved=(f"anything, since {error}",))
    if fault := _port_fault(model, manifest, netlist):
        if manifest.model_id != model_id(model):
            raise HwmadError(
                f"this core was emitted from another model ({fault}): give that model, or emit this one"
            )
        return Proof(
            "unknown", netlist.name, unproved=(f"the ports are the documented ones ({fault})",)
        )
    if manifest.fold:
        return prove_folded(model, manifest, netlist, progress=progress)
    return prove_parallel(model, manifest, netlist, seconds=timeout, progress=progress)


def _port_fault(model: Model, manifest: Manifest, netlist: Netlist) -> str | None:
    width = model.encoding.width
    if (manifest.input_width, manifest.beats) != (
        width,
        -(-width // (manifest.bus_width or width)),
    ):
        return f"the model takes {width} bits, and the core {manifest.input_width} in {manifest.beats} beats"
    documented = manifest.ports if manifest.fold else documented_ports(model, manifest)
    return netlist.port_fault(documented) or netlist.port_fault(manifest.ports)
