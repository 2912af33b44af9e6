"""Attention as one step, on sizes with tails, several blocks of keys and no elements."""

import numpy as np
import pytest

from tests.end_to_end.fast_paths.kernels import assert_uses
from tests.end_to_end.support import Model, normal, with_model, with_models
from tests.harness.arrays import same_bits

pytestmark = pytest.mark.compiled

MASKED = """g (float[B,2,M,12] q, float[B,2,N,12] k, float[B,2,N,20] v, float[B,1,1,N] mask, bool[M,N] allowed,
               float[M,1] gain) => (float[] y) <float root = {3.5}, float low = {-1e9}> {
    t = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, t)  scaled = Div(s, root)  capped = Tanh(scaled)
    lifted = Add(capped, gain)  masked = Add(lifted, mask)  chosen = Where(allowed, masked, low)
    p = Softmax(chosen)  y = MatMul(p, v) }"""


@with_models({"default": Model(MASKED), "as_written": Model(MASKED, flags=["--as-written"])})
def test_masks_of_keys_queries_and_pairs(model, tmp_path):
    assert_uses(model, tmp_path, "attention<", "OfKeys<float>", "OfQueries<float>", "OfPairs<std::uint8_t>")
    for queries, keys in (0, 3), (1, 1), (5, 17), (32, 48), (29, 70), (67, 131):
        mask = np.where(np.arange(keys) % 3 == 1, -np.inf, 0) * np.ones((2, 1, 1, 1))
        allowed = np.arange(keys) <= np.arange(queries)[:, None]
        q, k, v = normal(2, 2, queries, 12), normal(2, 2, keys, 12, seed=1), normal(2, 2, keys, 20)
        model.check(q, k, v, mask, allowed, normal(queries, 1))


@with_model(
    """g (float[1,4,N,8] q, float[1,2,N,8] k, float[1,2,N,8] v) => (float[] y) {
         y = Attention<is_causal = 1>(q, k, v) }""",
    opset=23,
)
def test_skipping_what_a_causal_mask_hides_changes_nothing(model, tmp_path):
    assert_uses(model, tmp_path, "attention<", "OfQueries<float>")
    q, k, v = normal(1, 4, 150, 8), normal(1, 2, 150, 8), normal(1, 2, 150, 8, seed=1)
    model.check(q, k, v)
    skipped = model.run(q, k, v)

    # So large a value, which only the last query sees, has every key computed.
    v[:, :, -1] = 1e30
    for path, [y] in model.run(q, k, v).items():
        assert same_bits([y[:, :, :-1]], [skipped[path][0][:, :, :-1]]), path

    v[:, :, -1] = np.nan
    assert all(np.isnan(y).all() for [y] in model.run(q, k, v).values())


@with_model(
    """g (float[N,6] x, float[N] weight, float[N,2] v) => (float[] y) <float zero = {0}> {
         t = Transpose(x)  s = MatMul(x, t)  m = Add(s, weight)  p = Softmax(m)
         lost = IsNaN(p)  w = Where(lost, zero, p)  y = MatMul(w, v) }"""
)
def test_one_head_whose_keys_may_all_be_masked(model, tmp_path):
    assert_uses(model, tmp_path, "attention<")
    for weight in normal(60), np.where(np.arange(60) < 9, 0, -np.inf), np.full(60, -np.inf):
        model.check(normal(60, 6), weight, normal(60, 2))

    # Weights that were NaN are zeros, whether that shows in the first block of keys or the last. 0 times NaN is NaN.
    v = normal(60, 2)
    v[3, 1] = np.nan
    for weight in np.full(60, -np.inf), np.where(np.arange(60) == 55, np.nan, 0):
        for path, [y] in model.run(normal(60, 6), weight, v).items():
            assert (y[:, 0] == 0).all(), path
            assert np.isnan(y[:, 1]).all(), path


@with_model(
    """g (float[B,M,2,3,8] q, float[B,N,2,8] k, float[B,N,2,5] v, float[L] mask, float[3,1,1] slopes) => (float[] y)
         <int64 zero = {0}, int64 one = {1}, int64[1] last = {-1}> {
         s = Einsum<equation = "bnhd,bmhgd->bhgmn">(k, q)  masked = Add(s, mask)
         shape = Shape<start = 3>(s)  m = Gather(shape, zero)  n = Gather(shape, one)
         queries = Range(zero, m, one)  column = Unsqueeze(queries, last)  keys = Range(zero, n, one)
         apart = Sub(column, keys)  far = Abs(apart)  distance = Cast<to = 1>(far)  bias = Mul(distance, slopes)
         biased = Sub(masked, bias)  p = Softmax(biased)  y = Einsum<equation = "bhgmn,bnhe->bmhge">(p, v) }"""
)
def test_grouped_queries_in_einsums_with_a_mask_that_may_repeat(model, tmp_path):
    assert_uses(model, tmp_path, "attention<", "OfQueries<float>")
    for queries, keys, length in (1, 1, 1), (9, 21, 21), (9, 21, 1), (60, 70, 70):
        q, k, v = normal(2, queries, 2, 3, 8), normal(2, keys, 2, 8, seed=1), normal(2, keys, 2, 5)
        model.check(q, k, v, normal(length), np.abs(normal(3, 1, 1)))


@with_model(
    """g (float[N,6] x) => (float[] y) <int64 zero = {0}, int64 one = {1}, float low = {-1e9}> {
         t = Transpose(x)  s = MatMul(x, t)  shape = Shape(s)  ones = ConstantOfShape<value = int32[1] {1}>(shape)
         query = CumSum(ones, zero)  key = CumSum(ones, one)  seen = GreaterOrEqual(query, key)
         m = Where(seen, s, low)  p = Softmax(m)  y = MatMul(p, x) }"""
)
def test_a_causal_mask_from_running_sums_of_ones(model, tmp_path):
    assert_uses(model, tmp_path, "attention<", "OfQueries<float>", "OfKeys<float>")
    model.check(normal(60, 6))
