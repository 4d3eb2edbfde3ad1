"""Read an ONNX file safely, and run its nodes one at a time: QONNX's in NumPy, the standard ones in ONNX Runtime."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from hwmad.data.limits import MAX_COLUMNS
from hwmad.errors import HwmadError

Tensor = NDArray[Any]

MAX_FILE_BYTES = 1 << 28
MAX_NODES = 2000
MAX_VALUES = 1 << 26
"""Of one tensor. All the tensors that a graph computes may hold four times as many."""

_NEWEST_OPSET = 21  # Later ones only add data types to the operators that can be imported.


@dataclass(frozen=True, eq=False)
class GraphNode:
    proto: onnx.NodeProto
    title: str
    opset: int

    @property
    def op(self) -> str:
        standard = self.proto.domain in ("", "ai.onnx") or self.proto.op_type in _QONNX
        return str(self.proto.op_type if standard else f"{self.proto.domain}.{self.proto.op_type}")

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.proto.input if name]

    @property
    def attributes(self) -> dict[str, Any]:
        return {
            attribute.name: helper.get_attribute_value(attribute)
            for attribute in self.proto.attribute
        }

    def refusal(self, reason: str) -> HwmadError:
        return HwmadError(f"{self.title} {reason}")

    def runner(
        self, values: dict[str, Tensor], varying: str = ""
    ) -> Callable[[dict[str, Tensor]], dict[str, Tensor]]:
        """A function from tensors by name to this node's outputs by name. Only the input `varying` may change."""
        if self.op in _QONNX:
            return self._run_qonnx
        outputs = [name for name in self.proto.output if name]
        fixed = [
            numpy_helper.from_array(values[name], name) for name in set(self.inputs) - {varying}
        ]
        fed = [varying] if varying else []
        ports = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(values[name].dtype), values[name].shape
            )
            for name in fed
        ]
        graph = helper.make_graph(
            [self.proto], "node", ports, [onnx.ValueInfoProto(name=n) for n in outputs], fixed
        )
        model = helper.make_model(
            graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)]
        )
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        for output in session.get_outputs():
            _check_size([size or 1 for size in output.shape if not isinstance(size, str)])
        return lambda given: dict(
            zip(outputs, session.run(outputs, {n: given[n] for n in fed}), strict=True)
        )

    def _run_qonnx(self, values: dict[str, Tensor]) -> dict[str, Tensor]:
        operands = [values[name] for name in self.inputs]
        result = _QONNX[self.op](self.attributes, *operands)
        return {self.proto.output[0]: np.asarray(result, dtype=operands[0].dtype)}


@dataclass(frozen=True, eq=False)
class OnnxGraph:
    """The nodes that `output` depends on, in order. `example` is an input of zeros, with a batch of one."""

    nodes: tuple[GraphNode, ...]
    constants: dict[str, Tensor]
    input: str
    example: Tensor
    output: str


def read_graph(path: Path) -> OnnxGraph:
    model = _parse(path)
    graph = model.graph
    opset = next(
        (entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None
    )
    if opset is None or not graph.node or not graph.output:
        raise HwmadError(
            "it is not a whole ONNX model, as it lacks nodes, an output or an opset. Export it again"
        )
    if len(graph.node) > MAX_NODES:
        raise HwmadError(f"its {len(graph.node):,} nodes are past the limit of {MAX_NODES:,}")
    for tensor in [
        *graph.initializer,
        *(attribute.t for node in graph.node for attribute in node.attribute),
    ]:
        if tensor.data_location == onnx.TensorProto.EXTERNAL or tensor.external_data:
            raise HwmadError(
                f"tensor {tensor.name!r} points to an outside data file, and those are never opened. "
                "Save the model as one file (save_as_external_data=False, or external_data=False in PyTorch)"
            )
        _check_size(list(tensor.dims))
    constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in constants]
    if len(inputs) != 1:
        raise HwmadError(f"the graph has {len(inputs)} inputs, and a Madaline has one")
    # Where a graph gives both scores and a class index, the index says more.
    output = min(
        graph.output, key=lambda port: port.type.tensor_type.elem_type != onnx.TensorProto.INT64
    ).name
    needed, nodes = {output}, []
    for index, proto in reversed(list(enumerate(graph.node))):
        if needed.intersection(proto.output):
            title = f"node {repr(proto.name) if proto.name else index} ({proto.op_type})"
            nodes.append(GraphNode(proto, title, min(opset, _NEWEST_OPSET)))
            needed.update(nodes[-1].inputs)
    return OnnxGraph(tuple(reversed(nodes)), constants, inputs[0].name, _example(inputs[0]), output)


def _parse(path: Path) -> onnx.ModelProto:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise HwmadError(f"its {size:,} bytes are past the limit of {MAX_FILE_BYTES:,}")
        with path.open("rb") as file:
            return onnx.load_model_from_string(file.read(MAX_FILE_BYTES))
    except OSError as error:
        raise HwmadError(f"{error.strerror}. Check the path") from error
    except DecodeError as error:
        raise HwmadError(
            "it is not an ONNX model, or it is cut short. Export or download it again"
        ) from error


def _array(tensor: onnx.TensorProto) -> Tensor:
    try:
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise HwmadError(
            f"tensor {tensor.name!r} does not hold what it declares. Export the model again"
        ) from error


def _example(port: onnx.ValueInfoProto) -> Tensor:
    kind = port.type.tensor_type
    shape = [dimension.dim_value for dimension in kind.shape.dim]
    if len(shape) > 1:
        shape[0] = 1
    if not 0 < len(shape) <= 8 or min(shape) < 1:
        raise HwmadError(
            f"input {port.name!r} has no fixed shape. Export it with only the batch size left open"
        )
    _check_size(shape, limit=MAX_COLUMNS)
    known = kind.elem_type in helper.get_all_tensor_dtypes()
    if not known or (dtype := helper.tensor_dtype_to_np_dtype(kind.elem_type)).kind not in "fiu":
        raise HwmadError(f"input {port.name!r} does not take numbers")
    return np.zeros(shape, dtype)


def _check_size(shape: list[int] | tuple[int, ...], limit: int = MAX_VALUES) -> None:
    if math.prod(shape) > limit:
        raise HwmadError(f"a tensor of shape {list(shape)} is past the limit of {limit:,} values")


def _bipolar(x: Tensor) -> Tensor:
    return np.where(x >= 0, 1, -1).astype(x.dtype)


def _bipolar_quant(_: dict[str, Any], x: Tensor, scale: Tensor) -> Any:
    _check_size(np.broadcast_shapes(x.shape, scale.shape))
    return _bipolar(x) * scale


def _by_magnitude(rounding: Callable[[Tensor], Tensor], x: Tensor) -> Any:
    return np.sign(x) * rounding(np.abs(x))


_ROUNDINGS: dict[bytes, Callable[[Tensor], Tensor]] = {
    b"ROUND": np.round,
    b"HALF_EVEN": np.round,
    b"CEIL": np.ceil,
    b"FLOOR": np.floor,
    b"DOWN": np.trunc,
    b"UP": partial(_by_magnitude, np.ceil),
    b"HALF_UP": partial(_by_magnitude, lambda x: np.floor(x + 0.5)),
    b"HALF_DOWN": partial(_by_magnitude, lambda x: np.ceil(x - 0.5)),
}


def _quant(
    attributes: dict[str, Any], x: Tensor, scale: Tensor, zero: Tensor, width: Tensor
) -> Any:
    _check_size(np.broadcast_shapes(x.shape, scale.shape, zero.shape))
    signed, narrow, bits = (
        attributes.get("signed", 1),
        attributes.get("narrow", 0),
        float(width.item()),
    )
    steps = x / scale + zero
    if signed and bits == 1:
        return (_bipolar(steps) - zero) * scale
    low, high = (
        (narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1 - narrow)
    )
    rounding = _ROUNDINGS[attributes.get("rounding_mode", b"ROUND").upper()]
    return (rounding(np.clip(steps, low, high)) - zero) * scale


def _multi_threshold(attributes: dict[str, Any], x: Tensor, thresholds: Tensor) -> Any:
    layout = attributes.get("data_layout") or (b"NCHW" if x.ndim == 4 else b"")
    channel = layout.index(b"C") if len(layout) == x.ndim else -1
    rows = np.moveaxis(x, channel, -1)[..., None]
    _check_size(np.broadcast_shapes(rows.shape, thresholds.shape))
    passed = np.moveaxis((rows >= thresholds).sum(axis=-1), -1, channel)
    return attributes.get("out_scale", 1.0) * passed + attributes.get("out_bias", 0.0)


def _xnor_popcount(_: dict[str, Any], x: Tensor, weights: Tensor) -> Any:
    _check_size((*x.shape[:-1], *weights.shape[:-2], weights.shape[-1]))
    return x @ weights + (1 - x) @ (1 - weights)


_QONNX: dict[str, Callable[..., Any]] = {
    "BipolarQuant": _bipolar_quant,
    "Quant": _quant,
    "IntQuant": _quant,
    "MultiThreshold": _multi_threshold,
    "XnorPopcountMatMul": _xnor_popcount,
}
