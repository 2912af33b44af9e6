"""Quantised operators, of the default domain and of com.microsoft. Integer results must equal ONNX Runtime's."""

import numpy as np
import pytest

from tests.end_to_end.support import Model, integers, normal, with_model, with_models


def unsigned(*shape, seed=0):
    return integers(0, 256, *shape, seed=seed, dtype=np.uint8)


def small(*shape, seed=0):
    """Without VNNI, ONNX Runtime saturates sums of two products at 16 bits unless the weights have 7."""
    return integers(-63, 64, *shape, seed=seed, dtype=np.int8)


def scales(*shape):
    return np.float32(0.01 + abs(normal(*shape)) / 100)


RANGES = {
    "sa": np.float32(0.043),
    "za": np.uint8(121),
    "sb": np.float32(0.0173),
    "zb": np.uint8(30),
    "sy": np.float32(0.0617),
    "zy": np.uint8(101),
}


@with_model("""g (float[N,K] x, float[N,B] scale, int8[N,B] zero, float[N] per_row)
    => (int8[] q, float[] y, uint8[] r) {
    q = QuantizeLinear<block_size = 4>(x, scale, zero)
    y = DequantizeLinear<block_size = 4>(q, scale, zero)
    r = QuantizeLinear<axis = 0>(x, per_row)
}""")
def test_scales_per_block_and_per_axis(model):
    model.check(normal(3, 10), scales(3, 3), small(3, 3), scales(3))
    model.check([[0.5, 1.5, 2.5, -1e9, 1e9]], [[1, 1]], [[1, 0]], [1])
    model.assert_throws(normal(2, 10), scales(2, 2), small(2, 2), scales(2), words="input 'scale'")


@with_model(
    """g (float[N,6] x) => (uint8[] q, float scale, uint8 zero, int32[] sums, float[] y, float[] z) {
        q, scale, zero = DynamicQuantizeLinear(x)
        sums = MatMulInteger(q, w, zero, zw)
        y = com.microsoft.MatMulIntegerToFloat(q, w, scale, sw, zero, zw, bias)
        z = com.microsoft.DynamicQuantizeMatMul(x, w, sw, zw, bias)
    }""",
    weights={"w": small(6, 5), "sw": scales(5), "zw": small(5), "bias": normal(5)},
)
def test_dynamic_quantisation(model):
    for x in (normal(7, 6), abs(normal(1, 6)), np.zeros((2, 6))):
        model.check(x)


@with_model(
    """g (uint8[N,4,H,W] x) => (uint8[] y, int32[] sums, uint8[] pooled, uint8[] means) {
        y = QLinearConv<group = 2, pads = [1, 0, 1, 2], strides = [1, 2]>(x, sa, za, w, sw, zw, sy, zy, bias)
        sums = ConvInteger<group = 2, auto_pad = "SAME_UPPER">(x, u, za, zb)
        pooled = com.microsoft.QLinearAveragePool<kernel_shape = [2, 2]>(x, sa, za, sy, zy)
        means = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(x, sa, za, sb, zy)
    }""",
    weights=RANGES
    | {"w": small(6, 2, 3, 3), "sw": scales(6), "zw": np.zeros(6, np.int8), "u": unsigned(2, 2, 2, 2)}
    | {"bias": integers(-999, 999, 6, dtype=np.int32)},
)
def test_images(model):
    model.check(unsigned(2, 4, 5, 7))


@with_model(
    """g (uint8[N,8] a) => (uint8[] product, uint8[] narrow, float[] wide) {
        product = QLinearMatMul(a, sa, za, w, sw, zw, sy, zy)
        narrow = com.microsoft.QGemm<alpha = 0.5>(a, sa, za, w, sw, zw, bias, sy, zy)
        wide = com.microsoft.QGemm<transB = 1>(a, sa, za, w, sw, zw)
    }""",
    weights=RANGES | {"w": small(8, 8), "sw": scales(8), "zw": small(8), "bias": integers(0, 999, 8, dtype=np.int32)},
)
def test_products(model):
    model.check(unsigned(19, 8))


@with_model(
    """g (uint8[N,M] a, uint8[N,M] b, bool[N,M] c)
        => (uint8[] sum, uint8[] product, uint8[] squashed, uint8[] leaky, uint8[] shares, uint8[] both, uint8[] one) {
        sum = com.microsoft.QLinearAdd(a, sa, za, b, sb, zb, sy, zy)
        product = com.microsoft.QLinearMul(a, sa, za, b, sb, zb, sy, zy)
        squashed = com.microsoft.QLinearSigmoid(a, sa, za, fine, zb)
        leaky = com.microsoft.QLinearLeakyRelu<alpha = 0.3>(a, sa, za, sy, zy)
        shares = com.microsoft.QLinearSoftmax<opset = 13>(a, sa, za, fine, zb)
        both = com.microsoft.QLinearConcat<axis = 0>(sy, zy, a, sa, za, b, sb, zb)
        one = com.microsoft.QLinearWhere(c, a, sa, za, b, sb, zb, sy, zy)
    }""",
    weights=RANGES | {"fine": np.float32(0.0047)},
)
def test_elementwise(model):
    model.check(unsigned(40, 5), unsigned(40, 5, seed=1), integers(0, 2, 40, 5))


@with_models(
    {
        "lstm": Model(
            """g (float[T,B,40] x) => (float[] y, float[] h, float[] c) {
                y, h, c = com.microsoft.DynamicQuantizeLSTM<hidden_size = 3, direction = "bidirectional">(
                    x, w, r, b, "", "", "", "", sw, zw, sr, zr)
            }""",
            weights={"w": small(2, 40, 12), "r": small(2, 3, 12), "b": normal(2, 24)}
            | {"sw": scales(2, 12) / 5, "zw": np.zeros((2, 12), np.int8), "sr": scales(2), "zr": np.zeros(2, np.int8)},
        ),
        "packed": Model(
            """g (float[T,B,40] x) => (float[] y, float[] z) {
                y = com.microsoft.MatMulNBits<K = 40, N = 5, bits = 4, block_size = 16>(x, w, s, zeros, "", b)
                z = com.microsoft.MatMulNBits<K = 40, N = 5, bits = 4, block_size = 16>(x, w, s)
            }""",
            weights={"w": unsigned(5, 3, 8), "s": scales(5, 3), "zeros": unsigned(5, 2), "b": normal(5)},
        ),
    }
)
def test_quantised_weights(model):
    model.check(normal(4, 2, 40))


@pytest.mark.parametrize(
    ("inputs", "node", "words"),
    [
        ("float[2] x, float s, int8 z", "QuantizeLinear<output_dtype = 2>(x, s, z)", "but the zero point is int8"),
        ("float[2] x, float s, int64 z", "QuantizeLinear(x, s, z)", "cannot be quantised to int64"),
        ("int8[2,3] x, float[2] s", "DequantizeLinear(x, s)", "input 's'"),
        ("int8[2] x, float s, uint8 z", "DequantizeLinear(x, s, z)", "have a zero point of type uint8"),
        ("float[2,2] x", "MatMulInteger(x, x)", "must be int8 or uint8, not float"),
    ],
)
def test_refusals(assert_refused, inputs, node, words):
    assert_refused(f"g ({inputs}) => (float[] y) {{ y = {node} }}", words=words)
