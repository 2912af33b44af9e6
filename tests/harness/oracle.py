"""Expected values from ONNX Runtime, or from ONNX's own reference for the operators that it lacks."""

from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from tests.harness.arrays import Array
from tests.harness.shim import graph_inputs


def onnx_runtime_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """It runs the model as it is written, without ONNX Runtime's own rewrites and without starting a thread."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run_onnx_runtime(model: onnx.ModelProto, inputs: Sequence[Array]) -> list[Array]:
    names = [value.name for value in graph_inputs(model)]
    return list(onnx_runtime_session(model).run(None, dict(zip(names, inputs, strict=True))))


def run_onnx_reference(model: onnx.ModelProto, inputs: Sequence[Array]) -> list[Array]:
    names = [value.name for value in graph_inputs(model)]
    outputs = ReferenceEvaluator(model).run(None, dict(zip(names, inputs, strict=True)))
    return [np.asarray(output) for output in outputs]
