"""What version 2 of the model file adds: sparse layers and the positions of fields."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hwmad
from hwmad import HwmadError, Layer, load_model, model_id, save_model
from hwmad.model.file import model_json
from tests.networks import random_model
from tests.sparse_networks import table_model
from tests.tables import write

FILES = Path(__file__).parent / "files"
TEXT = (FILES / "version2.json").read_text()


def test_the_second_version_opens_whole(tmp_path):
    """Every later release must pass this with the file unchanged."""
    model = load_model(FILES / "version2.json")
    assert model_json(model) == TEXT
    assert model_id(model) == "1f94def9bb7dffc0f99a62fb95908ef24ad45aae353d8e35ffd3529bf231ae4d"

    rows = write(tmp_path, "left,right,mode\n100,2047,idle\n100,2048,run\n-101,5,run\n")
    assert hwmad.predict(model, rows).labels == ["fault", "ok", "fault"]
    assert hwmad.encode(model, rows).hex == ["064007ff", "06401800", "f9b01005"]


def test_a_network_has_one_id_whether_its_file_is_dense_or_sparse(tmp_path):
    document = json.loads(TEXT)
    document["integer"][0] = {
        "weight_bits": 3,
        "biases": [-1, -3, 0],
        "weights": [[0, 1, 0, -1, 0, 0], [-2, 0, 0, 0, 0, 1], [0, 0, 0, 0, 0, 0]],
    }
    # Inputs may come in any order, and a zero is no connection.
    document["integer"][1] = {
        "weight_bits": 2,
        "units": [
            {"unit": 0, "bias": 0, "inputs": [2], "weights": [0]},
            {"unit": 1, "bias": 1, "inputs": [1, 0], "weights": [1, 1]},
        ],
    }
    model = load_model(write(tmp_path, json.dumps(document)))
    assert model_id(model) == model_id(load_model(FILES / "version2.json"))
    assert model_json(model) == TEXT


def test_ids_from_the_first_release_hold_for_sparse_weights_and_negative_zeros(tmp_path):
    sparse = random_model((40, 30, 3), density=0.1, largest=3)
    assert model_id(sparse) == "4a70b099548e236b93d60c1a3330275e0aee8b386c61f4c9bb9f52ce4addfef9"

    # Pruning real weights by a mask leaves -0.0 where they were negative.
    layers = tuple(Layer(-1.0 * layer.weights, layer.biases) for layer in sparse.integer.layers)
    real = replace(sparse, integer=None, real=replace(sparse.integer, layers=layers))
    save_model(real, tmp_path / "real.json")
    again = load_model(tmp_path / "real.json")
    assert model_id(again) == "7d2e1335870e10629b7fdba4c12186e4cc5976eda5ff20b0f848fdf7c3fb2f70"


def test_a_network_far_too_large_to_be_dense_is_saved_and_identified(tmp_path):
    model = table_model(2000, 20_000, 5_000, 26)
    save_model(model, tmp_path / "model.json")
    again = load_model(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 25 * model.network.connection_count
    for layer, read in zip(model.network.layers, again.network.layers, strict=True):
        assert (layer.connections != read.connections).nnz == 0
        assert (layer.biases == read.biases).all()
    assert model_id(again) == model_id(model)


def test_the_id_of_a_large_network_is_fixed_and_follows_every_connection(tmp_path):
    def identified(first_units):
        document = json.loads(TEXT)
        empty = {"bias": 0, "inputs": [], "weights": []}
        document["real"] = None
        document["integer"] = [
            {"weight_bits": 3, "units": [{"unit": unit} | empty for unit in range(count)]}
            for count in (3200, 3200, 2)
        ]
        for unit, (inputs, weights) in enumerate(first_units):
            document["integer"][1]["units"][unit] |= {"inputs": inputs, "weights": weights}
        return model_id(load_model(write(tmp_path, json.dumps(document))))

    original = identified([([1, 7], [2, 3])])
    assert original == "f3dcf05e29123ee54dabbfc30cd975ea7e2eabec5b56505ef0f80d35988b533a"
    others = [[([1, 8], [2, 3])], [([1, 7], [3, 2])], [([1], [2]), ([7], [3])]]
    assert original not in map(identified, others)


def test_a_position_enters_the_id_only_where_it_moves_a_field(tmp_path):
    first = (FILES / "version1.json").read_text()

    def with_position(position):
        text = first.replace('"missing":null', f'"missing":null,"position":{position}')
        return model_id(load_model(write(tmp_path, text)))

    assert with_position(8) == model_id(load_model(FILES / "version1.json"))
    assert len({with_position(8), with_position(9), with_position(16)}) == 3


def test_a_model_is_limited_by_its_connections(monkeypatch, tmp_path):
    model = random_model((50, 4), density=0.2)
    connections = np.count_nonzero(model.network.layers[0].weights)
    monkeypatch.setattr("hwmad.model.file.MAX_CONNECTIONS", connections)
    save_model(model, tmp_path / "model.json")

    monkeypatch.setattr("hwmad.model.file.MAX_CONNECTIONS", connections - 1)
    with pytest.raises(HwmadError, match=f"more than {connections - 1} connections"):
        save_model(model, tmp_path / "model.json")


WEIGHTED_CUT = '{"terms":[{"field":0,"weight":1},{"field":1,"weight":-1}],"test":">=","code":0}'
UNIT = '"inputs":[1,3],"weights":[1,-1]'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('[2,"==",1]', WEIGHTED_CUT.replace('"field":0', '"field":9'), "a sum reads field 9"),
        ('[2,"==",1]', WEIGHTED_CUT.replace(":-1", ':-1,"shift":60'), "by 60, outs"),
        ('[2,"==",1]', WEIGHTED_CUT.replace(":-1", f":{2**60}"), "limit of 53"),
        ('[2,"==",1]', WEIGHTED_CUT.replace(">=", "=="), "Invalid enum value"),
        (UNIT, '"inputs":[1,6],"weights":[1,-1]', "layer 1, unit 0 reads input 6, but the layer"),
        (UNIT, '"inputs":[-1,3],"weights":[1,-1]', "unit 0 reads input -1"),
        (UNIT, '"inputs":[3,3],"weights":[1,-1]', "unit 0 lists an input twice"),
        (UNIT, '"inputs":[1],"weights":[1,-1]', "one weight for each of its inputs"),
        (UNIT, '"inputs":[1,3],"weights":[1,-1.5]', "Expected `int`, got `float`"),
        (UNIT, f'"inputs":[1,3],"weights":[1,{2**63}]', "is not a valid model"),
        (UNIT, '"inputs":[1,3],"weights":[1,4]', "need 4 bits, but the layer declares 3"),
        ('"unit":1,"bias":-3', '"unit":2,"bias":-3', "unit 1 bears the number 2"),
        ('"weight_bits": 3,', "", "`weight_bits` must be given"),
        ('"weight_bits": 3,', '"weight_bits": 3, "biases": [0,0,0],', "either `biases` and"),
        ('"biases": [0,1],', "", "in layer 2, there must be either"),
        ('"position":20', '"position":13', "'left' begins at bit 13, inside field 'mode'"),
    ],
    ids=lambda value: value[:16],
)
def test_a_damaged_or_later_model_is_refused(old, new, message, tmp_path):
    assert old in TEXT
    with pytest.raises(HwmadError, match=re.escape(message)):
        load_model(write(tmp_path, TEXT.replace(old, new)))
