import pytest

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import normal, with_model


@with_model(
    """g (float[B,5,L] x, float[B,5,4] past) => (float[] y, float[] state, float[] z, float[] first) {
        y, state = CausalConvWithState<dilation = 2, activation = "silu">(x, w, b, past)
        z, first = CausalConvWithState(x, w) }""",
    opset=29,
    weights={"w": normal(5, 1, 3), "b": normal(5)},
)
def test_a_causal_convolution_continues_from_its_state(model):
    for batch, length in ((2, 19), (1, 1), (1, 0)):
        model.check_by_reference(normal(batch, 5, length), normal(batch, 5, 4, seed=1))


@with_model(
    """g (float[B,T,6] k, float[B,T,12] wide, float[B,2,3,3] past, float[B,T,4] decay, float[B,T,1] beta)
        => (float[] y, float[] state, float[] z, float[] last, float[] states) {
        y, state = LinearAttention<q_num_heads = 4, kv_num_heads = 2, update_rule = "gated">(wide, k, k, past, k)
        z, last, states = LinearAttention<q_num_heads = 2, kv_num_heads = 2, v_num_heads = 4, scale = 0.5>(
            k, k, wide, "", decay, beta) }""",
    opset=29,
)
def test_linear_attention_shares_heads_either_way(model):
    for batch, steps in ((2, 5), (1, 1), (2, 0)):
        k, wide, decay, beta = (normal(batch, steps, features) / 2 for features in (6, 12, 4, 1))
        model.check_by_reference(k, wide, normal(batch, 2, 3, 3), -abs(decay), abs(beta))


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("LinearAttention<q_num_heads = 2, kv_num_heads = 2>(x, x, x)", "'gated_delta' needs the input 'decay'"),
        ("LinearAttention<q_num_heads = 2, kv_num_heads = 2, v_num_heads = 3>(x, x, x)", "3 value heads cannot share"),
        ("CausalConvWithState<dilation = 0>(x, x)", "'dilation' cannot be 0"),
    ],
)
def test_refusal(assert_refused, node, words):
    assert_refused(variants("float[1,1,6] x", node, opset=29).proto, words)
