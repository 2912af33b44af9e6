"""Float16 graphs. They grow in float32, from inputs and weights that float16 holds exactly.

A float16 model computes in float32 between its ends, so it must give that graph's results, rounded once.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike

from tests.harness.arrays import Array
from tests.harness.cases import DataSet
from tests.harness.twins import in_float16
from tests.random_graphs.draft import Draft, Results, need
from tests.random_graphs.graph import Extent, Graph, Step, Tensor

LARGEST_HALF = float(np.finfo(np.float16).max)


def narrowed(array: Array) -> Array:
    return np.asarray(array.clip(-LARGEST_HALF, LARGEST_HALF), np.float16) if array.dtype == np.float32 else array


def representable(x: Tensor) -> Tensor:
    return replace(x, values=[narrowed(value).astype(value.dtype) for value in x.values])


def is_representable(x: Tensor) -> bool:
    return all(np.array_equal(value, narrowed(value)) for value in x.values)


class HalfDraft(Draft):
    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Tensor:
        return representable(super().constant(values, dtype))

    def input(self, shape: Sequence[Extent], below: Extent | None = None, wraps: bool = False) -> Tensor:
        return representable(super().input(shape, below, wraps))

    def _need_one_answer(self, step: Step, results: Results) -> None:
        # A cast rounds.
        if step.node.op_type in ("Cast", "CastLike") and step.outputs[0].dtype != np.float64:
            need(is_representable(step.inputs[0]) and is_representable(step.outputs[0]))
        super()._need_one_answer(step, results)


class HalfGraph(Graph):
    def model(self) -> onnx.ModelProto:
        return in_float16(super().model())

    def data_sets(self) -> list[DataSet]:
        return [DataSet([*map(narrowed, data.inputs)], [*map(narrowed, data.outputs)]) for data in super().data_sets()]
