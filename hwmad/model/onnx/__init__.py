"""ONNX graphs in and out."""
