"""Estimate a whole core: its logic, its pipeline registers, its handshake and its gatherer.

The gatherer assembles a sample from the beats of a narrower bus. benchmarks/estimates.py compares
these figures with those of Yosys and nextpnr.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from hwmad.arithmetic import ceil_div
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan_encoder
from hwmad.cost.folded import folded_estimate
from hwmad.cost.size import (
    Size,
    delays_size,
    lone_flip_flop_cells,
    pipeline_size,
    with_room_for_flip_flops,
)
from hwmad.folded.folding import Folding, plan_counter
from hwmad.gateware.gather import shift_registers
from hwmad.logic.fabric import Fabric
from hwmad.model.model import Model
from hwmad.targets import find_target

_HANDSHAKE_TABLES = 5
"""One each for ready, valid, the stall, its inverse and the first stage's valid."""
_LOADER_FLIP_FLOPS = 125
"""The model id, the CRC and the word that is read, of 32 bits each, and the state of a load."""
_GATHERER_CONTROL_CELLS = 2
"""One finds the last beat of a sample, and one flags a framing error."""


def parallel_size(circuit: Circuit, bus_width: int | None = None) -> Size:
    """The size of the core around `circuit`, whose samples arrive in beats of `bus_width` bits.

    A circuit with no stages makes a combinational core, which has no bus.
    """
    logic = Size(cells=circuit.cells)
    if circuit.stages == 0:
        return logic

    gatherer = gatherer_size(circuit.fabric, circuit.input_width, circuit.used_inputs, bus_width)
    whole = logic + pipeline_size(circuit) + _handshake(circuit) + gatherer
    return with_room_for_flip_flops(whole, circuit.fabric)


def folded_size(model: Model, folding: Folding, family: str, bus_width: int | None = None) -> Size:
    """The size of a whole folded core.

    Parameters
    ----------
    model
        The model whose encoder the core has.
    folding
        How its layers share their Adalines over time.
    family
        The name of the FPGA family.
    bus_width
        The bits of a beat, or None if a sample arrives whole.
    """
    fabric = find_target(family).folded_fabric
    estimate = folded_estimate(model, folding, family)
    flip_flops = (
        _LOADER_FLIP_FLOPS + estimate.memory_flip_flops + _folded_flip_flops(folding, family)
    )
    core = Size(cells=estimate.cells, flip_flops=flip_flops, block_rams=estimate.block_rams)
    gatherer = gatherer_size(fabric, model.encoding.width, used_input_bits(model), bus_width)
    return with_room_for_flip_flops(core + gatherer, fabric)


def _folded_flip_flops(folding: Folding, family: str) -> int:
    """The flip-flops of a folded core's handshake, and of each layer's engine."""
    last = folding.layers[-1]
    skid_register = folding.layout.width
    latency_counter = folding.latency.bit_length()
    scores = folding.layout.scores * last.sum_width
    total = skid_register + latency_counter + scores

    for layer in folding.layers:
        input_ring = layer.chunks * layer.lanes
        adalines = layer.parallel * (plan_counter(layer, family).flip_flops + layer.sum_width)
        # About three counters of the layer's clocks, and the flags that follow the data along.
        schedule = 3 * layer.clocks.bit_length() + layer.stages + 6
        if layer is last and folding.readout == "argmax":
            # The largest sum so far, the number of its unit, and two delayed group numbers.
            results = layer.sum_width + 3 * layer.groups.bit_length()
        else:
            results = layer.units
        total += input_ring + adalines + schedule + results
    return total


def used_input_bits(model: Model) -> set[int]:
    """The bits of the input word that the encoder of `model` reads in a folded core."""
    return set(plan_encoder(model.encoding, find_target("generic").fabric).used_inputs)


def gatherer_size(fabric: Fabric, width: int, used: Collection[int], bus_width: int | None) -> Size:
    """The size of the beat counter, and of the shift registers that store a sample.

    Parameters
    ----------
    fabric
        The logic cells to count in.
    width
        The bits of a whole sample.
    used
        The bits of the sample that the core reads. Only those are stored.
    bus_width
        The bits of a beat, or None if a sample arrives whole.
    """
    if bus_width is None or width <= bus_width:
        return Size()

    beats = ceil_div(width, bus_width)
    counter_bits = (beats - 1).bit_length()
    # A counter's bit takes two small tables, which share a cell if they have few enough inputs.
    cells_a_bit = 1 if counter_bits < fabric.paired_inputs else 2
    control = counter_bits * cells_a_bit + _GATHERER_CONTROL_CELLS

    registers = shift_registers(used, bus_width, beats)
    stored = sum(len(shifts) * len(lanes) for shifts, lanes in registers)
    enables = _enable_cells({shifts for shifts, _ in registers}, counter_bits, fabric)
    return Size(
        cells=round(control + enables) + lone_flip_flop_cells(stored, fabric),
        flip_flops=stored + counter_bits + 1,  # The last one is the framing error's.
    )


def _enable_cells(enables: set[tuple[int, ...]], counter_bits: int, fabric: Fabric) -> float:
    """The cells that decode the beat counter. Each enable is the beats on which it is high."""
    table_inputs = fabric.table_inputs
    if counter_bits < table_inputs:
        # The counter and the signal that a beat is taken fit one table.
        tables_a_cell = 2 if counter_bits < fabric.paired_inputs else 1
        return len(enables) / tables_a_cell

    # Otherwise tables read the counter's low bits, a tree of multiplexers reads the others, and
    # one more cell for each enable brings in the signal that a beat is taken.
    multiplexers_a_cell = 2 if table_inputs >= 6 else 1
    cells = float(len(enables))
    for bits in range(table_inputs, counter_bits + 1):
        values = 1 << bits
        # Equal cofactors are built once, and one that is always high is not built at all.
        cofactors = {
            cofactor
            for beats in enables
            for cofactor in _cofactors(beats, bits)
            if len(cofactor) < values
        }
        if bits == table_inputs:
            cells += len(cofactors)
        else:
            # A multiplexer is needed only where both values of the top bit can raise the enable.
            multiplexers = sum(lows[0] < values // 2 <= lows[-1] for lows in cofactors)
            cells += multiplexers / multiplexers_a_cell
    return cells


def _cofactors(beats: tuple[int, ...], bits: int) -> Iterator[tuple[int, ...]]:
    """For each value of the counter's high bits, the values of its low `bits` among the beats."""
    lows = defaultdict(list)
    for beat in beats:
        high, low = divmod(beat, 1 << bits)
        lows[high].append(low)
    return map(tuple, lows.values())


def _handshake(circuit: Circuit) -> Size:
    """The valid and the tlast of each stage, and the skid register with its multiplexer."""
    fabric = circuit.fabric
    skid_bits = len(circuit.outputs) + 1  # The result and its tlast.
    flip_flops = circuit.stages + skid_bits + 1  # Each valid, the skid register and the stall.
    tlast_line = delays_size([circuit.stages], fabric)

    tables_a_cell = 2 if fabric.paired_inputs >= 5 else 1
    table_cells = ceil_div(_HANDSHAKE_TABLES + skid_bits, tables_a_cell)

    # Only the stall and the first stage's valid follow a table of their own.
    lone_flip_flops = flip_flops + circuit.stages - 2
    cells = table_cells + lone_flip_flop_cells(lone_flip_flops, fabric)
    return Size(cells=cells, flip_flops=flip_flops) + tlast_line
