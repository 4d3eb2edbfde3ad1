"""Name the unit at which a faulty core first departs from its model.

The file's names are never used. A unit's net is taken to be the one that agrees with the unit most
often in simulation. So the answer is a good hint, and no part of the proof.
"""

import numpy as np
from numpy.typing import NDArray

from hwmad.circuit.circuit import Circuit
from hwmad.data.encoding import Codes, Signals
from hwmad.export.manifest import Manifest
from hwmad.logic.literals import wire_of
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.output import network_words
from hwmad.verify.compare import result_words
from hwmad.verify.netlist.graph import constant
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.miter import Miter, circuit_of, lanes_of, to_integer
from hwmad.verify.proof.stream import function_of
from hwmad.verify.simulators.lanes import LANES, Lanes

_WORDS = 1024
"""How many input words are simulated. The first is the counterexample."""
_SCREENING_WORDS = 64
"""How many of those that fail are used to rule out units before any is tried inverted."""


def first_difference(model: Model, manifest: Manifest, netlist: Netlist, word: int) -> str | None:
    """Where a core first goes wrong on one input, such as "layer 1, unit 3".

    Parameters
    ----------
    model
        What the core should compute.
    manifest, netlist
        The core.
    word
        The input on which it failed.

    Returns
    -------
    The place, or None if the core is folded or its logic gets this input right.
    """
    if manifest.fold:
        return None
    circuit = circuit_of(model, manifest)
    function = function_of(netlist, latency=manifest.latency, beats=manifest.beats)
    file_nets = [0, *function.graph.cone(function.result + function.word)]
    miter = Miter(function, circuit)

    counterexample = np.array(constant(word, len(function.word)), np.uint8)
    others = miter.random.choice(miter.stimulus(model, _WORDS), _WORDS - LANES - 1)
    words = np.vstack([counterexample, miter.near(counterexample), others])
    values = np.array([batch_values for _, batch_values in miter.simulate(words)])
    fails_in_first_lane = lanes_of(values[0], miter.differs) & 1
    if not fails_in_first_lane:
        return None

    codes = model.encoding.unpack([to_integer(bits) for bits in words])
    results = _results(values, function.result)
    last_layer = len(model.hardware.layers) - 1
    layer, unit = _first_wrong_unit(circuit, miter, values, file_nets) or (last_layer, None)

    # The net of an inverted unit looks right, and only the next layer shows the fault.
    if layer > 0:
        inverted = _inverted_unit(model, manifest, layer - 1, codes, results)
        if inverted is not None:
            return _unit_name(layer - 1, inverted)
    if unit is None:
        unit = _wrong_output(model, manifest, codes, results)
    if unit is None:
        return f"the readout (layer {last_layer + 1} or what follows it)"
    return _unit_name(layer, unit)


def _unit_name(layer: int, unit: int) -> str:
    """`layer` is an index. For people, layers count from 1 and units from 0."""
    return f"layer {layer + 1}, unit {unit}"


def _results(values: Lanes, result: list[int]) -> list[int]:
    """The file's result for each word. `values` has a row for each batch, and a column a net."""
    results = []
    for batch in values:
        bits = [lanes_of(batch, literal) for literal in result]
        for lane in range(LANES):
            results.append(sum(((bit >> lane) & 1) << place for place, bit in enumerate(bits)))
    return results


def _first_wrong_unit(
    circuit: Circuit, miter: Miter, values: Lanes, file_nets: list[int]
) -> tuple[int, int] | None:
    """The layer and number of the first unit that no net of the file carries, in either polarity.

    Within a layer, a unit that is wrong on the counterexample comes before one that is not.
    """
    file_values = values[:, file_nets]
    # Most units are right, and looking one up is far quicker than finding its nearest net.
    carried = {net.tobytes() for net in file_values.T}
    for layer, signs in enumerate(circuit.units):
        wrong_elsewhere = []
        for unit, sign in enumerate(signs):
            if not sign:
                continue
            wanted = values[:, wire_of(miter.literal(sign))]
            if wanted.tobytes() in carried or (~wanted).tobytes() in carried:
                continue
            misses = _misses_of_nearest_net(file_values, wanted)
            if misses[0] & 1:  # The counterexample is in the first lane of the first batch.
                return layer, unit
            wrong_elsewhere.append(unit)
        if wrong_elsewhere:
            return layer, wrong_elsewhere[0]
    return None


def _misses_of_nearest_net(file_values: Lanes, wanted: Lanes) -> Lanes:
    """The lanes in which `wanted` differs from the net most like it, in either polarity."""
    differences = file_values ^ wanted[:, None]
    counts_by_batch = np.bitwise_count(differences.view(np.uint64))
    counts: NDArray[np.int64] = counts_by_batch.sum(axis=0, dtype=np.int64)
    nearest = np.minimum(counts, _WORDS - counts).argmin()
    misses: Lanes = differences[:, nearest]
    complement_is_nearer = 2 * counts[nearest] > _WORDS
    return ~misses if complement_is_nearer else misses


def _inverted_unit(
    model: Model, manifest: Manifest, layer: int, codes: Codes, results: list[int]
) -> int | None:
    """The first unit of `layer` whose inversion would give exactly the file's results."""
    network = model.hardware
    signals = model.encoding.signals(codes)
    for earlier in network.layers[: layer + 1]:
        signals = earlier.signs(signals)
    rest = Network(network.layers[layer + 1 :], network.readout)
    wanted = result_words(model, codes, manifest)
    is_wrong = np.array([result != word for result, word in zip(results, wanted, strict=True)])

    suspects = np.arange(rest.shape[0])
    if len(rest.layers) > 1:
        for row in signals[is_wrong][:_SCREENING_WORDS]:
            suspects = np.intersect1d(suspects, _deciding_inputs(rest.layers[0], row))

    # The rows that fail rule out most suspects, so they come first.
    for index in np.argsort(~is_wrong, kind="stable"):
        words = []
        for block in rest.row_blocks(len(suspects)):
            inverted = np.tile(signals[index], (len(suspects[block]), 1))
            inverted[np.arange(len(inverted)), suspects[block]] *= -1
            words += network_words(rest, inverted, manifest.output)
        suspects = suspects[[word == results[index] for word in words]]
        if not len(suspects):
            return None
    return int(suspects[0])


def _deciding_inputs(layer: Layer, row: Signals) -> NDArray[np.int64]:
    """The inputs of `layer` whose inversion, in this `row`, would change some unit's sign."""
    inputs = layer.connections.indices
    sums = np.repeat(layer.sums(row[None])[0], layer.fan_ins)  # One for each connection.
    changed_sums = sums - 2 * layer.connections.data * row[inputs]
    return np.unique(inputs[(changed_sums >= 0) != (sums >= 0)])


def _wrong_output(model: Model, manifest: Manifest, codes: Codes, results: list[int]) -> int | None:
    """The one unit of the last layer that has a part in every wrong result, if there is one."""
    layout = manifest.output
    decision_mask = (1 << layout.decision_width) - 1
    score_mask = (1 << layout.score_width) - 1

    units = set(range(model.hardware.shape[-1]))
    for actual, wanted in zip(results, result_words(model, codes, manifest), strict=True):
        wrong_bits = actual ^ wanted
        wrong_scores = wrong_bits >> layout.decision_width
        if wrong_scores:
            units = {
                unit for unit in units if (wrong_scores >> (unit * layout.score_width)) & score_mask
            }
        elif wrong_bits and model.hardware.readout == "argmax":
            # Either the class that won had too high a score, or the one that should have too low.
            units &= {actual & decision_mask, wanted & decision_mask}
        elif wrong_bits:
            units = {unit for unit in units if (wrong_bits >> unit) & 1}
    return units.pop() if len(units) == 1 else None
