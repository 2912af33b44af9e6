"""Each fast path beside --reference and ONNX Runtime, on shapes with tails, several blocks and no elements."""

import json

import numpy as np
import pytest

from tests.end_to_end.fast_paths.kernels import assert_uses
from tests.end_to_end.support import Model, integers, normal, with_model
from tests.harness.arrays import same_bits
from tests.harness.commands import SOFIE_GEN, call
from tests.harness.instruction_sets import native_sets

pytestmark = pytest.mark.compiled

SIZES = np.random.default_rng(4)


def sizes(limit, count=3):
    return [0, 1, *map(int, SIZES.integers(2, limit, count))]


@with_model(
    """g (float[N,37] x) => (float[] y, float[] z) {
         a = Gemm(x, w1, b1)  h = Relu(a)  c = MatMul(h, w2)  y = Add(c, x)  z = MatMul(h, w3) }""",
    weights={"w1": normal(37, 230), "b1": normal(230), "w2": normal(230, 37), "w3": normal(230, 97)},
    blas=True,
)
def test_dense_layers_give_a_row_the_same_bits_in_any_tile(model):
    x = normal(700, 37)
    whole = model.run(x)
    model.check(x)
    for rows in range(16):
        model.check(x[:rows])
        for path, parts in model.run(x[:rows]).items():
            assert path == "blas" or same_bits(parts, [output[:rows] for output in whole[path]]), path


@with_model(
    "g (float[N,16] x) => (float[] y) { y = MatMul(x, w) }",
    weights={"w": np.where(np.arange(16 * 128).reshape(16, 128) == 5, np.inf, 1).astype(np.float32)},
)
def test_zeros_are_not_skipped_if_a_weight_is_infinite(model):
    model.check(np.zeros((1, 16)), expected=[[np.where(np.arange(128) == 5, np.nan, 0)]])


@with_model("g (float[1,2] x, float[2,1] w) => (float[] y) { y = MatMul(x, w) }")
def test_only_the_sse2_path_rounds_a_product_before_adding_it(model):
    a = 1 + 2**-13  # Its square is 1 + 2^-12 + 2^-26, and a float drops the last term.
    outputs = model.run([[-1 - 2**-12, a]], [[1], [a]])
    for isa in outputs.keys() & {"sse2", "avx2", "neon"}:
        assert outputs[isa][0].item() == (0 if isa == "sse2" else 2**-26), isa
    assert "cuda" in outputs or outputs.keys() >= set(native_sets()[:-1])


@with_model(
    """g (float[R,N] x, int64[1] k) => (float[] a, int64[] i, float[] b, int64[] j) {
         a, i = TopK(x, k)  b, j = TopK<largest = 0>(x, k) }"""
)
def test_top_few_with_ties_and_nans(model):
    for length, k in (2, 2), (31, 7), (64, 16), (1000, 16), (700, 64), (700, 65), (256, 256), (257, 200), (3000, 70):
        x = np.stack([normal(length), integers(0, 40, length), np.zeros(length), normal(length, seed=1)])
        x[3, length // 2], x[2, ::2] = np.nan, -0.0
        key = np.nan_to_num(x, nan=np.inf).astype(np.float32)
        best = [np.argsort(sign * key, axis=1, kind="stable")[:, :k] for sign in (-1, 1)]
        model.check(x, [k], expected=[part for i in best for part in (np.take_along_axis(x, i, 1), i)])


@with_model(
    """g (float[N,5] x, int64[E] from, int64[E] to) => (float[] y) <int64[1] one = {1}> {
         a = Gather(x, from)  b = Gather(x, to)  d = Sub(b, a)  ends = Concat<axis = 1>(a, d)
         h = Gemm(ends, w1, b1)  r = Tanh(h)  m = MatMul(r, w2)
         rows = Unsqueeze(to, one)  y = ScatterND<reduction = "add">(x, rows, m) }""",
    weights={"w1": normal(10, 40), "b1": normal(40), "w2": normal(40, 5)},
)
def test_message_passing_in_blocks_of_edges(model):
    for edges in [*sizes(50), 3000]:
        model.check(normal(23, 5), integers(0, 23, edges), integers(0, 23, edges, seed=1))


@with_model("g (float[L,R,C] x) => (float[] y) { y = Transpose<perm = [0, 2, 1]>(x) }")
def test_transposition(model):
    for rows in 0, 2, 3, 4, 8, 16, 37:
        for columns in 5, 16, 35:
            x = normal(2, rows, columns)
            model.check(x, expected=[x.transpose(0, 2, 1)], rtol=0)


@with_model("g (uint8[N,700] a, uint8[700,9] b) => (int32[] y) { y = MatMulInteger(a, b) }")
def test_integer_products_are_exact_beyond_what_a_float_holds(model):
    a, b = integers(250, 256, 7, 700), integers(250, 256, 700, 9)
    model.check(a, b, expected=[a @ b])


@with_model(
    """g (float[R,N] x) => (float[] a, int64[] i, float[] b, int64[] j) <int64[1] k = {1}> {
         a, i = TopK(x, k)  b, j = TopK<largest = 0>(x, k) }"""
)
def test_top_one_with_ties_and_nans(model, tmp_path):
    assert_uses(model, tmp_path, "top_one<")
    for length in 1, 3, 16, 37:
        x = np.stack([normal(length), integers(-3, 1, length), -np.abs(normal(length)), *normal(2, length)])
        x[3, length // 2], x[4] = np.nan, np.nan
        key = np.nan_to_num(x, nan=np.inf).astype(np.float32)
        best = [np.argsort(sign * key, axis=1, kind="stable")[:, :1] for sign in (-1, 1)]
        model.check(x, expected=[part for i in best for part in (np.take_along_axis(x, i, 1), i)])


@with_model(
    """g (float[N,1] a, float[N,3] b, float[N,7] c, float[N,C] any) => (float[] p, float[] q, float[] r, float[] s) {
         p = Softmax(a)  q = LogSoftmax(b)  r = Softmax(c)  s = Softmax(any) }"""
)
def test_short_softmax_gives_the_bits_of_the_long_one(model, tmp_path):
    assert_uses(model, tmp_path, "short_softmax<false, 7>", "short_softmax<true, 3>", "softmax<false>")
    for rows in 0, 1, 17, 150:
        inputs = normal(rows, 1), normal(rows, 3), 30 * normal(rows, 7), 30 * normal(rows, 7)
        model.check(*inputs)
        for path, (_, _, short, long) in model.run(*inputs).items():
            assert short.tobytes() == long.tobytes(), path


@with_model(
    """g (float[N] x, float16[N] h) => (float[] y, float16[] z) {
         a = Cast<to = 10>(x)  p = Mul(a, h)  b = Cast<to = 10>(p)  z = Add(b, h)  y = Cast<to = 1>(b) }"""
)
def test_casts_to_float16_round_in_vectors(model, tmp_path):
    assert_uses(model, tmp_path, "rounded_to<rt::Float16>")
    x, h = normal(101) * np.logspace(-9, 4, 101, dtype=np.float32), normal(101, seed=1, dtype=np.float16)
    product = x.astype(np.float16) * h
    model.check(x, h, expected=[product, product + h], rtol=0, atol=0)


@with_model("g (float[A,B,N] x) => (float[B,A,N] y) { y = Transpose<perm = [1, 0, 2]>(x) }")
def test_long_rows_are_copied_while_the_next_is_fetched(model, tmp_path):
    assert_uses(model, tmp_path, "copy<float>")
    for shape in (3, 86, 256), (7, 10, 1001), (17, 1, 4095):
        model.check(normal(*shape), rtol=0)


NEIGHBOURS = """g (float[B,3,N] x) => (float[] nearest) <int64[1] k = {2}, int64[1] one = {1}, float two = {2}> {
    rows = Transpose<perm = [0, 2, 1]>(x)  inner = MatMul(rows, x)  twice = Mul(inner, two)
    across = ReduceSumSquare(x, one)  down = Transpose<perm = [0, 2, 1]>(across)
    a = Sub(twice, across)  b = Sub(a, down)  nearest, which = TopK(b, k) }"""
# The weights are masked once more, which keeps the steps apart.
# The second softmax keeps it from becoming one step.
CAPPED_ATTENTION = """g (float[B,N,3,8] q, float[B,M,3,8] k, bool[B,1,1,M] real) => (float[] y) <float low = {-1e4}> {
    queries = Transpose<perm = [0, 2, 1, 3]>(q)  keys = Transpose<perm = [0, 2, 3, 1]>(k)
    values = Transpose<perm = [0, 2, 1, 3]>(k)  s = MatMul(queries, keys)  capped = Tanh(s)
    masked = Where(real, capped, low)  p = Softmax(masked)  kept = Softmax(p)  h = MatMul(kept, values)
    y = Transpose<perm = [0, 2, 1, 3]>(h) }"""


@with_model(NEIGHBOURS)
def test_blocks_of_distances_stay_within_one_event(model):
    for batch, hits in [(0, 5), (1, 2), (7, 5), (3, 24), (2, 131)]:
        model.check(integers(-9, 9, batch, 3, hits), rtol=0)


@with_model(CAPPED_ATTENTION)
def test_blocks_of_scores_stay_within_one_head(model):
    for batch, queries, keys in [(2, 0, 3), (1, 1, 1), (3, 5, 9), (2, 77, 50)]:
        model.check(normal(batch, queries, 3, 8), normal(batch, keys, 3, 8), normal(batch, 1, 1, keys) > -1)


@pytest.mark.parametrize("source", [NEIGHBOURS, CAPPED_ATTENTION], ids=["neighbours", "attention"])
def test_a_batch_of_pairs_needs_linear_memory(source, tmp_path):
    file = Model(source).save(tmp_path / "model.onnx")

    def scratch(length):
        lengths = [f"--at={name}={length}" for name in "NM" if f",{name}" in source]
        return json.loads(call("refused", [SOFIE_GEN, "inspect", file, "--json", *lengths]))["scratch_bytes"]

    assert scratch(20000) < 20 * scratch(2000)
