"""from_file, from_memory and their kin, and the memory and the reads that loading takes."""

import json

import numpy as np
import pytest
import safetensors.numpy

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model, integers, normal, with_model

pytestmark = pytest.mark.compiled

IN_A_FILE = ["--weights", "safetensors"]


def net(flags):
    return Model("g (float[1] x) => (float[1] y) { y = Mul(x, fc) }", weights={"fc": np.float32([2])}, flags=flags)


def large():
    """Three layers, each large beside the whole: a scaled matrix, a quantised one and a convolution."""
    text = """g (float[N,32768] x) => (float[] y) <int64[4] image = {0, 128, 8, 8}, float step = {0.5}> {
        a = Gemm<transB = 1>(x, w)  b = Mul(a, scale)  c = Relu(b)  v = DequantizeLinear(bytes, step)  d = MatMul(c, v)
        e = Reshape(d, image)  y = Conv(e, kernel) }"""
    shapes = {"w": (64, 32768), "scale": 64, "kernel": (256, 128, 5, 5)}
    weights = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    return Model(text, weights=weights | {"bytes": np.ones((64, 8192), np.int8)}, flags=IN_A_FILE)


def write_sparse(path, gap):
    header = json.dumps(
        {
            "unused": {"dtype": "U8", "shape": [gap], "data_offsets": [0, gap]},
            "fc": {"dtype": "F32", "shape": [1], "data_offsets": [gap, gap + 4]},
        }
    ).encode()
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.seek(gap, 1)
        file.write(np.float32(7).tobytes())


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    programs.write_headers(folder, {"net": net(IN_A_FILE), "baked": net([]), "large": large()})
    for name, key, value in [("three", "fc", 3), ("four", "fc", 4), ("sofie", "tensor_fc", 5)]:
        safetensors.numpy.save_file({key: np.float32([value])}, folder / f"{name}.safetensors")
    write_sparse(folder / "sparse.safetensors", 2**32 + 3)
    return programs.build(folder, "weight_sources.cpp")


@pytest.mark.parametrize("check", programs.checks_in("weight_sources.cpp"))
def test_sources(program, check):
    programs.run(program, check)


@with_model(
    """g (float[N,531] x, float[1,21,5,5] image) => (float[] a, float[] b, float[] c, float[] d, float[] e, float[] f)
        <float step = {0.01}> {
        a = MatMul(x, w)  b = Gemm<transB = 1>(x, infinite)
        product = Gemm<transB = 1>(x, v)  c = Mul(product, scale)
        wide = DequantizeLinear(bytes, step)  d = MatMul(x, wide)
        sum = Add(left, right)  e = MatMul(x, sum)
        f = Conv(image, kernel) }""",
    weights={name: normal(531, 299, seed=name) for name in ("w", "left", "right")}
    | {"v": normal(299, 531), "scale": normal(299), "kernel": normal(299, 21, 5, 5)}
    | {"infinite": np.float32(np.where(np.arange(531) == 400, np.inf, normal(299, 531)))}
    | {"bytes": integers(-128, 128, 531, 299, dtype=np.int8)},
    flags=IN_A_FILE,
)
def test_tensors_that_are_prepared_piece_by_piece(model):
    """A product of one row skips the weights that meet a zero, which it must not do where they are infinite."""
    model.check(normal(7, 531), normal(1, 21, 5, 5), atol=1e-3)
    model.check(np.where(np.arange(531) % 2, normal(1, 531), 0), normal(1, 21, 5, 5), atol=1e-3)
