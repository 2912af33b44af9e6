"""The attention and embedding operators of com.microsoft, against ONNX Runtime's CPU provider."""

import numpy as np
import pytest

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models

MASKS = "int32[B] ends, int32[K] bounds, int32[B,T] keep, int32[B,S,T] pairs, float[1,2,S,T] addend"


def masks(ends, bounds, queries, keys):
    batch = len(ends)
    keep, pairs = integers(0, 2, batch, keys), integers(0, 2, batch, queries, keys)
    keep[:, 0] = pairs[..., 0] = 1
    return ends, bounds, keep, pairs, normal(1, 2, queries, keys)


@with_model(
    f"""g (float[B,S,5] x, float[2,B,2,P,4] past, float[B,1,S,S] square, {MASKS})
        => (float[] a, float[] b, float[] c, float[] d, float[] e, float[] present) {{
          a, present = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, bias, keep, past)
          b, p2 = com.microsoft.Attention<num_heads = 2, scale = 0.3>(x, w, bias, bounds, past)
          c, p3 = com.microsoft.Attention<num_heads = 2, mask_filter_value = -2.0>(x, w, bias, pairs, past)
          d = com.microsoft.Attention<num_heads = 2, qkv_hidden_sizes = [10, 10, 4]>(x, w, bias, ends)
          e = com.microsoft.Attention<num_heads = 2>(x, w, bias, "", "", square) }}""",
    weights={"w": normal(5, 24), "bias": normal(24)},
)
def test_attention(model):
    def inputs(past, bounds):
        return normal(2, 3, 5), normal(2, 2, 2, past, 4), normal(2, 1, 3, 3), *masks([3, 1], bounds, 3, 3 + past)

    for past, bounds in (0, [3, 2]), (2, [5, 4, 1, 0]), (1, [4, 2, 0, 3, 6, 0, 4, 6]):
        model.check(*inputs(past, bounds))
    model.assert_throws(*inputs(0, [1, 1, 1]), words="3 numbers does not fit a batch")


@with_model(
    """g (uint8[B,S,5] x, int32[B] ends, float[2,B,2,P,4] past) => (float[] a, float[] b, float[] present)
       <float step = {0.02}, uint8 zero = {120}, int8 none = {0}> {
         a = com.microsoft.QAttention<num_heads = 2>(x, w, bias, step, step, ends, zero, none)
         b, present = com.microsoft.QAttention<num_heads = 2, unidirectional = 1>
                        (x, u, bias, step, steps, "", zero, zeros, past) }""",
    weights={
        "w": integers(-60, 60, 5, 24, dtype=np.int8),
        "u": integers(0, 256, 5, 24, dtype=np.uint8),
        "bias": normal(24),
        "steps": np.abs(normal(24)) / 200,
        "zeros": integers(100, 150, 24, dtype=np.uint8),
    },
)
def test_quantised_attention(model):
    model.check(integers(0, 256, 2, 3, 5), [3, 2], normal(2, 2, 2, 2, 4))


@with_model(
    f"""g (float[B,S,8] q, float[B,T,8] k, float[B,T,6] v, {MASKS})
        => (float[] a, float[] b, float[] c, float[] d, float[] keys, float[] values, float[] scores, float[] e) {{
          a = com.microsoft.MultiHeadAttention<num_heads = 2>(q, k, v, bias, ends)
          b = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q, k, v, "", keep)
          c = com.microsoft.MultiHeadAttention<num_heads = 2, scale = 1.0>(q, k, v, "", bounds)
          d, keys, values, scores = com.microsoft.MultiHeadAttention<num_heads = 2, mask_filter_value = -3.0>
                                      (q, k, v, bias, pairs, addend)
          e = com.microsoft.MultiHeadAttention<num_heads = 2>(q, keys, keys, square) }}""",
    weights={"bias": normal(22), "square": normal(24)},
)
def test_multi_head_attention(model):
    for queries, keys in (3, 3), (1, 4), (2, 5):
        given = normal(2, queries, 8), normal(2, keys, 8, seed=1), normal(2, keys, 6)
        model.check(*given, *masks([keys, 1], [2, 3], queries, keys))


@with_model(
    """g (float[B,S,8] q, float[B,S,8] k, float[B,2,P,4] past, float[B,1,8] one, int32[1] used)
       => (float[] a, float[] keys, float[] values, float[] b, float[] same_keys, float[] same_values) {
         a, keys, values = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>
                             (q, k, q, bias, "", "", past, past)
         b, same_keys, same_values = com.microsoft.MultiHeadAttention<num_heads = 2>
                                       (one, one, one, "", "", "", past, past, used) }""",
    weights={"bias": normal(24)},
)
def test_multi_head_attention_with_a_cache(model):
    given = normal(2, 2, 8), normal(2, 2, 8, seed=1), normal(2, 2, 3, 4), normal(2, 1, 8)
    model.check(*given, [2])
    model.assert_throws(*given, [3], words="a cache of 3 positions cannot hold 3 and 1 more")


ATTEND = "com.microsoft.MultiHeadAttention<num_heads = 2>"
PACKED = variants("float[B,S,2,3,4] qkv, float[B,S,8] q, float[B,S,2,2,4] kv", f"{ATTEND}(qkv)", f"{ATTEND}(q, kv)")


@with_models({"packed": PACKED})
def test_packed_inputs_mean_the_same_as_separate_ones(model):
    qkv = normal(2, 3, 2, 3, 4)
    q, k, v = (qkv[:, :, :, i].reshape(2, 3, 8) for i in range(3))
    separate = variants("float[B,S,8] q, float[B,S,8] k, float[B,S,8] v", f"{ATTEND}(q, k, v)")
    model.check(qkv, q, qkv[:, :, :, 1:], expected=separate.onnx_runtime(q, k, v) * 2)


TABLES = {"cos": np.cos(normal(12, 8)), "sin": np.sin(normal(12, 8))}
GROUPED = "com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2"


@with_model(
    f"""g (float[B,S,64] q, float[B,S,32] k, float[B,S,32] v, float[B,2,P,16] past, int32[B] last, int32 total,
           int64[B,S] places, float[B,1,S,T] addend)
        => (float[] a, float[] keys, float[] values, float[] b, float[] turned, float[] c, float[] scores, float[] d,
            float[] weights) {{
          a, keys, values = {GROUPED}, do_rotary = 1>(q, k, v, past, past, last, total, cos, sin)
          packed = Concat<axis = 2>(q, k, v)
          b, turned, v2 = {GROUPED}, do_rotary = 1, rotary_interleaved = 1, local_window_size = 2>
                            (packed, "", "", past, past, last, total, cos, sin, places)
          c, k3, v3, scores = {GROUPED}, softcap = 1.5, scale = 0.2, qk_output = 1>
                                (q, k, v, past, past, last, total, "", "", "", addend, sinks)
          d, k4, v4, weights = {GROUPED}, smooth_softmax = 1, causal = 0, qk_output = 2>
                                 (q, k, v, past, past, last, total) }}""",
    weights=TABLES | {"sinks": normal(4)},
)
def test_group_query_attention(model):
    def inputs(lengths, queries, cached, total):
        batch = len(lengths)
        fresh = normal(batch, queries, 64), normal(batch, queries, 32), normal(batch, queries, 32, seed=1)
        extras = integers(0, 6, batch, queries), normal(batch, 1, queries, total)
        return *fresh, normal(batch, 2, cached, 16), np.array(lengths) - 1, total, *extras

    model.check(*inputs([4, 2], 4, 0, 4))  # A padded prompt.
    model.check(*inputs([3], 3, 7, 3))  # A prompt into a cache of fixed capacity.
    model.check(*inputs([5, 3], 1, 4, 5))
    model.check(*inputs([5, 3], 1, 7, 5))
    model.check(*inputs([5], 3, 2, 5))
    for lengths in [6], [-1]:
        model.assert_throws(*inputs(lengths, 1, 4, 5), words="the sequence lengths do not fit 4 cached positions")


@with_model(
    f"""g (float[B,S,64] q, float[B,L,32] k, float[B,2,P,16] past, int32[B] last, int32 total, int32[B] real)
        => (float[] first) <int64 zero = {{0}}> {{
          y, keys, values = {GROUPED}>(q, k, k, past, past, last, total, "", "", "", "", "", "", "", "", "", real)
          first = Gather<axis = 1>(y, zero) }}"""
)
def test_a_padded_chunk_of_queries(model):
    model.check(normal(2, 3, 64), normal(2, 3, 32), normal(2, 2, 6, 16), [3, 1], 6, [2, 1])


@with_models(
    {
        "rotary": variants(
            "float[B,S,32] x, float[B,2,S,20] heads, int64[1] first, int64[B,S] places",
            "com.microsoft.RotaryEmbedding(x, first, cos, sin)",
            "com.microsoft.RotaryEmbedding<interleaved = 1, num_heads = 2>(x, places, cos, sin)",
            "com.microsoft.RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 16>(heads, places, cos, sin)",
            "com.microsoft.RotaryEmbedding<num_heads = 1, rotary_embedding_dim = 16>(x, first, cos, sin)",
            weights=TABLES,
        )
    }
)
def test_rotary_embedding(model):
    given = normal(2, 3, 32), normal(2, 2, 3, 20)
    model.check(*given, [9], integers(0, 12, 2, 3))
    model.assert_throws(*given, [10], integers(0, 12, 2, 3), words="out of range")


SHAPES = {"words": (11, 6), "places": (5, 6), "parts": (2, 6), "gain": (6,), "shift": (6,)}


@with_model(
    """g (int32[B,S] ids, int32[B,S] segments, int32[B,S] mask, int32[1,S] positions)
       => (float[] a, int32[] lengths, float[] total, float[] b, int32[] none, float[] c, int32[] counted)
       <float s1 = {0.01}, float s2 = {0.02}, uint8 z1 = {100}, uint8 z2 = {130}> {
         a, lengths, total = com.microsoft.EmbedLayerNormalization<epsilon = 0.01>
                               (ids, segments, words, places, parts, gain, shift, mask, positions)
         b, none = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", gain, shift)
         c, counted = com.microsoft.QEmbedLayerNormalization<epsilon = 0.01>(ids, segments, qwords, qplaces, qparts,
                        qgain, qshift, mask, s1, s2, s2, s1, s2, z1, z2, z1, z1, z2) }""",
    weights={name: normal(*shape, seed=i) for i, (name, shape) in enumerate(SHAPES.items())}
    | {f"q{name}": integers(0, 256, *shape, seed=i, dtype=np.uint8) for i, (name, shape) in enumerate(SHAPES.items())},
)
def test_embeddings(model):
    model.check(integers(0, 11, 2, 4), integers(0, 2, 2, 4), [[1, 1, 1, 1], [1, 1, 0, 0]], [[4, 2, 0, 1]])
    model.assert_throws(*[np.zeros((1, 6))] * 4, words="out of range")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("com.microsoft.Attention<num_heads = 2, do_rotary = 1>(x, w)", "'do_rotary' is not supported"),
        ("com.microsoft.Attention<num_heads = 2, qkv_hidden_sizes = [4, 4, 2]>(x, w)", "have 24 columns"),
        ("com.microsoft.MultiHeadAttention<num_heads = 3>(x, x, x)", "8 features do not form 3 equal heads"),
        (f'{GROUPED}, k_quant_type = "PER_TENSOR">(x, "", "", "", "", n, n)', "a quantised cache"),
        ("com.microsoft.nchwc.ReorderInput(x)", "ORT_ENABLE_EXTENDED"),
    ],
)
def test_refusals(assert_refused, call, words):
    imports = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1, "com.microsoft.nchwc" : 1]>'
    text = f"{imports} g (float[1,3,8] x, int32[1] n) => (float[] y) {{ y = {call} }}"
    assert_refused(text, words, weights={"w": normal(8, 24)})
