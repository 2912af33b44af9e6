"""Runs each check of threads.cpp."""

import numpy as np
import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import dense, mixed
from tests.end_to_end.support import Model, normal

pytestmark = pytest.mark.compiled

ROWS = Model("g (float[N,64] x, int64[K] i) => (float[K,64] y) { [pick] rows = Gather(x, i)  y = Tanh(rows) }")
NARROW = Model(
    "g (float[N,256] x) => (float[N,128] y) { w = Cast<to = 1>(halves)  y = MatMul(x, w) }",
    weights={"halves": normal(256, 128, dtype=np.float16)},
)
# A sweep, and layers that are shared out by their columns if they have few rows.
IMAGES = Model(
    """g (float[N,4,H,W] x, float[M,192,3,3] small) => (float[] y, float[] z) {
         wide = Conv(x, expand)  t = Conv<pads = [1, 1, 1, 1], group = 24>(wide, each)  narrow = Conv(t, project)
         y = Add(narrow, x)  c = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(small, many)
         rows = Flatten(c)  z = MatMul(rows, dense) }""",
    weights={
        "expand": normal(24, 4, 1, 1),
        "each": normal(24, 1, 3, 3),
        "project": normal(4, 24, 1, 1),
        "many": normal(200, 192, 3, 3),
        "dense": normal(800, 330),
    },
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    models = {"dense": dense(), "mixed": mixed(), "rows": ROWS, "narrow": NARROW, "images": IMAGES}
    programs.write_headers(folder, models, "--threads")
    return programs.build(folder, "threads.cpp", flags=("-O1", "-pthread"))


@pytest.mark.parametrize("check", programs.checks_in("threads.cpp"))
def test_threads(program, check):
    programs.run(program, check)
