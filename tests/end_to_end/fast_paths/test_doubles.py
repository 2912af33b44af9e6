"""Doubles on the kernels of floats, against NumPy and to a tolerance that no float on the way would keep."""

import math

import numpy as np
import pytest

from tests.end_to_end.fast_paths.kernels import assert_uses
from tests.end_to_end.support import integers, normal, with_model

pytestmark = pytest.mark.compiled

RTOL = 1e-12


def doubles(*shape, seed=0):
    return normal(*shape, seed=seed, dtype=np.float64)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


W1, B1, W2, W3 = doubles(37, 70), doubles(70), doubles(70, 37), doubles(70, 1)


@with_model(
    """g (double[N,37] x) => (double[] y, double[] z) <double tenth = {0.1}> {
         a = Gemm(x, w1, b1)  h = Relu(a)  c = MatMul(h, w2)  y = Add(c, x)
         d = MatMul(h, w3)  z = Clip(d, tenth) }""",
    weights={"w1": W1, "b1": B1, "w2": W2, "w3": W3},
    blas=True,
)
def test_dense_layers_give_a_row_the_same_bits_in_any_tile(model, tmp_path):
    assert_uses(model, tmp_path, "dense<1, 37, 70>(", "narrow_dense<", "no_limit")
    x = doubles(53, 37)
    whole = model.run(x)
    for rows in 0, 1, 2, 3, 7, 53:
        h = np.maximum(x[:rows] @ W1 + B1, 0)
        model.check(x[:rows], expected=[h @ W2 + x[:rows], np.maximum(h @ W3, 0.1)], rtol=RTOL)
        for path, outputs in model.run(x[:rows]).items():
            assert [y.tobytes() for y in outputs] == [y[:rows].tobytes() for y in whole[path]], path
    # A limit that no float holds must not be rounded to one.
    assert {outputs[1].min() for outputs in whole.values()} == {0.1}


@with_model(
    """g (double[M,K] a, double[K,N] b, double[N,K] c, double[M,2,3] p, double[M,3,2] q)
         => (double[] y, double[] z, double[] t) { y = MatMul(a, b)  z = Gemm<transB = 1>(a, c)  t = MatMul(p, q) }"""
)
def test_products_of_inputs(model, tmp_path):
    assert_uses(model, tmp_path, "pack(", "tiny_products<double>(", "transpose<double>(")
    for rows, depth, columns in (0, 3, 5), (2, 0, 20), (1, 9, 70), (3, 9, 17), (9, 30, 35), (6, 5, 3), (1, 4, 1):
        a, b, p, q = doubles(rows, depth), doubles(depth, columns), doubles(rows, 2, 3), doubles(rows, 3, 2)
        model.check(a, b, b.T, p, q, expected=[a @ b, a @ b, p @ q], rtol=RTOL)


@with_model(
    """g (double[N] x, float[N] f, bool[N] m, int8[N] i) => (double[] y, double[] g, float[] z, bool[] b, int64[] n)
         <double two = {2}, double big = {1e12}> {
         u = Cast<to = 11>(f)  s = Softplus(x)  t = Tanh(u)  y = Where(m, s, t)
         g = Gelu(x)
         k = Cast<to = 11>(i)  a = Abs(x)  p = Pow(a, u)  c = Cos(k)  v = Mul(p, c)  z = Cast<to = 1>(v)
         b = Less(x, two)
         w = Mul(x, big)  n = Cast<to = 7>(w) }"""
)
def test_maps_with_other_types_at_their_ends(model, tmp_path):
    assert_uses(model, tmp_path, "long_map<", "map<")
    for size in 0, 1, 3, 8, 71:
        x, f, m, i = 3 * doubles(size), normal(size), integers(0, 2, size, dtype=bool), integers(-9, 9, size)
        u, erf = f.astype(np.float64), np.array([math.erf(each) for each in x / math.sqrt(2)])
        y, z = np.where(m, np.logaddexp(0, x), np.tanh(u)), abs(x) ** u * np.cos(i)
        model.check(x, f, m, i, expected=[y, x * (1 + erf) / 2, z, x < 2, x * 1e12], rtol=RTOL)


GAIN = doubles(21)


@with_model(
    """g (double[N,21] x, double[N,5] s) => (double[] y, double[] p, double[] q, double[] r, double[] t, double[] c)
         <int64[1] first = {0}, int64[1] last = {1}> {
         y = LayerNormalization<epsilon = 0.5>(x, gain)  p = Softmax(x)  q = LogSoftmax(x)  r = Softmax(s)
         t = ReduceSum(x, last)  c = ReduceSum(x, first) }""",
    weights={"gain": GAIN},
)
def test_rows(model, tmp_path):
    assert_uses(
        model,
        tmp_path,
        "row_program<",
        "softmax<true, double>",
        "short_softmax<false, 5, double>",
        "reduce_along<rt::Sum, double>",
        "reduce_across<rt::Sum, double>",
    )
    for rows in 0, 1, 3, 70:
        x, s = 9 * doubles(rows, 21), doubles(rows, 5)
        s[:, 3] = -np.inf
        y = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 0.5) * GAIN
        sums = [x.sum(axis, keepdims=True) for axis in (1, 0)]
        model.check(x, s, expected=[y, softmax(x), np.log(softmax(x)), softmax(s), *sums], rtol=RTOL)


@with_model(
    """g (double[N,35] x, int64[E] from, int64[E,1] to) => (double[] y, double[] z) {
         a = Gather(x, from)  m = Tanh(a)  y = ScatterND<reduction = "add">(x, to, m)  z = GatherND(x, to) }"""
)
def test_messages_along_edges(model, tmp_path):
    assert_uses(model, tmp_path, "Gathered<double>{", "gather_rows<double>", "scatter_rows<rt::Sum, double>")
    for edges in 0, 1, 40:
        x, source, target = doubles(9, 35), integers(0, 9, edges), integers(0, 9, edges, 1)
        y = x.copy()
        np.add.at(y, target[:, 0], np.tanh(x[source]))
        model.check(x, source, target, expected=[y, x[target[:, 0]]], rtol=RTOL)


@with_model(
    """g (double[1,2,T,4] q, double[1,2,T,4] k, double[1,2,T,7] v) => (double[] y) {
         y = Attention<is_causal = 1>(q, k, v) }""",
    opset=23,
)
def test_attention(model, tmp_path):
    assert_uses(model, tmp_path, "attention<Function2, true, double>")
    for length in 1, 5, 26, 101:
        q, k, v = 3 * doubles(1, 2, length, 4), doubles(1, 2, length, 4, seed=1), doubles(1, 2, length, 7)
        scores = np.where(np.tri(length, dtype=bool), q @ k.swapaxes(2, 3) / 2, -np.inf)
        model.check(q, k, v, expected=[softmax(scores) @ v], rtol=RTOL)


BYTES = integers(100, 128, 1500, 3, dtype=np.int8)


@with_model(
    "g (uint8[N,1500] x) => (double[] y) { s = MatMulInteger(x, w)  y = Cast<to = 11>(s) }", weights={"w": BYTES}
)
def test_integer_sums_become_doubles_without_passing_through_floats(model):
    x = integers(200, 256, 4, 1500)
    model.check(x, expected=[x @ BYTES], rtol=0)


FILTERS, SHIFTS, TAPS = doubles(10, 3, 3, 2), doubles(10), doubles(10, 1, 3, 2)


def windows(x):
    return np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 1)]), (3, 2), (2, 3))


@with_model(
    """g (double[N,3,H,9] x) => (double[] y, double[] z) {
         c = Conv<pads = [1, 0, 1, 1]>(x, w, b)  r = Relu(c)  y = Conv<pads = [1, 0, 1, 1], group = 10>(r, taps)
         z = MaxPool<kernel_shape = [1, 3], strides = [1, 3]>(y) }""",
    weights={"w": FILTERS, "b": SHIFTS, "taps": TAPS},
)
def test_windows(model, tmp_path):
    assert_uses(model, tmp_path, "conv(", "overlapping_depthwise_conv<", "pool<rt::Maximum>")
    for images, height in (0, 4), (1, 1), (2, 9):
        x = doubles(images, 3, height, 9)
        r = np.maximum(np.einsum("nchwij,ocij->nohw", windows(x), FILTERS) + SHIFTS[:, None, None], 0)
        y = np.einsum("nchwij,cij->nchw", windows(r), TAPS[:, 0])
        model.check(x, expected=[y, y.reshape(images, 10, height, 3, 3).max(-1)], rtol=RTOL)
