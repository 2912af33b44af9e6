"""Runs each check of shared_model.cpp, under ThreadSanitizer."""

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import dense
from tests.end_to_end.support import Model
from tests.harness.commands import QUICK_FLAGS

pytestmark = pytest.mark.compiled

MODELS = {
    "dense": dense(flags=["--profile"]),
    "square": Model("g (float[N] x) => (float[N] y) { y = Mul(x, x) }", flags=["--grad"]),
    "noise": Model("g (float[N] x) => (float[N] y) { y = RandomUniformLike(x) }"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared_model")
    programs.write_headers(folder, MODELS, "--threads")
    return programs.build(folder, "shared_model.cpp", flags=(*QUICK_FLAGS, "-pthread", "-fsanitize=thread"))


@pytest.mark.parametrize("check", programs.checks_in("shared_model.cpp"))
def test_shared_model(program, check):
    programs.run(program, check)
