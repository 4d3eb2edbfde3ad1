"""Read an ONNX file safely, and run its nodes one at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from hwmad.data.limits import MAX_COLUMNS
from hwmad.errors import HwmadError
from hwmad.model.onnx.outside_data import load_outside_data
from hwmad.model.onnx.qonnx import QONNX_OPERATORS
from hwmad.model.onnx.tensors import Tensor, check_size

MAX_FILE_BYTES = 1 << 28
MAX_NODES = 2000

_MAX_INPUT_AXES = 8
_STANDARD_DOMAINS = ("", "ai.onnx")
_COMMON_OPSET = 21  # Every supported release of ONNX Runtime has it.
_PLAIN_ATTRIBUTES = [
    getattr(onnx.AttributeProto, kind)
    for kind in ("INT", "INTS", "FLOAT", "FLOATS", "STRING", "STRINGS", "TENSOR")
]
_LOG_ONLY_FATAL = 4

Runner = Callable[[dict[str, Tensor]], dict[str, Tensor]]
"""Runs one node. It takes tensors by name, and gives the node's outputs by name."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphNode:
    """One node of a graph.

    Attributes
    ----------
    proto
        The node as the file has it.
    title
        What messages call it, such as "node 'Quant_13' (Quant)".
    opset
        The version of the standard operators that the file declares.
    """

    proto: onnx.NodeProto
    title: str
    opset: int

    @cached_property
    def op(self) -> str:
        """The operator's name."""
        return str(self.proto.op_type)

    @cached_property
    def inputs(self) -> list[str]:
        """The names of the input tensors, without the optional ones that are left out."""
        return [name for name in self.proto.input if name]

    @cached_property
    def outputs(self) -> list[str]:
        """The names of the output tensors, likewise."""
        return [name for name in self.proto.output if name]

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """The attributes' values, by name."""
        return {
            attribute.name: helper.get_attribute_value(attribute)
            for attribute in self.proto.attribute
        }

    @property
    def can_run(self) -> bool:
        """Whether the operator is known, and holds nothing that could loop or open a file."""
        is_known = self.proto.domain in _STANDARD_DOMAINS or self.op in QONNX_OPERATORS
        return is_known and all(each.type in _PLAIN_ATTRIBUTES for each in self.proto.attribute)

    def refusal(self, reason: str) -> HwmadError:
        """The error whose message is this node's title, followed by `reason`."""
        return HwmadError(f"{self.title} {reason}")

    def runner(self, given: dict[str, Tensor], varying: list[str]) -> Runner:
        """A function that runs this node, in NumPy for QONNX and otherwise in ONNX Runtime.

        `given` has the node's inputs. Only those named in `varying` may change between runs.
        """
        try:
            session = None if self.op in QONNX_OPERATORS else self._session(given, varying)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise self._failure(error) from error

        def run(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            fed = {name: tensors[name] for name in varying}
            try:
                results = (
                    session.run(self.outputs, fed) if session else self._run_qonnx(given | fed)
                )
                return dict(zip(self.outputs, map(np.asarray, results), strict=True))
            except Exception as error:
                raise self._failure(error) from error

        return run

    def _failure(self, error: Exception) -> HwmadError:
        if isinstance(error, HwmadError):
            return self.refusal(f"is too large: {error}")
        one_line = " ".join(str(error).split())
        return self.refusal(f"is malformed: {one_line[-300:]}")

    def _session(self, given: dict[str, Tensor], varying: list[str]) -> Any:
        """A session for a graph of this node alone. Inputs that are not `varying` are constants."""
        ports = []
        for name in set(varying):
            element_type = helper.np_dtype_to_tensor_dtype(given[name].dtype)
            # The first axis is left open, so that several samples can be run at once.
            shape = [None, *given[name].shape[1:]][: given[name].ndim]
            ports.append(helper.make_tensor_value_info(name, element_type, shape))
        graph = helper.make_graph(
            nodes=[self.proto],
            name="node",
            inputs=ports,
            outputs=[onnx.ValueInfoProto(name=name) for name in self.outputs],
            initializer=[
                numpy_helper.from_array(given[name], name) for name in given.keys() - varying
            ],
        )
        opsets = [helper.make_opsetid("", self._lowest_opset())]
        model = helper.make_model(graph, ir_version=10, opset_imports=opsets)

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = _LOG_ONLY_FATAL
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
        for output in session.get_outputs():
            # A size that is not known yet is None, or the name of a symbol.
            check_size([size or 1 for size in output.shape if not isinstance(size, str)])
        return session

    def _lowest_opset(self) -> int:
        """The opset to run under. A runtime may lack the newest, so one is used only if needed."""
        for opset in range(_COMMON_OPSET, min(self.opset, onnx.defs.onnx_opset_version())):
            if onnx.defs.has(self.op, opset):
                known = onnx.defs.get_schema(self.op, opset).attributes
                if self.attributes.keys() <= known.keys():
                    return opset
        return self.opset

    def _run_qonnx(self, values: dict[str, Tensor]) -> list[Tensor]:
        operands = [values[name] for name in self.inputs]
        result = QONNX_OPERATORS[self.op](self.attributes, *operands)
        return [np.asarray(result, dtype=operands[0].dtype)]


@dataclass(frozen=True, eq=False, kw_only=True)
class OnnxGraph:
    """The part of a graph that computes one output.

    Attributes
    ----------
    nodes
        The nodes that the output depends on, in order.
    constants
        The tensors that the file stores, by name.
    input
        The name of the only input.
    example
        An input of zeros, for a batch of one sample. It gives the input's shape and type.
    batch
        The number of samples in the input as the file declares it, or 1 if that is left open.
    output
        The name of the output.
    """

    nodes: tuple[GraphNode, ...]
    constants: dict[str, Tensor]
    input: str
    example: Tensor
    batch: int
    output: str


def read_graph(path: Path) -> OnnxGraph:
    """Read the graph in the file at `path`."""
    model = _parse(path)
    graph = model.graph
    opsets = [entry.version for entry in model.opset_import if entry.domain in _STANDARD_DOMAINS]
    if not opsets or not graph.node or not graph.output:
        raise HwmadError(
            "it is not a whole ONNX model, as it lacks nodes, an output or an opset. "
            "Export it again"
        )
    if len(graph.node) > MAX_NODES:
        raise HwmadError(f"its {len(graph.node):,} nodes are past the limit of {MAX_NODES:,}")

    in_attributes = [attribute.t for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *in_attributes]
    for tensor in tensors:
        check_size(list(tensor.dims))
    load_outside_data(tensors, path.parent, MAX_FILE_BYTES)

    constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in constants]
    if len(inputs) != 1:
        raise HwmadError(f"the graph has {len(inputs)} inputs, and a Madaline has one")

    output = _main_output(graph)
    sizes = inputs[0].type.tensor_type.shape.dim
    return OnnxGraph(
        nodes=_needed_nodes(graph, output, opsets[0]),
        constants=constants,
        input=inputs[0].name,
        example=_example(inputs[0]),
        batch=max(1, sizes[0].dim_value) if len(sizes) > 1 else 1,
        output=output,
    )


def _parse(path: Path) -> onnx.ModelProto:
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise HwmadError(f"its {size:,} bytes are past the limit of {MAX_FILE_BYTES:,}")
        with path.open("rb") as file:
            return onnx.load_model_from_string(file.read(MAX_FILE_BYTES))
    except OSError as error:
        raise HwmadError(f"{error.strerror}. Check the path") from error
    except DecodeError as error:
        raise HwmadError(
            "it is not an ONNX model, or it is cut short. Export or download it again"
        ) from error


def _main_output(graph: onnx.GraphProto) -> str:
    """The name of the first output. A class index goes before the scores, since it says more."""
    for port in graph.output:
        if port.type.tensor_type.elem_type == onnx.TensorProto.INT64:
            return str(port.name)
    return str(graph.output[0].name)


def _needed_nodes(graph: onnx.GraphProto, output: str, opset: int) -> tuple[GraphNode, ...]:
    """The nodes that `output` depends on, found by walking back from it."""
    needed = {output}
    nodes = []
    for index, proto in reversed(list(enumerate(graph.node))):
        if needed.intersection(proto.output):
            name = repr(proto.name) if proto.name else index
            node = GraphNode(proto=proto, title=f"node {name} ({proto.op_type})", opset=opset)
            nodes.append(node)
            needed.update(node.inputs)
    return tuple(reversed(nodes))


def _array(tensor: onnx.TensorProto) -> Tensor:
    try:
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise HwmadError(
            f"tensor {tensor.name!r} does not hold what it declares. Export the model again"
        ) from error


def _example(port: onnx.ValueInfoProto) -> Tensor:
    """Zeros of the input's shape and type, for one sample."""
    tensor_type = port.type.tensor_type
    shape = [dimension.dim_value for dimension in tensor_type.shape.dim]  # An open size is 0.
    if len(shape) > 1:
        shape[0] = 1  # This is the batch size.
    if not 0 < len(shape) <= _MAX_INPUT_AXES or min(shape) < 1:
        raise HwmadError(
            f"input {port.name!r} has no fixed shape. Export it with only the batch size left open"
        )
    check_size(shape, limit=MAX_COLUMNS)

    if tensor_type.elem_type in helper.get_all_tensor_dtypes():
        dtype = helper.tensor_dtype_to_np_dtype(tensor_type.elem_type)
        if dtype.kind in "fiu":
            return np.zeros(shape, dtype)
    raise HwmadError(f"input {port.name!r} does not take numbers")
