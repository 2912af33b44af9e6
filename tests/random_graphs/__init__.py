"""A differential test: random graphs, compiled in several ways and compared with ONNX Runtime."""
