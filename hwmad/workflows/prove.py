"""Prove that a core's Verilog is its model, for every input."""

from pathlib import Path

from hwmad.arithmetic import ceil_div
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
from hwmad.verify.netlist.netlist import parse_netlist, read_verilog
from hwmad.verify.netlist.rtlil import UnreadableVerilogError, UnsupportedVerilogError
from hwmad.verify.netlist.structure import Netlist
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
    """Prove that a core gives its model's result for every input, and keeps the stream's rules.

    Parameters
    ----------
    model
        A model, or the path of its file.
    rtl
        A folder that `emit` wrote. The verdict is recorded there, for `report`. By default, a core
        with the default options is emitted in memory and proved.
    timeout
        How many seconds the SAT solver may search. A file whose logic is as it was emitted needs
        no search.
    progress
        Is called with the name of each step and, where it is known, the fraction that is done.

    Returns
    -------
    Proof
        The verdict, the claims that were and were not shown, and any counterexample. A folded core
        is never called proved.

    Raises
    ------
    HwmadError
        If the folder cannot be read or the file is not Verilog. Also if the folder was emitted
        from another model, unless its Verilog is refuted.
    """
    model = as_model(model)
    if rtl is None:
        design = make_design(model, CoreOptions())
        return _prove_text(model, design.manifest, design.verilog.encode(), timeout, progress)

    manifest = read_manifest(rtl)
    path = Path(rtl, manifest.verilog_file)
    proof = _prove_text(model, manifest, read_verilog(path), timeout, progress)

    # Right Verilog is not enough. The same weights can go with other scales, categories or
    # classes, and only the folder's other files show those.
    foreign_file = file_of_another_model(Path(rtl), manifest, model_id(model))
    if foreign_file is None:
        summary = f"the Verilog against the model, for all 2^{model.encoding.width} inputs"
        record_check(path, "prove", _OUTCOMES[proof.verdict], summary)
    elif proof.verdict != "refuted":
        raise HwmadError(
            f"{foreign_file} was emitted from another model: "
            "give that model, or emit this one again"
        )
    return proof


def _prove_text(
    model: Model, manifest: Manifest, verilog: bytes, timeout: float, progress: Progress
) -> Proof:
    """A file outside the subset is never proved, but it is refuted if Yosys reads it as wrong."""
    fault = subset_fault(verilog, memories=bool(manifest.fold))
    if fault is None:
        return _prove_as_yosys_reads_it(model, manifest, verilog, timeout, progress)

    try:
        proof = _prove_as_yosys_reads_it(model, manifest, verilog, timeout, progress)
        if proof.verdict == "refuted":
            return proof
    except UnreadableVerilogError:
        # Yosys cannot read all of Verilog. Only a real syntax error counts as bad input.
        if not is_verilog(verilog):
            raise
    return _unknown(
        manifest.name,
        f"anything, since {fault}. That is outside the subset of Verilog in docs/proof.md",
    )


def _prove_as_yosys_reads_it(
    model: Model, manifest: Manifest, verilog: bytes, timeout: float, progress: Progress
) -> Proof:
    progress("Reading the Verilog with Yosys", None)
    try:
        netlist = parse_netlist(verilog, manifest.name)
    except UnsupportedVerilogError as error:
        return _unknown(manifest.name, f"anything, since {error}")

    if fault := _port_fault(model, manifest, netlist):
        if manifest.model_id != model_id(model):
            raise HwmadError(
                f"this core was emitted from another model ({fault}): "
                "give that model, or emit this one"
            )
        return _unknown(netlist.name, f"the ports are the documented ones ({fault})")

    if manifest.fold:
        return prove_folded(model, manifest, netlist, progress=progress)
    return prove_parallel(model, manifest, netlist, seconds=timeout, progress=progress)


def _port_fault(model: Model, manifest: Manifest, netlist: Netlist) -> str | None:
    """The first way in which the model, the manifest and the file disagree about the ports."""
    width = model.encoding.width
    beats = ceil_div(width, manifest.bus_width or width)
    if manifest.input_width != width or manifest.beats != beats:
        return (
            f"the model takes {width} bits, "
            f"and the core {manifest.input_width} in {manifest.beats} beats"
        )

    # The proof relies on the documented ports, and the simulation of a counterexample on the
    # manifest's. A folded core's ports are later compared with those of a core that is built again.
    documented = manifest.ports if manifest.fold else documented_ports(model, manifest)
    return netlist.port_fault(documented) or netlist.port_fault(manifest.ports)


def _unknown(module: str, unproved_claim: str) -> Proof:
    return Proof(verdict="unknown", module=module, unproved=(unproved_claim,))
