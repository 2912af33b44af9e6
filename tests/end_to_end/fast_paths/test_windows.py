"""The fast paths of convolutions and poolings, beside --reference and ONNX Runtime."""

import re

import numpy as np
import pytest

from tests.end_to_end.fast_paths.kernels import assert_uses
from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import normal, with_model, with_models
from tests.harness.arrays import same_bits
from tests.harness.commands import generate

pytestmark = pytest.mark.compiled


def scaled(**shapes):
    """Weights that keep the results near 1."""
    return {name: normal(*shape) / np.float32(np.prod(shape[1:]) ** 0.5) for name, shape in shapes.items()}


def with_variants(inputs, *calls, **shapes):
    return with_models({"model": variants(inputs, *calls, weights=scaled(**shapes))})


def check_huge_numbers(model, *shape):
    x = normal(*shape)
    x.flat[[x.size // 3, x.size // 2, x.size - 1]] = np.inf, 1e35, np.nan
    for path, outputs in (runs := model.run(x)).items():
        for y, plain in zip(outputs, runs["reference"], strict=True):
            np.testing.assert_allclose(y, plain, rtol=1e-4, atol=1e-3, err_msg=path)


@with_variants(
    "float[N,20,H,W] x",
    "Conv<pads = [1, 1, 1, 1]>(x, w, b)",
    "Conv<pads = [2, 3, 4, 3], dilations = [2, 3]>(x, w)",
    "Conv<pads = [2, 2, 2, 2]>(x, five)",
    "Conv<pads = [3, 3, 3, 3]>(x, seven)",
    "Conv<pads = [1, 4, 1, 4], strides = [2, 1]>(x, long)",
    w=(70, 20, 3, 3),
    b=(70,),
    five=(17, 20, 5, 5),
    seven=(16, 20, 7, 7),
    long=(64, 20, 2, 9),
)
def test_winograd(model, tmp_path):
    assert_uses(
        model, tmp_path, *(f"winograd_conv<{tiling}>" for tiling in ("4, 3, 0, 1", "3, 4, 0, 1", "4, 3, 1, -1"))
    )
    for batch, height, width in (0, 4, 4), (1, 1, 1), (2, 7, 10), (1, 29, 18):
        model.check(normal(batch, 20, height, width))
    check_huge_numbers(model, 1, 20, 9, 9)


@with_model(
    "g (float[1,128,6,5] x) => (float[] y) { t = Conv<pads = [1, 1, 1, 1]>(x, w)  s = Add(t, x)  y = Relu(s) }",
    weights=scaled(w=(128, 128, 3, 3)),
)
def test_winograd_on_a_small_image_with_a_residual(model, tmp_path):
    assert_uses(model, tmp_path, "winograd_conv<2, 3, 0, 1>")
    model.check(normal(1, 128, 6, 5))


ORDINARY = scaled(w=(16, 16, 3, 3))["w"]


@with_model(
    "g (float[1,16,H,W] x) => (float[] y, float[] z) { y = Conv(x, w)  z = Conv(x, steep) }",
    weights={"w": ORDINARY, "steep": np.where(np.arange(16).reshape(16, 1, 1, 1) == 3, ORDINARY * 2.0**58, ORDINARY)},
)
def test_winograd_sums_a_huge_column_directly_and_leaves_its_neighbours(model, tmp_path):
    assert_uses(model, tmp_path, "winograd_conv<")
    x = normal(1, 16, 14, 14) * 2.0**61
    model.check(x)
    for path, [y, z] in model.run(x).items():
        assert np.array_equal(np.delete(y, 3, axis=1), np.delete(z, 3, axis=1)), path


@with_variants("float[N,16,D,8,5] x", "Conv<pads = [1, 1, 1, 1, 1, 1]>(x, w)", w=(19, 16, 3, 3, 3))
def test_winograd_in_a_volume(model, tmp_path):
    assert_uses(model, tmp_path, "winograd_conv<4, 3, 0, 1>")
    for batch, depth in (1, 1), (2, 14):
        model.check(normal(batch, 16, depth, 8, 5))
    check_huge_numbers(model, 1, 16, 6, 8, 5)


@with_variants("float[N,48,L] x", "Conv<pads = [10, 0], dilations = [5]>(x, w)", w=(80, 48, 3))
def test_winograd_along_a_sequence(model, tmp_path):
    assert_uses(model, tmp_path, "winograd_conv<4, 3, 0, -1>")
    for batch, length in (1, 1), (3, 23), (1, 230):
        model.check(normal(batch, 48, length))
    check_huge_numbers(model, 1, 48, 60)


@with_variants(
    "float[N,20,H,W] x",
    "Conv<pads = [2, 3, 1, 2], strides = [2, 3], dilations = [1, 2]>(x, few, b)",
    "Conv<pads = [1, 1, 1, 1], group = 2>(x, grouped)",
    "Conv<pads = [1, 2, 1, 2], strides = [1, 2], group = 20>(x, each)",
    "Conv<pads = [2, 4, 2, 4], dilations = [2, 2], group = 20>(x, each)",
    "Conv<pads = [0, 4, 2, 4], strides = [1, 3], group = 20>(x, each)",
    "Conv<pads = [1, 1, 1, 1], group = 20>(x, twice)",
    "MaxPool<kernel_shape = [2, 3], pads = [1, 1, 1, 2]>(x)",
    "Conv<pads = [1, 1, 0, 1], strides = [2, 2]>(x, many)",
    "MaxPool<kernel_shape = [3, 2], pads = [1, 1, 1, 0], strides = [1, 3]>(x)",
    "MaxPool<kernel_shape = [2, 2], strides = [2, 2], pads = [0, 0, 1, 1]>(x)",
    few=(3, 20, 3, 3),
    b=(3,),
    grouped=(14, 10, 3, 3),
    each=(20, 1, 3, 5),
    twice=(40, 1, 3, 3),
    many=(33, 20, 2, 3),
)
def test_other_windows(model, tmp_path):
    assert_uses(model, tmp_path, "few_outputs_conv<3>", "few_outputs_conv<7>", "depthwise_conv", "conv(", "pool<")
    assert_uses(model, tmp_path, *(f"overlapping_depthwise_conv<2, {last}>" for last in ("5, 2", "5, 1", "3, 1")))
    assert_uses(model, tmp_path, "overlapping_pool<2, 3, 1", "overlapping_pool<2, 2, 2")
    for batch, height, width in (1, 1, 1), (3, 6, 11), (1, 37, 23), (1, 2, 240):
        model.check(normal(batch, 20, height, width))


@with_model(
    """g (float[N,2,H,W] two, float[N,3,H,W] three, float[N,4,H,W] four)
         => (float[] a, float[] b, float[] c, float[] d) {
         a = Conv<pads = [1, 1, 1, 1]>(two, wa)  b = Conv<strides = [2, 2]>(three, wb)  c = Conv(four, wc)
         last = Concat<axis = 1>(a, a)  d = Conv<pads = [1, 1, 1, 1]>(last, one) }""",
    weights=scaled(wa=(16, 2, 3, 3), wb=(9, 3, 3, 3), wc=(9, 4, 2, 2), one=(1, 32, 3, 3)),
)
def test_first_and_last_layers(model, tmp_path):
    assert_uses(model, tmp_path, "conv(", "few_outputs_conv<1>")
    for height, width in (3, 3), (4, 16), (5, 43):
        model.check(*(normal(2, channels, height, width) for channels in (2, 3, 4)))


@with_model(
    "g (float[N,9,L] x) => (float[] y) { t = Conv<pads = [6, 0], group = 9>(x, w)  s = Add(t, x)  y = Relu(s) }",
    weights=scaled(w=(9, 1, 7)),
)
def test_overlapping_windows_along_a_sequence(model, tmp_path):
    assert_uses(model, tmp_path, "overlapping_depthwise_conv<1, 7, 1>")
    for batch, length in (0, 4), (1, 1), (2, 8), (3, 113):
        model.check(normal(batch, 9, length))


@with_model("g (float[1,8,1,9] x, float[8,1,3,3] w) => (float[] y) { y = Conv<pads = [1, 1, 1, 1], group = 8>(x, w) }")
def test_lines_of_padding_are_skipped_only_if_the_weights_are_finite(model, tmp_path):
    assert_uses(model, tmp_path, "overlapping_depthwise_conv<2, 3, 1>")
    x, w = np.ones((1, 8, 1, 9)), np.ones((8, 1, 3, 3))
    y = np.broadcast_to([2.0, *[3] * 7, 2], x.shape).copy()
    model.check(x, w, expected=[y])
    w[7, 0, 2, 1], y[0, 7] = np.inf, np.nan
    model.check(x, w, expected=[y])


@with_variants(
    "float[N,16,H,W] x",
    "ConvTranspose<strides = [2, 2], pads = [1, 0, 2, 1], dilations = [2, 1]>(x, w, b)",
    "ConvTranspose<strides = [3, 1], output_padding = [2, 0]>(x, narrow)",
    "ConvTranspose<pads = [1, 0, 0, 2]>(x, other)",
    w=(16, 17, 4, 4),
    b=(17,),
    narrow=(16, 1, 2, 3),
    other=(16, 18, 4, 4),
)
def test_transposed_convolutions(model, tmp_path):
    assert_uses(model, tmp_path, "transposed_conv(", "winograd_conv<3, 4, 0, 1>")
    for batch, height, width in (0, 2, 2), (1, 1, 1), (5, 3, 4), (2, 31, 27):
        model.check(normal(batch, 16, height, width))


@with_model(
    """g (float[N,3,L] x) => (float[] y) <float low = {-0.5}, float high = {0.5}> {
         t = ConvTranspose<strides = [3]>(x, w, b)  y = Clip(t, low, high) }""",
    weights=scaled(w=(3, 5, 4), b=(5,)),
)
def test_a_transposed_convolution_adds_its_bias_and_clamps(model, tmp_path):
    assert_uses(model, tmp_path, "transposed_conv(")
    assert "rt::map<" not in (tmp_path / "model.hxx").read_text()
    for batch, length in (1, 1), (4, 7), (1, 2500):
        model.check(normal(batch, 3, length))


@with_model(
    """g (float[N,4,H,W] x) => (float[] y, float[] side) <float[4] twice = {1, 1, 2, 2}> {
         a = Conv<pads = [1, 1, 1, 1]>(x, stem)  b = Conv(a, expand)  c = Tanh(b)
         d = Conv<pads = [3, 1, 1, 1], dilations = [2, 1], group = 24>(c, each)  e = Conv(d, project)  side = Add(e, a)
         f = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(side)
         g = Conv<pads = [1, 1, 1, 1]>(f, mix)  h = Resize(g, , twice)
         y = Conv<pads = [0, 1, 1, 1], group = 16>(h, last) }""",
    weights=scaled(
        stem=(16, 4, 3, 3),
        expand=(24, 16, 1, 1),
        each=(24, 1, 3, 3),
        project=(16, 24, 1, 1),
        mix=(16, 16, 3, 3),
        last=(16, 1, 2, 3),
    ),
)
def test_a_sweep_gives_an_image_the_same_bits_in_any_batch(model, tmp_path):
    assert_uses(model, tmp_path, "for_bands(")
    for batch, height, width in (0, 5, 5), (1, 1, 1), (1, 8, 3), (1, 41, 6):
        model.check(normal(batch, 4, height, width))
    x = normal(3, 4, 19, 7)
    model.check(x)
    together = model.run(x)
    for path, alone in model.run(x[2:]).items():
        assert same_bits(alone, [output[2:] for output in together[path]]), path


@with_model(
    """g (float[N,3,H,W] x) => (float[] y, float[] z) <int64[3] grouped = {0, 4, -1}> {
         t = Conv(x, w)  shape = Shape(t)  groups = Reshape(t, grouped)  n = InstanceNormalization(groups, gain, shift)
         back = Reshape(n, shape)  y = Conv(back, last)
         u = InstanceNormalization(t, scale, scale)  z = Conv(u, last) }""",
    weights=scaled(w=(12, 3, 2, 2), gain=(4,), shift=(4,), scale=(12,), last=(9, 12, 2, 2)),
)
def test_normalisations_leave_the_channels_last(model, tmp_path):
    assert_uses(model, tmp_path, "reduce_across<")
    # Only the outputs are transposed.
    assert (tmp_path / "model.hxx").read_text().count("rt::transpose(") == 2
    for batch, height, width in (1, 3, 3), (3, 9, 20):
        model.check(normal(batch, 3, height, width) + 30, atol=1e-3)


TALL = ("--at", "H=20000")


@with_model(
    """g (float[N,4,H,8] x) => (float[] y) {
         wide = Conv(x, expand)  y = Conv<pads = [5, 1, 3, 1], dilations = [2, 1]>(wide, w) }""",
    weights=scaled(expand=(16, 4, 1, 1), w=(16, 16, 5, 3)),
    flags=TALL,
)
def test_a_sweep_gives_winograd_all_that_its_tiles_read(model, tmp_path):
    (source := tmp_path / "model.onnx").write_bytes(model.proto.SerializeToString())
    generate(source, tmp_path / "model.hxx", TALL)
    sweep = re.search(r"rt::for_bands\(.*?\{N, (\d+),.*rt::winograd_conv<", (tmp_path / "model.hxx").read_text(), re.S)
    for height in 1, 2 * int(sweep[1]) + 11:
        model.check(normal(2, 4, height, 8))
