"""Runs each check of threads.cpp."""

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import dense, mixed
from tests.end_to_end.support import Model

pytestmark = pytest.mark.compiled

ROWS = Model("g (float[N,64] x, int64[K] i) => (float[K,64] y) { [pick] rows = Gather(x, i)  y = Tanh(rows) }")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    programs.write_headers(folder, {"dense": dense(), "mixed": mixed(), "rows": ROWS}, "--threads")
    return programs.build(folder, "threads.cpp", flags=("-O1", "-pthread"))


@pytest.mark.parametrize("check", programs.checks_in("threads.cpp"))
def test_threads(program, check):
    programs.run(program, check)
