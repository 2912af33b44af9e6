"""The fused operators of ONNX Runtime's optimiser."""

from tests.end_to_end.support import normal, with_model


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
