"""--precision bf16 rounds the weights, and with AVX-512 BF16 the left side too. Sums stay float32."""

import ml_dtypes
import numpy as np
import pytest

from tests.end_to_end.fast_paths.test_narrow_weights import header_of
from tests.end_to_end.support import Model, normal, with_models
from tests.harness.arrays import same_bits

pytestmark = pytest.mark.compiled

FLAGS = ("--precision", "bf16")
DEPTH, CHANNELS = 70, 6


def rounded(values):
    return values.astype(ml_dtypes.bfloat16).astype(np.float32)


def layers(change=lambda weights: weights, flags=FLAGS):
    """The last has an odd depth, so it takes no pairs."""
    text = f"""g (float[N,{DEPTH}] x, float[N,150] r, float[N,33] odd) => (float[] y, float[] z, float[] u) {{
        a = Gemm(x, wide, bias)  b = Add(a, r)  y = Relu(b)  z = Gemm<transB = 1>(x, slim)  u = MatMul(odd, third) }}"""
    matrices = {"wide": normal(DEPTH, 150), "slim": normal(17, DEPTH), "third": normal(33, 20)}
    return Model(text, weights={name: change(w) for name, w in matrices.items()} | {"bias": normal(150)}, flags=flags)


def convolutions(change=lambda weights: weights, flags=FLAGS):
    """The second has an odd number of channels."""
    text = f"""g (float[N,{CHANNELS},H,7] x) => (float[] y, float[] z) {{
        y = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w, bias)  part = Slice(x, from, to, axis)
        z = Conv<strides = [2, 2]>(part, v) }}"""
    weights = {"w": change(normal(20, CHANNELS, 3, 3)), "v": change(normal(70, 5, 3, 3)), "bias": normal(20)}
    return Model(text, weights=weights | {"from": [1], "to": [6], "axis": [1]}, flags=flags)


def image(channels, side, outputs, flags=FLAGS):
    text = f"g (float[1,{channels},{side},{side}] x) => (float[] y) {{ y = Conv<pads = [1, 1, 1, 1]>(x, w) }}"
    return Model(text, weights={"w": normal(outputs, channels, 3, 3) / (3 * channels**0.5)}, flags=flags)


def check(model, twin, x, *others):
    """`twin` is the same model in float32, with weights that numpy has rounded."""
    choices = [twin.onnx_runtime(left, *others) for left in (x, rounded(x))]
    for path, outputs in model.run(x, *others).items():
        agrees = [all(np.allclose(a, b, 1e-5, 2e-5) for a, b in zip(outputs, each, strict=True)) for each in choices]
        assert agrees[1] if path == "sapphire_rapids" else any(agrees), path


@with_models({"model": layers()})
def test_products(model, tmp_path):
    header = header_of(layers(), tmp_path)
    assert (header.count(" rt::bfloat_dense<"), header.count(" rt::coded_dense<rt::BFloat16Codes")) == (2, 1)
    inputs = [normal(15, DEPTH), normal(15, 150), normal(15, 33)]
    inputs[0][0] = np.maximum(inputs[0][0], 0)  # A single row skips its zeros.
    whole = model.run(*inputs)
    for rows in (15, 1, 2, 3, 4, 0):
        part = [x[:rows] for x in inputs]
        check(model, layers(rounded, ()), *part)
        for path, outputs in model.run(*part).items():
            assert same_bits(outputs, [y[:rows] for y in whole[path]]), path


@with_models({"model": convolutions()})
def test_convolutions(model, tmp_path):
    assert header_of(convolutions(), tmp_path).count(" rt::bfloat_conv(") == 2
    for images, height in ((1, 3), (2, 8)):
        check(model, convolutions(rounded, ()), normal(images, CHANNELS, height, 7))


def check_winograd(model, x):
    [expected] = model.onnx_runtime(x)
    for path, [y] in model.run(x).items():
        error = np.sqrt(np.mean((y - expected) ** 2) / np.mean(expected**2))
        assert (1e-3 if path == "sapphire_rapids" else 0) < error < 6e-3, path


@with_models({"model": image(64, 6, 80)})
def test_winograd_with_tiles_of_two(model, tmp_path):
    assert " rt::winograd_conv<2, 3, 0, 1, rt::BFloatPoints>" in header_of(image(64, 6, 80), tmp_path)
    check_winograd(model, normal(1, 64, 6, 6))


@with_models({"one thread": image(192, 14, 150), "shared panels": image(192, 14, 150, (*FLAGS, "--threads"))})
def test_pairs_take_tiles_of_two_where_floats_take_tiles_of_four(model, tmp_path):
    assert " rt::winograd_conv<4, 3, 0, 1, rt::BFloatPoints>" in header_of(image(192, 14, 150), tmp_path)
    check_winograd(model, normal(1, 192, 14, 14))


@pytest.mark.parametrize(
    ("x", "shape", "kernel"),
    [("N,16", (16, 64), "dense<"), ("N,64", (64, 8), "dense<"), ("1,64", (64, 64), "coded_dense<rt::BFloat16Codes")],
    ids=["shallow", "few columns", "one row"],
)
def test_pairs_are_only_for_products_that_gain(x, shape, kernel, tmp_path):
    model = Model(f"g (float[{x}] x) => (float[] y) {{ y = MatMul(x, w) }}", weights={"w": normal(*shape)}, flags=FLAGS)
    header = header_of(model, tmp_path)
    assert f" rt::{kernel}" in header and "bfloat_dense" not in header
