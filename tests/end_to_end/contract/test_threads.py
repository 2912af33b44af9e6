"""Runs each check of threads.cpp."""

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import dense, mixed
from tests.end_to_end.support import Model, normal

pytestmark = pytest.mark.compiled

ROWS = Model("g (float[N,64] x, int64[K] i) => (float[K,64] y) { [pick] rows = Gather(x, i)  y = Tanh(rows) }")
# A sweep, and a layer that is shared out by its columns.
IMAGES = Model(
    """g (float[N,4,H,W] x, float[1,192,3,3] small) => (float[] y, float[] z) {
         wide = Conv(x, expand)  t = Conv<pads = [1, 1, 1, 1], group = 24>(wide, each)  narrow = Conv(t, project)
         y = Add(narrow, x)  z = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(small, many) }""",
    weights={
        "expand": normal(24, 4, 1, 1),
        "each": normal(24, 1, 3, 3),
        "project": normal(4, 24, 1, 1),
        "many": normal(200, 192, 3, 3),
    },
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    programs.write_headers(folder, {"dense": dense(), "mixed": mixed(), "rows": ROWS, "images": IMAGES}, "--threads")
    return programs.build(folder, "threads.cpp", flags=("-O1", "-pthread"))


@pytest.mark.parametrize("check", programs.checks_in("threads.cpp"))
def test_threads(program, check):
    programs.run(program, check)
