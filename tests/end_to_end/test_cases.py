"""The stored cases, on every kernel path.

Each in tests/reported stands for a kind of bug, which its README gives. Those in tests/exported come from
tools/dev/test-exporters --update, and expect what their framework computed.
"""

import pytest

from tests.conformance import check_case, compile_cases
from tests.harness.backends import Evaluated
from tests.harness.cases import cases_in
from tests.harness.commands import QUICK_FLAGS, ROOT, Compiler

CASES = cases_in(ROOT / "tests/reported") + cases_in(ROOT / "tests/exported")


@pytest.fixture(scope="module", params=["", "--reference", "--blas"], ids=["tuned", "reference", "blas"])
def runners(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    if not request.config.getoption("evaluator"):
        compiler = Compiler("clang++", QUICK_FLAGS)
        return dict(zip(CASES, compile_cases(CASES, request.param.split(), compiler, folder), strict=True))
    if request.param:
        pytest.skip("the evaluator has one path")
    return {case: Evaluated(case.file, folder) for case in CASES}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(runners, case):
    if failure := check_case(case, runners[case]):
        pytest.fail(str(failure), pytrace=False)
