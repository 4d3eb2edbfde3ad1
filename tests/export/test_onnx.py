import json
import random

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings

import hwmad
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.onnx.export import onnx_bytes
from tests.networks import models, oracle, random_model


def run(model, values):
    data = onnx_bytes(model, "core")
    onnx.checker.check_model(data, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(data, options).run(
        ["y", "scores"], {"x": np.array(values, float)}
    )


@settings(max_examples=40)
@given(models())
def test_onnxruntime_gives_the_oracles_decisions_and_sums(model):
    words = [random.Random(seed).getrandbits(model.encoding.width) for seed in range(30)]
    y, scores = run(model, model.encoding.unpack(words))
    decisions = y if y.ndim == 1 else y @ (1 << np.arange(y.shape[1]))
    assert list(zip(decisions.tolist(), scores.tolist(), strict=True)) == [
        oracle(model, word) for word in words
    ]


def test_numbers_are_rounded_down_and_saturated_and_nan_is_missing():
    field = Field("volts", 4, signed=True, exponent=-1, missing=7)
    encoding = Encoding((field,), (Cut(0, ">=", -1), Cut(0, "==", 7), Cut(0, "==", -8)))
    model = Model(
        encoding, (), integer=Network((Layer(np.eye(3, dtype=int), np.zeros(3, int)),), "sign")
    )
    y, _ = run(model, [[-0.5], [-0.51], [1e9], [np.nan], [-np.inf]])
    assert y.tolist() == [[1, 0, 0], [0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 0, 1]]
    properties = {
        entry.key: entry.value
        for entry in onnx.load_from_string(onnx_bytes(model, "core")).metadata_props
    }
    assert json.loads(properties["fields"])[0]["name"] == "volts"


@pytest.mark.parametrize("missing", [None, 3])
def test_every_code_of_a_category_agrees_with_predict(missing):
    field = Field("kind", 2, categories=("a", "b", "c"), missing=missing)
    encoding = Encoding((field,), tuple(Cut(0, "==", code) for code in range(4)))
    model = Model(
        encoding, (), integer=Network((Layer(np.eye(4, dtype=int), np.zeros(4, int)),), "sign")
    )
    y, _ = run(model, [[0], [1], [2], [3], [np.nan], [-1], [9]])
    wanted = hwmad.predict(
        model, np.array([["a"], ["b"], ["c"], [""], [""], ["other"], ["other"]])
    ).labels
    assert (
        ["".join(map(str, row)) for row in y] == wanted == ["1000", "0100", "0010", *["0001"] * 4]
    )


def test_an_earlier_models_graph_goes_unless_the_user_changed_it(tmp_path):
    first, second, graph = random_model((4, 2)), random_model((4, 3)), tmp_path / "madaline.onnx"
    hwmad.emit(first, tmp_path, onnx=True)
    hwmad.emit(first, tmp_path)
    assert graph.exists()
    hwmad.emit(second, tmp_path)
    assert not graph.exists()
    graph.write_text("mine")
    hwmad.emit(first, tmp_path)
    assert graph.read_text() == "mine"
