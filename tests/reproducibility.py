"""Checks that --reproducible gives the same bits with every compiler, optimisation level and CPU.

Each case is built in several ways and run natively and in emulators. It passes if its outputs are right and have
one hash.
"""

import argparse
import hashlib
import platform
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests.harness.arrays import Array, compare
from tests.harness.cases import Case, add_case_options, selected_cases
from tests.harness.commands import Compiler, Failure, generate
from tests.harness.cuda import EMULATOR
from tests.harness.emulation import ARM_PROCESSORS, PROCESSORS, X86_PROCESSORS
from tests.harness.program import Program

MOST_HEADERS_PER_SOURCE = 40
NATIVE, HASWELL, NEHALEM = "this CPU", "haswell", "nehalem"
EMULATORS = {NATIVE: (), **{cpu: ("qemu-x86_64", "-cpu", cpu.title()) for cpu in (HASWELL, NEHALEM)}, **PROCESSORS}

# A compiler's command line, and the CPUs that run its program. Haswell has AVX2 and FMA; Nehalem has neither.
BUILDS = {
    "g++ -O0": [NATIVE],
    "g++ -O2": [NATIVE, HASWELL, NEHALEM],
    "g++ -O3 -march=native": [NATIVE],
    "g++ -O1 -march=native -DSOFIE_PLAIN_CPP": [NATIVE],
    "clang++ -O0": [NATIVE],
    "clang++ -O2": [NATIVE, HASWELL, NEHALEM],
    "clang++ -O3 -march=native": [NATIVE],
    "aarch64-linux-gnu-g++ -O2": list(ARM_PROCESSORS),
}
if platform.machine() != "x86_64":
    BUILDS = {build: [NATIVE] for build, cpus in BUILDS.items() if NATIVE in cpus}
CUDA_BUILDS = {"g++ -O0 -march=native": [NATIVE], "cuda-on-cpu -O1": [NATIVE]}


@dataclass
class Outcome:
    hashes: dict[str, list[str]] = field(default_factory=dict)
    """The builds and CPUs that gave each hash."""
    failures: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return len(self.hashes) == 1 and not self.failures

    def __str__(self) -> str:
        if self.passed:
            return next(iter(self.hashes))
        lines = [f"{digest}: {', '.join(places)}" for digest, places in self.hashes.items()]
        return "FAILED" + "".join(f"\n  {line[:1000]}" for line in self.failures + lines)


def hash_of(arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()[:16]


def run_case(program: Program, name: str, case: Case, cpu: str) -> str:
    arrays = []
    for data in case.data_sets():
        outputs = program.run(name, data.inputs, EMULATORS[cpu])
        compare(outputs, data.outputs, case.tolerance())
        arrays += outputs
    return hash_of(arrays)


def check_together(cases: Sequence[Case], flags: Sequence[str], builds: dict[str, list[str]]) -> dict[Case, Outcome]:
    outcomes = {case: Outcome() for case in cases}
    with tempfile.TemporaryDirectory() as scratch:
        generated = {}
        for index, case in enumerate(cases):
            try:
                generate(case.file, Path(scratch, f"m{index}.hxx"), flags)
                generated[f"m{index}"] = case
            except Failure as failure:
                outcomes[case].failures.append(str(failure))
        signatures = {name: case.signature() for name, case in generated.items()}

        for build, cpus in builds.items() if generated else ():
            command, *compiler_flags = build.split()
            folder = Path(scratch)
            if command == EMULATOR.name:
                command, folder = str(EMULATOR), folder / "cuda"
                folder.mkdir()
                for name, case in generated.items():
                    generate(case.file, folder / f"{name}.hxx", [*flags, "--target", "cuda"])
            program = Program(Compiler(command, tuple(compiler_flags)), signatures, folder / "program")
            for cpu in cpus:
                place = f"{build} on {cpu}"
                for name, case in generated.items():
                    try:
                        outcomes[case].hashes.setdefault(run_case(program, name, case, cpu), []).append(place)
                    except Failure as failure:
                        outcomes[case].failures.append(f"{place}: {failure}")
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/python -m tests.reproducibility", description=__doc__)
    add_case_options(parser)
    parser.add_argument("--gen-flags", type=shlex.split, default=[], help="more flags, as in --gen-flags=--reference")
    parser.add_argument("--builds", default="", metavar="REGEX", help=f"only the matching ones of: {', '.join(BUILDS)}")
    parser.add_argument("--cuda", action="store_true", help="compare emulated CUDA with this CPU instead")
    parser.add_argument("--emulate", action="store_true", help=f"also run on {', '.join(X86_PROCESSORS)}")
    options = parser.parse_args()
    cases = selected_cases(options)
    choices = CUDA_BUILDS if options.cuda else BUILDS
    builds = {build: cpus for build, cpus in choices.items() if re.search(options.builds, build)}
    if options.emulate:
        builds = {build: [*cpus, *X86_PROCESSORS] if HASWELL in cpus else cpus for build, cpus in builds.items()}
    if not builds:
        sys.exit("no build matches")

    passed = 0
    for first in range(0, len(cases), MOST_HEADERS_PER_SOURCE):
        batch = cases[first : first + MOST_HEADERS_PER_SOURCE]
        try:
            outcomes = check_together(batch, ["--reproducible", *options.gen_flags], builds)
        except Failure as failure:
            print(f"{batch[0].name} to {batch[-1].name}: {str(failure)[:3000]}", flush=True)
            continue
        for case, outcome in outcomes.items():
            print(f"{case.name}: {outcome}", flush=True)
            passed += outcome.passed
    print(f"{passed} of {len(cases)} give one hash in {sum(map(len, builds.values()))} combinations of build and CPU")
    return int(passed < len(cases))


if __name__ == "__main__":
    sys.exit(main())
