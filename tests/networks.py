"""Networks and models for tests, and an oracle in plain Python integers."""

import itertools

import numpy as np
from hypothesis import strategies as st

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.sums import Term
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network

_WEIGHT_VALUES = [[-1, 1], [-1, 0, 1], range(-3, 4), range(-8, 8), [-128, 127, 0, 1, 37]]


def model_of(*layers, readout="sign"):
    """A model over plain bits with this `readout`. Each of the `layers` is (weights, biases)."""
    arrays = tuple(Layer(np.array(weights), np.array(biases)) for weights, biases in layers)
    return Model.of_network(Network(arrays, readout))


def random_model(shape, *, seed=0, largest=1, density=1.0, readout="argmax"):
    """A model over plain bits, with biases small enough that most units take both signs.

    Parameters
    ----------
    shape
        The number of inputs, and then of units in each layer.
    seed
        The same seed gives the same model.
    largest
        The largest magnitude of a weight.
    density
        The share of the weights that are not 0.
    readout
        "argmax" or "sign".
    """
    random = np.random.default_rng(seed)
    layers = []
    for inputs, units in itertools.pairwise(shape):
        weights = random.integers(1, largest + 1, (units, inputs))
        weights *= random.choice([-1, 1], (units, inputs))
        weights *= random.random((units, inputs)) < density

        spread = np.sqrt((weights**2).sum(axis=1))
        biases = np.rint(random.normal(0, 0.5, units) * spread).astype(int)
        layers.append((weights, biases))
    return model_of(*layers, readout=readout)


@st.composite
def encodings(draw):
    """A few signed and unsigned fields, with cuts of every kind anywhere in their ranges."""
    fields = []
    for index in range(draw(st.integers(1, 5))):
        width = draw(st.integers(1, 13))
        fields.append(Field(f"f{index}", width, signed=draw(st.booleans())))

    sums = []
    for _ in range(draw(st.sampled_from([0, 0, 1, 3]))):
        read = draw(st.lists(st.integers(0, len(fields) - 1), min_size=1, max_size=4))
        shifts = [draw(st.integers(0, fields[index].width - 1)) for index in read]
        weights = [draw(st.integers(-9, 9)) for _ in read]
        sums.append(tuple(map(Term, read, weights, shifts)))
    uncut = Encoding(tuple(fields), (), tuple(sums))

    cuts = []
    for _ in range(draw(st.integers(1, 20))):
        index = draw(st.integers(0, len(uncut.quantities) - 1))
        code = draw(st.integers(uncut.quantities[index].lowest, uncut.quantities[index].highest))
        if uncut.is_sum(index):
            cuts.append(Cut(index, ">=", code // draw(st.sampled_from([1, 4]))))
        else:
            cuts.append(Cut(index, draw(st.sampled_from([">=", ">=", "=="])), code))
    return uncut.with_cuts(cuts)


@st.composite
def models(draw):
    """Awkward models: odd sizes, extreme weights, constant units, any depth and either readout."""
    encoding = draw(st.one_of(encodings(), st.integers(1, 40).map(Encoding.of_bits)))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))

    inputs = len(encoding.cuts)
    layers = []
    for _ in range(draw(st.integers(1, 3))):
        units = draw(st.integers(1, 11))
        weights = random.choice(draw(st.sampled_from(_WEIGHT_VALUES)), (units, inputs))
        has_weights = random.random((units, 1)) < 0.9
        weights *= has_weights

        spread = np.sqrt((weights**2).sum(axis=1) + 1)
        biases = np.rint(random.normal(0, 0.6, units) * spread).astype(int)
        out_of_reach = random.random(units) < 0.07
        layers.append(Layer(weights, np.where(out_of_reach, 1000 * biases, biases)))
        inputs = units

    network = Network(tuple(layers), draw(st.sampled_from(["sign", "argmax"])))
    return Model(encoding, Model.of_network(network).classes, integer=network)


def oracle(model, word):
    """The decision of a `model` on an input `word`, and its last layer's sums.

    It uses none of hwmad's arithmetic. Signs are returned as one number, with unit 0 in bit 0.
    """
    codes = []
    for field in model.encoding.fields:
        word, code = divmod(word, 2**field.width)
        is_negative = field.signed and code >= 2 ** (field.width - 1)
        codes.append(code - 2**field.width if is_negative else code)

    for terms in model.encoding.sums:
        codes.append(sum(weight * (codes[field] // 2**shift) for field, weight, shift in terms))

    signals = []
    for cut in model.encoding.cuts:
        code = codes[cut.field]
        passes = code >= cut.code if cut.test == ">=" else code == cut.code
        signals.append(1 if passes else -1)

    for layer in model.integer.layers:
        rows = zip(layer.weights.tolist(), layer.biases.tolist(), strict=True)
        sums = [sum(w * x for w, x in zip(row, signals, strict=True)) + bias for row, bias in rows]
        signals = [1 if total >= 0 else -1 for total in sums]

    if model.integer.readout == "argmax":
        return sums.index(max(sums)), sums
    return sum(2**unit for unit, signal in enumerate(signals) if signal > 0), sums


def evaluate_nodes(circuit, word):
    """The output word of a planned `circuit` on an input `word`, from its nodes' tables."""
    values = {0: 0} | {1 + bit: (word >> bit) & 1 for bit in range(circuit.input_width)}
    for node in circuit.nodes:
        row = sum(values[wire] << pin for pin, wire in enumerate(node.inputs))
        values[node.wire] = (node.table >> row) & 1

    output = 0
    for place, literal in enumerate(circuit.outputs):
        wire, inverted = divmod(literal, 2)
        output |= (values[wire] ^ inverted) << place
    return output
