"""Generated headers compile and link with nvcc, and run where there is a GPU."""

import pytest

from tests.end_to_end.cuda.markers import ARCHITECTURES, DEVICE, assert_no_hot_spills, needs_gpu, needs_nvcc
from tests.harness.cases import cases_in
from tests.harness.commands import ROOT, Failure, call, generate
from tests.harness.cuda import build_with_nvcc
from tools.dev.gpu_check.machine import Machine
from tools.dev.gpu_check.prepare import Subject, write_programs

# Between them: products, convolutions, attention, loops, trees, top-k, gathers and scatters.
SPREAD = {
    "tuned": "keras_|pytorch_(message_passing|transformer)|sklearn_(forest|neighbours)",
    "blas": "pytorch_flow",
}

pytestmark = needs_nvcc


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("nvcc"), ARCHITECTURES, jobs=1, seconds=3600)
    (machine.folder / "data").mkdir()
    trials = []
    for mode, pattern in SPREAD.items():
        subjects = [Subject.of_case(case) for case in cases_in(ROOT / "tests/exported", pattern)]
        trials += write_programs("cases", subjects, [mode], machine.folder)
    for source in dict.fromkeys(trial.source for trial in trials):
        machine.build(machine.folder / source)
    return machine, trials


def test_headers_build_without_warnings_or_spills(built):
    machine, trials = built
    assert len({trial.name for trial in trials}) == 7
    assert_no_hot_spills(machine.kernels)


@needs_gpu
def test_headers_give_the_right_results_on_a_gpu(built):
    machine, trials = built
    for trial in trials:
        machine.check(trial)


@pytest.mark.skipif(DEVICE is not None, reason="there is a GPU")
def test_without_a_gpu_a_session_says_so(built):
    machine, trials = built
    for trial in {trial.mode: trial for trial in trials}.values():
        with pytest.raises(Failure, match="(?s)status 1: .*GPU"):
            machine.check(trial)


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
