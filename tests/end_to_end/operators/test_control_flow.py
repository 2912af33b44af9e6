"""If, Loop and Scan, and the sequences and optionals that pass through them."""

import numpy as np

from tests.end_to_end.support import normal, with_model


@with_model("""g (float[N,2] x, bool c) => (float[] y, float[] z) {
                 t, z = If(c) <then_branch = a () => (float[] p, float[] q) { p = Concat<axis = 0>(x, x)  q = Neg(x) },
                               else_branch = b () => (float[] p, float[] q) { p = Transpose(x)  q = Identity(x) }>
                 y = Relu(t) }""")
def test_branches_give_different_extents(model):
    for n, c in [(3, True), (3, False), (0, True), (1, False)]:
        model.check(normal(n, 2), c, rtol=0)


@with_model("""g (float[9] x, bool c) => (float[] y, float[] z) {
                 y, z = If(c) <then_branch = a () => (float[] p, float[] q) { p = Neg(x)  q = Identity(p) },
                               else_branch = b () => (float[] p, float[] q) { p = Abs(x)  q = Relu(x) }> }""")
def test_results_that_are_equal_in_one_branch_stay_apart_in_the_other(model):
    for c in (True, False):
        model.check(normal(9), c, rtol=0)


@with_model("""g (float[2,3] x, bool c) => (float[] y) <int64[1] five = {5}> {
                 y = If(c) <then_branch = a () => (float[] p) { p = Neg(x) },
                            else_branch = b () => (float[] p) { p = Reshape(x, five) }> }""")
def test_a_branch_that_does_not_fit_fails_only_when_taken(model):
    x = normal(2, 3)
    model.assert_throws(x, False, words=["its condition is false", "cannot reshape [2,3] to [5]"])
    model.check(x, True, expected=[-x], rtol=0)


@with_model("""g (float[N] x, int64 trips, bool starts) => (float[] grown, float[] total, float[] partial) {
                 grown, total, partial = Loop(trips, starts, x, x) <body =
                   b (int64 i, bool c, float[] long, float[] sum) => (bool d, float[] longer, float[] next, float[] o) {
                     d = Identity(c)
                     f = Cast<to = 1>(i)
                     term = Mul(x, f)
                     next = Add(sum, term)
                     longer = Concat<axis = 0>(long, next)
                     o = Neg(next) }> }""")
def test_counted_loop(model):
    model.check(normal(3), 4, True)
    model.check(normal(1), 1, True)
    x = normal(2)
    for trips, starts in [(0, True), (-3, True), (5, False)]:
        model.check(x, trips, starts, expected=[x, x, np.zeros((0, 2))], rtol=0)


@with_model("""g (float[N] x, float limit, int64[1] width) => (float[] last, float[] heads)
               <bool yes = {1}, int64[1] zero = {0}> {
                 last, heads = Loop(, yes, x) <body =
                   b (int64 i, bool c, float[] v) => (bool d, float[] w, float[] head) {
                   w = Add(v, v)
                   most = ReduceMax<keepdims = 0>(w)
                   d = Less(most, limit)
                   end = Abs(width)
                   head = Slice(w, zero, end) }> }""")
def test_while_loop_stacks_results_whose_shape_is_found_inside(model):
    model.check([1, 3, 2], 100, [2], rtol=0)
    model.check([1, 3, 2], 0, [-7], rtol=0)


@with_model("""g (float[4] x, int64 trips) => (float[] y) <int64[1] zero = {0}> {
                 y = Loop(trips, ) <body = b (int64 i, bool c) => (bool d, float[] head) {
                   d = Identity(c)
                   end = Unsqueeze(i, zero)
                   head = Slice(x, zero, end) }> }""")
def test_stacked_results_must_keep_their_shape(model):
    model.assert_throws(normal(4), 3, words="changes its extent from 0 to 1")


@with_model("""g (float[B,2] h, float[B,T,2] x, float[T] gain) => (float[] last, float[] a, float[] b) {
                 last, a, b = Scan(h, x, gain) <num_scan_inputs = 2, scan_input_axes = [-2, 0],
                     scan_input_directions = [1, 0], scan_output_axes = [-1, 1], scan_output_directions = [0, 1],
                     body = s (float[B,2] p, float[B,2] v, float k) => (float[B,2] q, float[B,2] o, float[B,2] w) {
                       w = Mul(v, k)  q = Add(p, w)  o = Neg(q) }> }""")
def test_scan_axes_and_directions(model):
    model.check(normal(3, 2), normal(3, 4, 2), normal(4))
    h = normal(1, 2)
    model.check(h, normal(1, 0, 2), [], expected=[h, np.zeros((1, 2, 0)), np.zeros((1, 0, 2))], rtol=0)


@with_model(
    """g (int64[B] lengths, float[B,2] h, float[B,T,2] x) => (float[] last, float[] all) {
         last, all = Scan(lengths, h, x) <num_scan_inputs = 1, directions = [1],
           body = s (float[2] p, float[2] v) => (float[2] q, float[2] o) { q = Add(p, v)  o = Identity(q) }> }""",
    opset=8,
)
def test_scan_with_a_length_per_row(model):
    model.check([4, 2, 1], normal(3, 2), normal(3, 4, 2))
    model.assert_throws([5], normal(1, 2), normal(1, 4, 2), words="the length 5")


@with_model("""g (float[N,2] x, int64 trips, int64 at) => (float[] joined, float[] one, int64 count, float[] stacked)
               <int64[1] zero = {0}> {
                 none = SequenceEmpty()
                 heads, rows = Loop(trips, , none, none) <body =
                   b (int64 i, bool c, seq(float[]) s, seq(float[]) r) => (bool d, seq(float[]) t, seq(float[]) u) {
                     d = Identity(c)
                     end = Unsqueeze(i, zero)
                     head = Slice(x, zero, end)
                     t = SequenceInsert(s, head)
                     f = Cast<to = 1>(i)
                     scaled = Mul(x, f)
                     u = SequenceInsert(r, scaled, i) }>
                 one = SequenceAt(heads, at)
                 fewer = SequenceErase(heads, at)
                 count = SequenceLength(fewer)
                 joined = ConcatFromSequence<axis = 0>(fewer)
                 stacked = ConcatFromSequence<axis = -2, new_axis = 1>(rows) }""")
def test_appending_in_a_loop(model):
    for trips, at in [(4, -1), (5, 2), (2, 0)]:
        model.check(normal(3, 2), trips, at, rtol=0)
    model.assert_throws(normal(3, 2), 2, 2, words="no position 2 in a sequence of 2 tensors")
    model.assert_throws(normal(3, 2), 1, 0, words="the sequence is empty")


@with_model("""g (float[2,N] x, int64 size) => (float[] mapped, float[] last, float[] columns, float[] picked)
               <int64 back = {-1}> {
                 parts = SplitToSequence<axis = 1>(x, size)
                 last = SequenceAt(parts, back)
                 centred = SequenceMap(parts) <body = b (float[] p) => (float[] q) { m = ReduceMax(p)  q = Sub(p, m) }>
                 mapped = ConcatFromSequence<axis = -1>(centred)
                 single = SplitToSequence<axis = -1, keepdims = 0>(x)
                 columns = ConcatFromSequence<axis = 0>(single)
                 list = SequenceConstruct(x, last, mapped, x)
                 picked = SequenceAt(list, size) }""")
def test_splitting_a_symbolic_axis(model):
    for n, size in [(7, 3), (4, 2), (1, 1), (3, 1)]:
        model.check(normal(2, n), size, rtol=0)


@with_model("""g (float[N] x, bool c, bool insist) => (bool has, float[] y) {
                 maybe = If(c) <then_branch = a () => (optional(float[]) p) { p = Optional(x) },
                                else_branch = b () => (optional(float[]) p) { p = Optional<type = float[]>() }>
                 has = OptionalHasElement(maybe)
                 takes = Or(has, insist)
                 y = If(takes) <then_branch = d () => (float[] p) { p = OptionalGetElement(maybe) },
                                else_branch = e () => (float[] p) { p = Neg(x) }> }""")
def test_an_optional_decided_at_run_time(model):
    x = normal(3)
    model.check(x, True, False, expected=[True, x], rtol=0)
    model.check(x, False, False, expected=[False, -x], rtol=0)
    model.assert_throws(x, False, True, words="the optional is empty")


def test_loops_that_cannot_be_compiled(assert_refused):
    loop = """g (float[2] x, int64 n) => (float[] y) <bool yes = {{1}}, int64[1] zero = {{0}}> {{
                y = Loop({}, yes, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w)
                                             {{ d = Identity(c)  w = {} }}> }}"""
    assert_refused(loop.format("n", "Unsqueeze(v, zero)"), words="changes its rank")
    assert_refused(loop.format("n", "Cast<to = 7>(v)"), words="float on one path and int64 on another")
    assert_refused(loop.format("", "Neg(v)"), words="would never end")
