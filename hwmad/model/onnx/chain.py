"""Split a graph into stages, each of which will become one layer.

A *stage* is a matrix product and the steps that follow it, up to the next product. Each step
treats every value alone, and is monotonic. A *varying* tensor is one that depends on the graph's
input. All other tensors are constants, and are worked out here.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.model.onnx.graph import GraphNode, OnnxGraph, Runner
from hwmad.model.onnx.tensors import MAX_VALUES, Tensor

_MAX_COMPUTED_VALUES = 4 * MAX_VALUES

# fmt: off
_COMPARISONS = {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"}

# The operators that may take a varying tensor, by what they do to it.
PRODUCTS = {"MatMul", "Gemm", "XnorPopcountMatMul"}
RESHAPES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Identity", "Dropout"}
AFFINE = {"Add", "Sub", "Mul", "Div", "Neg", "BatchNormalization", "Cast"}
QUANTIZERS = _COMPARISONS | {
    "BipolarQuant", "Quant", "IntQuant", "MultiThreshold", "Sign", "QuantizeLinear",
    "Round", "Floor", "Ceil",
}
MONOTONIC = {
    "Where", "Not", "Clip", "Min", "Max", "Relu", "Tanh", "Sigmoid", "HardSigmoid",
    "DequantizeLinear",
}
# These choose among the class scores. They mix the values, so they may only end the graph.
CHOICES = {"Softmax", "LogSoftmax", "ArgMax", "TopK"}

_ON_VARYING = PRODUCTS | RESHAPES | AFFINE | QUANTIZERS | MONOTONIC | CHOICES
_ON_CONSTANTS_ONLY = {
    "Constant", "ConstantOfShape", "Shape", "Gather", "Concat", "Slice", "Expand", "Pow", "Sqrt",
    "Abs", "Reciprocal", "Exp", "Log", "Equal", "ReduceMean", "ReduceMax", "ReduceSum", "CastLike",
}
# The varying tensor may be either of these operators' first two inputs. Elsewhere it is the first.
_EITHER_SIDE = _COMPARISONS | {"Add", "Sub", "Mul", "Min", "Max", "MatMul", "Gemm"}
# fmt: on


@dataclass(frozen=True, eq=False, kw_only=True)
class Operation:
    """A node as a function of its one varying input.

    Attributes
    ----------
    node
        The node.
    run
        Computes its output from that input.
    example
        One output, which gives the shape and type of all.
    """

    node: GraphNode
    run: Callable[[Tensor], Tensor]
    example: Tensor


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """A matrix product and the steps after it. The first stage has only the input's steps.

    Attributes
    ----------
    example
        A tensor that enters the steps, which gives their shape and type.
    order
        Value i of what leaves the steps comes from value `order[i]` of what enters them. Both
        count in row-major order. Only a Transpose makes them differ.
    steps
        The operations after the product.
    product
        The operation that computes `matrix @ x` and adds any constant, or None in the first stage.
    matrix
        The product's weights, of shape (units, inputs), or None in the first stage.
    """

    example: Tensor
    order: NDArray[np.intp]
    steps: tuple[Operation, ...] = ()
    product: Operation | None = None
    matrix: Tensor | None = None

    @property
    def product_node(self) -> GraphNode:
        """The node of the product. The first stage has none."""
        assert self.product is not None
        return self.product.node

    @property
    def output_example(self) -> Tensor:
        """A tensor that leaves the steps."""
        return self.steps[-1].example if self.steps else self.example

    def after_steps(self, values: Tensor) -> NDArray[np.float64]:
        """What the steps make of `values`, in the graph's own precision.

        Both arrays are flat, and in the order in which the values leave the steps.
        """
        tensor = np.empty(self.example.size, self.example.dtype)
        tensor[self.order] = values
        result = run_steps(self.steps, tensor.reshape(self.example.shape))
        return result.astype(np.float64).ravel()


def run_steps(steps: Sequence[Operation], tensor: Tensor) -> Tensor:
    """Pass `tensor` through each of the `steps` in turn."""
    for step in steps:
        tensor = step.run(tensor)
    return tensor


def split(graph: OnnxGraph) -> tuple[Stage, ...]:
    """The stages of `graph`, from its input to its output. There are at least two."""
    # The graph is run once, on its example. That gives the constants, and every tensor's shape.
    values = graph.constants | {graph.input: graph.example}
    computed = 0
    # For each varying tensor, the stages that lead up to it.
    first_stage = Stage(example=graph.example, order=np.arange(graph.example.size))
    chains: dict[str, tuple[Stage, ...]] = {graph.input: (first_stage,)}

    for node in graph.nodes:
        varying = _varying_input(node, values, chains)
        run, results = _run_once(node, values, varying)
        values |= results
        computed += sum(result.size for result in results.values())
        if computed > _MAX_COMPUTED_VALUES:
            raise node.refusal(
                f"takes the graph past the limit of {_MAX_COMPUTED_VALUES:,} computed values"
            )
        if varying:
            for output in results:
                operation = _operation(node, run, values, varying, output)
                chains[output] = _extended(chains[varying], operation, values, varying)

    stages = chains.get(graph.output, ())
    if len(stages) < 2:
        raise HwmadError(f"no MatMul or Gemm lies between the input and output {graph.output!r}")
    return stages


def _varying_input(node: GraphNode, values: dict[str, Tensor], chains: Container[str]) -> str:
    """The name of the node's varying input, or "" if it computes a constant.

    A node that can have no place in a Madaline is refused.
    """
    if unknown := [name for name in node.inputs if name not in values]:
        raise node.refusal(
            f"is malformed: it reads {unknown[0]!r}, which nothing before it defines"
        )

    # The shape of a varying tensor is a constant.
    varying = [] if node.op == "Shape" else [name for name in node.inputs if name in chains]
    is_allowed = node.op in _ON_VARYING or (node.op in _ON_CONSTANTS_ONLY and not varying)
    if not is_allowed:
        raise node.refusal(
            "is not part of a Madaline, which has only fully connected layers and 1-bit activations"
        )

    # Dropout takes its training mode as a third input.
    drops_out = node.op == "Dropout" and any(values[name] for name in node.inputs[2:])
    if drops_out or node.attributes.get("training_mode"):
        raise node.refusal("is in training mode. Export the network in evaluation mode")

    if not varying:
        if node.op in PRODUCTS:
            raise node.refusal(
                "multiplies two constants. Export the network with its constants folded"
            )
        return ""
    if len(varying) > 1:
        raise node.refusal("joins two branches, and a Madaline is one chain of layers")
    allowed_inputs = node.inputs[:2] if node.op in _EITHER_SIDE else node.inputs[:1]
    if varying[0] not in allowed_inputs:
        raise node.refusal("takes the signal where a Madaline has a constant")
    return varying[0]


def _run_once(
    node: GraphNode, values: dict[str, Tensor], varying: str
) -> tuple[Runner, dict[str, Tensor]]:
    """The node's runner, and what it makes of the values so far."""
    try:
        run = node.runner(values, varying)
        results = run(values)
    except HwmadError as error:
        raise node.refusal(f"is too large: {error}") from error
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        one_line = " ".join(str(error).split())
        raise node.refusal(f"is malformed: {one_line[-300:]}") from error

    if clash := results.keys() & values.keys():
        raise node.refusal(f"is malformed: tensor {clash.pop()!r} is defined twice")
    return run, results


def _operation(
    node: GraphNode, run: Runner, values: dict[str, Tensor], varying: str, output: str
) -> Operation:
    """The node as a function from its input named `varying` to its output named `output`."""
    inputs = {name: values[name] for name in node.inputs}
    return Operation(
        node=node,
        run=lambda tensor: run(inputs | {varying: tensor})[output],
        example=values[output],
    )


def _extended(
    chain: tuple[Stage, ...], operation: Operation, values: dict[str, Tensor], varying: str
) -> tuple[Stage, ...]:
    """The chain with one more operation: a product starts a stage, and any other joins the last."""
    node = operation.node
    stage = chain[-1]
    before = values[varying]
    after = operation.example

    choices = [step.node for step in stage.steps if step.node.op in CHOICES]
    if choices and node.op not in RESHAPES | CHOICES | {"Cast"}:
        raise choices[0].refusal(
            "mixes a layer's units, which a Madaline does only at its very end"
        )
    is_arithmetic = node.op in PRODUCTS | AFFINE and node.op != "Cast"
    if is_arithmetic and after.dtype.kind != "f":
        raise node.refusal(
            f"computes in {after.dtype}, which can wrap round. Export the network in floating point"
        )

    if node.op in PRODUCTS:
        matrix = _matrix(node, values, varying)
        if matrix.shape != (after.size, before.size) or not matrix.size:
            raise node.refusal("is not one fully connected layer over all the values of a sample")
        order = np.arange(after.size)
        return (*chain, Stage(example=after, order=order, product=operation, matrix=matrix))

    order = stage.order
    if not choices and node.op not in CHOICES:
        _check_elementwise(node, before, after)
        if node.op == "Transpose":
            order = order.reshape(before.shape).transpose(node.attributes.get("perm")).ravel()
    return (*chain[:-1], replace(stage, order=order, steps=(*stage.steps, operation)))


def _check_elementwise(node: GraphNode, before: Tensor, after: Tensor) -> None:
    """Refuse a step that broadcasts its input, or a cast that may not be monotonic."""
    if after.size != before.size:
        raise node.refusal(
            f"makes {after.size} values of {before.size}, where a Madaline treats each alone"
        )
    if node.op == "Cast" and after.dtype.kind != "f" and before.dtype.kind != "b":
        raise node.refusal(f"casts to {after.dtype}, which can wrap round")


def _matrix(node: GraphNode, values: dict[str, Tensor], varying: str) -> Tensor:
    """A product's weights, of shape (units, inputs)."""
    left, right = node.inputs[:2]
    attributes = node.attributes
    matrix: Tensor
    if left == varying:
        matrix = values[right] if attributes.get("transB") else values[right].T
    else:
        matrix = values[left].T if attributes.get("transA") else values[left]
    matrix = np.atleast_2d(matrix).astype(np.float64)

    if node.op == "XnorPopcountMatMul":
        # For bits, x·w + (1 - x)·(1 - w) is x·(2w - 1) plus a constant.
        matrix = 2 * matrix - 1
    else:
        matrix = matrix * float(attributes.get("alpha", 1))
    return matrix
