"""The model file, and the .npz exchange form."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hwmad
from hwmad import Field, HwmadError, Layer, Network, load_model, model_id, save_model
from hwmad.model.file import model_json
from tests.networks import models, oracle
from tests.tables import write

FIRST_VERSION = Path(__file__).parent / "files" / "version1.json"
TEXT = FIRST_VERSION.read_text()


def test_the_first_version_opens_whole(tmp_path):
    """Every later release must pass this with the file unchanged."""
    model = load_model(FIRST_VERSION)
    assert model_json(model) == TEXT
    assert model_id(model) == "7ddad659e05d13231d177d96d48b47e7e1ffed2f9fe38376adf27389193ef6b8"
    rows = write(tmp_path, "temperature,mode\n40,idle\n39.9,idle\n40,run\n")
    assert hwmad.predict(model, rows).labels == ["fault", "ok", "ok"]


@given(models(), st.integers(0, 2**70))
def test_a_saved_model_is_the_same_model(tmp_path, model, word):
    save_model(model, tmp_path / "model.json")
    again = load_model(tmp_path / "model.json")
    assert oracle(again, word) == oracle(model, word)
    assert (model_id(again), model_json(again)) == (model_id(model), model_json(model))


def test_real_weights_are_kept_to_the_last_bit(tmp_path):
    real = Network((Layer(np.array([[1 / 3, -5e-324]]), np.array([1.0])),), "sign")
    save_model(replace(load_model(FIRST_VERSION), integer=None, real=real), tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").network.layers[0].weights.tolist() == [
        [1 / 3, -5e-324]
    ]


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ('"seed":0', '"seed":1', True),
        ("0.9", "0.8", True),
        ('"weight_bits": 3', '"weight_bits": 4', True),
        ("[2,-1]", "[2,1]", False),
        ("[-2]", "[-1]", False),
        (",80]", ",81]", False),
        ('"exponent":-1', '"exponent":0', False),
        ('["ok","fault"]', '["fault","ok"]', False),
    ],
)
def test_the_id_follows_behaviour_alone(old, new, same, tmp_path):
    edited = load_model(write(tmp_path, TEXT.replace(old, new)))
    assert (model_id(edited) == model_id(load_model(FIRST_VERSION))) == same


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT[300:], "", "truncated"),
        ("hwmad-model", "other", "is not a model file"),
        ('"version": 1', '"version": 3', "version 3, and this hwmad reads 1 to 2: upgrade"),
        ("[2,-1]", "[2.5,-1]", "Expected `int`, got `float` - at `$.integer[0].weights[0][0]`"),
        ("[2,-1]", "[9,-1]", "need 5 bits, but the layer declares 3"),
        ("[2,-1]", "[2,-1],[1]", "rows of weights differ in length"),
        ("[2,-1]", f"[{2**63},-1]", "is not a valid model"),
        ("[0.9,-0.4]", "[0.9]", "differ in shape"),
        (",80]", ",128]", "with 128, outside -128 to 127"),
        ('[1,"==",1]', '[2,"==",1]', "reads field 2"),
        ('"fault"', '"ok"', "two classes have the same name"),
        ('"signed":true', '"singed":true', "'singed'"),
    ],
    ids=lambda value: value[:16],
)
def test_a_damaged_model_is_refused(old, new, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load_model(write(tmp_path, TEXT.replace(old, new)))


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=2), st.lists, max_leaves=3
)


@given(st.data(), JSON_VALUES)
def test_any_replaced_value_is_refused_or_kept(tmp_path, data, value):
    document = holder = json.loads(TEXT)
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not isinstance(holder[key], list | dict) or data.draw(st.integers(0, 4)) == 4:
            break
        holder = holder[key]
    holder[key] = value
    try:
        model = load_model(write(tmp_path, json.dumps(document)))
    except HwmadError:
        return
    document["version"] = 1  # A model that needs nothing of version 2 is saved as version 1.
    assert {key: value or None for key, value in json.loads(model_json(model)).items()} == {
        key: value or None for key, value in document.items()
    }


def test_a_model_replaces_no_other_file(tmp_path):
    table = write(tmp_path, "x,y\n1,2\n")
    with pytest.raises(HwmadError, match="exists and is not a model file"):
        save_model(load_model(FIRST_VERSION), table)
    assert table.read_text() == "x,y\n1,2\n"


def exchange(folder, **changes):
    """A network whose class is 1 when its two inputs differ."""
    arrays = {
        "w0": [[1, 1], [-1, -1]],
        "b0": [-1, -1],
        "w1": [[1.0, 1.0], [0, 0]],
        "b1": [0, -1],
        "readout": "argmax",
    }
    np.savez(
        folder / "net.npz",
        **{name: value for name, value in (arrays | changes).items() if value is not None},
    )
    return folder / "net.npz"


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n0,1\n1,0\n1,1\n",
        "p,q\n-1,-1\n-1,1\n1,-1\n1,1\n",
        "x1,x2,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n",
    ],
)
def test_an_imported_network_takes_bits_by_position(text, tmp_path):
    model = hwmad.import_model(exchange(tmp_path)).model
    predictions = hwmad.predict(model, write(tmp_path, text))
    assert (predictions.labels, predictions.notes) == (["0", "1", "1", "0"], ())
    assert hwmad.encode(model, write(tmp_path, text)).words == [0, 2, 1, 3]


def test_signs_are_printed_unit_0_first(tmp_path):
    model = hwmad.import_model(exchange(tmp_path, w1=None, b1=None, readout="sign")).model
    assert hwmad.predict(model, np.array([[1, 1], [0, 0]])).labels == ["10", "01"]


def test_pixels_need_a_threshold(tmp_path):
    np.savez(
        tmp_path / "images.npz",
        x_test=np.array([[[127], [128]], [[128], [255]]], np.uint8),
        y_test=[1, 0],
    )
    with pytest.raises(
        HwmadError, match=r"holds '127', but this model takes 0/1 or ±1.*--threshold"
    ):
        hwmad.predict(hwmad.import_model(exchange(tmp_path)).model, tmp_path / "images.npz")
    for options in ({"threshold": 128}, {"fields": [Field("*", 1, exponent=7)]}):
        model = hwmad.import_model(exchange(tmp_path), **options).model
        assert hwmad.predict(model, tmp_path / "images.npz").labels == ["1", "0"]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"b1": None}, {}, "lacks 'b1'"),
        ({"w3": [[1]], "b3": [0]}, {}, "lacks 'w2', 'b2'"),
        ({"w0": [[np.nan, 1], [1, 1]]}, {}, "w0 must hold numbers"),
        ({"w0": [[np.inf, 1], [1, 1]]}, {}, "w0 has values past"),
        ({"w1": [[1, 1, 1]], "b1": [0]}, {}, "layer 1 has 2 units, but the next takes 3"),
        ({"readout": "softmax"}, {}, "'sign' or 'argmax', not 'softmax'"),
        ({}, {"threshold": 0}, "would be constant"),
        ({}, {"input_scale": 0.5}, "has no input scale"),
    ],
)
def test_a_bad_network_is_refused_and_nothing_written(changes, options, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        hwmad.import_model(exchange(tmp_path, **changes), tmp_path / "model.json", **options)
    assert not (tmp_path / "model.json").exists()
