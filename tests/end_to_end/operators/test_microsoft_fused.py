"""The float operators of com.microsoft, but for attention."""

import math

import numpy as np

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import normal, with_model, with_models


@with_model(
    """g (float[N,3,H,W] x) => (float[] clipped, float[] summed) {
        clipped = com.microsoft.FusedConv<activation = "Clip", activation_params = [-1.0, 2.0],
                                          pads = [1, 1, 1, 1]>(x, w, b)
        summed = com.microsoft.FusedConv<activation = "HardSigmoid", activation_params = [0.1, 0.4],
                                         auto_pad = "SAME_UPPER">(x, w, b, clipped)
    }""",
    weights={"w": normal(4, 3, 3, 3), "b": normal(4)},
)
def test_convolutions(model):
    model.check(normal(2, 3, 5, 4))


@with_model(
    """g (float[N,4] x, float[4,B,N] a, float[5,B,4] c) => (float[] leaky, float[] selu, float[] batched) {
        leaky = com.microsoft.FusedGemm<activation = "LeakyRelu", activation_alpha = 0.2, transB = 1>(x, w, b)
        selu = com.microsoft.FusedGemm<activation = "Selu", activation_alpha = 1.5, activation_gamma = 1.2,
                                       alpha = 0.5>(x, w)
        batched = com.microsoft.FusedMatMul<transA = 1, transB = 1, transBatchA = 1, transBatchB = 1, alpha = 0.5>(a, c)
    }""",
    weights={"w": normal(4, 4), "b": normal(4)},
)
def test_products(model):
    model.check(normal(3, 4), normal(4, 2, 3), normal(5, 2, 4))


@with_model(
    """g (float[B,T,6] x, float[T,6] skip) => (float[] a, float[] b, float[] c, float[] d, float[] e, float[] total,
                                               float[] f, float[] g) {
        a = com.microsoft.Gelu(x)
        b = com.microsoft.BiasGelu(x, bias)
        c = com.microsoft.FastGelu(x, bias)
        d = com.microsoft.QuickGelu(x)
        e, "", "", total = com.microsoft.SkipLayerNormalization<epsilon = 0.01>(x, skip, gamma, beta, bias)
        f = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.01>(x, skip, gamma, bias)
        g = SimplifiedLayerNormalization(x, gamma)
    }""",
    weights={name: normal(6, seed=seed) for seed, name in enumerate(("gamma", "beta", "bias"))},
)
def test_transformer_parts(model):
    model.check(normal(2, 3, 6), normal(3, 6))


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


GPU_WEIGHTS = {
    "w": normal(2, 1, 1, 6),
    "u": normal(2, 6, 1, 1),
    "m": normal(6, 6),
    "gain": normal(6),
    "b": normal(6, seed=1),
}


@with_models(
    {
        "images": variants(
            "float[N,H,W,6] x, float[N,6] skip, float[N,T,6] rows",
            "com.microsoft.NhwcConv(x, w)",
            'com.microsoft.NhwcFusedConv<activation = "Relu">(x, u, "", y0)',
            "com.microsoft.GroupNorm<groups = 2, activation = 1>(x, gain, b)",
            "com.microsoft.SkipGroupNorm<groups = 3, activation = 0, epsilon = 0.1>(x, gain, b, skip, gain)",
            "com.microsoft.BiasAdd(rows, b, rows)",
            "com.microsoft.BiasSplitGelu(rows, b)",
            "com.microsoft.GemmFastGelu(rows, m, b)",
            weights=GPU_WEIGHTS,
        )
    }
)
def test_operators_that_onnx_runtime_has_only_for_other_processors(model):
    w, u, m, gain, b = GPU_WEIGHTS.values()

    def group_norm(x, groups, epsilon):
        x = x.reshape(2, 12, groups, -1)
        x = (x - x.mean((1, 3), keepdims=True)) / np.sqrt(x.var((1, 3), keepdims=True) + epsilon)
        return x.reshape(2, 3, 4, 6) * gain + b

    x, skip, rows = normal(2, 3, 4, 6), normal(2, 6), normal(2, 5, 6)
    conv, normalised, biased, product = x @ w.reshape(2, 6).T, group_norm(x, 2, 1e-5), rows + b, rows @ m + b
    expected = [
        conv,
        np.maximum(x @ u.reshape(2, 6).T + conv, 0),
        normalised / (1 + np.exp(-normalised)),
        group_norm(x + skip[:, None, None] + gain, 3, 0.1),
        biased + rows,
        biased[..., :3] * gelu(biased[..., 3:]),
        product * (1 + np.tanh(math.sqrt(2 / math.pi) * (product + 0.044715 * product**3))) / 2,
    ]
    model.check(x, skip, rows, expected=expected)


@with_models(
    {
        "algebra": variants(
            "float[N,3] x, float[K,3] z, float[B,M,M] m",
            "com.microsoft.CDist(x, z)",
            'com.microsoft.CDist<metric = "euclidean">(x, z)',
            "com.microsoft.Inverse(m)",
        )
    }
)
def test_distances_and_inverses(model):
    model.check(normal(4, 3), normal(9, 3), normal(3, 5, 5), rtol=1e-3)
    # Close points far from the origin, and a matrix that needs its rows exchanged.
    x, z, m = [[1e4, 1e4, 1e4]], [[1e4, 1e4 + 3, 1e4 + 4], [1e4, 1e4, 1e4]], [[[0, 2], [4, 0]]]
    model.check(x, z, m, expected=[[[25, 0]], [[5, 0]], [[[0, 0.25], [0.5, 0]]]], rtol=0)
    for outputs in model.run(x, z, np.ones((1, 2, 2))).values():
        assert np.isnan(outputs[2]).all()


@with_models(
    {
        "older": variants(
            "float[1,2,H,W] x, float[1,2,3,2] grid, int64[2,2] at",
            'com.microsoft.GridSample<mode = "bilinear", padding_mode = "border">(x, grid)',
            "com.microsoft.Trilu<upper = 0>(x)",
            "com.microsoft.GatherND(x, at)",
            "com.microsoft.TransposeMatMul<transA = 1, alpha = 2.0>(x, x)",
        )
    }
)
def test_forerunners_of_other_operators(model):
    model.check(normal(1, 2, 3, 4), normal(1, 2, 3, 2), [[0, 1], [0, 0]])


@with_model(
    """g (int64[N] at) => (uint32[] plain, int32[] seeded)
       <string[7] words = {"", "a", "pT", "eta", "muon", "Höhe", "transverse momentum"}> {
         x = Gather(words, at)
         plain = com.microsoft.MurmurHash3(x)
         seeded = com.microsoft.MurmurHash3<seed = -7, positive = 0>(x) }"""
)
def test_hashes_of_strings(model):
    model.check(range(7), rtol=0)


def test_unknown_metric(assert_refused):
    text = 'g (float[N,3] x) => (float[] y) { y = com.microsoft.CDist<metric = "cosine">(x, x) }'
    assert_refused(text, "the metric 'cosine' is not supported")
