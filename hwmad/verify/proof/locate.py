"""Name the place where a faulty core first leaves its model."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.model.network import Layer
from hwmad.verify.compare import result_words
from hwmad.verify.netlist.netlist import Netlist
from hwmad.verify.proof.probe import Probe, circuit_of, lanes_of, number
from hwmad.verify.proof.stream import function_of
from hwmad.verify.simulators.bit_parallel import LANES, Lanes

_WORDS = 1024


def first_difference(model: Model, manifest: Manifest, netlist: Netlist, word: int) -> str | None:
    """The first layer and unit that are wrong for input `word`, or None if the logic gets it right or is folded.

    A file's names mean nothing, so each unit's net is taken to be the one that agrees with it most often.
    """
    if manifest.fold:
        return None
    circuit = circuit_of(model, manifest)
    function = function_of(netlist, latency=manifest.latency, beats=manifest.beats)
    nets = [0, *function.graph.cone(function.result + function.word)]
    probe = Probe(function, circuit)
    bits = np.array([word >> place & 1 for place in range(len(function.word))], np.uint8)
    others = probe.random.choice(probe.telling_words(model, _WORDS), _WORDS - LANES - 1)
    words = np.vstack([bits, probe.near(bits), others])
    values = np.array([values for _, values in probe.values(words)])
    if not lanes_of(values[0], probe.wrong) & 1:
        return None
    codes = model.encoding.unpack(list(map(number, words)))
    lanes = [[lanes_of(batch, bit) for bit in function.result] for batch in values]
    results = [
        sum((bit >> lane & 1) << at for at, bit in enumerate(batch))
        for batch in lanes
        for lane in range(LANES)
    ]

    last = len(model.hardware.layers) - 1
    wrong = (
        (layer, unit)
        for layer, signs in enumerate(circuit.units)
        for unit in _wrong_units(
            values[:, nets],
            {unit: values[:, probe.literal(sign) >> 1] for unit, sign in enumerate(signs) if sign},
        )
    )
    layer, unit = next(wrong, (last, None))
    # The net of an inverted unit looks right, and only its readers show the fault.
    for earlier in range(model.hardware.shape[layer] if layer else 0):
        guess = _inverted(model, layer - 1, earlier)
        if all(
            result_words(guess, codes[:rows], manifest) == results[:rows] for rows in (1, _WORDS)
        ):
            return f"layer {layer - 1}, unit {earlier}"
    unit = _wrong_output(model, manifest, codes, results) if unit is None else unit
    return (
        f"the readout (layer {last} or what follows it)"
        if unit is None
        else f"layer {layer}, unit {unit}"
    )


def _wrong_units(nets: Lanes, signs: dict[int, Lanes]) -> list[int]:
    """The units that no net carries, in either polarity. Those that are wrong in the first lane come first."""
    ranks = {}
    for unit, sign in signs.items():
        differences = nets ^ sign[:, None]
        counts: NDArray[np.int64] = np.bitwise_count(differences.view(np.uint64)).sum(
            axis=0, dtype=np.int64
        )
        nearest = np.minimum(counts, _WORDS - counts).argmin()
        if 0 < counts[nearest] < _WORDS:
            ranks[unit] = differences[0, nearest] & 1 == (2 * counts[nearest] > _WORDS)
    return sorted(ranks, key=ranks.__getitem__)


def _inverted(model: Model, layer: int, unit: int) -> Model:
    """The model in which the next layer reads one unit inverted."""
    layers = list(model.hardware.layers)
    weights = layers[layer + 1].weights
    layers[layer + 1] = Layer(
        np.where(np.arange(weights.shape[1]) == unit, -weights, weights), layers[layer + 1].biases
    )
    return replace(model, integer=replace(model.hardware, layers=tuple(layers)))


def _wrong_output(model: Model, manifest: Manifest, codes: Codes, results: list[int]) -> int | None:
    """The one unit of the last layer that has a part in every wrong result, if there is one."""
    layout, suspects = manifest.output, set(range(model.hardware.shape[-1]))
    mask, width = (1 << layout.decision_width) - 1, layout.score_width
    for actual, wanted in zip(results, result_words(model, codes, manifest), strict=True):
        if scores := (actual ^ wanted) >> layout.decision_width:
            suspects = {unit for unit in suspects if (scores >> unit * width) % (1 << width)}
        elif actual != wanted and model.hardware.readout == "argmax":
            suspects &= {actual & mask, wanted & mask}
        elif actual != wanted:
            suspects = {unit for unit in suspects if (actual ^ wanted) >> unit & 1}
    return suspects.pop() if len(suspects) == 1 else None
