"""Writes jet_tagger.onnx, the example model: tools/python models/examples/make_jet_tagger.py.

It has the shape of a small jet classifier, with 16 features in and 5 class probabilities out. Its weights are
seeded random numbers, not trained ones.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTHS = [16, 64, 32, 32, 5]


def make_model() -> onnx.ModelProto:
    random = np.random.default_rng(seed=1)
    nodes, weights = [], []
    value = "jets"
    for layer, (inputs, outputs) in enumerate(pairwise(WIDTHS), start=1):
        dense = f"dense{layer}"
        weight = random.normal(scale=np.sqrt(2 / inputs), size=(outputs, inputs)).astype(np.float32)
        bias = random.normal(scale=0.1, size=outputs).astype(np.float32)
        weights += [numpy_helper.from_array(weight, f"{dense}.weight"), numpy_helper.from_array(bias, f"{dense}.bias")]
        nodes.append(helper.make_node("Gemm", [value, f"{dense}.weight", f"{dense}.bias"], [dense], dense, transB=1))
        value = dense
        if layer < len(WIDTHS) - 1:
            value = f"relu{layer}"
            nodes.append(helper.make_node("Relu", [dense], [value], value))
    nodes.append(helper.make_node("Softmax", [value], ["probabilities"], "softmax", axis=1))

    jets = helper.make_tensor_value_info("jets", TensorProto.FLOAT, ["batch", WIDTHS[0]])
    probabilities = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", WIDTHS[-1]])
    graph = helper.make_graph(nodes, "jet_tagger", [jets], [probabilities], weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    model = make_model()
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).parents[1] / "jet_tagger.onnx")
