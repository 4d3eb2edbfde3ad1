"""Split a graph into stages, each of which will become one layer.

A *stage* is a matrix product and the steps that follow it, up to the next product. The steps may
be any nodes that treat every value alone, and may branch and join. A *varying* tensor is one that
depends on the graph's input. All other tensors are constants, and are worked out here.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.model.onnx.graph import GraphNode, OnnxGraph, Runner
from hwmad.model.onnx.tensors import MAX_VALUES, Tensor

_MAX_COMPUTED_VALUES = 4 * MAX_VALUES
_BATCH_VALUES = 1 << 15
_PRODUCTS = {"MatMul", "Gemm", "XnorPopcountMatMul"}

RECIPE = (
    "To get a Madaline that imitates this network, label rows with it and train on those: "
    "see 'Other networks' in docs/import.md"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Step:
    """A node, and the function that computes its outputs from the varying tensors so far."""

    node: GraphNode
    run: Runner


@dataclass(frozen=True, eq=False, kw_only=True)
class Product:
    """A step that computes `matrix @ x` and adds any constant. `operand` is the name of x."""

    step: Step
    operand: str
    example: Tensor
    matrix: Tensor

    def run(self, rows: Tensor) -> Tensor:
        """The graph's own product of each of the `rows`. The rows of both arrays are flat."""
        node = self.step.node
        rows = rows.astype(self.example.dtype)
        # In the usual `x @ W`, x may have any number of rows.
        is_usual = node.inputs[0] == self.operand and not node.attributes.get("transA")
        takes_all = is_usual and self.example.ndim == 2
        batches = [rows] if takes_all else rows.reshape(-1, *self.example.shape)
        results = [self.step.run({self.operand: batch})[node.outputs[0]] for batch in batches]
        return np.stack(results).reshape(len(rows), -1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """A matrix product and the steps after it. The first stage has only the input's steps.

    Attributes
    ----------
    source, output
        The names of the tensors that enter and leave the steps.
    example
        A tensor that enters the steps, which gives their shape and type.
    origins
        For each tensor, where each of its values comes from: an index into the flat source. Only a
        Transpose moves them. A tensor with another number of values has no entry.
    steps
        The steps, in the graph's order.
    product
        The product, or None in the first stage.
    """

    source: str
    output: str
    example: Tensor
    origins: dict[str, NDArray[np.intp]]
    steps: tuple[Step, ...] = ()
    product: Product | None = None

    @classmethod
    def starting_at(cls, source: str, example: Tensor, product: Product | None = None) -> "Stage":
        """A stage that has no steps yet."""
        origins = {source: np.arange(example.size).reshape(example.shape)}
        return cls(source=source, output=source, example=example, origins=origins, product=product)

    @property
    def product_node(self) -> GraphNode:
        """The node of the product. The first stage has none."""
        assert self.product is not None
        return self.product.step.node

    @property
    def order(self) -> NDArray[np.intp]:
        """Value i of the flat output comes from value `order[i]` of the flat source."""
        return self.origins[self.output].ravel()

    def trace(self, values: Tensor) -> dict[str, Tensor]:
        """Every tensor of the stage by name, if its source holds `values`."""
        tensors = {self.source: values.astype(self.example.dtype).reshape(self.example.shape)}
        for step in self.steps:
            tensors |= step.run(tensors)
        return tensors

    def after_steps(self, values: Tensor) -> NDArray[np.float64]:
        """What the steps make of each row of `values`, in the graph's own precision.

        The rows of both arrays are flat, and in the order in which the values leave the steps.
        """
        rows = values.reshape(-1, self.example.size)[:, np.argsort(self.order)]
        size = self._batch_size
        trace = self._trace_batch if size > 1 else self.trace
        starts = range(0, len(rows), size)
        results = [trace(rows[start : start + size])[self.output].ravel() for start in starts]
        return np.concatenate(results, dtype=np.float64).reshape(values.shape)

    def _trace_batch(self, rows: Tensor) -> dict[str, Tensor]:
        """As `trace`, with the `rows` one after another along each tensor's first axis."""

        def batched(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            return {
                name: tensor.reshape(-1, *self.origins[name].shape[1:])
                for name, tensor in tensors.items()
            }

        tensors = batched({self.source: rows.astype(self.example.dtype)})
        for step in self.steps:
            tensors |= batched(step.run(tensors))
        return tensors

    @cached_property
    def _batch_size(self) -> int:
        """How many rows to run at once. That is far quicker, but not every graph allows it."""
        if any(step.node.op == "Transpose" for step in self.steps):
            return 1
        rows = _random_rows(max(2, _BATCH_VALUES // self.example.size), self.example.size)
        try:
            together = self._trace_batch(rows)
        except (HwmadError, ValueError):
            return 1
        is_same = all(
            np.array_equal(together[name].ravel()[-alone.size :], alone.ravel(), equal_nan=True)
            for name, alone in self.trace(rows[-1]).items()
        )
        return len(rows) if is_same else 1

    def first_mixing_step(self) -> Step | None:
        """The first step that does not treat each value alone, as a Softmax or a Conv does not.

        The stage is run on two random tensors, and on blends of them. Where values are treated
        alone, the result for a blend is the same blend of the two results.
        """
        count = self.example.size
        left, right = _random_rows(2, count)
        of_left, of_right = self.trace(left), self.trace(right)
        # Each bit of the index chooses one blend, so that any two values are parted in some.
        masks = [(np.arange(count) >> bit) % 2 == 0 for bit in range(count.bit_length())]
        blends = [(mask, self.trace(np.where(mask, left, right))) for mask in masks]

        for step in self.steps:
            for name in step.node.outputs:
                if name not in self.origins:
                    return step
                for mask, of_blend in blends:
                    wanted = np.where(mask[self.origins[name]], of_left[name], of_right[name])
                    if not np.array_equal(of_blend[name], wanted, equal_nan=True):
                        return step
        return None


def _random_rows(rows: int, count: int) -> Tensor:
    """Rows of `count` values of many sizes."""
    random = np.random.default_rng(0)
    return random.normal(size=(rows, count)) * 2.0 ** random.integers(-2, 7, (rows, count))


def split(graph: OnnxGraph) -> tuple[Stage, ...]:
    """The stages of `graph`, from its input to its output. There are at least two.

    Only the last may have steps that mix its values.
    """
    # The graph is run once, on its example. That gives the constants, and every tensor's shape.
    values = graph.constants | {graph.input: graph.example}
    computed = 0
    stages = [Stage.starting_at(graph.input, graph.example)]
    stage_of = {graph.input: 0}  # For each varying tensor, the index of its stage.

    for node in graph.nodes:
        varying = _varying_inputs(node, values, stage_of)
        if any(stage_of[name] < len(stages) - 1 for name in varying):
            raise _joins_branches(node)
        given = _for_one_sample(node, values, varying, graph.batch)
        step = Step(node=node, run=node.runner(given, varying))
        results = step.run(given)

        if clash := results.keys() & values.keys():
            raise node.refusal(f"is malformed: tensor {clash.pop()!r} is defined twice")
        values |= results
        computed += sum(result.size for result in results.values())
        if computed > _MAX_COMPUTED_VALUES:
            raise node.refusal(
                f"takes the graph past the limit of {_MAX_COMPUTED_VALUES:,} computed values"
            )

        if not varying:
            continue
        if node.op in _PRODUCTS:
            stages[-1] = replace(stages[-1], output=varying[0])
            _refuse_mixing(stages[-1])
            stages.append(_product_stage(step, values, varying))
        else:
            stages[-1] = _with_step(stages[-1], step, results, varying)
        stage_of |= dict.fromkeys(results, len(stages) - 1)

    if len(stages) < 2 or graph.output not in stage_of:
        raise HwmadError(
            f"no MatMul or Gemm lies between the input and output {graph.output!r}. {RECIPE}"
        )
    return (*stages[:-1], replace(stages[-1], output=graph.output))


def _varying_inputs(node: GraphNode, values: dict[str, Tensor], known: Container[str]) -> list[str]:
    """The names of the node's inputs that are `known` to vary, if it is a node that can be run."""
    if unknown := [name for name in node.inputs if name not in values]:
        raise node.refusal(
            f"is malformed: it reads {unknown[0]!r}, which nothing before it defines"
        )
    if "fpgadataflow" in str(node.proto.domain) or node.op == "StreamingDataflowPartition":
        raise node.refusal(
            "is one of FINN's hardware layers. Give the file from before FINN's conversion to "
            "those, such as the one that Brevitas exported"
        )
    if not node.can_run:
        raise node.refusal(f"is no plain operator of ONNX or QONNX. {RECIPE}")

    # Dropout takes its training mode as a third input.
    drops_out = node.op == "Dropout" and any(values[name].any() for name in node.inputs[2:])
    if drops_out or node.attributes.get("training_mode"):
        raise node.refusal("is in training mode. Export the network in evaluation mode")

    # The shape of a varying tensor is a constant.
    return [] if node.op in ("Shape", "Size") else [name for name in node.inputs if name in known]


def _for_one_sample(
    node: GraphNode, values: dict[str, Tensor], varying: list[str], batch: int
) -> dict[str, Tensor]:
    """The node's inputs, less the size of the `batch` that tracing may have left in constants."""
    given = {name: values[name] for name in node.inputs}
    if batch == 1 or not varying or node.op in _PRODUCTS:
        return given

    for name in given.keys() - varying:
        constant = given[name]
        if node.op == "Reshape":
            if constant.ndim == 1 and constant[:1].tolist() == [batch]:
                given[name] = np.append(1, constant[1:])
        elif constant.ndim == given[varying[0]].ndim > 1 and (constant == constant[:1]).all():
            given[name] = constant[:1]  # This is what `ones_like` leaves, say.
    return given


def _with_step(stage: Stage, step: Step, results: dict[str, Tensor], varying: list[str]) -> Stage:
    origins = dict(stage.origins)
    if (origin := origins.get(varying[0])) is not None:
        if step.node.op == "Transpose":
            origin = origin.transpose(step.node.attributes.get("perm"))
        for name, result in results.items():
            if result.size == origin.size:
                origins[name] = origin.reshape(result.shape)
    return replace(stage, steps=(*stage.steps, step), origins=origins)


def _refuse_mixing(stage: Stage) -> None:
    if step := stage.first_mixing_step():
        raise step.node.refusal(
            f"mixes a layer's values, and a Madaline has only fully connected layers. {RECIPE}"
        )


def _joins_branches(node: GraphNode) -> HwmadError:
    return node.refusal(
        f"is on a second branch, or joins one, and a Madaline is one chain of layers. {RECIPE}"
    )


def _product_stage(step: Step, values: dict[str, Tensor], varying: list[str]) -> Stage:
    """The stage that begins with the product `step`."""
    node = step.node
    operand = varying[0]
    if len(varying) > 1 or operand not in node.inputs[:2]:
        raise _joins_branches(node)

    before, after = values[operand], values[node.outputs[0]]
    if after.dtype.kind != "f":
        raise node.refusal(
            f"computes in {after.dtype}, which can wrap round. Export the network in floating point"
        )
    matrix = _matrix(node, values, operand)
    if matrix.shape != (after.size, before.size) or not matrix.size:
        raise node.refusal(
            f"is not one fully connected layer over all the values of a sample. {RECIPE}"
        )
    product = Product(step=step, operand=operand, example=before, matrix=matrix)
    return Stage.starting_at(node.outputs[0], after, product)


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
