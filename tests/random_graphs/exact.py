"""Grows graphs of small whole numbers, whose one right answer needs no tolerance.

Their operators round correctly, or add up terms without rounding in any order. A rewrite may still change the last bits
of a product, unless they reach a step such as Floor. So only a step makes such a result exact again.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tests.random_graphs.draft import Draft, Results, is_moderate, need
from tests.random_graphs.graph import Extent, Step, Tensor


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STEPS = words("Floor Ceil Round Sign")
PRODUCTS = words("MatMul Gemm Einsum Conv ConvTranspose")
SUMS = PRODUCTS | words("ReduceSum ReduceL1 CumSum ScatterND ScatterElements")
CONTROL = words("If Loop")
WITH_ONE_ANSWER = words(
    """Add Sub Mul Div Mod Neg Abs Relu LeakyRelu PRelu Clip Max Min Cast CastLike QuantizeLinear DequantizeLinear
    Less LessOrEqual Greater GreaterOrEqual Equal And Or Xor Not Where ReduceMax ReduceMin MaxPool GlobalMaxPool ArgMax
    ArgMin TopK Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice Split Concat Expand Tile Pad DepthToSpace
    SpaceToDepth Gather GatherElements GatherND Compress NonZero Shape Size ConstantOfShape"""
)


class ExactDraft(Draft):
    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> Tensor:
        return replace(super().constant(values, dtype), is_exact=True)

    def weight(self, *shape: int, fan_in: int = 1, positive: bool = False) -> Tensor:
        return self.constant(np.round(1.5 * super().weight(*shape, positive=positive).values[0]))

    def input(self, shape: Sequence[Extent], below: Extent | None = None, wraps: bool = False) -> Tensor:
        x = super().input(shape, below, wraps)
        values = x.values if below else [np.asarray(np.round(2 * value)) for value in x.values]
        return replace(x, values=values, is_exact=True)

    def _need_one_answer(self, step: Step, results: Results) -> None:
        kind = step.node.op_type
        need(kind in STEPS | SUMS | CONTROL | WITH_ONE_ANSWER)
        # A large constant may be added, but only to be taken away again.
        need(kind == "Sub" or all(is_moderate(x) or x.is_constant for x in step.inputs))
        need(all(np.isfinite(value).all() for y in step.outputs for value in y.values))
        if kind in SUMS:
            need(all(x.is_exact for x in step.inputs) and _never_rounds(step, results))
        stays_exact = kind not in PRODUCTS | CONTROL and all(x.is_exact for x in step.inputs)
        for y in step.outputs:
            y.is_exact = stays_exact or kind in STEPS or y.dtype.kind != "f"


def _never_rounds(sum_step: Step, results: Results) -> bool:
    """Whether a float holds each partial sum, in any order."""
    if not all(attribute.f.is_integer() for attribute in sum_step.node.attribute):
        return False
    # An operand may be given twice.
    fineness = math.prod(_denominator(x) ** list(sum_step.node.input).count(x.name) for x in sum_step.inputs)
    [bounds] = results(
        [[np.asarray(abs(v)) for v in x.values] if x.dtype.kind == "f" else x.values for x in sum_step.inputs]
    )
    return all(float(abs(bound).max(initial=1)) * fineness < 2**22 for bound in bounds)


def _denominator(x: Tensor) -> float:
    """The least power of two that makes all its values whole, if that is small."""
    return next((2.0**n for n in range(8) if all((v * 2.0**n % 1 == 0).all() for v in x.values)), math.inf)
