"""A CPU has kernels of its own for bytes and narrow weights. What is around them must still round as on a GPU."""

import numpy as np
import pytest

from tests.end_to_end.support import integers, normal, with_model

pytestmark = [pytest.mark.compiled, pytest.mark.cuda]


@with_model(
    """g (int8[M,12] q) => (float[] biased, float[] next, float[] attended) <float s = {0.011}> {
         sums = MatMulInteger(q, w)  numbers = Cast<to = 1>(sums)  once = Add(numbers, b)  biased = Add(once, c)
         x = DequantizeLinear(q, s)  filter = DequantizeLinear(v, s)  layer = MatMul(x, filter)
         shifted = Add(layer, b)  next = MatMul(shifted, floats)
         keys = Transpose(x)  scores = MatMul(x, keys)  shares = Softmax(scores)  attended = MatMul(shares, next) }""",
    weights={
        "w": integers(-128, 128, 12, 32, dtype=np.int8),
        "v": integers(-128, 128, 12, 32, dtype=np.int8, seed=1),
        "b": normal(32),
        "c": normal(32, seed=1),
        "floats": normal(32, 8),
    },
)
def test_floats_after_products_of_bytes(model):
    model.check(integers(-128, 128, 20, 12, dtype=np.int8))


@with_model(
    """g (float[M,128] x) => (float[] y, float[] peak) <float zero = {0}> {
         h = Tanh(x)  wide = Cast<to = 1>(halves)  p = MatMul(h, wide)  y = Mul(p, scale)
         r = MatMul(h, floats)  scaled = Mul(r, scale)  top = ReduceMax<keepdims = 0>(scaled)  peak = Max(zero, top)
       }""",
    weights={"halves": normal(128, 256, dtype=np.float16), "floats": normal(128, 256), "scale": normal(256)},
)
def test_scales_after_narrow_weights_and_before_a_range(model):
    for rows in 1, 2, 9:
        model.check(normal(rows, 128))
