"""Write the integer model as an ONNX graph of standard operators.

`onnx` is an optional package, so it is imported only inside the functions that use it.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Encoding, Field
from hwmad.data.quantizer import Quantizer
from hwmad.extras import require
from hwmad.model.file import model_id
from hwmad.model.layer import Layer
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

    def cast(self, operand: Any, number_type: type[np.number], output: str = "") -> str:
        """Add a cast to `number_type`, and return its output's name."""
        from onnx import helper

        onnx_type = helper.np_dtype_to_tensor_dtype(np.dtype(number_type))
        return self.node("Cast", operand, to=onnx_type, output=output)

    def to_int64(self, operand: Any, output: str = "") -> str:
        """Add a cast to 64-bit integers, and return its output's name."""
        return self.cast(operand, np.int64, output)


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
    if any(field.quantizer for field in fields):
        has_quantizer = [field.quantizer is not None for field in fields]
        scaled = node("Where", has_quantizer, _add_quantizers(builder, fields), scaled)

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


def _add_quantizers(builder: _Builder, fields: Sequence[Field]) -> str:
    """Add each field's `Quantizer.codes`. The column of a field that has none means nothing."""
    node = builder.node
    quantizers = [field.quantizer or Quantizer(0, 1, step=1) for field in fields]
    values = builder.cast("x", np.float32)

    steps = node("Div", values, np.array([each.step or 1 for each in quantizers], np.float32))
    zero_points = [float(each.zero_point) for each in quantizers]
    rounded = node("Round", node("Add", builder.cast(steps, np.float64), zero_points))

    # The table of edges is padded with NaN, which no value reaches.
    edges = np.full((len(fields), max(len(each.edges) for each in quantizers) or 1), np.nan)
    for row, each in zip(edges, quantizers, strict=True):
        row[: len(each.edges)] = each.edges
    reached = node("GreaterOrEqual", node("Unsqueeze", values, [2]), edges.astype(np.float32))
    count = node("ReduceSum", builder.cast(reached, np.float64), [2], keepdims=0)
    counted = node("Add", count, [float(each.lowest) for each in quantizers])
    return node("Where", [each.step is None for each in quantizers], counted, rounded)


def _add_cuts(builder: _Builder, encoding: Encoding, codes: str) -> str:
    """Add the comparators. Both kinds of cut are written as a test for a range of codes."""
    node = builder.node
    cuts = encoding.cuts
    lows = [cut.code for cut in cuts]
    highs = [
        cut.code if cut.test == "==" else encoding.quantities[cut.field].highest for cut in cuts
    ]
    if encoding.sums:
        codes = node("Concat", codes, _add_sums(builder, encoding, codes), axis=1)

    compared = node("Gather", codes, [cut.field for cut in cuts], axis=1)
    return node("And", node("GreaterOrEqual", compared, lows), node("LessOrEqual", compared, highs))


def _add_sums(builder: _Builder, encoding: Encoding, codes: str) -> str:
    """Add the weighted sums of the fields' `codes`."""
    node = builder.node
    matrix = encoding.sum_matrix
    read = node("Gather", codes, matrix.fields, axis=1)
    # Div rounds toward 0 and a shift rounds down, so the remainder is taken off first.
    steps = 1 << matrix.shifts
    shifted = node("Div", node("Sub", read, node("Mod", read, steps)), steps)
    return _add_sparse_sums(builder, matrix.weights, shifted, np.int64)


def _add_network(builder: _Builder, network: Network, is_high: str) -> None:
    """Add the layers and the outputs. The tensor `is_high` says which inputs are +1."""
    node = builder.node
    for depth, layer in enumerate(network.layers, 1):
        is_last = depth == len(network.layers)
        add_products = _add_sparse_products if layer.is_sparse else _add_dense_products
        products = add_products(builder, layer, is_high)
        sums = node("Add", products, layer.biases, output="scores" if is_last else "")
        if not is_last or network.readout == "sign":
            is_high = node("GreaterOrEqual", sums, 0)

    if network.readout == "argmax":
        node("ArgMax", "scores", axis=1, keepdims=0, output="y")
    else:
        builder.to_int64(is_high, output="y")


def _add_dense_products(builder: _Builder, layer: Layer, is_high: str) -> str:
    """Add `w·x` for each unit, as a product of matrices."""
    signals = builder.node("Where", is_high, 1, -1)
    return builder.node("MatMul", signals, builder.to_int64(_narrowed(layer.weights.T)))


def _add_sparse_products(builder: _Builder, layer: Layer, is_high: str) -> str:
    """Add `w·x` for each unit, with no constant or work for the zeros."""
    # There is a term for each row and connection, so a narrow type saves much memory.
    term_type = np.int32 if layer.reach.sum() < 2**31 else np.int64
    signals = builder.node("Where", is_high, term_type(1), term_type(-1))
    return _add_sparse_sums(builder, layer.connections, signals, term_type)


def _add_sparse_sums(
    builder: _Builder, connections: Any, values: str, term_type: type[np.number]
) -> str:
    """Add the product of a tensor of `values` with each row of the sparse array `connections`.

    ONNX has no sparse product. So a running total is taken of every connection's term, row after
    row, and a row's sum is how much that total grows over its own connections.
    """
    node = builder.node
    # A term of 0 comes first, so that there is a total from before the first connection.
    inputs = np.append(0, connections.indices).astype(np.int32)
    weights = builder.cast(_narrowed(np.append(0, connections.data)[:, None]), term_type)
    # Each input gets a row of the tensor, since a runtime copies and adds whole rows far quicker.
    by_input = node("Transpose", values)
    totals = node("CumSum", node("Mul", node("Gather", by_input, inputs), weights), 0)

    starts = connections.indptr.astype(np.int32)
    growth = node("Sub", node("Gather", totals, starts[1:]), node("Gather", totals, starts[:-1]))
    return builder.to_int64(node("Transpose", growth))


def _narrowed(weights: NDArray[Any]) -> NDArray[Any]:
    """The `weights` in a narrow type, to keep the file small."""
    largest = np.abs(weights).max()
    return weights.astype(np.int8 if largest < 2**7 else np.int32 if largest < 2**31 else np.int64)
