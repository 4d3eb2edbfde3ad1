"""Import and export ONNX graphs.

`convert` leads an import through these steps:

1. `graph` reads the file, and can run each node alone. `qonnx` has the operators of QONNX.
2. `chain` splits the nodes into stages, each a matrix product and the steps that follow it.
3. `layers` turns each stage into an integer layer, with the arithmetic in `integers`.
4. `check` compares the model with a run of the graph.

`export` writes a model as a graph, and shares nothing with them.
"""
