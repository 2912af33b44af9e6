"""Stores a benchmark's graph with only the mean and the spread of its large weights, so that the file stays small.

models/benchmark/workloads.py draws them again from a seed.
"""

import numpy as np
import onnx
from onnx import numpy_helper

from models.benchmark.workloads import GRAPHS

KEEP_BELOW = 512  # elements


def save_stripped(name: str, model: onnx.ModelProto) -> None:
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        # A table of a few values, such as decay rates, would not survive being drawn.
        if values.dtype == np.float32 and values.size >= KEEP_BELOW and np.unique(values).size > values.size / 2:
            tensor.doc_string = f"normal {values.mean():.6g} {values.std():.6g}"
            tensor.ClearField("raw_data")
    for part in (model.graph, *model.graph.node, *model.graph.initializer, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")  # Stack traces and the like.
    for node in model.graph.node:
        node.ClearField("doc_string")
    model.graph.ClearField("value_info")
    onnx.save(model, GRAPHS / f"{name}.onnx")
