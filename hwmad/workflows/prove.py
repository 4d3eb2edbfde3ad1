"""Prove that a core's Verilog is its model, for every input."""

from dataclasses import dataclass
from pathlib import Path

from hwmad.arithmetic import ceil_div
from hwmad.circuit.options import CoreOptions
from hwmad.errors import HwmadError
from hwmad.export.certificate import read_checked_circuit, read_checked_parts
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
from hwmad.verify.netlist.sums import AdderGraph, SumGraph
from hwmad.verify.proof.findings import Proof
from hwmad.verify.proof.folded import prove_folded
from hwmad.verify.proof.parallel import documented_ports, prove_parallel, prove_plain
from hwmad.verify.proof.scanning.verdict import prove_scanning

_OUTCOMES: dict[str, Outcome] = {"proved": "passed", "refuted": "failed", "unknown": "unknown"}


def prove(
    model: ModelSource,
    *,
    rtl: PathLike | None = None,
    style: str | None = None,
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
    style
        Without `rtl`, the style of that core: "small", which is the default, or "plain".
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
    if rtl is not None and style is not None:
        raise HwmadError(f"the core in {rtl} is already made: leave out --style")
    model = as_model(model)
    if rtl is None:
        design = make_design(model, CoreOptions(style=style or CoreOptions.style))
        return _Prover(model, design.manifest, None, timeout, progress).prove(
            design.verilog.encode()
        )

    manifest = read_manifest(rtl)
    path = Path(rtl, manifest.verilog_file)
    proof = _Prover(model, manifest, Path(rtl), timeout, progress).prove(read_verilog(path))

    # Right Verilog is not enough. The same weights can go with other scales, categories or
    # classes, and only the folder's other files show those.
    foreign_file = file_of_another_model(Path(rtl), manifest, model_id(model))
    if foreign_file is None:
        scope = "every stream" if model.scan else f"all 2^{model.encoding.width} inputs"
        summary = f"the Verilog against the model, for {scope}"
        record_check(path, "prove", _OUTCOMES[proof.verdict], summary)
    elif proof.verdict != "refuted":
        raise HwmadError(
            f"{foreign_file} was emitted from another model: "
            "give that model, or emit this one again"
        )
    return proof


@dataclass(frozen=True)
class _Prover:
    """All that a proof needs, apart from the Verilog. `folder` may hold a saved certificate."""

    model: Model
    manifest: Manifest
    folder: Path | None
    timeout: float
    progress: Progress

    def prove(self, verilog: bytes) -> Proof:
        """A file outside the subset is never proved, but is refuted if Yosys reads it as wrong."""
        fault = subset_fault(verilog, memories=self.manifest.may_have_memories)
        if fault is None:
            return self._prove_as_yosys_reads_it(verilog)

        try:
            proof = self._prove_as_yosys_reads_it(verilog)
            if proof.verdict == "refuted":
                return proof
        except UnreadableVerilogError:
            # Yosys cannot read all of Verilog. Only a real syntax error counts as bad input.
            if not is_verilog(verilog):
                raise
        return _unknown(
            self.manifest.name,
            f"anything, since {fault}. That is outside the subset of Verilog in docs/proof.md",
        )

    def _prove_as_yosys_reads_it(self, verilog: bytes) -> Proof:
        try:
            if self.model.scan:
                return self._prove_scanning(verilog)
            if self.manifest.options.is_plain and (proof := self._prove_by_sums(verilog)):
                return proof
            return self._prove_by_gates(verilog)
        except UnsupportedVerilogError as error:
            return _unknown(self.manifest.name, f"anything, since {error}")

    def _prove_by_sums(self, verilog: bytes) -> Proof | None:
        """The proof of a plain core, or None if its gates must decide what is wrong with it."""
        self.progress("Reading the Verilog's sums with Yosys", None)
        netlist = parse_netlist(verilog, self.manifest.name, graph=SumGraph())
        if _port_fault(self.model, self.manifest, netlist):
            return None
        return prove_plain(self.model, self.manifest, netlist, progress=self.progress)

    def _prove_by_gates(self, verilog: bytes) -> Proof:
        model = self.model
        manifest = self.manifest
        progress = self.progress
        progress("Reading the Verilog with Yosys", None)
        netlist = parse_netlist(verilog, manifest.name)

        if verdict := self._verdict_on_wrong_ports(netlist):
            return verdict
        if manifest.fold:
            return prove_folded(model, manifest, netlist, progress=progress)

        progress("Checking the saved certificate", None)
        saved = read_checked_circuit(model, manifest, self.folder) if self.folder else None
        return prove_parallel(
            model, manifest, netlist, seconds=self.timeout, checked=saved, progress=progress
        )

    def _prove_scanning(self, verilog: bytes) -> Proof:
        model = self.model
        manifest = self.manifest
        self.progress("Reading the Verilog with Yosys", None)
        graph = AdderGraph() if manifest.options.is_plain else None
        netlist = parse_netlist(verilog, manifest.name, graph=graph)
        if verdict := self._verdict_on_wrong_ports(netlist):
            return verdict

        self.progress("Checking the saved certificate", None)
        saved = read_checked_parts(model, manifest, self.folder) if self.folder else None
        return prove_scanning(
            model,
            manifest,
            netlist,
            verilog,
            seconds=self.timeout,
            planned=saved.network if saved else None,
            progress=self.progress,
        )

    def _verdict_on_wrong_ports(self, netlist: Netlist) -> Proof | None:
        fault = _port_fault(self.model, self.manifest, netlist)
        if fault is None:
            return None
        if self.manifest.model_id != model_id(self.model):
            raise HwmadError(
                f"this core was emitted from another model ({fault}): "
                "give that model, or emit this one"
            )
        return _unknown(netlist.name, f"the ports are the documented ones ({fault})")


def _port_fault(model: Model, manifest: Manifest, netlist: Netlist) -> str | None:
    """The first way in which the model, the manifest and the file disagree about the ports."""
    window = (model.scan.window, model.scan.hop) if model.scan else (None, None)
    if window != (manifest.window, manifest.hop):
        return "the model and the core have different windows"
    if model.scan:
        manifest.options.check_suits(model)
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
