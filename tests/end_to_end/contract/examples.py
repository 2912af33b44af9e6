"""Models that several tests of the public contract use."""

import numpy as np

from tests.end_to_end.support import Model, integers, normal

# Small whole numbers, so that its results are exact.
AFFINE = Model("""
    affine (float[N,3] x) => (float[N,2] y) <float[3,2] w = {1, 2, 3, 4, 5, 6}, float[2] b = {10, 20}> {
      product = MatMul(x, w)
      y = Add(product, b)
    }""")


def weights(seed=0, **shapes):
    """Scaled so that activations stay near 1."""
    return {name: normal(*shape, seed=(seed, name)) / np.float32(shape[0] ** 0.5) for name, shape in shapes.items()}


def dense(seed=0, **options):
    """Its widths are no multiple of a vector's."""
    text = """
        dense (float[N,67] x) => (float[N,13] p, float[N] energy) <int64[1] last = {1}> {
          a = Gemm(x, w1, b1)
          b = Relu(a)
          c = Gemm(b, w2)
          d = LayerNormalization(c, scale)
          e = Tanh(d)
          f = MatMul(e, w3)
          p = Softmax(f)
          energy = ReduceSumSquare<keepdims = 0>(d, last)
        }"""
    return Model(
        text, weights=weights(seed, w1=(67, 301), b1=(301,), w2=(301, 45), scale=(45,), w3=(45, 13)), **options
    )


def mixed(**options):
    """One step of each kind that has a tuned kernel: convolution, pooling, attention, recurrence, a graph layer."""
    text = """
        mixed (float[B,3,H,W] image, int64[E] edges) => (float[] summary, float[] nearest, float[] state)
          <int64[3] as_rows = {0, 24, -1}, int64[1] k = {3}, int64[1] one = {1}> {
          c1 = Conv<pads = [1, 1, 1, 1]>(image, first, bias)
          c2 = Relu(c1)
          c3 = Conv<pads = [1, 1, 1, 1]>(c2, second)
          c4 = Conv<group = 24, pads = [1, 1, 1, 1]>(c3, depthwise)
          c5 = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c4)
          keys = Reshape(c5, as_rows)
          rows = Transpose<perm = [0, 2, 1]>(keys)
          queries = MatMul(rows, query)
          scores = MatMul(queries, keys)
          shares = Softmax(scores)
          attended = MatMul(shares, rows)
          nearest, positions = TopK(scores, k)
          gathered = Gather<axis = 1>(attended, edges)
          activated = Gelu(gathered)
          logs = Softplus(activated)
          summary = ReduceMean(logs, one)
          steps = Transpose<perm = [1, 0, 2]>(attended)
          all_states, state = GRU<hidden_size = 7>(steps, input_gates, state_gates)
        }"""
    shapes = {"first": (20, 3, 3, 3), "bias": (20,), "second": (24, 20, 3, 3), "depthwise": (24, 1, 3, 3)}
    arrays = weights(**shapes, query=(24, 24))
    arrays |= {"input_gates": normal(1, 21, 24) / 5, "state_gates": normal(1, 21, 7) / 3}
    return Model(text, weights=arrays, **options)


MIXED_INPUTS = [normal(2, 3, 10, 14), integers(0, 35, 19)]
