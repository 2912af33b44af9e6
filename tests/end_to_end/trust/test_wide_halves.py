"""Where a float16 or bfloat16 model rounds, and that it otherwise gets the steps of a float32 one."""

import json

import numpy as np
import pytest

from tests.end_to_end.support import Model, normal, with_model, with_models
from tests.harness.commands import SOFIE_GEN, call
from tests.harness.twins import in_float16

pytestmark = pytest.mark.compiled

# float16 has no room for the halves in x + 2048.
X = np.array([0.5, 1.5, 3.5, -0.5], np.float16)
LIFTED = "<float16 big = {26624}, int64[1] all = {-1}, int64[4] order = {0, 1, 2, 3}, int64 two = {2}, bool yes = {1}>"

MOVES = f"""g (float16[4] x, bool c) => (float16[] viewed, float16[] joined, float16[] chosen, float16[] branched,
                                         float16[] looped, float16[] stacked, float[] widened) {LIFTED} {{
    t = Add(x, big)
    r = Reshape(t, all)  i = Identity(r)  g = Gather(i, order)  viewed = Sub(g, big)
    k = Concat<axis = 0>(t, x)  j = Gather(k, order)  joined = Sub(j, big)
    w = Where(c, t, x)  chosen = Sub(w, big)
    b = If(c) <then_branch = a () => (float16[] u) {{ u = Add(x, big) }},
               else_branch = e () => (float16[] v) {{ v = Identity(x) }}>
    branched = Sub(b, big)
    last, each = Loop(two, yes, t)
        <body = turn (int64 n, bool go, float16[] s) => (bool on, float16[] next, float16[] seen) {{
        on = Identity(go)  next = Neg(s)  seen = Abs(s) }}>
    looped = Sub(last, big)  stacked = Sub(each, big)
    f = Cast<to = 1>(t)  wide_big = Cast<to = 1>(big)  widened = Sub(f, wide_big) }}"""


@with_model(MOVES)
def test_intermediates_keep_their_digits(model):
    model.check(X, True, expected=[X] * 5 + [[X, X], X], rtol=0)


@with_model(MOVES, flags=["--as-written"])
def test_as_written_rounds_each_result(model):
    each = (X + np.float16(2048)) - np.float16(2048)
    assert (each != X).any()
    model.check(X, True, expected=[each] * 5 + [[each, each], each], rtol=0)


@with_model(
    f"""g (float16[4] x) => (float16[] same, float16[] round_trip, int32[] whole, float16[] from_bits, float16[] t2,
                             float16[] reread, int16[] levels) {LIFTED} {{
    t = Add(x, big)
    s = Cast<to = 10>(t)  same = Sub(s, big)
    f = Cast<to = 1>(t)  h = Cast<to = 10>(f)  r = Reshape(h, all)  round_trip = Sub(r, big)
    whole = Cast<to = 6>(t)
    bits = BitCast<to = 4>(t)  again = BitCast<to = 10>(bits)  from_bits = Sub(again, big)
    t2 = Add(big, x)  reread = Sub(t2, big)
    one = Div(big, big)  levels = QuantizeLinear<precision = 10, output_dtype = 5>(t, one) }}""",
    opset=26,
)
def test_casts_outputs_and_a_precision_round(model):
    x, y = [0.5, 1.5, 3.5, 2.5], np.array([0, 2, 4, 2])
    model.check(x, expected=[y, y, y + 2048, y, y + 2048, y, y + 2048], rtol=0)


@with_model(
    f"""g (float16[4] x) => (float16[] peak, bool[] is_peak, bool[] is_kept) {LIFTED} {{
    t = Add(x, big)  peak = ReduceMax(t)  is_peak = Equal(t, peak)
    u = Add(big, x)  f = Cast<to = 1>(u)  one = Neg(all)  best, place = TopK(f, one)  least = Cast<to = 10>(best)
    is_kept = GreaterOrEqual(u, least) }}"""
)
def test_a_rounded_pick_still_equals_its_original(model):
    model.check(X, expected=[[2052], X == 3.5, X == 3.5], rtol=0)


@with_models(
    {
        kind: Model(f"g ({kind}[N] x, {kind}[N] z) => ({kind}[] y) {{ s = Mul(x, x)  t = Add(s, z)  y = Sub(t, z) }}")
        for kind in ("float16", "bfloat16")
    }
)
def test_both_types(model):
    model.check([3, 0.5, 1.5], [8192] * 3, expected=[[9, 0.25, 2.25]], rtol=0)


@pytest.mark.parametrize("is_half", [False, True])
def test_a_short_root_of_two_makes_a_gelu_in_a_float16_model_only(is_half, tmp_path):
    source = Model(
        """g (float[N] x) => (float[] y) <float root = {1.4140625}, float one = {1}, float half = {0.5}> {
        d = Div(x, root)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half) }"""
    ).proto
    file = Model(in_float16(source) if is_half else source).save(tmp_path / "model.onnx")
    assert ("gelu(" in call("refused", [SOFIE_GEN, file, "-o", tmp_path / "model.hxx", "--print-ir"])) == is_half


NETWORKS = {
    "dense": Model(
        "g (float[N,128] x) => (float[] y) { a = Gemm<transB = 1>(x, w, b)  r = Relu(a)  y = MatMul(r, w) }",
        weights={"w": normal(128, 128), "b": normal(128)},
    ),
    "convolutional": Model(
        """g (float[N,32,9,9] x) => (float[] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w, b)  r = Relu(a)  c = Conv<pads = [1, 1, 1, 1]>(r, w)
        n = BatchNormalization(c, b, b, b, v)  s = Add(n, r)  j = Concat<axis = 1>(s, r)
        y = MaxPool<kernel_shape = [2, 2]>(j) }""",
        weights={"w": normal(32, 32, 3, 3), "b": normal(32), "v": abs(normal(32))},
    ),
    "recurrent": Model(
        "g (float[T,N,64] x) => (float[] y) { y = LSTM<hidden_size = 64>(x, w, w) }",
        weights={"w": normal(1, 256, 64)},
    ),
    "attention": Model(
        """g (float[B,N,16] x, bool[B,1,N] seen) => (float[] y) <float low = {-65504}> {
        n = LayerNormalization(x, b)  t = Transpose<perm = [0, 2, 1]>(n)  s = MatMul(n, t)  m = Where(seen, s, low)
        p = Softmax(m)  y = MatMul(p, n) }""",
        weights={"b": normal(16)},
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("weights", ["embed", "safetensors"])
def test_only_the_ends_add_steps(name, weights, tmp_path):
    def steps(model):
        report = call(
            "refused", [SOFIE_GEN, "inspect", model.save(tmp_path / "model.onnx"), "--json", "--weights", weights]
        )
        return len(json.loads(report)["steps"])

    assert steps(Model(in_float16(NETWORKS[name].proto))) <= steps(NETWORKS[name]) + 2
