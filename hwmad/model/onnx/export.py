"""Write the integer model as an ONNX graph of standard operators.

`onnx` is an optional package, so it is imported only inside the functions that use it.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from hwmad.data.encoding import Encoding, Field
from hwmad.extras import require
from hwmad.model.file import model_id
from hwmad.model.model import Model
from hwmad.model.network import Network

_OPSET = 17
_IR_VERSION = 8


class _Builder:
    """Collects the nodes and the constants of a graph."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, op: str, *operands: Any, output: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. An operand is a tensor's name or a constant."""
        from onnx import helper, numpy_helper

        output = output or f"{op}_{len(self.nodes)}"
        inputs = []
        for index, operand in enumerate(operands):
            if isinstance(operand, str):
                inputs.append(operand)
            else:
                name = f"{output}_{index}"
                self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
                inputs.append(name)
        self.nodes.append(helper.make_node(op, inputs, [output], name=output, **attributes))
        return output

    def to_int64(self, operand: Any, output: str = "") -> str:
        """Add a cast to 64-bit integers, and return its output's name."""
        from onnx import TensorProto

        return self.node("Cast", operand, to=TensorProto.INT64, output=output)


def onnx_bytes(model: Model, name: str) -> bytes:
    """The content of an .onnx file that computes `model`, in a graph called `name`.

    The input `x` is doubles of shape (rows, fields). Each is a number as in the table, the code of
    a category, or NaN for a missing value. The outputs are 64-bit integers: `y` is the class index
    or the signs as 0 and 1, and `scores` is the last layer's sums.
    """
    require("onnx", extra="onnx")
    from onnx import TensorProto, helper

    network = model.hardware
    fields = model.encoding.fields
    builder = _Builder()
    codes = _add_codes(builder, fields)
    is_high = _add_cuts(builder, model.encoding, codes)
    _add_network(builder, network, is_high)

    scores_shape: list[str | int] = ["rows", network.layers[-1].units]
    decision_shape = scores_shape[:1] if network.readout == "argmax" else scores_shape
    graph = helper.make_graph(
        nodes=builder.nodes,
        name=name,
        inputs=[helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["rows", len(fields)])],
        outputs=[
            helper.make_tensor_value_info("y", TensorProto.INT64, decision_shape),
            helper.make_tensor_value_info("scores", TensorProto.INT64, scores_shape),
        ],
        initializer=builder.constants,
    )
    proto = helper.make_model(
        graph,
        producer_name="hwmad",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )

    described = [{"name": field.name, "categories": field.categories} for field in fields]
    metadata = {
        "model_id": model_id(model),
        "classes": json.dumps(model.classes),
        "fields": json.dumps(described),
    }
    helper.set_model_props(proto, metadata)
    return bytes(proto.SerializeToString())


def _add_codes(builder: _Builder, fields: Sequence[Field]) -> str:
    """Add the nodes that turn the input `x` into the fields' codes."""
    node = builder.node
    scaled = node("Floor", node("Mul", "x", [2.0**-field.exponent for field in fields]))

    # A number saturates. For a category, every code that fits the field stands for itself.
    ranges = [
        field.value_range if field.categories is None else (0, field.highest) for field in fields
    ]
    raised = node("Max", scaled, [float(low) for low, _ in ranges])
    saturated = node("Min", raised, [float(high) for _, high in ranges])

    # A category that does not fit, and any NaN, gets the field's code for other values.
    was_saturated = node("Not", node("Equal", saturated, scaled))
    is_unseen = node("And", was_saturated, [field.categories is not None for field in fields])
    is_other = node("Or", node("IsNaN", "x"), is_unseen)
    other_codes = [float(min(field.unseen_code, field.highest)) for field in fields]
    return builder.to_int64(node("Where", is_other, other_codes, saturated))


def _add_cuts(builder: _Builder, encoding: Encoding, codes: str) -> str:
    """Add the comparators. Both kinds of cut are written as a test for a range of codes."""
    node = builder.node
    cuts = encoding.cuts
    lows = [cut.code for cut in cuts]
    highs = [cut.code if cut.test == "==" else encoding.fields[cut.field].highest for cut in cuts]

    compared = node("Gather", codes, [cut.field for cut in cuts], axis=1)
    return node("And", node("GreaterOrEqual", compared, lows), node("LessOrEqual", compared, highs))


def _add_network(builder: _Builder, network: Network, is_high: str) -> None:
    """Add the layers and the outputs. The tensor `is_high` says which inputs are +1."""
    node = builder.node
    for depth, layer in enumerate(network.layers, 1):
        is_last = depth == len(network.layers)
        # The weights are stored in a narrow type to keep the file small.
        stored_type = np.int8 if np.abs(layer.weights).max() < 128 else np.int32
        signals = node("Where", is_high, 1, -1)
        weights = builder.to_int64(layer.weights.T.astype(stored_type))
        products = node("MatMul", signals, weights)
        sums = node("Add", products, layer.biases, output="scores" if is_last else "")
        if not is_last or network.readout == "sign":
            is_high = node("GreaterOrEqual", sums, 0)

    if network.readout == "argmax":
        node("ArgMax", "scores", axis=1, keepdims=0, output="y")
    else:
        builder.to_int64(is_high, output="y")
