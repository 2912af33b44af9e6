"""Generated headers compile and link with nvcc, and run where there is a GPU."""

import re
import time

import pytest

from tests.end_to_end.cuda.markers import ARCHITECTURES, DEVICE, assert_no_hot_spills, needs_gpu, needs_nvcc
from tests.harness.cases import cases_in
from tests.harness.commands import ROOT, call, generate
from tests.harness.cuda import build_with_nvcc
from tools.dev.gpu_check.machine import Machine
from tools.dev.gpu_check.processes import Clock
from tools.dev.gpu_check.programs import write_trials
from tools.dev.gpu_check.subjects import Subject

# Between them: products, convolutions, attention, loops, trees, top-k, gathers and scatters.
SPREAD = {
    "tuned": "keras_|pytorch_(message_passing|transformer)|sklearn_(forest|neighbours)",
    "blas": "pytorch_flow",
}

pytestmark = needs_nvcc


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("nvcc"), ARCHITECTURES)
    (machine.folder / "data").mkdir()
    warnings = ""
    for mode, pattern in SPREAD.items():
        subjects = [Subject.of_case(case) for case in cases_in(ROOT / "tests/exported", pattern)]
        for subject in subjects:
            subject.write_data(machine.folder / "data")
        warnings += machine.build(write_trials(subjects, "cases", mode, machine.folder / mode), in_ten_minutes())
    return machine, warnings


def in_ten_minutes():
    return Clock(time.monotonic() + 600)


@pytest.mark.long
def test_headers_build_without_warnings_or_spills(built):
    machine, warnings = built
    assert len({trial.name for program in machine.built for trial in program.trials}) == 7
    assert warnings == ""
    assert_no_hot_spills(machine.kernels)


@pytest.mark.long
@needs_gpu
def test_headers_give_the_right_results_on_a_gpu(built):
    machine, _ = built
    for program in machine.built:
        numbers = range(len(program.trials))
        assert dict(machine.check(program, numbers, in_ten_minutes())) == dict.fromkeys(numbers, "")


@pytest.mark.long
@pytest.mark.skipif(DEVICE is not None, reason="there is a GPU")
def test_without_a_gpu_a_session_says_so(built):
    machine, _ = built
    for program in machine.built:
        ((_, failure),) = machine.check(program, [0], in_ten_minutes())
        assert re.match("status 1: .*GPU", str(failure))


def test_a_cpu_header_builds_in_a_cuda_source(tmp_path):
    generate(ROOT / "models/jet_tagger.onnx", tmp_path / "tagger.hxx")
    source = tmp_path / "main.cu"
    source.write_text("""
        #include "tagger.hxx"
        int main() {
          const float jet[16] = {};
          SOFIE_tagger::Session session;
          for (const float p : session.run({jet, {1, 16}}).probabilities) std::printf("%.9g ", p);
        }""")
    build_with_nvcc(source, tmp_path / "main", ARCHITECTURES[:1])
    assert sum(map(float, call("threw", [tmp_path / "main"]).split())) == pytest.approx(1)
