"""The CUDA kernels give the bits of the CPU's, in emulation and on a GPU, and nvcc compiles them cleanly."""

import functools
from pathlib import Path

import pytest

from tests.end_to_end.cuda.markers import ARCHITECTURES, assert_no_hot_spills, needs_gpu, needs_nvcc
from tests.harness.commands import call
from tests.harness.cuda import KERNEL_TESTS, build_with_emulator, build_with_nvcc, lines_on_the_cpu

FOR_CUDA = ("-DSOFIE_GEN_CUDA=1", "-lcublas")

each_program = pytest.mark.parametrize("source", KERNEL_TESTS, ids=lambda source: source.stem)


@pytest.fixture(scope="module")
def expected_lines(tmp_path_factory):
    return functools.cache(lambda source: lines_on_the_cpu(source, tmp_path_factory.mktemp("cpu")).splitlines())


@pytest.fixture(scope="module")
def built_by_nvcc(tmp_path_factory):
    @functools.cache
    def build(source):
        program = tmp_path_factory.mktemp("nvcc") / source.stem
        return program, build_with_nvcc(source, program, ARCHITECTURES, *FOR_CUDA)

    return build


@each_program
def test_emulated_kernels_give_the_cpus_bits(source, expected_lines, tmp_path):
    build_with_emulator(source, tmp_path / "program", "-O1", *FOR_CUDA)
    for reverse in (0, 1):
        lines = call("threw", ["env", f"CUDA_ON_CPU_REVERSE={reverse}", tmp_path / "program"]).splitlines()
        assert lines == expected_lines(source)


@needs_nvcc
@each_program
def test_nvcc_neither_warns_nor_spills(source, built_by_nvcc):
    assert_no_hot_spills(built_by_nvcc(source)[1])


@needs_gpu
@each_program
def test_kernels_on_a_gpu_give_the_cpus_bits(source, built_by_nvcc, expected_lines):
    assert call("threw", [built_by_nvcc(source)[0]]).splitlines() == expected_lines(source)


@needs_nvcc
def test_device_code_can_call_the_portable_runtime(tmp_path):
    source = Path(__file__).with_name("portable.cu")
    kernels = build_with_nvcc(source, tmp_path / "portable.o", [75], "-DSOFIE_GEN_CUDA=1", "-c")
    assert [kernel.name for kernel in kernels] == ["elementwise", "portable"]
