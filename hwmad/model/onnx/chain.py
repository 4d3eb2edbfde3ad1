"""Split a graph into stages: a matrix product, then steps that treat each value alone and never turn back."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.model.onnx.graph import MAX_VALUES, GraphNode, OnnxGraph, Tensor

PRODUCTS = {"MatMul", "Gemm", "XnorPopcountMatMul"}
MOVES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Identity", "Dropout"}
AFFINE = {"Add", "Sub", "Mul", "Div", "Neg", "BatchNormalization", "Cast"}
QUANTIZERS = {
    "BipolarQuant",
    "Quant",
    "IntQuant",
    "MultiThreshold",
    "Sign",
    "QuantizeLinear",
    "Round",
    "Floor",
    "Ceil",
}
QUANTIZERS |= {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
MONOTONIC = {
    "Where",
    "Not",
    "Clip",
    "Min",
    "Max",
    "Relu",
    "Tanh",
    "Sigmoid",
    "HardSigmoid",
    "DequantizeLinear",
}
CHOICES = {"Softmax", "LogSoftmax", "ArgMax", "TopK"}

_ON_SIGNALS = PRODUCTS | MOVES | AFFINE | QUANTIZERS | MONOTONIC | CHOICES
_ON_CONSTANTS = {
    "Constant",
    "ConstantOfShape",
    "Shape",
    "Gather",
    "Concat",
    "Slice",
    "Expand",
    "Pow",
    "Sqrt",
    "Abs",
}
_ON_CONSTANTS |= {
    "Reciprocal",
    "Exp",
    "Log",
    "Equal",
    "ReduceMean",
    "ReduceMax",
    "ReduceSum",
    "CastLike",
}
_EITHER_SIDE = {
    "Add",
    "Sub",
    "Mul",
    "Min",
    "Max",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
    "MatMul",
    "Gemm",
}


@dataclass(frozen=True, eq=False)
class Operation:
    """A node as a function of its one input that is not a constant. `example` is an output."""

    node: GraphNode
    run: Callable[[Tensor], Tensor]
    example: Tensor


@dataclass(frozen=True, eq=False)
class Stage:
    """`product` gives `matrix @ x + shift`, which then passes `steps`. The graph's input is a stage with no product.

    `example` is a tensor that enters the steps, and value i of what leaves them stems from its value `order[i]`.
    """

    example: Tensor
    order: NDArray[np.intp]
    steps: tuple[Operation, ...] = ()
    product: Operation | None = None
    matrix: Tensor | None = None

    def after_steps(self, values: Tensor) -> NDArray[np.float64]:
        """What the steps make of `values`, in the graph's own precision. Both are flat, in the order of leaving."""
        tensor = np.empty(self.example.size, self.example.dtype)
        tensor[self.order] = values
        return run_steps(self.steps, tensor.reshape(self.example.shape)).astype(np.float64).ravel()


def run_steps(steps: tuple[Operation, ...], tensor: Tensor) -> Tensor:
    for step in steps:
        tensor = step.run(tensor)
    return tensor


def split(graph: OnnxGraph) -> tuple[Stage, ...]:
    """The stages from the input to the output, with every constant worked out."""
    values = graph.constants | {graph.input: graph.example}
    chains: dict[str, tuple[Stage, ...]] = {
        graph.input: (Stage(graph.example, np.arange(graph.example.size)),)
    }
    computed = 0
    for node in graph.nodes:
        signal = _signal_of(node, values, chains)
        try:
            run = node.runner(values, signal)
            results = run(values)
        except HwmadError as error:
            raise node.refusal(f"is too large: {error}") from error
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise node.refusal(f"is malformed: {' '.join(str(error).split())[-300:]}") from error
        if clash := results.keys() & values.keys():
            raise node.refusal(f"is malformed: tensor {clash.pop()!r} is defined twice")
        values |= results
        computed += sum(result.size for result in results.values())
        if computed > 4 * MAX_VALUES:
            raise node.refusal(
                f"takes the graph past the limit of {4 * MAX_VALUES:,} computed values"
            )
        for name in results if signal else ():
            step = Operation(
                node,
                _bind(run, {key: values[key] for key in node.inputs}, signal, name),
                results[name],
            )
            chains[name] = _extend(chains[signal], step, values, signal)
    if len(chains.get(graph.output, ())) < 2:
        raise HwmadError(f"no MatMul or Gemm lies between the input and output {graph.output!r}")
    return chains[graph.output]


def _bind(
    run: Callable[[dict[str, Tensor]], dict[str, Tensor]],
    values: dict[str, Tensor],
    signal: str,
    output: str,
) -> Callable[[Tensor], Tensor]:
    return lambda tensor: run(values | {signal: tensor})[output]


def _signal_of(node: GraphNode, values: dict[str, Tensor], signals: Container[str]) -> str:
    """The node's input that depends on the graph's input, or "" where it computes a constant."""
    if unknown := [name for name in node.inputs if name not in values]:
        raise node.refusal(
            f"is malformed: it reads {unknown[0]!r}, which nothing before it defines"
        )
    varying = [name for name in node.inputs if name in signals and node.op != "Shape"]
    if node.op not in _ON_SIGNALS and (varying or node.op not in _ON_CONSTANTS):
        raise node.refusal(
            "is not part of a Madaline, which has only fully connected layers and 1-bit activations"
        )
    if node.attributes.get("training_mode") or (
        node.op == "Dropout" and any(values[n] for n in node.inputs[2:])
    ):
        raise node.refusal("is in training mode. Export the network in evaluation mode")
    if not varying and node.op in PRODUCTS:
        raise node.refusal("multiplies two constants. Export the network with its constants folded")
    if not varying:
        return ""
    if len(varying) > 1:
        raise node.refusal("joins two branches, and a Madaline is one chain of layers")
    if node.inputs.index(varying[0]) > (node.op in _EITHER_SIDE):
        raise node.refusal("takes the signal where a Madaline has a constant")
    return varying[0]


def _extend(
    chain: tuple[Stage, ...], step: Operation, values: dict[str, Tensor], signal: str
) -> tuple[Stage, ...]:
    node, stage, before, after = step.node, chain[-1], values[signal], step.example
    chosen = next((earlier.node for earlier in stage.steps if earlier.node.op in CHOICES), None)
    if chosen and node.op not in MOVES | CHOICES | {"Cast"}:
        raise chosen.refusal("mixes a layer's units, which a Madaline does only at its very end")
    if node.op in PRODUCTS | AFFINE - {"Cast"} and after.dtype.kind != "f":
        raise node.refusal(
            f"computes in {after.dtype}, which can wrap round. Export the network in floating point"
        )
    if node.op in PRODUCTS:
        matrix = _matrix(node, values, signal)
        if matrix.shape != (after.size, before.size) or not matrix.size:
            raise node.refusal("is not one fully connected layer over all the values of a sample")
        return (*chain, Stage(after, np.arange(after.size), product=step, matrix=matrix))
    order = stage.order
    if not chosen and node.op not in CHOICES:
        if after.size != before.size:
            raise node.refusal(
                f"makes {after.size} values of {before.size}, where a Madaline treats each alone"
            )
        if node.op == "Cast" and after.dtype.kind != "f" and before.dtype.kind != "b":
            raise node.refusal(f"casts to {after.dtype}, which can wrap round")
        if node.op == "Transpose":
            order = order.reshape(before.shape).transpose(node.attributes.get("perm")).ravel()
    return (*chain[:-1], replace(stage, order=order, steps=(*stage.steps, step)))


def _matrix(node: GraphNode, values: dict[str, Tensor], signal: str) -> Tensor:
    """A product's weights, of shape (units, inputs)."""
    left, right = node.inputs[:2]
    attributes = node.attributes
    if left == signal:
        matrix = values[right] if attributes.get("transB") else values[right].T
    else:
        matrix = values[left].T if attributes.get("transA") else values[left]
    matrix = np.atleast_2d(matrix).astype(np.float64)
    return (
        2 * matrix - 1
        if node.op == "XnorPopcountMatMul"
        else matrix * float(attributes.get("alpha", 1))
    )
