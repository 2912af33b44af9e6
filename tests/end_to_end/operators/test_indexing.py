"""Gathers, scatters, and the operators that choose elements by their values."""

import numpy as np
import pytest

from tests.end_to_end.support import integers, normal, with_model


@with_model("""g (float[N,M] x, int32[K] i) => (float[] last, float[] third, float[] picked) {
    minus_one = Constant<value_int = -1>()
    two = Constant<value_ints = [2]>()
    last = Gather(x, minus_one)
    third = Gather<axis = 1>(x, two)
    picked = Gather<axis = -1>(x, i)
}""")
def test_gather(model):
    model.check(normal(4, 5), [-5, 4, 0, 4])
    model.check(normal(1, 3), [])
    model.assert_throws(normal(4, 2), [0], words=["Gather", "index 2 is out of range for an axis of extent 2"])
    model.assert_throws(normal(0, 3), [0], words="index -1 is out of range")
    model.assert_throws(normal(4, 5), [5], words="out of range")


@with_model("""g (float[B,N,M,2] x, int64[B,K,2] i) => (float[] shared, float[] batched, float[] added) {
    shared = GatherND(x, i)
    batched = GatherND<batch_dims = 1>(x, i)
    added = ScatterND<reduction = "add">(x, i, shared)
}""")
def test_tuples_of_indices(model):
    model.check(normal(3, 4, 5, 2), integers(-3, 3, 3, 7, 2))
    model.check(normal(1, 1, 1, 2), integers(-1, 1, 1, 3, 2))
    x = normal(2, 3, 4, 2)
    model.check(x, np.zeros((2, 0, 2)), expected=[np.zeros((2, 0, 4, 2)), np.zeros((2, 0, 2)), x])
    # The merged index would be inside the tensor.
    model.assert_throws(x, [[[0, 3]], [[0, 0]]], words="out of range")


@with_model("""g (int32[N,M] x, int64[K,L] i) => (int32[] taken, int32[] largest) {
    taken = GatherElements<axis = 1>(x, i)
    largest = ScatterElements<axis = 0, reduction = "max">(x, i, taken)
}""")
def test_elements_with_indices_shorter_than_the_data(model):
    model.check(integers(-99, 99, 5, 6), integers(-5, 5, 4, 3))


@with_model(
    """g (float[B,2,T,3] cache, float[B,2,S,3] update, int64[B] start) => (float[] y) {
        y = TensorScatter<mode = "circular">(cache, update, start)
    }""",
    opset=24,
)
def test_a_circular_cache_wraps_only_its_sequence_axis(model):
    cache, update, start = normal(5, 2, 4, 3), normal(5, 2, 3, 3), [0, 1, 3, 9, 2]
    expected = cache.copy()
    for sample, first in enumerate(start):
        for step in range(3):
            expected[sample, :, (first + step) % 4] = update[sample, :, step]
    model.check(cache, update, start, expected=[expected])


@with_model("""g (float[T,B,2] x, int64[B] lengths) => (float[] y) { y = ReverseSequence(x, lengths) }""")
def test_reverse_sequence(model):
    model.check(normal(5, 4, 2), [5, 0, 1, 3])
    for lengths in ([6], [-1]):
        model.assert_throws(normal(5, 1, 2), lengths, words="sequence_lens must lie between 0 and 5")


@with_model("""g (int64[N,2] i, int64 depth, float[2] values) => (float[] y) {
    y = OneHot<axis = 1>(i, depth, values)
}""")
def test_one_hot(model):
    model.check([[0, -1], [4, -5], [2, 3]], 4, [-1, 7])
    model.assert_throws([[0, 0]], 0, [0, 1], words="the depth must be positive, but is 0")


@with_model("""g (float[A,B,C] x, bool[K] keep) => (int64[] places, float[] kept, float[] flat) {
    places = NonZero(x)
    kept = Compress<axis = 1>(x, keep)
    flat = Compress(x, keep)
}""")
def test_sizes_that_depend_on_data(model):
    model.check(integers(0, 2, 3, 4, 5), [True, False, True])
    model.check([[[0, -0.0], [np.nan, 0]]], [False, True, True, True, True])
    model.check(np.zeros((2, 2, 2)), [False, False])
    model.check(np.zeros((2, 2, 0)), [True], expected=[np.zeros((3, 0)), np.zeros((2, 1, 0)), []])


@with_model("""g (float[N,M] x) => (float[] y, int64[] i, int64[] j, int64[] n, float[] u, int64[] k, int64[] l) {
    y, i, j, n = Unique<axis = 1>(x)
    u, k, l = Unique<sorted = 0>(x)
}""")
def test_unique(model):
    model.check(integers(0, 3, 2, 40))
    nan = np.nan
    by_columns = [[[0, 1, nan]], [3, 1, 0], [2, 1, 2, 0], [1, 1, 2]]
    model.check([[nan, 1, nan, 0]], expected=[*by_columns, [nan, 1, 0], [0, 1, 3], [0, 1, 0, 2]])
    model.check(np.zeros((2, 0)), expected=[np.zeros((2, 0)), *[[]] * 6])


@with_model("""g (int32[N,M] x, int64[1] k) => (int32[] values, int64[] places) {
    values, places = TopK<axis = 0, largest = 0>(x, k)
}""")
def test_top_k(model):
    for k in (0, 1, 9):
        model.check(integers(0, 4, 9, 3), [k])
    model.assert_throws(np.zeros((2, 1)), [3], words=["TopK", "3 of 2"])


@with_model(
    """g (float[N,2] x, float[K,2] u, int32[K,1] i) => (float[] y) { y = ScatterND<reduction = "mean">(x, i, u) }""",
    opset=29,
)
def test_a_scattered_mean_includes_the_old_value(model):
    x, updates = [[1, 2], [3, 4], [5, 6]], [[2, 2], [6, 8], [0, np.inf]]
    model.check(x, updates, [[0], [-3], [2]], expected=[[[3, 4], [3, 4], [2.5, np.inf]]], rtol=0)


@with_model(
    """g (int64[N] x, int64[K] u, int64[K] i) => (int64[] y, uint8[] z) {
        y = ScatterElements<reduction = "mean">(x, i, u)
        a = Cast<to = 2>(x)  b = Cast<to = 2>(u)  z = ScatterElements<reduction = "mean">(a, i, b) }""",
    opset=29,
)
def test_a_mean_of_integers_rounds_down_and_never_overflows(model):
    groups = [[2**63 - 1, 2**63 - 2, 2**63 - 2], [-(2**63), 1 - 2**63], [-2, -3, -3], [2**40, -7], [9]]
    updates, places = zip(*((value, i) for i, group in enumerate(groups) for value in group[1:]), strict=True)
    means = [sum(group) // len(group) for group in groups]
    of_bytes = [sum(value % 256 for value in group) // len(group) for group in groups]
    model.check([group[0] for group in groups], updates, places, expected=[means, of_bytes])


@pytest.mark.parametrize(
    ("inputs", "node", "words"),
    [
        ("float[3] x, float[1] i", "Gather(x, i)", "'i' must be int32 or int64"),
        ("float[3] x, int64[2] i", "GatherND(x, i)", "indices of 2 coordinates do not fit data of shape [3]"),
        ("float[3] x, int64[K] i", "GatherND(x, i)", "decides the rank of the result"),
        ("float[3] x, int64[2,1] i, float[2,2,2] u", "ScatterND(x, i, u)", "updates of shape [2,2,2] do not fit"),
        ("float[3] x, int64[3] c", "Compress(x, c)", "the condition must be a bool vector"),
    ],
)
def test_refusals(assert_refused, inputs, node, words):
    assert_refused(f"g ({inputs}) => (float[] y) {{ y = {node} }}", words=words)
