"""What a graph does to its input: whole numbers, its own quantizer, and the fields for those."""

import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from typer.testing import CliRunner

import hwmad
from hwmad import Field, HwmadError, Quantizer
from hwmad.cli import app
from hwmad.data.encoding import Cut, Encoding
from hwmad.data.fields_file import parse_fields
from hwmad.model.onnx.export import onnx_bytes
from tests.onnx_graphs import Graph

FIRST = np.array([[3, -1, 2], [-2, 3, 1], [1, 1, -3]])
LAST = np.array([[1, -1, 0], [0, 1, -1], [-1, 0, 1]])
single = np.float32


def runtime_labels(proto_bytes, rows):
    session = onnxruntime.InferenceSession(proto_bytes)
    return session.run(None, {"x": rows})[0]


def graph_labels(g, rows):
    proto = g.proto()
    proto.ir_version = 10
    return runtime_labels(proto.SerializeToString(), rows).argmax(axis=1)


def labels(model, rows):
    return np.array(hwmad.predict(model, rows).labels, int)


def rounding(g, tensor, step, low, high):
    return g("Mul", g("Clip", g("Round", g("Div", tensor, step)), low, high), step)


@pytest.mark.parametrize("has_hidden_layer", [False, True])
@pytest.mark.parametrize("field", [Field("*", 8), Field("*", 16, signed=True)])
def test_whole_numbers_import_and_their_core_is_proved(tmp_path, field, has_hidden_layer):
    g = Graph(2)
    scores = g("Gemm", "x", FIRST[:2], [0.25, -3, 7.5])
    if has_hidden_layer:
        g("MatMul", rounding(g, scores, field.highest / 2, -1, 2), LAST)
    model = hwmad.import_model(g.saved(tmp_path), fields=[field]).model

    random = np.random.default_rng(0)
    rows = random.integers(field.lowest, field.highest, (4000, 2), endpoint=True)
    rows[:2000] %= 8  # Small values give close scores.
    assert model.encoding.fields == (replace(field, name="x0"), replace(field, name="x1"))
    assert (labels(model, rows) == graph_labels(g, single(rows))).all()
    hwmad.emit(model, tmp_path / "core")
    assert hwmad.prove(model, rtl=tmp_path / "core").verdict == "proved"


STEP = single(0.0237)
QUANTIZERS = {
    "sign": lambda g: g("Sign", "x"),
    "above zero": lambda g: g("Cast", g("Greater", "x", 0), to=TensorProto.FLOAT),
    "two bits": lambda g: rounding(g, "x", 0.7, -2, 1),
    "narrow": lambda g: rounding(g, "x", STEP, -127, 127),
    "unsigned": lambda g: rounding(g, g("Relu", "x"), 0.1, 0, 31),
    "twelve bits": lambda g: rounding(g, "x", STEP / 16, -2048, 2047),
    "floor": lambda g: g("Floor", g("Mul", g("Clip", "x", -2, 2), 10)),
    "normalised": lambda g: rounding(g, g("Mul", g("Sub", "x", 0.3), [3, -0.7, 0]), 0.1, -16, 15),
    "straight through": lambda g: g("Add", "x", g("Sub", rounding(g, "x", 0.3, -8, 7), "x")),
}


@pytest.mark.parametrize("name", QUANTIZERS)
def test_real_values_get_the_graphs_own_quantizer_by_default(tmp_path, name):
    g = Graph(3)
    g("Gemm", QUANTIZERS[name](g), FIRST, [0.0013, 0, -0.0029])
    hwmad.import_model(g.saved(tmp_path), tmp_path / "model.json")
    model = hwmad.load_model(tmp_path / "model.json")

    # With two decimals, many values lie exactly between two levels.
    rows = (1.5 * np.random.default_rng(0).normal(size=(5000, 3))).round(2)
    wanted = graph_labels(g, single(rows))
    assert len(set(wanted)) == 3
    assert (labels(model, rows) == wanted).all()
    assert (runtime_labels(onnx_bytes(model, "net"), rows) == wanted).all()


def test_the_core_takes_the_quantizers_own_integer(tmp_path):
    g = Graph(3)
    g("MatMul", g("Quant", "x", STEP, 0, 8, signed=1, narrow=1), FIRST)
    imported = hwmad.import_model(g.saved(tmp_path))
    quantizer = Quantizer(-127, 127, step=0.0237)
    assert imported.model.encoding.fields[0] == Field("x0", 8, signed=True, quantizer=quantizer)
    assert "round(value / 0.0237), from -127 to 127" in imported.notes[1]

    # Its own fields give the same model again.
    again = hwmad.import_model(g.saved(tmp_path), fields=imported.model.encoding.fields)
    assert hwmad.model_id(again.model) == hwmad.model_id(imported.model)


@pytest.mark.parametrize("step", [1 / 127, 2 / 255])
@pytest.mark.parametrize("element", [TensorProto.FLOAT, TensorProto.UINT8])
def test_bytes_that_are_quantized_again_get_the_graphs_codes(tmp_path, step, element):
    g = Graph(3, element=element)
    scaled = "x"
    if element == TensorProto.UINT8:
        scaled = g("Div", g("Cast", "x", to=TensorProto.FLOAT), 255)
    g("MatMul", rounding(g, scaled, step, -127, 127), FIRST)
    scale = 1 / 255 if element == TensorProto.FLOAT else None
    field = hwmad.import_model(g.saved(tmp_path), input_scale=scale).model.encoding.fields[0]

    values = np.arange(256)
    wanted = np.rint(single(values / 255) / single(step)).clip(max=127)
    assert (field.width, field.signed) == (7, False)
    assert (field.quantizer.codes(values).clip(*field.value_range) == wanted).all()


@pytest.mark.parametrize(
    ("limits", "are_bytes"),
    [
        ([127.5] * 3, True),
        ([3, 100, 255], True),
        ([37.5] * 3, False),
        ([100.5, 127.5, 154.5], False),
    ],
)
def test_bytes_are_assumed_only_where_the_graph_plainly_takes_them(tmp_path, limits, are_bytes):
    g = Graph(3)
    g("MatMul", g("BipolarQuant", g("Sub", "x", limits), 1), FIRST)
    field = hwmad.import_model(g.saved(tmp_path)).model.encoding.fields[0]
    own = Field("x0", 1, quantizer=Quantizer(0, 1, edges=(limits[0],)))
    assert field == (Field("x0", 8) if are_bytes else own)


@pytest.mark.parametrize(
    ("first", "options", "message"),
    [
        ("Identity", {}, "takes real numbers, with no quantizer.*--fields"),
        ("Identity", {"fields": [Field("*", 17)]}, "up to 16 bits.*narrower --fields"),
        ("Tanh", {"fields": [Field("*", 8, exponent=-6)]}, "neither a few levels nor whole"),
    ],
)
def test_inputs_that_would_be_spoilt_are_refused(tmp_path, first, options, message):
    g = Graph(3)
    g("MatMul", g(first, "x"), FIRST)
    with pytest.raises(HwmadError, match=message):
        hwmad.import_model(g.saved(tmp_path), **options)


def test_real_weights_on_whole_numbers_give_analog_inputs(tmp_path):
    random = np.random.default_rng(0)
    g = Graph(6)
    hidden = g("Gemm", "x", random.normal(size=(6, 8)), random.normal(size=8))
    g("MatMul", g("Sign", hidden), random.normal(size=(8, 3)))
    fields = [Field("*", 10, signed=True, exponent=-6)]
    imported = hwmad.import_model(g.saved(tmp_path), fields=fields)
    rows = random.integers(-512, 512, (2000, 6)) / 64
    assert (len(imported.model.analog), imported.model.integer) == (6, None)
    assert "run `hwmad quantize`" in imported.notes[-1]
    wanted = graph_labels(g, single(rows))
    assert (labels(imported.model, rows) == wanted).all()
    quantized = hwmad.quantize(imported.model, rows[:50], weight_bits=12).model
    assert (labels(quantized, rows) == wanted).mean() > 0.99


def test_an_npz_of_real_weights_is_a_real_model(tmp_path):
    np.savez(tmp_path / "and.npz", w0=[[0.6, 0.7]], b0=[-1], readout="sign")
    model = hwmad.import_model(tmp_path / "and.npz").model
    rows = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert (model.integer, model.real.layers[0].weights.tolist()) == (None, [[0.6, 0.7]])
    assert hwmad.predict(hwmad.quantize(model, rows).model, rows).labels == ["0", "0", "0", "1"]


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_the_c_header_and_the_datasheet_follow_a_quantizer(tmp_path):
    fields = (
        Field("a", 4, signed=True, quantizer=Quantizer(-7, 7, step=0.1, zero_point=1)),
        Field("b", 2, quantizer=Quantizer(1, 3, edges=(-0.3, 1e-05))),
        Field("c", 2, exponent=-1),
    )
    network = hwmad.Network((hwmad.Layer([[1, 1, 1]], [0]),), "sign")
    encoding = Encoding(fields, (Cut(0, ">=", 2), Cut(1, ">=", 2), Cut(2, ">=", 2)))
    model = hwmad.Model(encoding, ("0", "1"), network)
    hwmad.emit(model, tmp_path / "core", name="net")
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        #include "core/net.h"
        int main(void) {
            uint8_t sample[1] = {0};
            for (int twentieths = -20; twentieths <= 20; twentieths++) {
                for (int field = 0; field < 3; field++)
                    net_set_number(sample, field, twentieths / 20.0);
                printf("%d ", sample[0]);
            }
            return net_set_number(sample, 0, 0.0 / 0.0) + net_set_number(sample, 1, 0.0 / 0.0) + 2;
        }""")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    subprocess.run(["gcc", *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)

    values = np.arange(-20, 21) / 20
    a = np.rint((single(values) / single(0.1)).astype(float) + 1).clip(-7, 7).astype(int) % 16
    b = 1 + (values >= -0.3) + (values > 0)
    c = np.floor(values * 2).clip(0, 3).astype(int)
    words = list(map(int, subprocess.check_output([tmp_path / "main"]).split()))
    assert words == (a + 16 * b + 64 * c).tolist()

    datasheet = (tmp_path / "core" / "net.md").read_text()
    assert "| a | signed | round(value / 0.1 + 1) | -7 to 7 |" in datasheet
    assert hwmad.read_manifest(tmp_path / "core").fields[1].quantizer == fields[1].quantizer
    plain = replace(encoding, fields=(replace(fields[0], quantizer=None), *fields[1:]))
    assert hwmad.model_id(model) != hwmad.model_id(replace(model, encoding=plain))


@pytest.mark.parametrize(
    ("quantizer", "more", "message"),
    [
        ({"step": 0}, {}, "either a positive step"),
        ({"step": 1e300}, {}, "either a positive step"),
        ({"edges": [1, 2]}, {}, "a rising edge for each code"),
        ({"edges": [1, 3, 2]}, {}, "a rising edge for each code"),
        ({"step": 1, "highest": 4}, {}, "do not fit its bits"),
        ({"step": 1}, {"exponent": 1}, "no exponent, categories or missing code"),
        ({"step": 1, "zero": 1}, {}, "a quantizer has the unknown key 'zero'"),
    ],
)
def test_a_faulty_quantizer_is_refused(quantizer, more, message):
    entry = {"name": "x", "width": 2, "quantizer": {"lowest": 0, "highest": 3} | quantizer} | more
    with pytest.raises(ValueError, match=message):
        parse_fields([entry])


def test_the_manuals_recipe_imitates_a_network_that_is_no_madaline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    g = Graph(4, batch=1)
    first, last = random.normal(size=(4, 16)), random.normal(size=(16, 3))
    g("MatMul", g("Relu", g("MatMul", "x", first)), last)
    proto = g.proto()
    proto.ir_version = 10
    Path("net.onnx").write_bytes(proto.SerializeToString())
    with pytest.raises(HwmadError, match=r"8 levels from node 'Relu_1'.*'Other networks' in docs"):
        hwmad.import_model("net.onnx")

    np.save("rows.npy", random.normal(size=(1500, 4)))
    page = (Path(__file__).parents[2] / "docs" / "import.md").read_text(encoding="utf-8")
    recipe = page.split("## Other networks")[1]
    code, command = re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL)[:2]
    exec(code, {})
    result = CliRunner().invoke(
        app, [*shlex.split(command)[1:], "--hidden", "32", "--epochs", "20"]
    )
    assert result.exit_code == 0

    fresh = random.normal(size=(1000, 4))
    wanted = (np.maximum(fresh @ first, 0) @ last).argmax(axis=1)
    assert np.bincount(wanted).max() < 700
    assert (labels("imitation.json", fresh) == wanted).mean() > 0.8
