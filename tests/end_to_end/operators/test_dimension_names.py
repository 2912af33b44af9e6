"""Axes that bear one name are equal only where the operators need them to be."""

import pytest

from tests.end_to_end.support import Model, normal, with_model
from tests.harness.commands import SOFIE_GEN, call


@with_model("g (float[None,None,3] x) => (float[] y) { y = ReduceMax<axes = [1]>(x) }", opset=13)
def test_two_axes_of_one_input(model):
    for shape in [(2, 5, 3), (4, 1, 3), (3, 3, 3)]:
        model.check(normal(*shape))


CROSS_ATTENTION = """g (float[batch,sequence,8] q, float[batch,sequence,8] k, float[batch,sequence,8] v)
    => (float[] y) { t = Transpose<perm = [0, 2, 1]>(k)  s = MatMul(q, t)  p = Softmax(s)  y = MatMul(p, v) }"""


@with_model(CROSS_ATTENTION)
def test_queries_and_keys_of_different_lengths(model):
    model.check(normal(2, 3, 8), normal(2, 7, 8), normal(2, 7, 8, seed=1))
    model.assert_throws(normal(2, 3, 8), normal(2, 7, 8), normal(2, 6, 8), words=["input 'v'", "[2,6,8]"])


@pytest.mark.compiled
def test_what_is_tied_still_fuses(tmp_path):
    steps = call("refused", [SOFIE_GEN, "inspect", Model(CROSS_ATTENTION).save(tmp_path / "model.onnx")])
    assert "attention -> float[batch,sequence,8]" in steps and "broadcast" not in steps


@with_model("g (float[None,2] past, float[None,2] x) => (float[] y) { y = Concat<axis = 0>(past, x) }")
def test_a_concatenation(model):
    model.check(normal(5, 2), normal(1, 2))
    model.check(normal(0, 2), normal(3, 2))


@with_model("""g (float[T,4] past, float[T,4] x, float[T,4] past_values, float[T,4] v, float[T] mask) => (float[] y) {
    keys = Concat<axis = 0>(past, x)  values = Concat<axis = 0>(past_values, v)  t = Transpose(keys)
    s = MatMul(x, t)  masked = Add(s, mask)  p = Softmax(masked)  y = MatMul(p, values) }""")
def test_attention_with_a_past(model):
    model.check(normal(5, 4), normal(1, 4), normal(5, 4, seed=1), normal(1, 4, seed=1), normal(6))


@with_model("""g (float[T,2] x, float[T,2] table, float[None,None] a, float[None,None] b, float[None,1] c)
    => (float[] y, float[] firsts, float[] shaped, float[] joined) <int64[1] zero = {0}, int64[1] one = {1}> {
    length = Shape<end = 1>(x)  rows = Slice(table, zero, length)  y = Add(x, rows)
    p = Slice(x, zero, one)  q = Slice(table, zero, one)  firsts = Concat<axis = 1>(p, q)
    sizes = Shape(b)  shaped = Reshape(a, sizes)
    spread = Add(a, c)  joined = Concat<axis = 1>(spread, c) }""")
def test_checks_that_unequal_axes_can_meet(model):
    model.check(normal(3, 2), normal(9, 2), normal(1, 6), normal(2, 3), normal(4, 1))


@with_model("g (float[N] a, float[N] b, float[M] c, float[M] d) => (float[] y, float[] z) { y = Neg(b) z = Add(c, d) }")
def test_each_name_is_judged_alone(model):
    model.check(normal(2), normal(3), normal(4), normal(4))
    model.assert_throws(normal(2), normal(2), normal(4), normal(1), words=["input 'd'", "[1]"])


@with_model("g (float[None,None] a, float[None,None] b) => (float[] y) { y = Sub(a, b) }")
def test_placeholders_may_broadcast(model):
    model.check(normal(4, 1), normal(1, 3))
    model.assert_throws(normal(4, 2), normal(4, 3), words=["Sub", "broadcast"])


@with_model("""g (bool both, float[N] a, float[N] b) => (float[] y) {
    y = If<then_branch = t () => (float[] r) { r = Add(a, b) },
       else_branch = e () => (float[] r) { r = Neg(a) }>(both) }""")
def test_what_only_one_branch_needs_is_not_demanded(model):
    model.check(False, normal(3), normal(5))
    model.check(True, normal(3), normal(3, seed=1))
