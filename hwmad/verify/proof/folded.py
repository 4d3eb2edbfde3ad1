"""Prove what can be proved of a folded core. Its schedule cannot, so the verdict is never "proved"."""

from collections import Counter
from typing import Any

import numpy as np

from hwmad.circuit.certificate import CertificateError, check_encoder, check_sum
from hwmad.circuit.plan import plan_encoder
from hwmad.export.design import make_design
from hwmad.export.manifest import Manifest
from hwmad.folded.folding import Folding, counter_weights, plan_counter
from hwmad.folded.image import RamImage, bank_widths
from hwmad.logic.literals import FALSE
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.targets import find_target
from hwmad.targets.block_ram import declared_shape
from hwmad.verify.netlist.netlist import Netlist, parse_netlist
from hwmad.verify.proof.findings import Findings, Proof
from hwmad.verify.proof.sat import UndecidedError, satisfy

SAME = "apart from names, the file has the gates, registers and memories that hwmad builds for this model"
IMAGE = "the memories start with this model's weights and biases"
PARTS = "as planned, the encoder and each layer's counter are right for all inputs and all weights"
HELD = "a refused result is held until it is taken"
LEFT_TO_SIMULATION = (
    "the schedule, accumulators and readout give the model's result for every input (only sampled, as by cosim)",
    "no sample is lost, repeated or reordered (only sampled, as by cosim)",
    "loading over AXI4-Lite (not run here)",
)


def prove_folded(
    model: Model, manifest: Manifest, netlist: Netlist, *, progress: Progress = silent
) -> Proof:
    progress("Building the folded core again", None)
    design = make_design(model, manifest.options)
    folding = design.core.folding
    findings = Findings(model, manifest, netlist)
    findings.record(SAME, _structure(netlist) == _structure(parse_netlist(design.verilog.encode())))
    findings.record(IMAGE, _holds_image(netlist, model, folding, manifest.family))
    findings.record(PARTS, _parts_are_right(model, folding, manifest.family))
    findings.record(HELD, _holds_refused_results(netlist))
    findings.unproved += LEFT_TO_SIMULATION
    progress("Simulating the netlist", None)
    return findings.conclude()


def _structure(netlist: Netlist) -> tuple[Any, ...]:
    """The reader numbers nets by the paths from the outputs, so two files that differ only in names read alike."""
    memories = [
        (m.contents.shape, m.contents.tobytes(), m.offset, m.reads, m.writes)
        for m in netlist.memories
    ]
    return (
        netlist.graph.gates,
        netlist.inputs,
        netlist.outputs,
        netlist.registers,
        netlist.initial,
        memories,
    )


def _holds_image(netlist: Netlist, model: Model, folding: Folding, family: str) -> bool:
    wanted = Counter(
        (columns, *words, *[0] * (rows - len(words)))
        for layer, memories in zip(folding.layers, RamImage.of(model, folding).banks, strict=True)
        for (_, bits), banks in zip(layer.memories, memories, strict=True)
        for width, words in zip(bank_widths(bits), banks, strict=True)
        if len(words) > 1  # A single word is a register.
        for rows, columns in [declared_shape(len(words), width, find_target(family).padded_ram)]
    )
    tables = [memory.contents for memory in netlist.memories if memory.contents.max() <= 1]
    return wanted == Counter(
        (bits.shape[1], *(bits @ (1 << np.arange(bits.shape[1]))).tolist()) for bits in tables
    )


def _parts_are_right(model: Model, folding: Folding, family: str) -> bool:
    try:
        check_encoder(model.encoding, plan_encoder(model.encoding, find_target(family).fabric))
        for layer in folding.layers:
            check_sum(counter_weights(layer), plan_counter(layer, family))
    except CertificateError:
        return False
    return True


def _holds_refused_results(netlist: Netlist) -> bool:
    graph = netlist.graph
    offer = [
        bit
        for port in ("m_axis_tvalid", "m_axis_tlast", "m_axis_tdata")
        for bit in netlist.outputs[port]
    ]
    offer = graph.substitute(offer, dict.fromkeys(netlist.inputs["rst"], FALSE))
    if not netlist.registers.keys() >= set(graph.support(offer)):
        return False
    excused = graph.any([offer[0] ^ 1, *netlist.inputs["m_axis_tready"], *netlist.inputs["rst"]])
    changed = graph.differ(offer, graph.substitute(offer, netlist.registers))
    try:
        return satisfy(graph, graph.both(excused ^ 1, changed), 0) is None
    except UndecidedError:
        return False
