"""Small ONNX graphs for the importer's tests."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from hwmad.data.encoding import Field

BIPOLAR_BITS = {"fields": [Field("x", 1)], "input_scale": 2, "input_offset": -1}
QONNX = {"BipolarQuant", "Quant", "MultiThreshold", "XnorPopcountMatMul"}


class Graph:
    """Builds a graph. An operand is a tensor's name, or else a constant."""

    def __init__(self, *shape, opset=13, batch="batch", element=TensorProto.FLOAT):
        self.element = element
        self.shape, self.opset, self.nodes, self.constants = [batch, *shape], opset, [], []

    def __call__(self, op, *operands, outputs=1, **attributes):
        name = f"{op}_{len(self.nodes)}"
        inputs = [
            operand if isinstance(operand, str) else self.constant(operand) for operand in operands
        ]
        results = [f"{name}_{index}" for index in range(outputs)]
        domain = "qonnx.custom_op.general" if op in QONNX else ""
        self.nodes.append(helper.make_node(op, inputs, results, name, domain=domain, **attributes))
        return results[-1]

    def constant(self, value):
        array = (
            np.array(value, np.int64) if isinstance(value, tuple) else np.asarray(value, np.float32)
        )
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def proto(self):
        ports = [helper.make_tensor_value_info("x", self.element, self.shape)]
        output = [onnx.ValueInfoProto(name=self.nodes[-1].output[-1])]
        graph = helper.make_graph(self.nodes, "test", ports, output, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)])

    def saved(self, folder, **options):
        onnx.save(self.proto(), folder / "net.onnx", **options)
        return folder / "net.onnx"
