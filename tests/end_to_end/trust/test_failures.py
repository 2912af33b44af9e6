"""Failures at run time, with and without exceptions, and Sessions under the sanitizers."""

import signal
import subprocess
from pathlib import Path

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import dense
from tests.end_to_end.support import Model, normal
from tests.harness.commands import QUICK_FLAGS

pytestmark = pytest.mark.compiled

HERE = Path(__file__).parent

MODELS = {
    "expanded": Model("g (float[1] x, int64[3] shape) => (float[] y) { wide = Expand(x, shape)  y = Neg(wide) }"),
    "reshaped": Model("""
        g (float[N] x, int64[2] shape) => (float[] y) {
          [fold] matrix = Reshape<allowzero = 1>(x, shape)
          y = Transpose(matrix)
        }"""),
    "outer": Model("""
        g (float[N] x) => (float[] y) {
          n = Shape(x)
          shape = Concat<axis = 0>(n, n, n, n)
          y = Expand(x, shape)
        }"""),
    "stages": Model("""
        g (float[N,8] x) => (float[N,8] y) <int64 rows = {0}> {
          a = CumSum(x, rows)
          b = CumSum(a, rows)
          c = CumSum(b, rows)
          y = Sum(a, b, c)
        }"""),
}

WITHOUT_EXCEPTIONS = """
    #include <cstdlib>
    #include "net.hxx"
    int main(int, char** words) {
      SOFIE_net::Session session(words[1], 5);
      session.set_threads(2);
      const std::int64_t row = std::atoi(words[2]);
      return session.infer(1, &row).size() == 2 ? 0 : 1;
    }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    programs.write_headers(folder := tmp_path_factory.mktemp("failures"), MODELS)
    flags = (*QUICK_FLAGS, "-fsanitize=address,undefined", "-fno-sanitize-recover")
    return programs.build(folder, str(HERE / "failures.cpp"), flags=flags)


@pytest.mark.parametrize("check", programs.checks_in(HERE / "failures.cpp"))
def test_the_session_throws_and_stays_usable(program, check):
    programs.run(program, check)


def test_without_exceptions_the_message_is_printed_and_the_program_aborts(tmp_path):
    model = Model("g (int64[N] i) => (float[N,2] y) { [pick] y = Gather(w, i) }", weights={"w": normal(3, 2)})
    programs.write_headers(tmp_path, {"net": model}, "--weights", "safetensors", "--threads")
    program = programs.build(tmp_path, WITHOUT_EXCEPTIONS, flags=(*QUICK_FLAGS, "-fno-exceptions", "-pthread"))
    programs.run(program, "net.safetensors", "2")
    (tmp_path / "cut").write_bytes((tmp_path / "net.safetensors").read_bytes()[:-1])
    for file, row, words in [("net.safetensors", "3", "'pick'"), ("cut", "0", "weight file 'cut': tensor 'w': ")]:
        done = subprocess.run([program, file, row], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == -signal.SIGABRT and words in done.stderr


def test_many_sessions_have_no_data_race(tmp_path):
    models = {"embedded": dense(), "from_file": dense(flags=["--weights", "safetensors"])}
    programs.write_headers(tmp_path, models, "--threads")
    flags = (*QUICK_FLAGS, "-fsanitize=thread", "-pthread")
    programs.run(programs.build(tmp_path, str(HERE / "many_sessions.cpp"), flags=flags))
