"""Inputs on which careless arithmetic goes wrong. Expected values are computed in double."""

import numpy as np

from tests.end_to_end.contract.examples import mixed
from tests.end_to_end.support import Model, integers, normal, with_model, with_models
from tests.harness.arrays import same_bits

SMALLEST_NORMAL = np.finfo(np.float32).tiny
STATISTICS = {"scale": normal(19, seed=1), "bias": normal(19, seed=2), "mean": 100 * normal(19, seed=3)}
STATISTICS["variance"] = abs(normal(19, seed=4))


@with_model(
    "g (float[N,19] x) => (float[N,19] y) { y = BatchNormalization(x, scale, bias, mean, variance) }",
    weights=STATISTICS,
)
def test_batch_normalization_of_the_mean_is_exactly_the_bias(model):
    model.check([STATISTICS["mean"]] * 3, expected=[[STATISTICS["bias"]] * 3], rtol=0, atol=0)


@with_models(
    {
        op: Model(f"g (float[2,1,N] x) => (float[] y) <float[1] s = {{1}}, float[1] b = {{0}}> {{ y = {call} }}")
        for op, call in {
            "layer": "LayerNormalization(x, s)",
            "instance": "InstanceNormalization(x, s, b)",
            "group": "GroupNormalization<num_groups = 1>(x, s, b)",
            "mean_variance": "MeanVarianceNormalization<axes = [2]>(x)",
        }.items()
    }
)
def test_variance_survives_a_large_mean(model):
    x = (normal(2, 1, 1000) + 1e4).astype(np.float64)
    model.check(x, expected=[(x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)], atol=3e-3)


@with_model(
    "g (float[N] x) => (float[N] p, float[N] logs, float[N] soft, float total) {"
    "p = Softmax(x)  logs = LogSoftmax(x)  soft = Softplus(x)  total = ReduceLogSumExp<keepdims = 0>(x) }"
)
def test_large_inputs_do_not_overflow(model):
    for x in np.array([[1e4, 1e4 - 1, 200, -1e4], [-1e4, -1e4 - 2, -1e30, -1e30]], np.float32).astype(np.float64):
        total = np.logaddexp.reduce(x)
        model.check(x, expected=[np.exp(x - total), x - total, np.logaddexp(0, x), total], rtol=1e-6, atol=1e-7)


@with_model("""g (float[N,3] few, float[N,M] x, double[N,M] d) => (float[] a, float[] b, double[] c) {
    a = LogSoftmax(few)  b = LogSoftmax(x)  c = LogSoftmax(d) }""")
def test_a_confident_class_keeps_its_log_probability(model):
    x = np.full((2, 40), -40.0)
    x[0, 1], x[1, :2] = 0, 0
    rows = [x[:, :3], x, x]
    model.check(*rows, expected=[r - np.logaddexp.reduce(r, 1, keepdims=True) for r in rows], rtol=1e-6, atol=0)


@with_model("g (float[N] x) => (float[N] powers, float[N] p) { powers = Exp(x)  p = Softmax(x) }")
def test_exp_and_softmax_give_no_subnormal_numbers(model):
    x = np.concatenate([np.zeros(500), np.linspace(-110, -75, 3001)]).astype(np.float32).astype(np.float64)
    for outputs in model.run(x).values():
        for y in outputs:
            assert ((y == 0) | (y >= SMALLEST_NORMAL)).all()
    model.check(x, expected=[np.exp(x), np.exp(x) / 500], rtol=1e-6, atol=1.1 * SMALLEST_NORMAL)


@with_model("""
    g (float[N,2] x) => (float total, float[2] columns) <int64[1] rows = {0}> {
      total = ReduceSum<keepdims = 0>(x)
      columns = ReduceMean<keepdims = 0>(x, rows)
    }""")
def test_long_sums_do_not_drift(model):
    # Added one by one, these would be 4% off.
    count = 4_000_000
    model.check(np.full((count, 2), 0.1), expected=[0.2 * count, [0.1, 0.1]], rtol=1e-4, atol=0)


@with_model("""
    g (float[N,20] zeros, int64[E,1] rows, float[E,20] updates) => (float[N,20] y) {
      y = ScatterND<reduction = "add">(zeros, rows, updates)
    }""")
def test_repeated_indices_add_in_order(model):
    rows, updates, expected = integers(0, 3, 5000, 1), normal(5000, 20), np.zeros((3, 20), np.float32)
    np.add.at(expected, rows[:, 0], updates)
    model.check(np.zeros((3, 20)), rows, updates, expected=[expected], rtol=0, atol=0)


@with_model(
    """
    g (float[N,40] x) => (float[N,33] y, float[N,40] p, float[N] largest, float[N,40] clipped)
      <int64[1] last = {1}, float low = {-1}> {
      product = MatMul(x, w)
      y = Relu(product)
      p = Softmax(x)
      largest = ReduceMax<keepdims = 0>(x, last)
      clipped = Max(x, low)
    }""",
    weights={"w": normal(40, 33)},
)
def test_nan_reaches_its_own_row_and_no_other(model):
    x = normal(41, 40)
    x[np.arange(0, 40, 3), np.arange(0, 40, 3)] = np.nan
    powers = np.exp(x.astype(np.float64))
    expected = [np.maximum(x @ normal(40, 33), 0), powers / powers.sum(1, keepdims=True), x.max(1), np.maximum(x, -1)]
    model.check(x, expected=expected)


@with_model(mixed().proto)
def test_a_sample_has_the_same_bits_anywhere_in_any_batch(model):
    images, edges = normal(26, 3, 10, 14), integers(0, 35, 19)
    whole = model.run(images, edges)
    for picks in ([25], [3, 3], [7, 0, 25, 1, 12], range(24, 7, -1)):
        for path, (summary, nearest, state) in model.run(images[list(picks)], edges).items():
            expected = [np.take(y, picks, axis) for y, axis in zip(whole[path], (0, 0, 1), strict=True)]
            assert same_bits([summary, nearest, state], expected), (path, picks)
