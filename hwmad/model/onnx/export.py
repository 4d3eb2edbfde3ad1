"""The integer model as an ONNX graph of standard operators."""

import json
from typing import Any

import numpy as np

from hwmad.extras import require
from hwmad.model.file import model_id
from hwmad.model.model import Model


def onnx_bytes(model: Model, name: str) -> bytes:
    """The graph takes `x`, doubles of shape (rows, fields): numbers as in the table, a category's code, or NaN.

    It gives `y`, the class index or the signs as 0 and 1, and `scores`, the last layer's sums, as 64-bit integers.
    """
    require("onnx", extra="onnx")
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    network, fields, cuts = model.hardware, model.encoding.fields, model.encoding.cuts
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def node(op: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        output = output or f"{op}_{len(nodes)}"
        names = [
            operand if isinstance(operand, str) else f"{output}_{i}"
            for i, operand in enumerate(operands)
        ]
        for operand, tensor in zip(operands, names, strict=True):
            if not isinstance(operand, str):
                constants.append(numpy_helper.from_array(np.asarray(operand), tensor))
        nodes.append(helper.make_node(op, names, [output], name=output, **attributes))
        return output

    def integers(tensor: str, output: str = "") -> str:
        return node("Cast", tensor, to=TensorProto.INT64, output=output)

    # A number saturates. In a field of categories every code stands for itself, and anything else for another category.
    is_category = [field.categories is not None for field in fields]
    ranges = [
        (0, field.highest) if field.categories is not None else field.values for field in fields
    ]
    scaled = node("Floor", node("Mul", "x", [2.0**-field.exponent for field in fields]))
    codes = node(
        "Min",
        node("Max", scaled, [float(low) for low, _ in ranges]),
        [float(high) for _, high in ranges],
    )
    is_foreign = node("And", node("Not", node("Equal", codes, scaled)), is_category)
    stand_ins = [float(min(field.other, field.highest)) for field in fields]
    codes = node("Where", node("Or", node("IsNaN", "x"), is_foreign), stand_ins, codes)
    compared = node("Gather", integers(codes), [cut.field for cut in cuts], axis=1)
    tops = [cut.code if cut.test == "==" else fields[cut.field].highest for cut in cuts]
    high = node(
        "And",
        node("GreaterOrEqual", compared, [cut.code for cut in cuts]),
        node("LessOrEqual", compared, tops),
    )
    for depth, layer in enumerate(network.layers, 1):
        weights = layer.weights.T.astype(np.int8 if np.abs(layer.weights).max() < 128 else np.int32)
        sums = node(
            "MatMul", node("Where", high, 1, -1), node("Cast", weights, to=TensorProto.INT64)
        )
        last = depth == len(network.layers)
        sums = node("Add", sums, layer.biases, output="scores" if last else "")
        if not last or network.readout == "sign":
            high = node("GreaterOrEqual", sums, 0)
    if network.readout == "argmax":
        node("ArgMax", "scores", axis=1, keepdims=0, output="y")
    else:
        integers(high, "y")

    units: list[str | int] = ["rows", network.shape[-1]]
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["rows", len(fields)])],
        [
            helper.make_tensor_value_info(
                "y", TensorProto.INT64, units[: 1 if network.readout == "argmax" else 2]
            ),
            helper.make_tensor_value_info("scores", TensorProto.INT64, units),
        ],
        constants,
    )
    proto = helper.make_model(
        graph, producer_name="hwmad", ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    )
    described = [{"name": field.name, "categories": field.categories} for field in fields]
    helper.set_model_props(
        proto,
        {
            "model_id": model_id(model),
            "classes": json.dumps(model.classes),
            "fields": json.dumps(described),
        },
    )
    return bytes(proto.SerializeToString())
