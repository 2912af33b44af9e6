"""from_file, from_memory and their kin, and the memory and the reads that loading takes."""

import json

import numpy as np
import pytest
import safetensors.numpy

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model, normal, with_model

pytestmark = pytest.mark.compiled

IN_A_FILE = ["--weights", "safetensors"]


def net(flags):
    return Model("g (float[1] x) => (float[1] y) { y = Mul(x, fc) }", weights={"fc": np.float32([2])}, flags=flags)


def large():
    """One matrix is most of it, and a scale is folded into another."""
    text = """g (float[N,65536] x) => (float[N,3072] y) {
        a = Gemm<transB = 1>(x, w)  b = MatMul(a, v)  c = Mul(b, scale)  y = MatMul(c, u) }"""
    shapes = {"w": (64, 65536), "v": (64, 256), "scale": 256, "u": (256, 3072)}
    return Model(text, weights={name: np.ones(shape, np.float32) for name, shape in shapes.items()}, flags=IN_A_FILE)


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
    "g (float[N,1031] x) => (float[N,299] a, float[N,299] b) { a = MatMul(x, w)  b = Gemm<transB = 1>(x, v) }",
    weights={"w": normal(1031, 299), "v": np.where(np.arange(1031) == 700, np.inf, normal(299, 1031)).astype("f")},
    flags=IN_A_FILE,
)
def test_matrices_that_are_packed_piece_by_piece(model):
    """A product of one row skips the weights that meet a zero, which it must not do where they are infinite."""
    model.check(normal(7, 1031), atol=1e-3)
    model.check(np.where(np.arange(1031) % 2, normal(1, 1031), 0), atol=1e-3)
