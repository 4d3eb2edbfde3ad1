"""Prove what can be proved of a folded core, which reuses its logic over many clocks.

Its schedule is only simulated, so the verdict is "refuted" or "unknown", and never "proved".
"""

from collections import Counter
from typing import Any

import numpy as np

from hwmad.circuit.certificate import CertificateError, check_encoder, check_sum
from hwmad.circuit.plan import plan_encoder
from hwmad.export.design import make_design
from hwmad.export.manifest import Manifest
from hwmad.folded.core import FoldedCore
from hwmad.folded.folding import Folding, counter_weights, plan_counter
from hwmad.folded.image import RamImage, bank_widths
from hwmad.logic.literals import FALSE, TRUE, negate
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.targets import find_target
from hwmad.targets.block_ram import declared_shape
from hwmad.verify.netlist.netlist import parse_netlist
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.findings import Findings, Proof
from hwmad.verify.proof.sat import ONE_TURN, UndecidedError, satisfy

SAME = (
    "apart from names, the file has the gates, registers and memories "
    "that hwmad builds for this model"
)
IMAGE = "the memories start with this model's weights and biases"
PARTS = "as planned, the encoder and each layer's counter are right for all inputs and all weights"
HELD = "a refused result is held until it is taken"
LEFT_TO_SIMULATION = (
    "the schedule, accumulators and readout give the model's result for every input "
    "(only sampled, as by cosim)",
    "no sample is lost, repeated or reordered (only sampled, as by cosim)",
    "loading over AXI4-Lite (not run here)",
)

_Contents = tuple[int, tuple[int, ...]]
"""The width of a memory, and its words."""


def prove_folded(
    model: Model, manifest: Manifest, netlist: Netlist, *, progress: Progress = silent
) -> Proof:
    """Check the four claims above, and then simulate the core.

    Parameters
    ----------
    model
        What the core should compute.
    manifest, netlist
        The core. The manifest only says with which options to build it again.
    progress
        Is told of each step.
    """
    progress("Building the folded core again", None)
    design = make_design(model, manifest.options)
    assert isinstance(design.core, FoldedCore)
    folding = design.core.folding
    rebuilt = parse_netlist(design.verilog.encode())

    findings = Findings(model, manifest, netlist)
    findings.record(SAME, _structure(netlist) == _structure(rebuilt))
    findings.record(IMAGE, _contents_of(netlist) == _contents_for(model, folding, manifest.family))
    findings.record(PARTS, _parts_are_right(model, folding, manifest.family))
    findings.record(HELD, _holds_refused_results(netlist))
    findings.unproved += LEFT_TO_SIMULATION

    progress("Simulating the netlist", None)
    return findings.conclude()


def _structure(netlist: Netlist) -> tuple[Any, ...]:
    """All of a netlist, in a form that can be compared.

    The reader numbers nets by their paths from the outputs, so names make no difference.
    """
    memories = [
        (
            memory.contents.shape,
            memory.contents.tobytes(),
            memory.offset,
            memory.reads,
            memory.writes,
        )
        for memory in netlist.memories
    ]
    return (
        netlist.graph.gates,
        netlist.inputs,
        netlist.outputs,
        netlist.registers,
        netlist.initial,
        memories,
    )


def _contents_of(netlist: Netlist) -> Counter[_Contents]:
    """The initial contents of the file's memories, in no order, since they have no names.

    A memory in which some bit has no initial value does not count.
    """
    contents: Counter[_Contents] = Counter()
    for memory in netlist.memories:
        bits = memory.contents
        if bits.max() <= TRUE:
            width = bits.shape[1]
            words = bits @ (1 << np.arange(width))
            contents[width, tuple(words.tolist())] += 1
    return contents


def _contents_for(model: Model, folding: Folding, family: str) -> Counter[_Contents]:
    """What the memories should hold. Each layer's weights and biases are split into banks."""
    padded_ram = find_target(family).padded_ram
    contents: Counter[_Contents] = Counter()
    for layer, memories in zip(folding.layers, RamImage.of(model, folding).banks, strict=True):
        for (_, memory_width), banks in zip(layer.memories, memories, strict=True):
            for bank_width, words in zip(bank_widths(memory_width), banks, strict=True):
                if len(words) > 1:  # A bank of one word is a register.
                    depth, width = declared_shape(len(words), bank_width, padded_ram)
                    padding = [0] * (depth - len(words))
                    contents[width, (*words, *padding)] += 1
    return contents


def _parts_are_right(model: Model, folding: Folding, family: str) -> bool:
    """Check the certificates of the combinational parts. `SAME` ties them to the file."""
    try:
        check_encoder(model.encoding, plan_encoder(model.encoding, find_target(family).fabric))
        for layer in folding.layers:
            check_sum(counter_weights(layer), plan_counter(layer, family))
    except CertificateError:
        return False
    return True


def _holds_refused_results(netlist: Netlist) -> bool:
    """Whether, in every state, a result that is not taken is offered again unchanged."""
    graph = netlist.graph
    outputs = netlist.outputs
    reset = netlist.inputs["rst"]
    offer = [*outputs["m_axis_tvalid"], *outputs["m_axis_tlast"], *outputs["m_axis_tdata"]]
    offer = graph.substitute(offer, dict.fromkeys(reset, FALSE))

    # The offer must come from registers alone, or else an input could change it while it waits.
    if any(leaf not in netlist.registers for leaf in graph.support(offer)):
        return False

    valid = offer[0]
    may_change = graph.any([negate(valid), *netlist.inputs["m_axis_tready"], *reset])
    next_offer = graph.substitute(offer, netlist.registers)
    changes = graph.differ(offer, next_offer)
    try:
        return satisfy(graph, graph.both(negate(may_change), changes), ONE_TURN) is None
    except UndecidedError:
        return False
