"""Writes the bundle for tools/gpu-check: CUDA headers, their inputs, and the outputs that they must give."""

import argparse
import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import onnx

from models.benchmark.workloads import WORKLOADS, Workload
from tests.conformance import compile_cases
from tests.harness.arrays import Array, Tolerance
from tests.harness.cases import Case, DataSet, cases_in
from tests.harness.commands import QUICK_FLAGS, ROOT, Compiler, generate
from tests.harness.cuda import KERNEL_TESTS, lines_on_the_cpu
from tests.harness.oracle import run_onnx_runtime
from tests.harness.program import program_text
from tests.harness.shim import Signature
from tests.harness.tensors import pack_tensors
from tools.dev.gpu_check.plan import DEFAULT_BUNDLE, Trial, save_plan

MODES = {"tuned": [], "reproducible": ["--reproducible"], "blas": ["--blas"], "reference": ["--reference"]}
CASE_MODES, WORKLOAD_MODES = ("reproducible", "blas", "reference"), ("tuned", "blas")
MODELS_PER_PROGRAM = 6  # They share the kernels, which take nvcc the longest, yet leave work for many cores.


@dataclass(frozen=True)
class Subject:
    name: str
    file: Path
    data_sets: list[DataSet]
    tolerance: Tolerance
    group: str = ""
    network: str = ""

    @classmethod
    def of_case(cls, case: Case) -> Self:
        return cls(case.name, case.file, case.data_sets(), case.tolerance())


def from_workload(workload: Workload, scratch: Path) -> Subject:
    model = workload.model()
    for tensor in model.graph.initializer:
        if tensor.doc_string.startswith("normal "):
            # Weights that repeat, with a prime period, compress well, and keep the bundle small.
            values = np.frombuffer(tensor.raw_data, np.float32)
            tensor.raw_data = np.resize(values[:4099], values.size).tobytes()
    onnx.save(model, file := scratch / f"{workload.name}.onnx")
    inputs = workload.inputs()
    data = DataSet(inputs, run_onnx_runtime(model, inputs))
    return Subject(workload.name, file, [data], workload.tolerance(), workload.group, getattr(workload, "graph", ""))


def storable(arrays: Sequence[Array]) -> list[str]:
    """NumPy alone has no bfloat16, so those results are compared as integers."""
    return ["uint16" if array.dtype.name == "bfloat16" else array.dtype.name for array in arrays]


def write_data(subjects: Sequence[Subject], folder: Path) -> None:
    for subject in subjects:
        for number, data in enumerate(subject.data_sets):
            (folder / f"{subject.name}_{number}.in").write_bytes(pack_tensors(data.inputs))
            (folder / f"{subject.name}_{number}.expected").write_bytes(pack_tensors(data.outputs))


def write_cpu_bits(cases: Sequence[Case], folder: Path, scratch: Path) -> None:
    runners = compile_cases(cases, ["--reproducible"], Compiler(flags=QUICK_FLAGS), scratch)
    for case, runner in zip(cases, runners, strict=True):
        with contextlib.closing(runner):
            for number, data in enumerate(case.data_sets()):
                (folder / f"{case.name}_{number}.cpu").write_bytes(pack_tensors(runner.run(data.inputs)))


def write_program(subjects: Sequence[Subject], mode: str, source: Path) -> Iterator[Trial]:
    source.parent.mkdir()
    signatures = {}
    for position, subject in enumerate(subjects):
        flags = ["--target", "cuda", "--weights", "safetensors", *MODES[mode]]
        generate(subject.file, source.with_name(f"m{position}.hxx"), flags)
        first = subject.data_sets[0]
        signatures[f"m{position}"] = Signature.like(first.inputs, first.outputs)
        for number in range(len(subject.data_sets)):
            yield Trial(
                subject.name,
                mode,
                f"{source.parent.name}/{source.name}",
                position,
                f"data/{subject.name}_{number}",
                storable(first.outputs),
                asdict(subject.tolerance),
                subject.group,
                subject.network,
                storable(first.inputs),
            )
    if subjects[0].group:
        text = program_text(signatures, main="timing::time_program", stream="timing::stream")
        source.write_text(f'#include "tools/dev/gpu_check/timing.hpp"\n{text}')
    else:
        source.write_text(program_text(signatures))


def write_programs(kind: str, subjects: Sequence[Subject], modes: Sequence[str], folder: Path) -> Iterator[Trial]:
    write_data(subjects, folder / "data")
    for mode in modes:
        for first in range(0, len(subjects), MODELS_PER_PROGRAM):
            source = folder / f"{kind}_{mode}_{first}/program.cu"
            yield from write_program(subjects[first : first + MODELS_PER_PROGRAM], mode, source)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/gpu-check prepare", description=__doc__)
    default_cases = [ROOT / "tests/exported", ROOT / "tests/reported"]
    parser.add_argument("folders", nargs="*", type=Path, default=default_cases, help="of cases (default: the tests')")
    parser.add_argument("--match", default="", metavar="REGEX", help="only these cases, workloads and kernel tests")
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE, help="default: build/gpu-check.zip")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        scratch, folder = Path(temporary), Path(temporary, "bundle")
        (folder / "data").mkdir(parents=True)
        cases = [case for root in options.folders for case in cases_in(root, options.match)]
        checked = [Subject.of_case(case) for case in cases]
        timed = [from_workload(workload, scratch) for workload in WORKLOADS if re.search(options.match, workload.name)]
        trials = [*write_programs("cases", checked, CASE_MODES, folder)]
        trials += write_programs("workloads", timed, WORKLOAD_MODES, folder)
        save_plan(trials, folder)
        write_cpu_bits(cases, folder / "data", scratch)
        for source in KERNEL_TESTS:
            if re.search(options.match, source.name):
                (folder / f"{source.stem}.lines").write_text(lines_on_the_cpu(source, scratch))
        shutil.move(shutil.make_archive(str(folder), "zip", folder), options.bundle)
    size = options.bundle.stat().st_size / 2**20
    print(f"{options.bundle}: {len(checked)} cases and {len(timed)} workloads in {size:.1f} MiB")


if __name__ == "__main__":
    main()
