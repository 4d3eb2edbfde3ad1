"""Networks and models for tests, and an oracle in plain Python integers."""

import itertools

import numpy as np
from hypothesis import strategies as st

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.model.model import Model
from hwmad.model.network import Layer, Network


def model_of(*layers, readout="sign"):
    """A model over plain bits, from (weights, biases) pairs."""
    return Model.of_network(
        Network(tuple(Layer(np.array(w), np.array(b)) for w, b in layers), readout)
    )


def random_model(shape, *, seed=0, largest=1, density=1.0, readout="argmax"):
    random = np.random.default_rng(seed)
    layers = []
    for inputs, units in itertools.pairwise(shape):
        weights = random.integers(1, largest + 1, (units, inputs)) * random.choice(
            [-1, 1], (units, inputs)
        )
        weights *= random.random((units, inputs)) < density
        spread = np.sqrt((weights**2).sum(axis=1))
        layers.append((weights, np.rint(random.normal(0, 0.5, units) * spread).astype(int)))
    return model_of(*layers, readout=readout)


@st.composite
def encodings(draw):
    fields = tuple(
        Field(f"f{index}", draw(st.integers(1, 13)), draw(st.booleans()))
        for index in range(draw(st.integers(1, 5)))
    )
    cuts = []
    for _ in range(draw(st.integers(1, 20))):
        index = draw(st.integers(0, len(fields) - 1))
        code = draw(st.integers(fields[index].lowest, fields[index].highest))
        cuts.append(Cut(index, draw(st.sampled_from([">=", ">=", "=="])), code))
    return Encoding(fields, tuple(cuts))


@st.composite
def models(draw):
    """Odd sizes, rows of zeros, extreme weights, biases out of reach, several layers, and both readouts."""
    encoding = draw(st.one_of(encodings(), st.integers(1, 40).map(Encoding.of_bits)))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    inputs, layers = len(encoding.cuts), []
    for _ in range(draw(st.integers(1, 3))):
        units = draw(st.integers(1, 11))
        values = draw(
            st.sampled_from(
                [[-1, 1], [-1, 0, 1], range(-3, 4), range(-8, 8), [-128, 127, 0, 1, 37]]
            )
        )
        weights = random.choice(values, (units, inputs)) * (random.random((units, 1)) < 0.9)
        biases = np.rint(
            random.normal(0, 0.6, units) * np.sqrt((weights**2).sum(axis=1) + 1)
        ).astype(int)
        layers.append(Layer(weights, np.where(random.random(units) < 0.07, 1000 * biases, biases)))
        inputs = units
    network = Network(tuple(layers), draw(st.sampled_from(["sign", "argmax"])))
    return Model(encoding, Model.of_network(network).classes, integer=network)


def oracle(model, word):
    """The decision and the last layer's sums for an input word, with none of hwmad's arithmetic."""
    codes = []
    for field in model.encoding.fields:
        word, code = divmod(word, 2**field.width)
        codes.append(code - 2**field.width if field.signed and 2 * code >= 2**field.width else code)
    signals = [
        1
        if (codes[cut.field] >= cut.code if cut.test == ">=" else codes[cut.field] == cut.code)
        else -1
        for cut in model.encoding.cuts
    ]
    for layer in model.integer.layers:
        rows = zip(layer.weights.tolist(), layer.biases.tolist(), strict=True)
        sums = [sum(w * x for w, x in zip(row, signals, strict=True)) + bias for row, bias in rows]
        signals = [1 if total >= 0 else -1 for total in sums]
    if model.integer.readout == "argmax":
        return sums.index(max(sums)), sums
    return sum(2**unit for unit, signal in enumerate(signals) if signal > 0), sums


def evaluate_nodes(circuit, word):
    """A planned circuit's output word, by looking each node up in its table."""
    values = {0: 0} | {1 + bit: word >> bit & 1 for bit in range(circuit.input_width)}
    for node in circuit.nodes:
        values[node.wire] = (
            node.table >> sum(values[wire] << pin for pin, wire in enumerate(node.inputs)) & 1
        )
    return sum(
        (values[literal >> 1] ^ literal & 1) << place
        for place, literal in enumerate(circuit.outputs)
    )
