"""Runs test cases in ONNX's layout through sofie-gen: the suite of the onnx package, or any folder.

A case passes if every data set gives the right outputs, twice with the same bits. A case of the suite may instead be
refused if tests/expected_refusals.txt lists it. That list can only shrink: a listed case that passes is a failure.
"""

import argparse
import collections
import contextlib
import functools
import math
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.harness.arrays import compare
from tests.harness.backends import Evaluated, Job, Runner, compile_together
from tests.harness.cases import Case, add_case_options, selected_cases
from tests.harness.commands import QUICK_FLAGS, ROOT, Compiler, Failure
from tests.harness.cuda import EMULATOR
from tests.harness.emulation import add_processor_option, compiler_for

EXPECTED_REFUSALS = ROOT / "tests/expected_refusals.txt"
MOST_HEADERS_PER_SOURCE = 100


def check_case(case: Case, runner: Runner) -> Failure | None:
    with contextlib.closing(runner):
        try:
            for data in case.data_sets():
                compare(runner.run(data.inputs), data.outputs, case.tolerance())
        except Failure as failure:
            return failure
    return None


def check_in_both_orders(case: Case, runner: Runner) -> Failure | None:
    """Each check starts a process, in which the CUDA emulator reads its settings anew."""
    for reverse in "01":
        os.environ["CUDA_ON_CPU_REVERSE"] = reverse
        if failure := check_case(case, runner):
            return Failure(failure.stage, f"in reverse order, {failure.message}") if reverse == "1" else failure
    return None


def compile_cases(cases: Sequence[Case], flags: Sequence[str], compiler: Compiler, folder: Path) -> list[Runner]:
    return compile_together(
        [Job(case.file, case.signature(), (*flags, *case.flags())) for case in cases], compiler, folder
    )


def check_batch(options: argparse.Namespace, cases: list[Case]) -> list[tuple[Case, Failure | None]]:
    with tempfile.TemporaryDirectory() as scratch:
        runners: Sequence[Runner]
        if options.evaluator:
            runners = [Evaluated(case.file, Path(scratch)) for case in cases]
        else:
            compiler = compiler_for(options.emulate, Compiler(options.cxx, tuple(options.cxxflags)))
            runners = compile_cases(cases, options.gen_flags, compiler, Path(scratch))
        check = check_in_both_orders if options.cuda else check_case
        return [(case, check(case, runner)) for case, runner in zip(cases, runners, strict=True)]


def expected_refusals() -> set[str]:
    names = (line.partition("#")[0].strip() for line in EXPECTED_REFUSALS.read_text().splitlines())
    return {name for name in names if name}


def judge(failure: Failure | None, may_be_refused: bool) -> Failure | None:
    if not may_be_refused:
        return failure
    if failure is None:
        return Failure("no longer refused", f"remove it from {EXPECTED_REFUSALS.name}")
    return None if failure.stage == "refused" else failure


def one_line(failure: Failure, case: Case) -> str:
    lines = failure.message.replace(f"{case.file}: ", "").splitlines() or [""]
    if failure.stage == "compile":
        lines = [line for line in lines if "error" in line][:1] or lines
    return f"{case.name}: {failure.stage}: {' '.join(line.strip() for line in lines)[:300]}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/python -m tests.conformance", description=__doc__)
    add_case_options(parser)
    parser.add_argument("--gen-flags", type=shlex.split, default=[], help="for sofie-gen, as in --gen-flags=--blas")
    parser.add_argument("--cxx", default="g++", help="the C++ compiler")
    parser.add_argument("--cxxflags", type=shlex.split, default=QUICK_FLAGS, help="as in --cxxflags='-O2 -Werror'")
    parser.add_argument(
        "--evaluator",
        action="store_true",
        help="run the compiler's evaluator and compile nothing; it takes only plain tensors",
    )
    parser.add_argument("--cuda", action="store_true", help="--target cuda in its emulator, in both orders of threads")
    add_processor_option(parser)
    parser.add_argument("--encoded", action="store_true", help="only strings, narrow numbers, sequences and optionals")
    parser.add_argument("--jobs", "-j", type=int, default=1, help="processes at once; 0 for one per core")
    options = parser.parse_args()
    if options.cuda:
        options.gen_flags, options.cxx = ["--target", "cuda", *options.gen_flags], str(EMULATOR)
    return options


def main() -> int:
    options = parse_options()
    only_plain = bool(options.evaluator or options.emulate)
    cases = selected_cases(options, only_plain)
    if options.encoded:
        cases = [case for case in cases if not case.has_plain_tensors()]
    listed = set() if options.folder else expected_refusals()
    is_whole = not (options.match or only_plain or options.every > 1)
    if is_whole and (unknown := listed - {case.name for case in cases}):
        sys.exit(f"{EXPECTED_REFUSALS} names cases that the suite lacks: {', '.join(sorted(unknown))}")

    # Neighbours in the alphabet use the same operators, and so share the most code.
    jobs = options.jobs or os.cpu_count() or 1
    size = min(MOST_HEADERS_PER_SOURCE, math.ceil(len(cases) / jobs))
    batches = [cases[first : first + size] for first in range(0, len(cases), size)]
    passed, failures = 0, collections.Counter[str]()
    with ProcessPoolExecutor(jobs) as pool:
        for results in pool.map(functools.partial(check_batch, options), batches):
            for case, outcome in results:
                passed += outcome is None
                if failure := judge(outcome, case.name in listed):
                    print(one_line(failure, case), flush=True)
                    failures[failure.stage] += 1
    print(f"{passed} of {len(cases)} pass", *(f"{n} {stage}" for stage, n in failures.most_common()), sep="; ")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
