"""Estimate a whole core: its planned logic, its pipeline registers, its handshake, and the gathering of its beats.

benchmarks/estimates.py holds these figures against Yosys and nextpnr.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan_encoder
from hwmad.cost.folded import folded_estimate
from hwmad.folded.folding import Folding, plan_counter
from hwmad.gateware.gather import shift_registers
from hwmad.logic.fabric import Fabric
from hwmad.model.model import Model
from hwmad.targets import find_target

_HANDSHAKE_TABLES = 5
"""For ready, valid, the stall, its inverse and the first stage's valid."""
_LOADER_FLIP_FLOPS = 125
"""The model id, the CRC and the word that is read, of 32 bits each, and the state of a load."""


@dataclass(frozen=True)
class Size:
    cells: int
    flip_flops: int
    block_rams: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(
            self.cells + other.cells,
            self.flip_flops + other.flip_flops,
            self.block_rams + other.block_rams,
        )


def parallel_size(circuit: Circuit, bus_width: int | None = None) -> Size:
    """The core that is built around the circuit: a combinational one if it has no stages."""
    if circuit.stages == 0:
        return Size(circuit.cells, 0)
    gatherer = gatherer_size(circuit.fabric, circuit.input_width, circuit.used_inputs, bus_width)
    return _with_floor(
        Size(circuit.cells, 0) + _pipeline(circuit) + _handshake(circuit) + gatherer, circuit.fabric
    )


def folded_size(model: Model, folding: Folding, family: str, bus_width: int | None = None) -> Size:
    core = folded_estimate(model, folding, family)
    target = find_target(family).cell_fabric or find_target(family).fabric
    gatherer = gatherer_size(target, model.encoding.width, bits_read(model), bus_width)
    flip_flops = _LOADER_FLIP_FLOPS + core.memory_flip_flops + _folded_flip_flops(folding, family)
    return _with_floor(Size(core.cells, flip_flops, core.block_rams) + gatherer, target)


def _folded_flip_flops(folding: Folding, family: str) -> int:
    """Those of the engines, and of the handshake, which counts out each layer's clocks."""
    last = folding.layers[-1]
    total = (
        folding.layout.width + folding.latency.bit_length() + folding.layout.scores * last.sum_width
    )
    for layer in folding.layers:
        counter = plan_counter(layer, family)
        adalines = layer.parallel * (counter.flip_flops + layer.sum_width)
        schedule = 3 * layer.clocks.bit_length() + layer.stages + 6
        finds_winner = layer is last and folding.readout == "argmax"
        results = layer.sum_width + 3 * layer.groups.bit_length() if finds_winner else layer.units
        total += layer.chunks * layer.lanes + adalines + schedule + results
    return total


def bits_read(model: Model) -> set[int]:
    """The bits of the input word that a folded core's encoder reads."""
    return set(plan_encoder(model.encoding, find_target("generic").fabric).used_inputs)


def gatherer_size(family: Fabric, width: int, used: Collection[int], bus_width: int | None) -> Size:
    """The beat counter, and the shift registers that store the `used` bits of a sample, each with its enable."""
    beats = ceil(width / (bus_width or width))
    if bus_width is None or beats == 1:
        return Size(0, 0)
    counter_bits = (beats - 1).bit_length()
    registers = shift_registers(used, bus_width, beats)
    stored = sum(len(shifts) * len(lanes) for shifts, lanes in registers)
    counter = (
        counter_bits * (1.0 if family.twin_inputs and counter_bits < family.twin_inputs else 2.0)
        + 2
    )
    enables = _enable_tables({shifts for shifts, _ in registers}, counter_bits, family)
    return Size(round(counter + enables) + _own_cells(stored, family), stored + counter_bits + 1)


def _enable_tables(enables: set[tuple[int, ...]], counter_bits: int, family: Fabric) -> float:
    """Each enable is high on a set of beats. Tables read the counter's low bits, and multiplexers the others."""
    inputs = family.table_inputs
    if counter_bits < inputs:
        return len(enables) / (
            2 if counter_bits < family.twin_inputs else 1
        )  # With `take`, it fits one table.
    cells = float(len(enables))
    for bits in range(inputs, counter_bits + 1):
        # Equal parts are built once. A table of six inputs does the work of about two multiplexers.
        parts = {part for beats in enables for part in _parts(beats, bits) if len(part) < 1 << bits}
        two_sided = [part for part in parts if part[0] < 1 << bits - 1 <= part[-1]]
        cells += len(parts) if bits == inputs else len(two_sided) / (2 if inputs >= 6 else 1)
    return cells


def _parts(beats: tuple[int, ...], bits: int) -> Iterator[tuple[int, ...]]:
    """For each value of the counter's high bits, the values of its low `bits` that are among the beats."""
    lows = defaultdict(list)
    for beat in beats:
        lows[beat >> bits].append(beat % (1 << bits))
    return map(tuple, lows.values())


def _pipeline(circuit: Circuit) -> Size:
    read = defaultdict(set)
    for block, stage in zip(circuit.blocks, circuit.block_stages, strict=True):
        for wire in block.inputs:
            read[wire].add(stage)
    held = {wire: life for wire, life in circuit.lifetimes.items() if life}
    runs = [
        later - earlier
        for wire, life in held.items()
        for earlier, later in pairwise(sorted({life.start, *read[wire], life.stop}))
    ]
    # A flip-flop shares the cell of the table before it, if nothing else reads that table.
    sharing = sum(
        wire > circuit.input_width and life.start not in read[wire] for wire, life in held.items()
    )
    return _delay_lines(runs, circuit.fabric) + Size(
        _own_cells(sum(runs) - sharing, circuit.fabric), 0
    )


def _handshake(circuit: Circuit) -> Size:
    """The valid and the tlast of each stage, and the skid register with its multiplexer."""
    family = circuit.fabric
    offered = len(circuit.outputs) + 1
    flip_flops = circuit.stages + offered + 1
    tables = ceil(
        (_HANDSHAKE_TABLES + offered) / (2 if family.twin_inputs >= 5 else 1)
    )  # Two may share a cell.
    lasts = _delay_lines([circuit.stages], family)
    return Size(tables + _own_cells(flip_flops + circuit.stages - 2, family), flip_flops) + lasts


def _delay_lines(lengths: list[int], family: Fabric) -> Size:
    in_luts = [
        length
        for length in lengths
        if family.shortest_shift_lut and length >= family.shortest_shift_lut
    ]
    return Size(len(in_luts), sum(lengths) - sum(in_luts))


def _own_cells(flip_flops: int, family: Fabric) -> int:
    """An iCE40 cell has one output, so a flip-flop that follows no table of its own takes a whole cell."""
    return flip_flops if family.flip_flop_takes_cell else 0


def _with_floor(size: Size, family: Fabric) -> Size:
    floor = ceil(size.flip_flops / family.flip_flops_a_cell) if family.flip_flops_a_cell else 0
    return replace(size, cells=max(size.cells, floor))
