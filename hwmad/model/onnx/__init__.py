"""Import and export ONNX graphs.

`convert` leads an import through these steps:

1. `graph` reads the file and any `outside_data`, and can run each node alone. `qonnx` has the
   operators of QONNX.
2. `chain` splits the nodes into stages, each a matrix product and the steps that follow it.
3. `inputs` turns the first stage into the network's inputs, with `quantizers` for real values.
4. `layers` turns each later stage into a layer, and `readout` the last. They learn what the steps
   do from `switches`, and the integers behind the weights from `integers`.
5. `check` compares the model with a run of the graph.

`export` writes a model as a graph, and shares nothing with them.
"""
