"""Commands on networks of many small units, which must never be made dense."""

from dataclasses import replace
from itertools import product

import numpy as np
import onnxruntime
import pytest
from scipy.sparse import csr_array

import hwmad
from hwmad import Field, HwmadError, Layer, Network
from hwmad.circuit.options import CoreOptions
from hwmad.data.encoding import Cut, Encoding
from hwmad.export.design import make_design
from hwmad.folded.folding import foldings
from hwmad.learning.quantization import exact, quantize_model, slots, widths
from hwmad.model.model import Model
from hwmad.model.onnx.export import onnx_bytes
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.proof.justify import justify
from tests import faults
from tests.sparse_networks import random_rows, table_model, with_real_weights


@pytest.fixture(autouse=True)
def no_dense_weights(monkeypatch):
    """Fail if a sparse layer's matrix is asked for, and let small layers count as large."""
    dense = Layer.weights.func

    def weights(layer):
        assert not layer.is_sparse
        return dense(layer)

    monkeypatch.setattr(Layer, "weights", property(weights))
    monkeypatch.setattr(slots, "_LARGE_LAYER", 0)


@pytest.fixture(scope="module")
def model():
    return table_model(100, 300, 60, 4)


def sums_of(network, signals):
    """Every layer's sums on one row of `signals`, in plain Python numbers."""
    by_layer = []
    for layer in network.layers:
        sums = layer.biases.tolist()
        entries = layer.connections.tocoo()
        for unit, source, weight in zip(*entries.coords, entries.data.tolist(), strict=True):
            sums[unit] += weight * int(signals[source])
        by_layer.append(sums)
        signals = [1 if total >= 0 else -1 for total in sums]
    return by_layer


@pytest.mark.parametrize("scale", [1, 2**21], ids=["narrow", "past 32 bits"])
def test_the_onnx_graph_is_small_and_exact(model, scale):
    first, *later = model.integer.layers
    # The first and the last unit lose their connections.
    kept = np.arange(first.units) % (first.units - 1) != 0
    scaled = Layer(first.connections * (scale * kept[:, None]), scale * first.biases)
    model = replace(model, integer=Network((scaled, *later), "argmax"))
    graph = onnx_bytes(model, "core")
    assert len(graph) < 20 * model.network.connection_count

    rows, _ = random_rows(model, 20)
    (scores,) = onnxruntime.InferenceSession(graph).run(["scores"], {"x": rows.astype(float)})
    wanted = [sums_of(model.network, np.where(row >= 128, 1, -1))[-1] for row in rows]
    assert scores.tolist() == wanted


def test_corner_rows_reach_both_ends_of_every_first_layer_unit(model):
    first = model.network.layers[0]
    sums = first.sums(model.encoding.signals(corner_rows(model)))
    reach = np.abs(first.connections.toarray()).sum(axis=1)
    assert (sums.max(axis=0) == first.biases + reach).all()
    assert (sums.min(axis=0) == first.biases - reach).all()


def test_justify_finds_an_input_for_signs_that_some_input_gives(model):
    some_input = np.random.default_rng(1).choice([-1, 1], 100)
    wanted = {(1, unit): sums_of(model.network, some_input)[1][unit] >= 0 for unit in range(12)}
    word = justify(model, wanted)
    found = sums_of(model.network, [1 if word >> (8 * at + 7) & 1 else -1 for at in range(100)])
    assert {(1, unit): found[1][unit] >= 0 for unit in range(12)} == wanted


@pytest.mark.parametrize("layer", [0, 1])
def test_an_inverted_unit_is_named(model, layer, tmp_path):
    layers = list(model.integer.layers)
    reader = layers[layer + 1]
    signs = np.where(np.arange(reader.inputs) == 17, -1, 1)
    layers[layer + 1] = Layer(reader.connections * signs, reader.biases)
    faulty = replace(model, integer=Network(tuple(layers), "argmax"))

    design = make_design(faulty, CoreOptions(stages=0, family="xc7"))
    proof = hwmad.prove(model, rtl=faults.write_core(tmp_path, design.manifest, design.verilog))
    assert (proof.verdict, proof.where) == ("refuted", f"layer {layer + 1}, unit 17")


def test_quantize_keeps_the_decisions_and_the_zeros(model):
    real = replace(with_real_weights(model, 0.3), integer=None)
    rows, _ = random_rows(real, 200)
    integer = hwmad.quantize(real, rows).model.integer
    assert integer.layers[0].weight_bits < 12

    for row in np.where(rows >= 128, 1, -1):
        assert np.argmax(sums_of(integer, row)[-1]) == np.argmax(sums_of(real.real, row)[-1])
    for rounded, layer in zip(integer.layers, real.real.layers, strict=True):
        assert not rounded.connections.toarray()[layer.connections.toarray() == 0].any()

    with pytest.raises(HwmadError, match="use 2 bits, which can hold 0"):
        hwmad.quantize(real, rows, weight_bits=1)


def test_repair_restores_decisions_in_sparse_layers(model, monkeypatch):
    real = replace(with_real_weights(model, 0.3), integer=None)
    codes = random_rows(model, 200)[0]

    def changed():
        integer = quantize_model(real, codes, weight_bits=5)
        return np.count_nonzero(integer.decide(codes) != real.decide(codes))

    repaired = changed()
    monkeypatch.setattr(widths, "_MOST_ROUNDS", 0)
    assert repaired < changed() / 2


def test_exact_verdicts_agree_with_brute_force(model):
    model = with_real_weights(model, 0.15)
    verdicts = exact.compare_units(model, model.encoding.unpack([0]), seconds=0)
    seen = set()
    for verdict in verdicts:
        if verdict.unit is None:
            continue
        pair = [network.layers[verdict.layer] for network in (model.real, model.integer)]
        inputs, _ = pair[0].row(verdict.unit)
        patterns = np.array(list(product([-1, 1], repeat=len(inputs))))
        real, integer = (
            patterns @ layer.row(verdict.unit)[1] + layer.biases[verdict.unit] >= 0
            for layer in pair
        )
        apart = patterns[real != integer].tolist()
        assert verdict.answer == ("differs" if apart else "equal")
        seen.add((verdict.layer, verdict.answer))

        if apart:
            assert list(verdict.inputs) == inputs.tolist() and list(verdict.signals) in apart
        if apart and verdict.layer == 0:
            top_bits = [verdict.word >> (8 * at + 7) & 1 for at in verdict.inputs]
            assert [2 * bit - 1 for bit in top_bits] == list(verdict.signals)
    assert len(seen) == 4


def test_exact_on_a_sparse_layer_considers_only_what_the_encoder_can_give():
    fields = tuple(Field(f"f{index}", 2) for index in range(2500))
    cuts = tuple(Cut(index, ">=", code) for index in range(2500) for code in (1, 2))

    def unit(weights):
        return Network((Layer(csr_array((weights, [6, 7], [0, 2]), (1, 5000)), [0]),), "sign")

    # The two differ only where a field is at least 2, and yet not at least 1.
    real, integer = unit([0.9, 0.1]), unit([1, 1])
    for encoding, answer in (
        (Encoding(fields, cuts), "equal"),
        (Encoding.of_bits(5000), "differs"),
    ):
        model = Model(encoding, (), integer, real)
        (verdict,) = exact.compare_units(model, encoding.unpack([0]), seconds=0)
        assert verdict.answer == answer


def test_the_report_counts_connections_and_skips_one_bit(model, tmp_path):
    real = replace(with_real_weights(model, 0.1), integer=None)
    result = hwmad.report(real, random_rows(real, 60), tmp_path / "report.html")
    assert list(result.evaluation.by_width) == list(range(2, 9))
    assert ">1,800<" in result.path.read_text(encoding="utf-8")


def test_a_network_that_is_too_large_to_fold_is_refused_with_advice(tmp_path):
    large = table_model(784, 5000, 900, 10)
    with pytest.raises(HwmadError, match=r"35,900 connections would take 21 Mbit.*--hidden"):
        hwmad.emit(large, tmp_path, fold=600)
    # A parallel build that does not fit looks through these, and must not fail on the way.
    assert foldings(large)
