"""Headers compile without a warning, and give the right numbers, with each of $SOFIE_GEN_COMPILERS (one a line).

tools/dev/test-toolchains installs the compilers, and runs this.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import MIXED_INPUTS, dense, mixed
from tests.end_to_end.support import Model, integers, normal
from tests.harness.commands import Compiler

COMPILERS = os.environ.get("SOFIE_GEN_COMPILERS", "c++").splitlines()
X = normal(9, 67)
MODELS = {
    "tuned": mixed(flags=["--threads", "--profile", "--weights", "safetensors"]),
    "plain": dense(flags=["--reference", "--weights", "dat"]),
    "exact": dense(flags=["--reproducible"]),
    # Bytes, doubles, and weights that are rounded to bfloat16. Their sums are exact.
    "typed": Model(
        """g (float[N,67] x) => (float[] y) <float s = {0.25}, float t = {64}, int8 z = {3}> {
             q = QuantizeLinear(x, s, z)  a = DequantizeLinear(q, s, z)  filter = DequantizeLinear(bytes, s)
             b = MatMul(a, filter)  r = QuantizeLinear(b, t, z)  c = DequantizeLinear(r, t, z)  d = Abs(c)
             u = QuantizeLinear(d, t)  e = DequantizeLinear(u, t)  f = MatMul(e, floats)
             wide = Cast<to = 11>(f)  h = MatMul(wide, doubles)  y = Cast<to = 1>(h) }""",
        weights={
            "bytes": integers(-128, 128, 67, 64, dtype=np.int8),
            "floats": integers(-4, 5, 64, 32, dtype=np.float32),
            "doubles": integers(-4, 5, 32, 5, dtype=np.float64),
        },
        flags=["--precision", "bf16"],
    ),
}


def array(name, kind, values):
    return f"const {kind} {name}[] = {{{', '.join(map(str, values.ravel().tolist()))}}};"


PROGRAM = f"""
    #include "exact.hxx"
    #include "plain.hxx"
    #include "tuned.hxx"
    #include "typed.hxx"
    {array("x", "float", X)}
    {array("image", "float", MIXED_INPUTS[0])}
    {array("edges", "std::int64_t", MIXED_INPUTS[1])}
    template <class Tensor>
    void print(const Tensor& tensor) {{
      for (const float value : tensor) std::printf("%.9g ", value);
      std::puts("");
    }}
    int main() {{
      SOFIE_tuned::Session tuned;
      tuned.set_threads(2);
      print(tuned.run({{image, {{2, 3, 10, 14}}}}, {{edges, {{19}}}}).summary);
      print(SOFIE_plain::Session().infer(9, x)[0]);
      print(SOFIE_exact::Session().infer(9, x)[0]);
      print(SOFIE_typed::Session().infer(9, x));
    }}
"""


def short_name(compiler):
    path = Path(compiler)
    return path.parents[1].name if path.is_absolute() else compiler


def results_with(compiler, folder, optimisation):
    is_windows = "mingw" in compiler
    (folder / "main.cpp").write_text(PROGRAM)
    tool = Compiler(compiler, (optimisation, "-pthread", *programs.WARNINGS), cached=False)
    runtime = ["-static"] if is_windows else ["-static-libstdc++", "-static-libgcc"]
    program = tool.link([tool.compile(folder / "main.cpp")], folder / "main.exe", *runtime)
    environment = os.environ | {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all"}
    command = ["wine", program] if is_windows else [program]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return [np.float32(line.split()) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headers")
    programs.write_headers(folder, MODELS)
    return folder


@pytest.fixture(scope="module")
def exact_here(folder):
    return results_with("c++", folder, "-O0")[2]


@pytest.mark.parametrize("compiler", COMPILERS, ids=short_name)
def test_headers_compile_and_run(compiler, folder, exact_here):
    tuned, plain, exact, typed = results_with(compiler, folder, "-O2")
    np.testing.assert_allclose(tuned, MODELS["tuned"].onnx_runtime(*MIXED_INPUTS)[0].ravel(), rtol=1e-3)
    np.testing.assert_allclose(plain, MODELS["plain"].onnx_runtime(X)[0].ravel(), rtol=1e-3)
    np.testing.assert_array_equal(exact, exact_here)
    np.testing.assert_array_equal(typed, MODELS["typed"].onnx_runtime(X)[0].ravel())
