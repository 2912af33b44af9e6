"""--custom-op: operators that call the user's own functions."""

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model
from tests.end_to_end.tools.running import sofie_gen

pytestmark = pytest.mark.compiled

MODEL = """<ir_version: 8, opset_import: ["" : 17, "acme" : 1]>
    g (float[N,2] x, float[M] shift) => (float[] y, int64[] rows, float[] folded) <float one = {1}> {
      a = Abs(x)
      b, rows = acme.Spread<gain = 10.0, picks = [1, 0, 1]>(a, shift)
      c, unused = acme.Spread<gain = 100.0, picks = [1, 0, 1]>(a, shift)
      d = Add(b, c)
      y = Neg(d)
      folded = Neg(one)
    }"""
SPREAD = "acme.Spread<float gain, int64[p] picks>(float[n,k], float[k]) => (float[n,(k+p)/2+1], int64) = acme::spread"
DECLARATIONS = [SPREAD, "Neg(double[n]) => (double[n]) = unused", "Neg(float[...]) => (float[...]) = plus_half"]
FUNCTIONS = """
    #include <cstddef>
    #include <cstdint>
    namespace acme {
    inline void spread(const float* x, const float* shift, float gain, const std::int64_t* picks, float* y,
                       std::int64_t* rows, std::size_t n, std::size_t k, std::size_t p) {
      for (std::size_t i = 0; i < n * p; ++i) y[i] = gain * x[i / p * k + picks[i % p]] + shift[picks[i % p]];
      *rows = static_cast<std::int64_t>(n);
    }
    }
    inline void plus_half(const float* x, float* y, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) y[i] = x[i] + 0.5F;
    }
"""
PROGRAM = """
    #include <cstdio>
    #include "net.hxx"
    int main() {
      SOFIE_net::Session session;
      const float x[] = {1, -2, 3, 4}, shift[] = {0, 1, 2};
      const auto [y, rows, folded] = session.run({x, {2, 2}}, {shift, {2}});
      for (const float value : y) std::printf("%g ", value);
      std::printf("| %zu %d %g\\n", y.shape()[1], int(rows[0]), folded[0]);
      try {
        session.run({x, {2, 2}}, {shift, {3}});
      } catch (const std::runtime_error& error) {
        std::puts(error.what());
      }
    }
"""


def options(*declarations):
    return [word for declaration in declarations for word in ("--custom-op", declaration)]


def test_functions_get_tensors_attributes_and_sizes(tmp_path):
    (tmp_path / "functions.hpp").write_text(FUNCTIONS)
    programs.write_headers(tmp_path, {"net": Model(MODEL)}, *options(*DECLARATIONS), "--include", "functions.hpp")
    results, refusal = programs.run(programs.build(tmp_path, PROGRAM)).splitlines()
    assert results == "222.5 110.5 222.5 442.5 330.5 442.5 | 3 2 1.5"
    assert "Spread" in refusal and "'shift'" in refusal


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("float[k])", "double[k])", "takes the inputs (float[N,2], float[M])"),
        ("float gain, ", "", "the attribute 'gain' is not supported"),
        ("gain", "scale", "the attribute 'scale' is missing"),
        ("float[n,k]", "float[n,3]", "input 'a'"),
        ("(k+p)/2+1", "k-p", "the extent -1"),
        (", int64) =", ") =", "no output 1"),
    ],
)
def test_a_node_that_does_not_fit_is_refused(assert_refused, old, new, words):
    assert_refused(MODEL, words=["Spread", words], flags=options(SPREAD.replace(old, new)))


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ("Op", "expected '(' at the end"),
        ("Op<float>(float) => (float) = f", "expected the attribute's name at '>'"),
        ("Op(float[n]) -> (float[n]) = f", "expected '=>' at '-> (float[n]) = f'"),
        ("Op(real[n]) => (float[n]) = f", "'real' is not an element type"),
        ("Op(float[n]) => (float[m]) = f", "the extent 'm'"),
        ("Op<double d>(float) => (float) = f", "must be a float or an int64"),
        ("Op(float) => (float) = f(x)", "expected the end at '(x)'"),
    ],
)
def test_a_malformed_declaration_is_wrong_usage(declaration, words):
    assert words in sofie_gen("model.onnx", *options(declaration), status=2).stderr
