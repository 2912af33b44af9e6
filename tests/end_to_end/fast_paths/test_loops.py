"""Loops as exporters write them, beside ONNX Runtime. optimise_test.cpp shows the steps that they become."""

import numpy as np
import pytest

from tests.end_to_end.support import Model, integers, normal, with_models
from tests.harness.arrays import same_bits
from tests.harness.commands import generate

pytestmark = pytest.mark.compiled

SCRIPTED_SCAN = Model(
    """g (float[N,T,16] x, float[N,16,16] start, int64 trips) => (float[] last, float[] y, float[] longer)
       <int64[1] two = {2}, int64[1] three = {3}> {
         column = Unsqueeze(x, three)  row = Unsqueeze(x, two)  outer = Mul(column, row)  decay = Sigmoid(outer)
         none = SequenceEmpty()
         first = ReduceSum<keepdims = 0>(start, two)
         one = SequenceConstruct(first)
         last, sums, more = Loop(trips, , start, none, one) <body =
           b (int64 t, bool c, float[] h, seq(float[]) s, seq(float[]) r)
             => (bool d, float[] next, seq(float[]) s2, seq(float[]) r2) {
             d = Identity(c)
             factor = Gather<axis = 1>(decay, t)
             next = Mul(factor, h)
             total = ReduceSum<keepdims = 0>(next, two)
             s2 = SequenceInsert(s, total)
             r2 = SequenceInsert(r, total) }>
         y = ConcatFromSequence<axis = 1, new_axis = 1>(sums)
         longer = ConcatFromSequence<axis = 0>(more) }"""
)

WHILE_LOOP = Model(
    """g (float[T,N,3] x, float[N,5] start, bool starts) => (int64 turns, float[] y, float[] joined)
       <int64 zero = {0}, int64 one = {1}> {
         shape = Shape(x)
         limit = Gather(shape, zero)
         turns, last, same, joined, y = Loop(, starts, zero, start, w, start) <body =
           b (int64 i, bool c, int64 t, float[] h, float[] v, float[] so_far)
             => (bool d, int64 t2, float[] next, float[] v2, float[] longer, float[] seen) {
             t2 = Add(t, one)
             d = Less(t2, limit)
             step = Gather(x, t)
             p = MatMul(step, v)  q = MatMul(h, r)  s = Add(q, p)  next = Tanh(s)
             v2 = Identity(v)
             longer = Concat<axis = 1>(so_far, next)
             seen = Identity(next) }> }""",
    weights={"w": normal(3, 5), "r": normal(5, 5) / 3},
)


def layers(batch):
    """Both directions, with the time axis first and second, and a pair of which only the last time step is used."""
    return Model(
        f"""g (float[T,{batch},3] x, float[{batch},T,3] z) => (float[] y, float[] h, float[] last)
            <int64 end = {{-1}}> {{
              y, h = LSTM<hidden_size = 16, direction = "bidirectional">(x, w, r)
              by_time = Transpose<perm = [1, 0, 2]>(z)
              all = GRU<hidden_size = 5, direction = "bidirectional">(by_time, gru_w, gru_r)
              last = Gather(all, end) }}""",
        weights={
            "w": normal(2, 64, 3),
            "r": normal(2, 64, 16) / 4,
            "gru_w": normal(2, 15, 3),
            "gru_r": normal(2, 15, 5),
        },
    )


@with_models({"scan": SCRIPTED_SCAN})
def test_a_scripted_scan(model):
    for n, t, trips in [(2, 5, 5), (1, 3, 1), (3, 4, 2)]:
        model.check(normal(n, t, 16), normal(n, 16, 16), trips)
    model.assert_throws(normal(1, 2, 16), normal(1, 16, 16), 3, words=["Gather", "the index 2 is out of range"])
    model.assert_throws(normal(1, 2, 16), normal(1, 16, 16), 0, words="the sequence is empty")


@with_models({"while": WHILE_LOOP})
def test_a_loop_with_a_counter_of_its_own(model):
    for t, n in [(1, 1), (4, 3), (30, 2)]:
        model.check(normal(t, n, 3), normal(n, 5), True)
    start = normal(2, 5)
    model.check(normal(3, 2, 3), start, False, expected=[0, np.zeros((0, 2, 5)), start], rtol=0)
    model.assert_throws(normal(0, 2, 3), start, True, words="the index 0 is out of range")


@pytest.mark.parametrize("source", [SCRIPTED_SCAN, WHILE_LOOP], ids=["scan", "while"])
def test_such_loops_neither_gather_nor_grow(source, tmp_path):
    generate(source.save(tmp_path / "model.onnx"), tmp_path / "model.hxx")
    text = (tmp_path / "model.hxx").read_text()
    assert [word for word in ("rt::gather", "rt::check_indices", "[extent") if word in text] == []


@with_models({f"batch of {batch}": layers(batch) for batch in ("N", 5)})
def test_input_products_are_taken_in_chunks_of_turns(model):
    x = normal(25, 5, 3)
    whole = model.run(x, x.transpose(1, 0, 2))
    for turns in (1, 11, 12, 13, 25):
        model.check(x[:turns], x[:turns].transpose(1, 0, 2))
        for path, outputs in model.run(x[:turns], x[:turns].transpose(1, 0, 2)).items():
            assert same_bits([outputs[0][:, 0]], [whole[path][0][:turns, 0]]), path


EMBEDDED = Model(
    """g (int64[N,T] tokens) => (float[] y) {
         x = Gather(table, tokens)  by_time = Transpose<perm = [1, 0, 2]>(x)
         y = RNN<hidden_size = 7, direction = "bidirectional">(by_time, w, r, b) }""",
    weights={"table": normal(9, 3), "w": normal(2, 7, 3), "r": normal(2, 7, 7) / 3, "b": normal(2, 14)},
)


@with_models({"RNN": EMBEDDED})
def test_the_products_of_an_embedding_are_gathered_in_chunks_of_turns(model):
    for rows, turns in [(1, 1), (3, 12), (2, 29)]:
        model.check(integers(0, 9, rows, turns))


SPLIT_PRODUCT = Model(
    """g (float[T,3] x, float[8] start, int64 trips) => (float[] y) {
         p = MatMul(x, w)  rows = SplitToSequence<keepdims = 0>(p)
         y = Loop(trips, , start) <body = b (int64 t, bool c, float[] h) => (bool d, float[] next) {
           d = Identity(c)  row = SequenceAt(rows, t)  s = Add(h, row)  next = Tanh(s) }> }""",
    weights={"w": normal(3, 8)},
)


@with_models({"sequence": SPLIT_PRODUCT})
def test_no_chunk_reads_ahead_of_the_check_of_its_turn(model):
    model.check(normal(15, 3), normal(8), 15)
    model.assert_throws(normal(2, 3), normal(8), 9, words="no position 2")
