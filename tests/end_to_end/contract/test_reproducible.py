"""--reproducible gives one hash with every compiler, optimisation level and CPU."""

import platform

import pytest

from tests.end_to_end.contract.examples import MIXED_INPUTS, dense, mixed
from tests.end_to_end.support import normal
from tests.harness.cases import DataSet, write_case
from tests.reproducibility import BUILDS, HASWELL, NATIVE, NEHALEM, check_together

pytestmark = pytest.mark.compiled


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    def case(name, model, *input_sets):
        data_sets = [DataSet(inputs, model.onnx_runtime(*inputs)) for inputs in input_sets]
        return write_case(tmp_path_factory.mktemp("cases") / name, model.proto, data_sets)

    return [case("dense", dense(), [normal(1, 67)], [normal(31, 67)]), case("mixed", mixed(), MIXED_INPUTS)]


def assert_one_hash(outcomes):
    assert all(outcome.passed for outcome in outcomes.values()), "\n".join(
        f"{case.name}: {outcome}" for case, outcome in outcomes.items()
    )


def test_tuned_kernels_give_one_hash(cases):
    builds = {build: BUILDS[build] for build in ("g++ -O2", "clang++ -O3 -march=native")}
    assert_one_hash(check_together(cases, ["--reproducible"], builds))


@pytest.mark.long
def test_tuned_kernels_give_one_hash_in_every_build(cases):
    assert_one_hash(check_together(cases, ["--reproducible"], BUILDS))


def test_reference_kernels_give_one_hash(cases):
    builds = {build: [NATIVE] for build in ("g++ -O0", "g++ -O3 -march=native", "clang++ -O3 -march=native")}
    assert_one_hash(check_together(cases, ["--reproducible", "--reference"], builds))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compares two x86 CPUs")
def test_without_the_flag_an_old_cpu_is_right_but_rounds_differently(cases):
    for outcome in check_together(cases, [], {"g++ -O1": [HASWELL, NEHALEM]}).values():
        assert (outcome.failures, len(outcome.hashes)) == ([], 2)
