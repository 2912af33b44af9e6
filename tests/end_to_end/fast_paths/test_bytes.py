"""What lies between the products of a quantised model, beside --reference and ONNX Runtime or exact integers."""

import numpy as np
import pytest
from onnx import numpy_helper

from tests.end_to_end.fast_paths.kernels import assert_uses, header_of
from tests.end_to_end.support import Model, integers, normal, with_model, with_models

pytestmark = pytest.mark.compiled


def any_bytes(dtype, *shape, seed=0):
    return integers(0, 256, *shape, seed=seed, dtype=np.uint8).view(dtype)


@with_model(
    """g (uint8[N,C] q) => (int8[] swish, uint8[] same, uint8[] part)
         <float s = {0.043}, uint8 z = {131}, float s1 = {0.0039}, uint8 z1 = {0}, float s2 = {0.019}, int8 z2 = {-113},
          int64[1] one = {1}, int64[1] end = {1000}> {
         x = DequantizeLinear(q, s, z)  gate = HardSigmoid(x)
         g1 = QuantizeLinear(gate, s1, z1)  g2 = DequantizeLinear(g1, s1, z1)
         y = Mul(x, g2)  swish = QuantizeLinear(y, s2, z2)
         t = Transpose(x)  same = QuantizeLinear(t, s, z)
         columns = Slice(x, one, end, one)  root = Sqrt(columns)  part = QuantizeLinear(root, s2, z1) }"""
)
def test_functions_of_one_byte_are_tables(model, tmp_path):
    header = header_of(model, tmp_path)
    assert header.count("rt::map_bytes<") == 2
    assert "rt::map<" not in header
    # The roots of negative numbers are in the table, and raise no flag unless the input has them.
    for shape in (0, 5), (1, 1), (3, 17), (3, 45), (2, 66), (5, 200):
        model.check(any_bytes(np.uint8, *shape) // 2 + 128 | 3, rtol=0)
    every = np.arange(256, dtype=np.uint8)[:, None].repeat(2, axis=1)
    every[:, 1] |= 131
    model.check(every, rtol=0)


@with_model(
    """g (float[N,C] x, int8[N,C] a, uint8[1,C] b) => (uint8[] u, int8[] i, int8[] sum, float[] plain)
         <float half = {0.5}, uint8 odd = {101}, int8 low = {-128}, float s = {0.031}, int8 z = {7}> {
         u = QuantizeLinear(x, half, odd)  i = QuantizeLinear(x, half, low)
         plain = DequantizeLinear(a, s, z)  row = DequantizeLinear(b, half, odd)
         total = Add(plain, row)  sum = QuantizeLinear(total, half, z) }"""
)
def test_maps_read_and_write_bytes(model, tmp_path):
    assert_uses(model, tmp_path, "DenseBytes<std::int8_t>", "clamped_bytes(")
    for rows, columns in (0, 3), (1, 1), (3, 7), (4, 24), (9, 141):
        x = integers(-600, 600, rows, columns).astype(np.float32) / 4  # Every other one is a tie.
        x.flat[:8] = [2**21 + 0.25, -(2**22), 2**23, -0.75 * 2**23, 1e30, -1e30, np.inf, -np.inf][: x.size]
        model.check(x, any_bytes(np.int8, rows, columns), any_bytes(np.uint8, 1, columns), rtol=0)


@with_model("g (float[N] x) => (int8[] y) <float s = {0.1}, int8 z = {5}> { y = QuantizeLinear(x, s, z) }")
def test_nan_is_quantised_to_0(model):
    x = np.full(37, 0x7FC00055, np.uint32).view(np.float32)
    for path, (y,) in model.run(x).items():
        assert not y.any(), path


def pooled(kind, zero, channels):
    return Model(
        f"""g ({kind}[N,{channels},H,W] q) => ({kind}[] y, {kind}[] z, {kind}[] joined)
              <float s = {{0.07}}, float t = {{0.05}}, {kind} zero = {{{zero}}}, int64[8] pads = {{0,1,0,0,0,2,0,0}}> {{
              x = DequantizeLinear(q, s, zero)
              a = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(x)
              y = QuantizeLinear(a, s, zero)
              b = MaxPool<kernel_shape = [2, 1], pads = [1, 0, 0, 0]>(x)  z = QuantizeLinear(b, t, zero)
              padded = Pad(x, pads)  c = Concat<axis = 1>(padded, x)  joined = QuantizeLinear(c, s, zero) }}"""
    )


@with_models({"uint8": pooled("uint8", 200, 21), "int8": pooled("int8", -3, 8)})
def test_bytes_are_pooled_and_joined_as_they_are(model, tmp_path):
    assert_uses(model, tmp_path, "overlapping_byte_pool<2, 3, 2", "byte_pool<")
    assert "rt::map<" not in header_of(model, tmp_path)
    declared = model.proto.graph.input[0].type.tensor_type
    for size in (1, 1), (4, 19):
        shape = (2, declared.shape.dim[1].dim_value, *size)
        model.check(any_bytes(np.uint8 if declared.elem_type == 2 else np.int8, *shape), rtol=0)


@with_model(
    """g (int8[N,L,C] q) => (float[] across, float[] along)
         <float s = {0.37}, int8 z = {-101}, int64[1] one = {1}, int64[1] two = {2}> {
         x = DequantizeLinear(q, s, z)
         across = ReduceSum<keepdims = 0>(x, one)  along = ReduceSum<keepdims = 0>(x, two) }"""
)
def test_dequantised_bytes_are_summed_as_integers(model, tmp_path):
    assert_uses(model, tmp_path, "sum_bytes<std::int64_t, std::int8_t>")
    for shape in (2, 0, 3), (1, 1, 1), (2, 601, 19), (1, 3, 4500):
        q = any_bytes(np.int8, *shape)
        sums = [(q.astype(np.int64) + 101).sum(axis).astype(np.float32) * np.float32(0.37) for axis in (1, 2)]
        model.check(q, expected=sums)
        for path, outputs in model.run(q).items():
            assert path == "reference" or all(map(np.array_equal, outputs, sums)), path


@with_model(
    """g (uint8[N,19,3,5] q) => (uint8[] y) <float s = {0.25}, uint8 z = {99}, float t = {0.0625}> {
         x = DequantizeLinear(q, s, z)  mean = AveragePool<kernel_shape = [3, 5]>(x)
         y = QuantizeLinear(mean, t, z) }"""
)
def test_an_average_of_the_whole_image_is_such_a_sum(model, tmp_path):
    assert_uses(model, tmp_path, "sum_bytes<std::int32_t, std::uint8_t>")
    model.check(any_bytes(np.uint8, 4, 19, 3, 5), rtol=0)


@with_model(
    "g (float[N,3] x) => (uint8[] y, float s, uint8 z) { t = Transpose(x)  y, s, z = DynamicQuantizeLinear(t) }"
)
def test_a_dynamic_quantiser_finds_both_extremes_at_once(model, tmp_path):
    assert header_of(model, tmp_path).count("rt::extremes(") == 1
    for rows in 1, 5, 50:
        x = normal(rows, 3)
        for variant in x, abs(x), -abs(x), x * 0:
            model.check(variant, rtol=0)
    for nan in np.nan, -np.nan:
        x[17, 1] = nan
        for path, (_, scale, _) in model.run(x).items():
            assert np.isnan(scale), path


def depthwise(kind, zero, channels, weights, **window):
    """One layer that gives bytes, and one that gives its sums."""
    attributes = ", ".join(f"{name} = {value}" for name, value in (window | {"group": channels}).items())
    outputs = len(weights)
    weights[0], weights[1] = np.iinfo(weights.dtype).min, np.iinfo(weights.dtype).max
    weight_zeros = np.resize(weights[[1, 0, 2]].reshape(3, -1)[:, 0], outputs)
    scales = np.linspace(0.001, 0.01, outputs, dtype=np.float32)
    extents = ",".join("HW"[: weights.ndim - 2])
    return Model(
        f"""g ({kind}[N,{channels},{extents}] x, {kind}[N,{channels},{extents}] other) => ({kind}[] y, int32[] sums)
              <float s = {{0.05}}, {kind} z = {{{zero}}}, float t = {{0.07}}, {kind} u = {{77}}> {{
              y = QLinearConv<{attributes}>(x, s, z, w, ws, wz, t, u, bias)
              sums = ConvInteger<{attributes}>(other, w, z, wz) }}""",
        weights={"w": weights, "ws": scales, "wz": weight_zeros, "bias": integers(-9000, 9000, outputs, dtype="i4")},
    )


@with_models(
    {
        "overlapping": depthwise("uint8", 255, 21, any_bytes(np.int8, 21, 1, 5, 3), pads=[2, 1, 2, 1], strides=[1, 2]),
        "signed": depthwise("int8", -128, 53, any_bytes(np.uint8, 53, 1, 2, 4), pads=[1, 2, 2, 1], strides=[2, 1]),
        "two outputs each": depthwise("int8", -128, 5, any_bytes(np.uint8, 10, 1, 256), pads=[200, 55]),
    }
)
def test_depthwise_layers_of_bytes(model, tmp_path):
    declared = model.proto.graph.input[0].type.tensor_type
    channels, rank = declared.shape.dim[1].dim_value, len(declared.shape.dim) - 2
    kernels = ["short_depthwise_conv<", "overlapping_byte_depthwise_conv<"] if rank == 2 else ["byte_depthwise_conv<"]
    assert_uses(model, tmp_path, *kernels)
    for size in [(1, 1), (3, 4), (23, 31)] if rank == 2 else [(1,), (270,)]:
        x = any_bytes(np.uint8 if declared.elem_type == 2 else np.int8, 2, channels, *size)
        x[1] = 0 if x.dtype == np.uint8 else 127  # As far as can be from the zero point.
        model.check(x, x, expected=exact_depthwise(model.proto, x), rtol=0)


def exact_depthwise(proto, x):
    known = {tensor.name: numpy_helper.to_array(tensor) for tensor in proto.graph.initializer}
    window = {attribute.name: list(attribute.ints) for attribute in proto.graph.node[0].attribute}
    rank = x.ndim - 2
    per_channel = (-1, *[1] * rank)
    weights = known["w"][:, 0].astype(np.int64) - known["wz"].reshape(per_channel)
    image = (x.astype(np.int64) - known["z"]).repeat(len(weights) // x.shape[1], axis=1)
    image = np.pad(image, [(0, 0), (0, 0), *np.reshape(window["pads"], (2, rank)).T])
    patches = np.lib.stride_tricks.sliding_window_view(image, weights.shape[1:], axis=tuple(range(2, x.ndim)))
    sums = (patches * np.expand_dims(weights, tuple(range(1, rank + 1)))).sum(tuple(range(-rank, 0)))
    sums = sums[(..., *(slice(None, None, stride) for stride in window.get("strides", [1])))]
    ratios = (known["s"] * known["ws"] / known["t"]).reshape(per_channel)
    steps = np.round((sums + known["bias"].reshape(per_channel)).astype(np.float32) * ratios)
    return [np.clip(steps + known["u"], np.iinfo(x.dtype).min, np.iinfo(x.dtype).max), sums]


@with_model(
    """g (uint8[N,16,5,9] q) => (uint8[] y) <float s = {0.25}, uint8 z = {99}, float t = {64}, int8 wz = {-3}> {
         x = DequantizeLinear(q, s, z)  spread = DequantizeLinear(w1, s, wz)  mixed = DequantizeLinear(w2, s, wz)
         a = Conv<group = 16, pads = [1, 1, 1, 1]>(x, spread)  b = QuantizeLinear(a, t, z)
         c = DequantizeLinear(b, s, z)
         d = Conv(c, mixed)  y = QuantizeLinear(d, t, z) }""",
    weights={"w1": any_bytes(np.int8, 16, 1, 3, 3), "w2": any_bytes(np.int8, 8, 16, 1, 1)},
    flags=["--weights", "safetensors"],
)
def test_zero_points_may_come_from_a_weight_file(model, tmp_path):
    header = header_of(model, tmp_path, "--weights", "safetensors")
    assert "rt::overlapping_byte_depthwise_conv<" in header
    assert "rt::byte_dense<" in header
    model.check(any_bytes(np.uint8, 2, 16, 5, 9), rtol=0)
