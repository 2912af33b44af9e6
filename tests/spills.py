"""Compiles the CUDA headers of ONNX's suite, or of a folder of cases, with nvcc. It needs no GPU.

Any warning is a failure, and so is any kernel that spills a register. Models that sofie-gen refuses are only counted:
tests.conformance judges those.
"""

import argparse
import functools
import math
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tests.harness.cases import Case, add_case_options, selected_cases
from tests.harness.commands import Failure, generate
from tests.harness.cuda import NVCC, Kernel, build_with_nvcc

MOST_HEADERS_PER_SOURCE = 400


@dataclass
class Outcome:
    kernels: list[Kernel] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    refused: int = 0


def compile_headers(headers: Sequence[Path], architectures: Sequence[int], outcome: Outcome) -> None:
    """They share a source file, and so their kernels. Where nvcc blames some of them, it tries the rest again."""
    source = headers[0].with_name("all.cu")
    source.write_text("".join(f'#include "{header.name}"\n' for header in headers))
    try:
        outcome.kernels += build_with_nvcc(source, source.with_suffix(".o"), architectures, "-c")
    except Failure as failure:
        outcome.errors.append(failure.message.replace(f"{source.parent}/", "")[:3000])
        others = [header for header in headers if header.name not in failure.message]
        if 0 < len(others) < len(headers):
            compile_headers(others, architectures, outcome)


def check_batch(options: argparse.Namespace, cases: Sequence[Case]) -> Outcome:
    outcome, headers = Outcome(), []
    with tempfile.TemporaryDirectory() as scratch:
        for number, case in enumerate(cases):
            header = Path(scratch, f"m{number}_{''.join(c if c.isalnum() else '_' for c in case.name)}.cuh")
            try:
                generate(case.file, header, ["--target=cuda", *options.gen_flags, *case.flags()])
                headers.append(header)
            except Failure:
                outcome.refused += 1
        if headers:
            compile_headers(headers, options.arch, outcome)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/python -m tests.spills", description=__doc__)
    add_case_options(parser)
    parser.add_argument("--gen-flags", type=shlex.split, default=[], help="as in --gen-flags='--weights safetensors'")
    parser.add_argument("--arch", type=int, nargs="+", default=[75, 90], help="default: 75 90")
    parser.add_argument("--jobs", "-j", type=int, default=1, help="processes at once; 0 for one per core")
    options = parser.parse_args()
    if not NVCC:
        sys.exit("nvcc is missing")

    cases = selected_cases(options, only_plain=False)
    jobs = options.jobs or os.cpu_count() or 1
    size = math.ceil(len(cases) / max(jobs, math.ceil(len(cases) / MOST_HEADERS_PER_SOURCE)))
    batches = [cases[first : first + size] for first in range(0, len(cases), size)]
    kernels, failures, refused = 0, 0, 0
    with ThreadPoolExecutor(jobs) as pool:
        for outcome in pool.map(functools.partial(check_batch, options), batches):
            spilling = [kernel for kernel in outcome.kernels if kernel.spilled_bytes > 0]
            for error in outcome.errors:
                print(error, flush=True)
            for kernel in spilling:
                print(f"{kernel.name} spills {kernel.spilled_bytes} bytes on sm_{kernel.architecture}", flush=True)
            kernels += len(outcome.kernels)
            failures += len(outcome.errors) + len(spilling)
            refused += outcome.refused
    print(f"{len(cases) - refused} headers with {kernels} kernels; {refused} refused; {failures} failures")
    return int(failures > 0 or refused == len(cases))


if __name__ == "__main__":
    sys.exit(main())
