"""Products and convolutions of bytes, against sums in int64. ONNX Runtime's own saturate on some processors."""

import re

import numpy as np
import pytest
from onnx import numpy_helper

from tests.end_to_end.fast_paths.kernels import assert_uses, header_of
from tests.end_to_end.support import Model, integers, normal, with_model, with_models
from tests.harness.commands import generate

pytestmark = pytest.mark.compiled


def any_bytes(dtype, *shape, seed=0):
    """Two in five are the lowest or the highest, so that pairs of products would saturate 16 bits."""
    limits = np.iinfo(dtype)
    return integers(limits.min - 85, limits.max + 86, *shape, seed=seed).clip(limits.min, limits.max).astype(dtype)


def weights_of(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.proto.graph.initializer}


def requantised(sums, scale, zero_point, low=None):
    limits = np.iinfo(zero_point.dtype)
    return np.clip(np.round(sums.astype(np.float32) * scale) + zero_point, low or limits.min, limits.max)


@with_models(
    {
        f"{a} by {b}": Model(
            f"""g ({a}[M,K] a, {b}[K,N] b, {a} a_zero, {b}[N] b_zeros) => (int32[] y) {{
                  y = MatMulInteger(a, b, a_zero, b_zeros) }}"""
        )
        for a, b in [("uint8", "int8"), ("int8", "uint8")]
    }
)
def test_sums_are_exact(model, tmp_path):
    assert_uses(model, tmp_path, "byte_dense<std::int32_t")
    left, right = (np.uint8, np.int8) if model.proto.graph.input[0].type.tensor_type.elem_type == 2 else ("i1", "u1")
    middle = 0 if right == np.int8 else 128
    shapes = [(0, 4, 3), (3, 0, 5), (2, 3, 0), (1, 1, 1), (1, 64, 70), (2, 7, 17), (5, 12, 33), (7, 130, 50)]
    for turn, (rows, depth, columns) in enumerate([*shapes, (26, 21, 96), (197, 8, 9), (9, 68, 16)]):
        a, b = any_bytes(left, rows, depth), any_bytes(right, depth, columns)
        a_zero = any_bytes(left, 1, seed=turn)[0]
        for b_zeros in np.full(columns, middle, right), any_bytes(right, columns, seed=1):
            sums = (a.astype(np.int64) - a_zero) @ (b.astype(np.int64) - b_zeros)
            model.check(a, b, a_zero, b_zeros, expected=[sums], rtol=0)


@with_model("g (uint8[M,K] a, int8[K,N] b) => (int32[] y) { y = MatMulInteger(a, b) }")
def test_sums_wrap_as_int32_does(model):
    a, b = np.full((1, 70000), 255, np.uint8), np.full((70000, 1), -128, np.int8)
    model.check(a, b, expected=[(a.astype(np.int64) @ b).astype(np.int32)], rtol=0)


@with_model(
    """g (int8[B,M,5] a, int8[B,9,5] b) => (int8[] y) <float s = {0.5}, float t = {64}, int8 z = {-7}, int8 u = {127}> {
         across = Transpose<perm = [0, 2, 1]>(b)  y = QLinearMatMul(a, s, z, across, s, u, t, z) }"""
)
def test_batches_of_products(model, tmp_path):
    assert_uses(model, tmp_path, "byte_dense<std::int8_t, std::int8_t>")
    a, b = any_bytes(np.int8, 3, 13, 5), any_bytes(np.int8, 3, 9, 5)
    sums = (a.astype(np.int64) + 7) @ (b.astype(np.int64) - 127).transpose(0, 2, 1)
    model.check(a, b, expected=[requantised(sums, np.float32(1 / 256), np.int8(-7))], rtol=0)


@with_model(
    """g (float[M,37] x, float[M,45] residual) => (float[] y) {
         q, s, z = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, w, z)  numbers = Cast<to = 1>(sums)
         scales = Mul(s, ws)  scaled = Mul(numbers, scales)  biased = Add(bias, scaled)
         total = Add(biased, residual)  y = Relu(total) }""",
    weights={"w": any_bytes(np.int8, 37, 45), "ws": abs(normal(45)) / 100, "bias": normal(45, seed=1)},
)
def test_a_dynamic_layer_is_finished_in_its_product(model, tmp_path):
    assert re.search(r"rt::byte_dense<float, std::uint8_t>[^;]*residual[^;]*rt::no_limit", header_of(model, tmp_path))
    known = weights_of(model)
    for rows in 1, 29:
        # The range is that of the bytes, so they are the input's own numbers.
        x, residual = any_bytes(np.uint8, rows, 37).astype(np.float32) - 100, normal(rows, 45)
        sums = (x.astype(np.int64) @ known["w"]).astype(np.float32)
        model.check(x, residual, expected=[np.maximum(sums * known["ws"] + known["bias"] + residual, 0)], rtol=0)


@with_model(
    """g (uint8[M,12] q, int8[Z] zeros, int32[B] bias, float[S] scales, int8[12,9] w) => (float[] y) {
         x = Cast<to = 6>(q)  wide = Cast<to = 6>(w)  z = Cast<to = 6>(zeros)  centred = Sub(wide, z)
         sums = MatMul(x, centred)  biased = Add(sums, bias)  numbers = Cast<to = 1>(biased)
         y = Mul(numbers, scales) }"""
)
def test_a_run_decides_whether_columns_share_their_numbers(model, tmp_path):
    assert_uses(model, tmp_path, "byte_dense<float, std::uint8_t>")
    for count in 1, 9:
        numbers = any_bytes(np.int8, count), integers(-9000, 9000, count), normal(count)
        model.check(any_bytes(np.uint8, 3, 12), *numbers, any_bytes(np.int8, 12, 9), rtol=0)


@with_model("g (uint8[1,C,5,5] q, uint8[6,C,2,2] w) => (int32[] y) { y = ConvInteger(q, w) }")
def test_a_run_decides_the_channels(model):
    for channels in range(1, 6):
        model.check(any_bytes(np.uint8, 1, channels, 5, 5), any_bytes(np.uint8, 6, channels, 2, 2), rtol=0)


def convolution(kind, zero, weights, flags=(), **window):
    """As ONNX Runtime's quantiser writes it, but with the Relu still there."""
    outputs, extents = len(weights), ",".join("HW"[: weights.ndim - 2])
    attributes = ", ".join(f"{name} = {value}" for name, value in window.items())
    scales = np.linspace(0.001, 0.003, outputs, dtype=np.float32)
    return Model(
        f"""g ({kind}[N,{weights.shape[1] * window.get("group", 1)},{extents}] q) => ({kind}[] y)
              <float s = {{0.05}}, {kind} z = {{{zero}}}, float t = {{0.07}}, {kind} u = {{33}}> {{
              x = DequantizeLinear(q, s, z)  filter = DequantizeLinear<axis = 0>(w, ws, wz)
              bias = DequantizeLinear<axis = 0>(b, bs)
              sums = Conv<{attributes}>(x, filter, bias)  positive = Relu(sums)
              y = QuantizeLinear(positive, t, u) }}""",
        weights={
            "w": weights,
            "ws": scales,
            "wz": any_bytes(np.uint8, outputs) if weights.dtype == np.uint8 else np.zeros(outputs, np.int8),
            "b": integers(-9000, 9000, outputs, dtype=np.int32),
            "bs": scales * np.float32(0.05),
        },
        flags=flags,
    )


def exact_convolution(model, q):
    known = weights_of(model)
    window = {a.name: list(a.ints) or a.i for a in model.proto.graph.node[3].attribute}
    rank, groups = q.ndim - 2, window.get("group", 1)
    weights = np.moveaxis(known["w"].astype(np.int64), 0, -1) - known["wz"]
    image = np.pad(q.astype(np.int64) - known["z"], [(0, 0), (0, 0), *np.reshape(window["pads"], (2, rank)).T])
    patches = np.lib.stride_tricks.sliding_window_view(image, weights.shape[1:-1], tuple(range(2, q.ndim)))
    patches = np.moveaxis(patches[:, :, *(slice(None, None, step) for step in window.get("strides", [1]))], 1, rank + 1)
    pairs = zip(np.split(patches, groups, rank + 1), np.split(weights, groups, -1), strict=True)
    sums = np.concatenate([np.tensordot(*pair, rank + 1) for pair in pairs], -1) + known["b"]
    y = requantised(sums, known["s"] * known["ws"] / known["t"], known["u"], low=33)
    return np.moveaxis(y, -1, 1)


@with_models(
    {
        "first layer": convolution("uint8", 255, any_bytes(np.int8, 19, 3, 3, 3), pads=[1] * 4, strides=[2, 1]),
        "signed": convolution("int8", -128, any_bytes(np.int8, 40, 24, 2, 3), pads=[0, 2, 1, 0]),
        "groups": convolution("uint8", 3, any_bytes(np.uint8, 10, 4, 5), pads=[4, 0], group=2),
        "one channel": convolution("int8", 127, any_bytes(np.int8, 8, 1, 8), pads=[0, 0]),
        "pointwise": convolution("uint8", 128, any_bytes(np.int8, 70, 8, 1, 1), pads=[0] * 4),
    }
)
def test_dequantised_layers_are_taken_as_integers(model, tmp_path):
    header = header_of(model, tmp_path)
    assert "rt::byte_conv<" in header or "rt::byte_dense<" in header
    assert "rt::map" not in header
    declared = model.proto.graph.input[0].type.tensor_type
    channels, rank = declared.shape.dim[1].dim_value, len(declared.shape.dim) - 2
    for size in [(1, 1), (5, 23)] if rank == 2 else [(8,), (215,)]:
        q = any_bytes(np.uint8 if declared.elem_type == 2 else np.int8, 2, channels, *size)
        expected = exact_convolution(model, q)
        for path, (y,) in model.run(q).items():
            # The reference has the model's own floats, whose rounding may tip a tie.
            assert abs(y - expected).max() <= (1 if path == "reference" else 0), path


def transposed_convolution(taps, bias="b", **window):
    """The scales are powers of two, so every float sum is exact too."""
    attributes = ", ".join(f"{name} = {value}" for name, value in window.items())
    return Model(
        f"""g (uint8[N,6,{",".join("HWD"[: len(taps)])}] q) => (float[] y) <float s = {{0.5}}, uint8 z = {{131}}> {{
              x = DequantizeLinear(q, s, z)  filter = DequantizeLinear<axis = 1>(w, ws, wz)
              y = ConvTranspose<{attributes}>({", ".join(filter(None, ["x", "filter", bias]))}) }}""",
        weights={
            "w": any_bytes(np.int8, 6, 19, *taps),
            "ws": 2 ** integers(-3, 2, 19).astype(np.float32),
            "wz": any_bytes(np.int8, 19, seed=1),
            "b": integers(-99, 99, 19).astype(np.float32),
        },
    )


@with_models(
    {
        "uneven phases": transposed_convolution([3, 5], strides=[2, 3], pads=[1, 4, 0, 0], output_padding=[1, 2]),
        "a tap each": transposed_convolution([2, 2, 2], bias=None, strides=[2, 2, 2]),
        "one phase": transposed_convolution([4], dilations=[2], pads=[5, 1]),
        "same": transposed_convolution([4, 3], strides=[2, 1], auto_pad='"SAME_UPPER"'),
    }
)
def test_transposed_convolutions_are_taken_as_integers(model, tmp_path):
    header = header_of(model, tmp_path)
    assert ("rt::byte_conv<" in header or "rt::byte_dense<" in header) and "transposed_conv" not in header
    rank = len(model.proto.graph.input[0].type.tensor_type.shape.dim) - 2
    for size in (1, 1, 1), (5, 8, 2):
        model.check(any_bytes(np.uint8, 2, 6, *size[:rank]), rtol=0, atol=0)


@with_models(
    {
        "a phase without taps": transposed_convolution([2], strides=[3]),
        "dilated strides": transposed_convolution([3], strides=[2], dilations=[2]),
    }
)
def test_other_transposed_convolutions_stay_in_floats(model):
    model.check(any_bytes(np.uint8, 2, 6, 7), rtol=0, atol=0)


def test_a_layer_stays_in_floats_as_written(tmp_path):
    source = convolution("uint8", 0, any_bytes(np.int8, 8, 8, 3), pads=[1, 1]).save(tmp_path / "model.onnx")
    generate(source, tmp_path / "model.hxx", ["--as-written"])
    assert "rt::byte_conv" not in (tmp_path / "model.hxx").read_text()


@with_model(
    """g (int8[M,6] q) => (float[] y) <float s = {0.25}, float other = {0.3}> {
         x = DequantizeLinear(q, s)  filter = DequantizeLinear(w, s)
         bias = DequantizeLinear(b, other)  y = Gemm<transB = 1>(x, filter, bias) }""",
    weights={"w": any_bytes(np.int8, 5, 6), "b": np.array([2**31 - 1, -(2**31), 0, 7, -900], np.int32)},
)
def test_a_bias_of_another_scale_is_added_as_floats(model, tmp_path):
    assert_uses(model, tmp_path, "byte_dense<float, std::int8_t>")
    model.check(any_bytes(np.int8, 3, 6), rtol=0)
