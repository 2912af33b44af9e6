import numpy as np
import pytest

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models


@with_model(
    """g (float[B,L,16] q, float[B,L,8] k, float[B,L,6] v, float[B,2,P,4] pk, float[B,2,P,3] pv)
        => (float[B,L,12] y, float[B,2,T,4] keys, float[B,2,T,3] values) {
        y, keys, values = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(q, k, v, "", pk, pv) }""",
    opset=23,
)
def test_grouped_causal_attention_continues_from_a_cache(model):
    for batch, length, past in ((2, 5, 3), (1, 1, 17), (1, 4, 0)):
        new = [normal(batch, length, features) for features in (16, 8, 6)]
        model.check(*new, normal(batch, 2, past, 4), normal(batch, 2, past, 3))


MASKED = [
    "Attention(q, k, k, allowed)",
    "Attention<is_causal = 1, scale = 0.3>(q, k, k, allowed)",
    "Attention<softcap = 1.5>(q, k, k, bias)",
    "Attention<softcap = 1.5, is_causal = 1>(q, k, k)",
]


@with_models(
    {
        "variants": variants(
            "float[B,H,L,D] q, float[B,G,T,D] k, bool[L,T] allowed, float[B,1,L,T] bias", *MASKED, opset=23
        )
    }
)
def test_masks_with_any_heads_and_lengths(model):
    for heads, groups in ((2, 2), (6, 2)):
        allowed = integers(0, 2, 3, 5)
        allowed[:, 0] = 1
        model.check(normal(2, heads, 3, 4), normal(2, groups, 5, 4), allowed, normal(2, 1, 3, 5))
    allowed[1] = 0
    model.check(normal(2, heads, 3, 4), normal(2, groups, 5, 4), allowed, normal(2, 1, 3, 5))
    model.assert_throws(normal(2, 3, 3, 4), normal(2, 2, 5, 4), allowed, normal(2, 1, 3, 5), words="3 query heads")


@with_model(
    """g (float[B,1,1,1] q, float[B,1,T,1] k, bool[1,M] allowed, int64[B] lengths) => (float[B,1,1,1] y) {
        y = Attention(q, k, k, allowed, "", "", lengths) }""",
    opset=24,
)
def test_keys_beyond_a_short_mask_or_a_length_are_ignored(model):
    keys = np.broadcast_to(np.reshape([1, 3, 8, 50], (4, 1)), (2, 1, 4, 1))
    model.check(np.zeros((2, 1, 1, 1)), keys, [[1, 1, 1]], [4, 2], expected=[np.reshape([4, 2], (2, 1, 1, 1))])


@with_model(
    """g (float[B,4,L,3] q, float[B,2,T,3] k, int64[B] lengths) => (float[] causal, float[] window, float[] weights) {
        causal = Attention<is_causal = 1>(q, k, k, "", "", "", lengths)
        window, "", "", weights = Attention<left_window_size = 2, right_window_size = 1, softcap = 2.0,
            qk_matmul_output_mode = 3>(q, k, k, "", "", "", lengths) }""",
    opset=25,
)
def test_queries_belong_to_the_last_keys_of_a_callers_cache(model):
    # With a length below that of the queries, the first of them see nothing.
    for queries, lengths in ((1, [7, 3]), (4, [6, 2]), (3, [0, 7])):
        model.check_by_reference(normal(2, 4, queries, 3), normal(2, 2, 7, 3), lengths)


@with_model(
    """<ir_version: 11, opset_import: ["" : 26, "ai.onnx.preview" : 1]>
    g (float[B,4,L,3] q, float[B,2,T,3] k, float[L,T] bias) => (float[] y) {
        y = ai.onnx.preview.FlexAttention<score_mod = s (float[] a) => (float[] b) { b = Add(a, bias) },
            prob_mod = p (float[] c) => (float[] d) { d = Mul(c, c) }>(q, k, k) }"""
)
def test_flex_attention_applies_its_subgraphs(model):
    q, k, bias = normal(2, 4, 3, 3), normal(2, 2, 5, 3), normal(3, 5)
    shared = k.repeat(2, axis=1)
    powers = np.exp(q @ shared.swapaxes(2, 3) / np.sqrt(3) + bias)
    model.check(q, k, bias, expected=[(powers / powers.sum(-1, keepdims=True)) ** 2 @ shared])


ROTATIONS = [
    "RotaryEmbedding<num_heads = 3>(x, cos, sin, positions)",
    "RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 4, interleaved = 1>(x, cos, sin, positions)",
]


@with_models(
    {
        "variants": variants(
            "float[B,L,12] x, int64[B,L] positions",
            *ROTATIONS,
            opset=23,
            weights={"cos": normal(9, 2), "sin": normal(9, 2, seed=1)},
        )
    }
)
def test_rotary_embedding(model):
    model.check(normal(2, 5, 12), integers(0, 9, 2, 5))
    model.assert_throws(normal(1, 1, 12), [[9]], words="out of range")


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("Attention(x, x, x)", "'q_num_heads' is missing"),
        ("Attention<q_num_heads = 4, kv_num_heads = 4>(x, x, x)", "6 features do not form 4 equal heads"),
        ("RotaryEmbedding<num_heads = 2>(x, x, x)", "cannot rotate 3 of 3 features in pairs"),
    ],
)
def test_refusal(assert_refused, node, words):
    assert_refused(variants("float[1,2,6] x", node, opset=23).proto, words)
