"""Quantised operators, of the default domain and of com.microsoft. Integer results must equal ONNX Runtime's."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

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


@with_model(
    """g (uint8[N,H,W,4] x) => (uint8[] y, uint8[] pooled, uint8[] first)
       <float step = {0.02}, float wide = {0.11}, uint8 zero = {120}, int8[1] none = {0}> {
         y = com.microsoft.QLinearConv<channels_last = 1, group = 2, pads = [1, 0, 0, 1]>
               (x, step, zero, w, steps, none, wide, zero, bias)
         pooled = com.microsoft.NhwcMaxPool<kernel_shape = [2, 3], strides = [2, 2], pads = [1, 0, 0, 0],
                                            ceil_mode = 1>(y)
         planes = Transpose<perm = [0, 3, 1, 2]>(x)
         first = com.microsoft.QLinearConv<group = 2>(planes, step, zero, w, steps, none, wide, zero) }""",
    weights={
        "w": integers(-60, 60, 6, 2, 2, 2, dtype=np.int8),
        "steps": np.abs(normal(6)) / 40,
        "bias": integers(-500, 500, 6, dtype=np.int32),
    },
)
def test_channels_last_layers(model):
    model.check(integers(0, 256, 2, 5, 6, 4), rtol=0)


@with_model(
    """g (float[N,21] x, int64[K] ids) => (float[] fp4, float[] nf4, float[] a, float[] b, float[] c) {
         fp4 = com.microsoft.MatMulBnb4<K = 21, N = 3, block_size = 16, quant_type = 0>(x, codes, peaks)
         nf4 = com.microsoft.MatMulBnb4<K = 21, N = 3, block_size = 16, quant_type = 1>(x, codes, peaks)
         a = com.microsoft.GatherBlockQuantized<block_size = 16>(bytes, ids, scales, zeros)
         b = com.microsoft.GatherBlockQuantized<block_size = 16>(bytes, ids, scales)
         c = com.microsoft.GatherBlockQuantized<block_size = 16, gather_axis = 1>(nibbles, ids, scales, small) }""",
    weights={
        "codes": integers(0, 256, 32, dtype=np.uint8),
        "peaks": np.abs(normal(4)),
        "bytes": integers(0, 256, 5, 24, dtype=np.uint8),
        "scales": normal(5, 3),
        "zeros": integers(0, 256, 5, 2, dtype=np.uint8),
        "nibbles": integers(-8, 8, 5, 40, dtype=tensor_dtype_to_np_dtype(TensorProto.INT4)),
        "small": integers(-8, 8, 5, 3, dtype=tensor_dtype_to_np_dtype(TensorProto.INT4)),
    },
)
def test_tables_and_code_books_in_blocks(model):
    model.check(np.eye(21), [4, 0, -2, 3], rtol=1e-6)
