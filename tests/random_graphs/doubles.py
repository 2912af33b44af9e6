"""Float64 graphs. They grow in float32, since ONNX Runtime lacks many operators of doubles."""

import numpy as np
import onnx

from tests.harness.arrays import Array
from tests.harness.cases import DataSet
from tests.harness.twins import in_float64
from tests.random_graphs.draft import Draft, Results, need
from tests.random_graphs.graph import Graph, Step

# Of the names of operators that take floats but no doubles.
ONLY_FLOATS = ("Quantize", "Dequantize", "QLinear", "QGemm", "Resize", "MatMulNBits")


def widened(array: Array) -> Array:
    return array.astype(np.float64) if array.dtype == np.float32 else array


class DoubleDraft(Draft):
    def _need_one_answer(self, step: Step, results: Results) -> None:
        need(not any(word in step.node.op_type for word in ONLY_FLOATS))
        super()._need_one_answer(step, results)


class DoubleGraph(Graph):
    def model(self) -> onnx.ModelProto:
        return in_float64(super().model())

    def data_sets(self) -> list[DataSet]:
        return [DataSet([*map(widened, data.inputs)], [*map(widened, data.outputs)]) for data in super().data_sets()]
