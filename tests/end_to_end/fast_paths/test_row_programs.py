"""Maps and reductions along the last axis as one step, with the bits that they have apart."""

import pytest

from tests.end_to_end.fast_paths.kernels import assert_uses
from tests.end_to_end.support import normal, with_model

pytestmark = pytest.mark.compiled


@with_model(
    """g (float[R,N] x, float[N] gain, float[R,1] floor, bool[R,N] real)
         => (float[] y, float[] z, float[] t, float[] apart, float[] shown)
         <int64[1] last = {-1}, float zero = {0}> {
         e = Exp(x)  kept = Where(real, e, zero)  total = ReduceSum(kept, last)  least = Abs(floor)
         raised = Add(total, least)  y = Div(kept, raised)

         n = LayerNormalization(x, gain, gain)  s = Sigmoid(n)  z = Mul(n, s)

         weighed = Mul(x, gain)  t = ReduceSum<keepdims = 0>(weighed, last)
         shown = Mul(gain, x)  apart = ReduceSum<keepdims = 0>(shown, last) }"""
)
def test_rows_of_any_length(model, tmp_path):
    assert_uses(model, tmp_path, "row_program<RowProgram3", "reduce_along<")
    for rows, length in (0, 4), (1, 1), (1, 70), (7, 15), (17, 16), (35, 33), (9, 1100), (3, 9000):
        inputs = normal(rows, length), normal(length), normal(rows, 1), normal(rows, length, seed=1) > -1
        model.check(*inputs)
        for path, (_, _, joined, apart, _) in model.run(*inputs).items():
            assert joined.tobytes() == apart.tobytes(), path
