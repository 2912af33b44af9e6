"""Times generated headers against ONNX Runtime, side by side. tools/bench runs it."""
