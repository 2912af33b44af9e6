"""Masks as models spell them: attention is one step, holds nothing for each pair, and agrees with ONNX Runtime."""

import json

import numpy as np
import pytest

from tests.end_to_end.fast_paths.kernels import assert_uses
from tests.end_to_end.support import Model, normal, with_models
from tests.harness.commands import SOFIE_GEN, call

pytestmark = pytest.mark.compiled

HEADS = "float[B,2,N,8] q, float[B,2,N,8] k, float[B,2,N,8] v"
CONSTANTS = """<float zero = {0}, float one = {1}, float low = {-1e9}, float lowest = {-3.4028235e38},
    float hidden = {-inf}, int64 none = {0}, int64 unit = {1}, int64 two = {2}, int64[1] first = {0},
    int64[1] second = {1}, int64[1] last = {-1}, int64[2] as_queries = {1, 3}, int64[2] as_keys = {1, 2},
    int64[4] axis0 = {-1, 1, 1, 1}, int64[3] axis1 = {-1, 1, 1}, int64[2] axis2 = {-1, 1}>"""
SCORES = "t = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, t)"
PAIRED = "of_query = Unsqueeze(m, as_queries)  of_key = Unsqueeze(m, as_keys)"


def spelt(mask_type, masking, weighing="w = Softmax(masked)", number="float"):
    source = f"""g ({HEADS}, {mask_type}[B,N] m) => (float[] y) {CONSTANTS} {{
        {SCORES}  {PAIRED}  {masking}  {weighing}  y = MatMul(w, v) }}"""
    return Model(source.replace("float", number))


BOTH_REAL = "real = And(of_query, of_key)  masked = Where(real, s, hidden)"
PADDED = {
    "causal_operator": Model(
        f"""g ({HEADS}, bool[B,N] m) => (float[] y) {CONSTANTS} {{
        {PAIRED}  real = And(of_query, of_key)  y = Attention<is_causal = 1>(q, k, v, real) }}""",
        opset=23,
    ),
    "outer_product": spelt(
        "int64", "both = Mul(of_query, of_key)  off = Equal(both, none)  masked = Where(off, low, s)"
    ),
    "outer_product_as_addend": spelt(
        "int32",
        """both = Mul(of_query, of_key)  u = CastLike(unit, m)  off = Sub(u, both)  f = Cast<to = 1>(off)
        bias = Mul(f, low)  masked = Add(s, bias)""",
    ),
    "filled_with_zeros": spelt("bool", BOTH_REAL, "p = Softmax(masked)  w = Where(real, p, zero)"),
    "times_a_mask": spelt(
        "float",
        "both = Mul(of_query, of_key)  off = Sub(one, both)  bias = Mul(off, low)  masked = Add(s, bias)",
        "p = Softmax(masked)  w = Mul(p, both)",
    ),
    "guarded_and_shifted": spelt(
        "bool", BOTH_REAL, "p = Softmax(masked)  lost = IsNaN(p)  kept = Where(lost, zero, p)  w = Add(kept, one)"
    ),
    "rounded_to_float16": spelt(
        "bool",
        "masked = Where(of_key, s, low)",
        "p = Softmax(masked)  h = Cast<to = 10>(p)  w = Cast<to = 1>(h)",
    ),
    "safe_softmax_by_minimum": spelt(
        "bool",
        BOTH_REAL,
        """p = Softmax(masked)  e = Equal(masked, hidden)  i = Cast<to = 7>(e)  all = ReduceMin(i, last)
        blind = Cast<to = 9>(all)  w = Where(blind, zero, p)""",
    ),
    "safe_softmax_by_sum": spelt(
        "bool",
        BOTH_REAL,
        """p = Softmax(masked)  e = IsInf<detect_positive = 0>(masked)  seen = Not(e)  i = Cast<to = 7>(seen)
        count = ReduceSum(i, last)  any = Greater(count, none)  blind = Not(any)
        shape = Shape(p)  zeros = ConstantOfShape(shape)  w = Where(blind, zeros, p)""",
    ),
}
OF_DOUBLES = spelt(
    "int64",
    "same = Equal(of_query, of_key)  masked = Where(same, s, hidden)",
    "p = Softmax(masked)  w = Where(same, p, zero)",
    number="double",
)
SEGMENTS = {
    op: spelt("int64", f"seen = {op}(of_key, of_query)  masked = Where(seen, s, low)")
    for op in ("Equal", "LessOrEqual")
}
GROUPED = Model(
    """g (float[B,N,32] q, float[B,N,16] k, float[B,N,16] v, int32[B] ends) => (float[] y, float[] ks, float[] vs) {
    shape = Shape<start = 1, end = 2>(q)  total = Cast<to = 6>(shape)
    y, ks, vs = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2, local_window_size = 20>(
        q, k, v, , , ends, total) }"""
)


def with_cache(masking, cutting="cut = Slice(bias, first, end, last)"):
    """`masking` makes a `bias` from the positions and from m, whose length has its own name."""
    return Model(
        f"""g (float[B,2,N,8] q, float[B,2,N,8] new, float[B,2,P,8] past, int64[B,T] m) => (float[] y) {CONSTANTS} {{
        k = Concat<axis = 2>(past, new)  {SCORES}
        past_shape = Shape(past)  before = Gather(past_shape, two)  k_shape = Shape(k)  after = Gather(k_shape, two)
        m_shape = Shape(m)  total = Gather(m_shape, unit)  batch = Gather(m_shape, none)
        keys = Range(none, total, unit)  queries = Range(before, after, unit)  column = Unsqueeze(queries, last)
        {masking}
        end = Unsqueeze(after, first)  {cutting}
        masked = Add(s, cut)  w = Softmax(masked)  y = MatMul(w, k) }}"""
    )


LLAMA_BY_FILLING = """q_shape = Shape<start = 2, end = 3>(q)  length = Unsqueeze(total, first)
    size = Concat<axis = 0>(q_shape, length)  full = Expand(lowest, size)  upper = Trilu(full, unit)
    later = Greater(keys, column)  f = Cast<to = 1>(later)  causal = Mul(upper, f)
    of_key = Unsqueeze(m, as_keys)  real = Cast<to = 1>(of_key)  sum = Add(causal, real)
    off = Equal(sum, zero)  filled = Where(off, lowest, causal)"""
# PyTorch exports `mask[..., :length] = filled` as a scatter into this.
WHOLE = """samples = Unsqueeze(batch, first)  full_shape = Concat<axis = 0>(samples, second, size)
    whole = Expand(causal, full_shape)"""
CACHED = {
    "filled": with_cache(f"{LLAMA_BY_FILLING}  bias = Identity(filled)"),
    "uncut": with_cache(LLAMA_BY_FILLING, "cut = Identity(filled)"),
    "assigned_by_rows": with_cache(
        f"""{LLAMA_BY_FILLING}  {WHOLE}  data = Transpose<perm = [3, 1, 2, 0]>(whole)
        rows = Transpose<perm = [3, 1, 2, 0]>(filled)  places = Unsqueeze(keys, last)
        set = ScatterND(data, places, rows)  bias = Transpose<perm = [3, 1, 2, 0]>(set)"""
    ),
    "assigned_by_elements": with_cache(
        f"""{LLAMA_BY_FILLING}  {WHOLE}  count = Squeeze(q_shape)
        r0 = Range(none, batch, unit)  r1 = Range(none, unit, unit)  r2 = Range(none, count, unit)
        a0 = Reshape(r0, axis0)  a1 = Reshape(r1, axis1)  a2 = Reshape(r2, axis2)  a3 = Slice(keys, first, length)
        {"  ".join(f"e{i} = Expand(a{i}, full_shape)  u{i} = Unsqueeze(e{i}, last)" for i in range(4))}
        places = Concat<axis = -1>(u0, u1, u2, u3)  bias = ScatterND(whole, places, filled)"""
    ),
    "blind_queries_unmasked": with_cache(
        f"""{LLAMA_BY_FILLING}  e = Equal(filled, lowest)  seen = Not(e)  i = Cast<to = 7>(seen)
        count = ReduceSum(i, last)  any = Greater(count, none)  keep = Cast<to = 1>(any)  bias = Mul(filled, keep)"""
    ),
    "gathered": with_cache(
        """count = Unsqueeze(after, first)  all = Range(none, after, unit)  causal = LessOrEqual(all, column)
        samples = Range(none, batch, unit)  starts = Mul(samples, total)  rows = Unsqueeze(starts, last)
        places = Add(rows, all)  spread = Unsqueeze(places, as_keys)  flags = Cast<to = 9>(m)
        flat = Reshape(flags, last)  real = Gather(flat, spread)  seen = And(causal, real)
        bias = Where(seen, zero, lowest)"""
    ),
}
ALL = PADDED | SEGMENTS | CACHED | {"grouped": GROUPED}


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("name", ALL)
def test_memory_is_linear(name, target, tmp_path):
    file = ALL[name].save(tmp_path / "model.onnx")
    n = 2**16
    sizes = {"B": 2, "N": n} | ({"P": n, "T": 2 * n} if name in CACHED else {})
    options = [f"--at={symbol}={size}" for symbol, size in sizes.items()]
    report = json.loads(call("refused", [SOFIE_GEN, "inspect", file, "--json", "--target", target, *options]))
    assert sum(step["step"].startswith("attention") for step in report["steps"]) == 1
    assert report["scratch_bytes"] < 2000 * n


def heads(n):
    return [normal(3, 2, n, 8, seed=seed) for seed in range(3)]


def padding(n):
    """One sample is padded on the right, one on the left, and one has nothing else."""
    places = np.arange(n)
    return np.array([places < n - n // 3, places >= n // 2, places < 0])


@with_models(PADDED)
def test_padding(model):
    for n in 1, 13, 110:
        model.check(*heads(n), padding(n), rtol=1e-3)


@with_models({"doubles": OF_DOUBLES})
def test_doubles(model, tmp_path):
    assert_uses(model, tmp_path, "Reweighing<")
    model.check(*heads(60), padding(60), rtol=1e-12)


@with_models(SEGMENTS)
def test_segments_that_floats_cannot_tell_apart(model):
    ids = np.array([0, -1, 2**24, 2**24 + 1, 2**44, 2**44 + 2**22, 2**62, 2**62 + 1, -(2**63), 2**63 - 1, -(2**44) - 1])
    for n in 5, 110:
        model.check(*heads(n), ids[[np.arange(n) // 10, np.arange(n) % 11, np.arange(n) * 7 % 11]])


@with_models({"grouped": GROUPED})
def test_grouped_queries(model):
    for n in 1, 110:
        model.check(normal(2, n, 32), normal(2, n, 16), normal(2, n, 16, seed=1), [n - 1, n - 1])


@with_models(CACHED)
def test_a_cache(model):
    for past, n in (0, 13), (12, 1), (40, 70):
        q, new, _ = heads(n)
        model.check(q, new, normal(3, 2, past, 8), padding(past + n))
