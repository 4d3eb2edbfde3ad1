import itertools
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

import hwmad
from hwmad.data.encoding import Cut, Field
from hwmad.errors import HwmadError
from hwmad.model.layer import Layer
from hwmad.model.onnx import convert as onnx_convert
from hwmad.model.onnx import graph as onnx_graph
from hwmad.model.onnx_import import import_onnx
from tests.onnx_graphs import BIPOLAR_BITS, Graph


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "net.onnx"

    def load(graph, **options):
        path.write_bytes(graph if isinstance(graph, bytes) else graph.proto().SerializeToString())
        return import_onnx(path, **options)

    return load


def every_input(count):
    return np.array(list(itertools.product((0, 1), repeat=count)))


def bipolar(values):
    return np.where(values >= 0, 1.0, -1.0)


def small_network():
    g = Graph(4)
    g("MatMul", g("BipolarQuant", g("Sub", "x", 100), 1), np.ones((4, 2)) * [1, -1])
    return g


def add_layer(g, draw, random, tensor, values, units):
    """Adds a product and an affine step in some exporter's style, and computes them in NumPy."""
    largest = draw(st.sampled_from([1, 3, 7]))
    scale = random.uniform(0.1, 2, (units, 1) if draw(st.booleans()) else ()).astype(np.float32)
    latent = (random.uniform(-1.3, 1.3, (units, values.shape[1])) * largest * scale).astype(
        np.float32
    )
    if largest == 1:
        weights, real = g("BipolarQuant", latent, scale), bipolar(latent) * scale
    else:
        weights = g(
            "Quant",
            latent,
            scale,
            0,
            largest.bit_length() + 1,
            signed=1,
            narrow=1,
            rounding_mode="ROUND",
        )
        real = np.clip(np.rint(latent / scale), -largest, largest).astype(float) * scale
    bias, values = random.normal(size=units).astype(np.float32), values @ real.T
    match draw(st.sampled_from(["matmul", "folded", "gemm", "columns"])):
        case "matmul":
            tensor, values = (
                g("Add", bias, g("MatMul", tensor, g("Transpose", weights))),
                values + bias,
            )
        case "folded":
            tensor, values = g("Sub", bias, g("MatMul", tensor, real.T)), bias - values
        case "gemm":
            tensor = g(
                "Gemm",
                g("Transpose", tensor),
                weights,
                bias,
                transA=1,
                transB=1,
                alpha=-0.5,
                beta=2.0,
            )
            values = 2 * bias - 0.5 * values
        case "columns":
            tensor, values = (
                g("Transpose", g("Gemm", weights, tensor, bias[:, None], transB=1)),
                values + bias,
            )
    if draw(st.booleans()):
        gain, shift, mean = random.normal(size=(3, units)).astype(np.float32)
        variance = random.uniform(0.5, 9, units).astype(np.float32)
        tensor = g(
            "BatchNormalization", tensor, gain, shift, mean, variance, epsilon=0.25, momentum=0.9
        )
        values = gain * (values - mean) / np.sqrt(variance + 0.25) + shift
    return tensor, values


def add_activation(g, draw, random, tensor, values):
    kinds = ["bipolar", "quant", "unsigned", "threshold", "sign", "where"]
    match draw(st.sampled_from([*kinds, "levels", "uneven", "straight through", "band"])):
        case "levels":
            bits = draw(st.integers(2, 3))
            levels = np.clip(np.rint(values / 0.7), 0, 2**bits - 1)
            return g("Quant", g("Relu", tensor), 0.7, 0, bits, signed=0, narrow=0), 0.7 * levels
        case "uneven":
            limits = np.sort(3 * random.normal(size=(values.shape[1], 4))).astype(np.float32)
            levels = (values[:, :, None] >= limits).sum(axis=2)
            return g("Pow", g("MultiThreshold", tensor, limits), 2), levels**2.0
        case "straight through":
            return g("Add", tensor, g("Sub", g("Sign", tensor), tensor)), bipolar(values)
        case "band":
            is_outside = g("Greater", g("Abs", tensor), 1)
            return g("Cast", is_outside, to=TensorProto.FLOAT), 1.0 * (np.abs(values) > 1)
        case "bipolar":
            return g("BipolarQuant", g("Clip", tensor, -1, 1), 0.3), 0.3 * bipolar(values)
        case "quant":
            return g("Quant", tensor, 2, 0, 1, signed=1, narrow=0), 2 * bipolar(values)
        case "unsigned":
            return g("Quant", g("Relu", tensor), 0.7, 0, 1, signed=0, narrow=0), 0.7 * (
                values > 0.35
            )
        case "threshold":
            limits = random.normal(size=(values.shape[1], 1)).astype(np.float32)
            return g("MultiThreshold", tensor, limits, out_scale=2.0, out_bias=-1.0), bipolar(
                values - limits.T
            )
        case "sign":
            return g("Sign", g("Add", g("Sign", tensor), 0.1)), bipolar(values)
    return g("Where", g("Less", tensor, 0), 1, -1), -bipolar(values)


@settings(max_examples=60)
@given(st.data())
def test_any_style_of_export_decides_as_numpy_does_on_every_input(load, data):
    draw = data.draw
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    g, codes = Graph(2, 4, opset=draw(st.sampled_from([13, 15, 20]))), every_input(8)
    tensor = g("Flatten", g("Transpose", "x", perm=[0, 2, 1]))
    values = (2.0 * codes - 1).reshape(-1, 2, 4).transpose(0, 2, 1).reshape(-1, 8)
    for _ in range(draw(st.integers(0, 2))):
        tensor, values = add_layer(g, draw, random, tensor, values, draw(st.integers(1, 9)))
        tensor, values = add_activation(g, draw, random, tensor, values)
    tensor, values = add_layer(g, draw, random, tensor, values, draw(st.integers(2, 5)))
    wanted = values.argmax(axis=1)
    match draw(st.sampled_from(["scores", "softmax", "argmax", "topk", "signs"])):
        case "softmax":
            g("LogSoftmax", tensor)
        case "argmax":
            g("ArgMax", g("Sigmoid", tensor), axis=1)
        case "topk":
            g("TopK", tensor, (1,), outputs=2)
        case "signs":
            g("BipolarQuant", tensor, 1)
            wanted = values >= 0
    try:
        decisions = load(g, **BIPOLAR_BITS).model.decide(codes)
    except HwmadError as error:
        decisions = wanted[0] if "is constant" in str(error) else pytest.fail(str(error))
    assert (decisions == wanted).all()


def test_a_weight_of_zero_under_a_bipolar_quantizer_and_a_sum_of_zero_are_both_plus_one(load):
    g = Graph(2)
    g("BipolarQuant", g("MatMul", "x", g("BipolarQuant", [[0.0], [-0.0]], 1)), 1)
    model = load(g, **BIPOLAR_BITS).model
    assert model.integer.layers[0].weights.tolist() == [[1, 1]]
    assert model.decide(every_input(2)).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("gain", "shift", "wanted"),
    [
        (-1, 0, [1, 1, 0]),
        (0, 0, [1, 1, 1]),
        (0, -1, [0, 0, 0]),
        (1, -0.5, [0, 0, 1]),
        (1, 1000, [1, 1, 1]),
    ],
)
def test_batch_norm_of_any_scale_and_the_rounding_of_its_threshold(load, gain, shift, wanted):
    g = Graph(2, opset=9)
    sums = g("MatMul", "x", np.ones((2, 2)))
    g("BipolarQuant", g("BatchNormalization", sums, [gain, 1], [shift, 0], [0, 0], [1, 1]), 1)
    signs = load(g, **BIPOLAR_BITS).model.decide(np.array([[0, 0], [0, 1], [1, 1]]))
    assert signs[:, 0].tolist() == wanted


def test_a_constant_hidden_unit_keeps_its_effect_and_the_weights_keep_one_bit(load):
    g = Graph(2)
    hidden = g("BipolarQuant", g("Add", g("MatMul", "x", np.ones((2, 2))), [-9, 0]), 1)
    g("MatMul", hidden, [[1, -1], [1, -1]])
    model = load(g, **BIPOLAR_BITS).model
    assert model.decide(every_input(2)).tolist() == [1, 0, 0, 0]
    assert [layer.weight_bits for layer in model.integer.layers] == [1, 1]


def test_cuts_follow_the_fields_the_scale_and_the_graphs_own_precision(load):
    g = Graph(3)
    g("MatMul", g("MultiThreshold", g("Mul", "x", [1, 1, -1]), [[0.3], [-1.0], [0.0]]), np.eye(3))
    fields = [Field("a", 8), Field("b", 12, signed=True, exponent=-2), Field("c", 4, signed=True)]
    imported = load(g, fields=fields, input_scale=0.1)
    assert imported.model.encoding.cuts == (Cut(0, ">=", 3), Cut(1, ">=", -40), Cut(2, ">=", 1))
    assert imported.model.decide(
        np.array([[3, -40, 0], [2, -40, 0], [2, -41, 0], [2, -41, 1]])
    ).tolist() == [
        0,
        1,
        2,
        0,
    ]
    assert "0.1 * value" in imported.notes[0]


def test_pytorchs_flattening_and_finns_popcount(load):
    g, weights = Graph(1, 2, 2, opset=11), np.array([[1, 0, 1], [1, 1, 0], [0, 0, 1], [1, 0, 0]])
    flat = g("Reshape", "x", g("Concat", g("Gather", g("Shape", "x"), (0,)), (-1,), axis=0))
    g("XnorPopcountMatMul", g("MultiThreshold", flat, [[128]]), weights)
    bits = every_input(4)
    wanted = (bits[:, :, None] == weights).sum(axis=1).argmax(axis=1)
    assert (load(g).model.decide(bits + 127) == wanted).all()


def test_standard_quantize_and_dequantize_nodes(load):
    g = Graph(2)
    g.constants.append(numpy_helper.from_array(np.array([[3, -7], [1, 5]], np.int8), "w"))
    g.constants += [numpy_helper.from_array(np.array(top, np.uint8), f"u{top}") for top in (0, 1)]
    bit = g(
        "DequantizeLinear", g("Clip", g("QuantizeLinear", "x", 100, "u0"), "u0", "u1"), 0.5, "u0"
    )
    g("MatMul", bit, g("DequantizeLinear", "w", [0.5, 0.25], axis=1))
    model = load(g, fields=[Field("*", 8)]).model
    assert model.decide(np.array([[50, 50], [50, 51], [51, 50], [51, 51]])).tolist() == [
        0,
        1,
        0,
        0,
    ]


def test_one_score_is_two_classes(load):
    g = Graph(3)
    g("Sigmoid", g("Gemm", "x", np.full((3, 1), 0.25), [-0.25]))
    model = load(g, **BIPOLAR_BITS).model
    assert model.labels(model.decide(np.array([[1, 0, 0], [1, 1, 0]]))) == ["0", "1"]


def test_tied_scores_go_to_the_lowest_class_whatever_rounding_does(load):
    weights = np.random.default_rng(0).integers(-7, 8, (9, 6))
    g, codes = Graph(9), every_input(9)
    g("Add", g("MatMul", "x", weights * 0.1), np.arange(6) * 0.1)
    model = load(g, **BIPOLAR_BITS).model
    assert (model.decide(codes) == ((2 * codes - 1) @ weights + np.arange(6)).argmax(axis=1)).all()
    assert model.integer.layers[0].weight_bits == 4


ONES = np.ones((4, 4))


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (
            lambda g, x: g("MatMul", g("Quant", x, 1, 0, 5), ONES),
            r"'MatMul_2'.*more than 8 levels from node 'Quant_1' \(Quant\).*up to 3 bits",
        ),
        (lambda g, x: g("MatMul", g("Relu", x), ONES), "8 levels from node 'Relu_1'.*label rows"),
        (lambda g, x: g("MatMul", x, ONES), "'MatMul_1'.*8 levels from the layer before"),
        (
            lambda g, x: g(
                "MatMul",
                g("Conv", g("Reshape", x, (1, 1, 4)), np.ones((1, 1, 3)), pads=[1, 1]),
                ONES,
            ),
            "'Conv_2'.*only fully connected layers.*label rows",
        ),
        (lambda g, x: g("Abs", x), "'Abs_1'.*bends or rounds the class scores"),
        (lambda g, x: g("Add", x, "x"), "'Add_1'.*a second branch"),
        (lambda g, x: g("MatMul", g("Transpose", x), x), "'MatMul_2'.*a second branch"),
        (lambda g, x: g("MatMul", g("Add", x, ONES), ONES), "'Add_1'.*mixes a layer's values"),
        (lambda g, x: g("Relu", x), "'Relu_1'.*bends or rounds the class scores"),
        (lambda g, x: g("Quant", x, 0.3, 0, 8), "'Quant_1'.*without an activation or a quantizer"),
        (lambda g, x: g("Quant", g("Sigmoid", x), 0.01, 0, 8), "'Sigmoid_1'.*bends or rounds"),
        (lambda g, x: g("Mul", g("Sigmoid", x), x), "'Sigmoid_1'.*bends or rounds"),
        (lambda g, x: g("Cast", x, to=TensorProto.UINT8), "'Cast_1'.*bends or rounds"),
        (lambda g, x: g("Softmax", x, axis=0), "layer 1.*'MatMul_0'.*is constant"),
        (
            lambda g, x: g("MatMul", g("BipolarQuant", g("Relu", x), 1), np.eye(4)),
            "layer 1.*'MatMul_0'.*is constant, so the network gives one class",
        ),
        (
            lambda g, x: g("Add", g("MatMul", g("Sign", x), np.eye(4)), [0, 2.5, 0, 0]),
            "layer 2.*'MatMul_2'.*is constant",
        ),
        (
            lambda g, x: g("ArgMax", x, axis=1, select_last_index=1),
            "'ArgMax_1'.*lowest class on a tie",
        ),
        (lambda g, x: g("MatMul", g("Softmax", x), ONES), "'Softmax_1'.*mixes a layer's values"),
        (
            lambda g, x: g("MatMul", g("Reshape", x, (2, 2)), ONES[:2]),
            "'MatMul_2'.*not one fully connected layer",
        ),
        (
            lambda g, x: g("MatMul", g("BipolarQuant", x, 1), ONES * np.nan),
            "'MatMul_2'.*not finite",
        ),
        (lambda g, x: g("Div", x, 0), "'Div_1'.*not finite"),
        (lambda g, x: g("MatMul", x, np.ones((5, 2))), "'MatMul_1'.*is malformed"),
        (lambda g, x: g("BipolarQuant", x), "'BipolarQuant_1'.*is malformed"),
        (lambda g, x: g("Add", x, "nowhere"), "'Add_1'.*reads 'nowhere'"),
        (
            lambda g, x: g("Add", x, g("ConstantOfShape", (1 << 20, 1 << 20))),
            "'ConstantOfShape_1'.*too large",
        ),
        (
            lambda g, x: g("Add", x, g("Add", np.ones((1 << 14, 1)), np.ones(1 << 14))),
            "'Add_1'.*too large",
        ),
    ],
)
def test_what_is_not_a_madaline_is_refused_by_node(load, tail, message):
    g = Graph(4)
    tail(g, g("MatMul", "x", [[1, 1, 1, -1], [2, 2, -2, 2], [4, -4, 4, 4], [-8, 8, 8, 8]]))
    with pytest.raises(HwmadError, match=message):
        load(g, **BIPOLAR_BITS)


@pytest.mark.parametrize(("inputs", "largest"), [(64, 1), (200, 127)])
def test_a_scale_for_each_class_keeps_the_argmax_of_wide_layers(load, inputs, largest):
    random = np.random.default_rng(0)
    weights, codes = (
        random.integers(-largest, largest + 1, (inputs, 10)),
        random.integers(0, 2, (3000, inputs)),
    )
    scales, shifts = random.uniform(-2, 2, (2, 10)).astype(np.float32)
    g = Graph(inputs)
    g("Add", g("Mul", g("MatMul", "x", weights), scales), shifts)
    wanted = ((2.0 * codes - 1) @ weights * scales + shifts).argmax(axis=1)
    assert (load(g, **BIPOLAR_BITS).model.decide(codes) == wanted).all()


@pytest.mark.parametrize(("inputs", "hidden"), [(2, 2), (9, 12)])
def test_real_weights_give_a_real_model_which_can_be_quantized(load, inputs, hidden):
    random = np.random.default_rng(3)
    first = random.normal(size=(inputs, hidden)).astype(np.float32)
    bias = random.normal(size=hidden).astype(np.float32) / 4
    bias[2::2] = -99  # These units are constant.
    last = random.choice([-1, 1], (hidden, 3))
    g, codes = Graph(inputs), every_input(inputs)
    g("MatMul", g("Sign", g("Gemm", "x", first, bias)), last)
    model = load(g, **BIPOLAR_BITS).model
    wanted = (bipolar((2 * codes - 1) @ first + bias) @ last).argmax(axis=1)
    assert (model.integer, model.real.shape) == (None, (inputs, hidden, 3))
    assert np.allclose(model.real.layers[0].weights, first.T, atol=1e-6)
    assert (model.decide(codes) == wanted).all()
    assert (hwmad.quantize(model, codes).model.decide(codes) == wanted).all()


@pytest.mark.parametrize("batch", [3, 4])
def test_a_traced_batch_size_is_taken_out_of_the_constants(load, batch):
    g, ones = Graph(2, 2, batch=batch), np.ones((batch, 4))
    flat = g("Reshape", "x", (batch, -1))
    g("MatMul", g("Where", g("Less", flat, 0), -ones, ones), np.eye(4))
    assert load(g, **BIPOLAR_BITS).model.decide(np.eye(4, dtype=int)).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("layout", "limits"), [("NCHW", [9, 9, 99, 99]), ("", [9, 99, 9, 99])])
def test_the_layout_of_a_multi_threshold_names_its_channel_axis_at_any_rank(load, layout, limits):
    g = Graph(2, 2)
    bits = g("MultiThreshold", "x", [[9], [99]], data_layout=layout)
    g("MatMul", g("Flatten", bits), np.eye(4))
    assert [cut.code for cut in load(g).model.encoding.cuts] == limits


def test_attributes_of_recent_opsets(load):
    pytest.importorskip("onnxruntime", minversion="1.24")
    g = Graph(2, opset=24)
    code = g("QuantizeLinear", "x", 100, precision=TensorProto.FLOAT)
    g("MatMul", g("Cast", code, to=TensorProto.FLOAT, round_mode="up"), np.eye(2))
    model = load(g, fields=[Field("*", 8)]).model
    assert model.decide(np.array([[0, 50], [0, 51], [149, 150], [150, 249]])).tolist() == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("op", "domain", "attributes", "message"),
    [
        ("MVAU_hls", "finn.custom_op.fpgadataflow.hls", {}, "file from before FINN's conversion"),
        ("Mine", "my.operators", {}, "no plain operator.*label rows"),
        ("Loop", "", {"body": onnx.GraphProto()}, "no plain operator"),
    ],
)
def test_operators_that_are_never_run(load, op, domain, attributes, message):
    g = small_network()
    g.nodes.append(helper.make_node(op, g.nodes[-1].output, ["y"], domain=domain, **attributes))
    with pytest.raises(HwmadError, match=message):
        load(g)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"input_scale": 1 / 255},
            "every input signal would be constant for inputs from 0 to 1.*--input-scale",
        ),
        ({"input_scale": float("nan")}, "finite numbers"),
        ({"fields": [Field("a", 8), Field("b", 8)]}, "takes 4 values, but 2 fields"),
    ],
)
def test_wrong_assumptions_about_the_input_are_refused(load, options, message):
    with pytest.raises(HwmadError, match=message):
        load(small_network(), **options)


def test_every_truncation_is_refused_and_no_damaged_byte_crashes(load):
    whole = small_network().proto().SerializeToString()
    for length in range(len(whole)):
        with pytest.raises(HwmadError, match=r"cut short|not a whole ONNX model"):
            load(whole[:length])
    random, refusals = np.random.default_rng(0), []
    for position in range(len(whole)):
        try:
            load(whole[:position] + random.bytes(1) + whole[position + 1 :])
        except HwmadError as error:
            refusals.append(str(error))
    assert refusals and all(refusal.startswith("cannot import") for refusal in refusals)


OUTSIDE = {"save_as_external_data": True, "location": "net.onnx.data", "size_threshold": 0}


def test_weights_may_lie_in_a_file_beside_the_graph(load, tmp_path):
    imported = import_onnx(small_network().saved(tmp_path, **OUTSIDE))
    assert (tmp_path / "net.onnx.data").stat().st_size > 32
    assert hwmad.model_id(imported.model) == hwmad.model_id(load(small_network()).model)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("location", "../copy", "only a plain file in the model's own folder"),
        ("location", "{above}/copy", "only a plain file"),
        ("location", "link", "only a plain file"),
        ("location", "..", "only a plain file"),
        ("location", "", "only a plain file"),
        ("location", "absent", "No such file.*Put that file beside the model"),
        ("length", "999999", "cut short"),
        ("offset", "-4", "cut short"),
        ("offset", "many", "cannot be read"),
    ],
)
def test_no_other_outside_data_is_opened(tmp_path, key, value, message):
    (folder := tmp_path / "models").mkdir()
    path = small_network().saved(folder, **OUTSIDE)
    (tmp_path / "copy").write_bytes((folder / "net.onnx.data").read_bytes())
    (folder / "link").symlink_to(tmp_path / "copy")
    proto = onnx.load(path, load_external_data=False)
    proto.graph.initializer[0].external_data.add(key=key, value=value.format(above=tmp_path))
    path.write_bytes(proto.SerializeToString())
    with pytest.raises(HwmadError, match=f"tensor 'c0' is kept in .*{message}"):
        import_onnx(path)


def test_oversized_and_absent_files_are_refused(load, tmp_path):
    proto = small_network().proto()
    proto.graph.initializer[0].dims[:] = [1 << 30, 1 << 30]
    with pytest.raises(HwmadError, match="past the limit of 67,108,864 values"):
        load(proto.SerializeToString())
    with pytest.raises(HwmadError, match="No such file"):
        import_onnx(tmp_path / "huge.onnx")
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(onnx_graph.MAX_FILE_BYTES + 1)
    with pytest.raises(HwmadError, match="bytes are past the limit"):
        import_onnx(tmp_path / "huge.onnx")


@pytest.mark.parametrize("depth", [0, 1])
def test_the_run_of_the_graph_catches_a_wrong_layer(load, monkeypatch, depth):
    right = onnx_convert.check_against_graph

    def wrong(first, layers):
        layer = layers[depth].layer
        layers[depth] = replace(
            layers[depth], layer=Layer(layer.weights, layer.biases + np.array([0, 4]))
        )
        return right(first, layers)

    monkeypatch.setattr(onnx_convert, "check_against_graph", wrong)
    g = small_network()
    g("MatMul", g("BipolarQuant", g.nodes[-1].output[0], 1), np.eye(2))
    with pytest.raises(HwmadError, match="a run of the graph disagrees"):
        load(g)


def test_levels_are_adjacent_units_with_one_row_of_weights(load):
    g = Graph(3)
    hidden = g("Quant", g("MatMul", "x", [[1, -1], [2, 1], [4, 0]]), 2.5, 0, 2, narrow=1)
    g("MatMul", hidden, [[1, 0], [0, 1]])
    first = load(g, **BIPOLAR_BITS).model.integer.layers[0]
    assert first.weights.tolist() == [[1, 2, 4], [1, 2, 4], [-1, 1, 0], [-1, 1, 0]]
    assert first.biases.tolist() == [1, -3, 0, -2]
