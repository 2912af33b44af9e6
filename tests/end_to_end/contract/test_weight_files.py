"""--weights safetensors: the file holds the model's own tensors, and the header reads it by itself."""

import shutil

import numpy as np
import pytest
import safetensors.numpy
from onnx import numpy_helper

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model, normal

pytestmark = pytest.mark.compiled

X = np.array([[[1, -2, 3], [0.5, 0, 2]]], np.float32)

# Keeps every Session alive, so that weights shared by mistake would show.
PROGRAM = """
    #include <cstdio>
    #include "net.hxx"
    int main(int count, char** files) {
      const float x[] = {1, -2, 3, 0.5, 0, 2};
      std::vector<SOFIE_net::Session> sessions;
      for (int i = 1; i < count; ++i) try {
        sessions.push_back(*files[i] ? SOFIE_net::Session(files[i]) : SOFIE_net::Session());
        for (const float y : sessions.back().infer(1, x)) std::printf("%.9g ", y);
        std::puts("");
      } catch (const std::runtime_error& error) {
        std::puts(error.what());
      }
    }
"""


def net(seed, activation="Tanh"):
    """The first weights have values that would tempt a compiler: zeros, ones, and two equal tensors."""
    text = f"""
        g (float[N,2,3] x) => (float[N,5] y) <int64[2] flat = {{0, -1}}> {{
          a = Conv(x, kernel)
          b = BatchNormalization(a, scale, shift, mean, variance)
          c = {activation}(b)
          d = Reshape(c, flat)
          e = Gemm<transB = 1>(d, w)
          y = Mul(e, gain)
        }}"""
    tempting = {"scale": np.ones(4), "shift": np.zeros(4), "mean": np.zeros(4), "variance": np.ones(4), "gain": 1}
    weights = {name: np.float32(v + seed * abs(normal(*np.shape(v), seed=name))) for name, v in tempting.items()}
    weights |= {"kernel": normal(4, 2, 2, seed=seed), "w": normal(5, 8, seed=seed)}
    return Model(text, weights=weights, flags=["--weights", "safetensors"])


def float_weights(model):
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.proto.graph.initializer}
    return {name: array for name, array in arrays.items() if array.dtype == np.float32}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    programs.write_headers(folder, {"net": net(0)})
    return programs.build(folder, PROGRAM)


def assert_computes(line, model):
    np.testing.assert_allclose(np.array(line.split(), float), model.onnx_runtime(X)[0][0], rtol=1e-4, atol=1e-5)


def test_python_opens_the_file_and_finds_the_models_tensors(program):
    np.testing.assert_equal(safetensors.numpy.load_file(program.parent / "net.safetensors"), float_weights(net(0)))


def test_the_default_file_is_in_the_working_directory(program, tmp_path):
    assert_computes(programs.run(program, ""), net(0))
    assert "net.safetensors" in programs.run(program, "", folder=tmp_path)


def test_a_retrained_models_file_loads_into_the_old_header(program, tmp_path):
    programs.write_headers(tmp_path, {"net": net(1)})
    safetensors.numpy.save_file(float_weights(net(2)), tmp_path / "from_python.safetensors")
    lines = programs.run(program, "", tmp_path / "net.safetensors", tmp_path / "from_python.safetensors").splitlines()
    for seed, line in zip(range(3), lines, strict=True):
        assert_computes(line, net(seed))


def test_the_file_of_another_graph_is_refused(program, tmp_path):
    programs.write_headers(tmp_path, {"net": net(0, activation="Sigmoid")})
    assert "another model" in programs.run(program, tmp_path / "net.safetensors")


@pytest.mark.parametrize(
    ("w", "words"),
    [(None, "missing"), (normal(8, 5), "F32[8,5]"), (normal(5, 8, dtype=np.float64), "F64[5,8]")],
    ids=["missing", "shape", "type"],
)
def test_a_wrong_tensor_is_named(program, tmp_path, w, words):
    arrays = {name: array for name, array in (float_weights(net(0)) | {"w": w}).items() if array is not None}
    safetensors.numpy.save_file(arrays, tmp_path / "bad.safetensors")
    message, line = programs.run(program, tmp_path / "bad.safetensors", "").splitlines()
    assert "bad.safetensors" in message and "'w'" in message and words in message
    assert_computes(line, net(0))


@pytest.mark.parametrize("kept", [0, 7, 40, -1])
def test_a_truncated_file_is_refused(program, tmp_path, kept):
    (tmp_path / "cut").write_bytes((program.parent / "net.safetensors").read_bytes()[:kept])
    assert programs.run(program, "cut", folder=tmp_path).startswith("weight file 'cut': ")


def test_a_model_is_not_a_weight_file(program, tmp_path):
    shutil.copy(program.parent / "net.onnx", tmp_path)
    assert "not a safetensors file" in programs.run(program, "net.onnx", folder=tmp_path)
