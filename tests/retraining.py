"""Checks that a retrained model's weight file loads into the old header, for each case of a folder.

All trained numbers of a model are perturbed. The old header, with the new file, must give the new model's results.
"""

import argparse
import contextlib
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from tests.harness.arrays import Array, compare, same_bits
from tests.harness.backends import Job, compile_together
from tests.harness.cases import Case, cases_in
from tests.harness.commands import QUICK_FLAGS, SOFIE_GEN, Compiler, Failure, call, generate
from tests.harness.oracle import run_onnx_runtime
from tests.harness.retrain import retrained


def code_of(model: Path, flags: Sequence[str]) -> str:
    """With the fingerprint. Comments may give a forest's size, and the hash in the namespace's name covers them."""
    header = model.with_name("m.hxx")
    generate(model, header, flags)
    return re.sub(r"^ *//.*\n|(?i:model)_[0-9a-f]{16}", "", header.read_text(), flags=re.MULTILINE)


def onnx_runtime_results(model: Path, inputs: Sequence[Array]) -> list[Array]:
    """A ZipMap's dictionaries become a matrix."""
    outputs = run_onnx_runtime(onnx.load(model), inputs)
    return [np.array([[*row.values()] for row in y], np.float32) if isinstance(y, list) else y for y in outputs]


def check_results(case: Case, new: Path, flags: Sequence[str], options: argparse.Namespace) -> None:
    jobs = [Job(case.file, case.signature(), tuple(flags))]
    if options.embedded:
        jobs.append(Job(new, case.signature(), (*options.gen_flags, "--weights", "embed")))
    runners = compile_together(jobs, Compiler(options.cxx, tuple(options.cxxflags)), new.parent)
    with contextlib.ExitStack() as stack:
        old_header, *others = (stack.enter_context(contextlib.closing(runner)) for runner in runners)
        samples = [data.inputs for data in case.data_sets()]
        before = [old_header.run(inputs) for inputs in samples]
        old_header.close()  # The next run makes a new Session.
        call("refused", [SOFIE_GEN, "weights", new, "-o", new.parent / f"m0.{options.weights}", *options.gen_flags])
        after = [old_header.run(inputs) for inputs in samples]
        for inputs, outputs in zip(samples, after, strict=True):
            compare(outputs, others[0].run(inputs) if others else onnx_runtime_results(new, inputs), case.tolerance())
    if all(map(same_bits, before, after)):
        raise Failure("unchanged", "the new weights give the old results")


def check_case(case: Case, options: argparse.Namespace) -> None:
    flags = [*options.gen_flags, "--weights", options.weights]
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "old.onnx"), Path(scratch, "new.onnx")
        model = onnx.load(case.file)
        onnx.save(model, old)
        onnx.save(retrained(model), new)
        if old.read_bytes() == new.read_bytes():
            raise Failure("unchanged", "the model has no trained number")
        if not options.headers_only:
            check_results(case, new, flags, options)
        elif code_of(old, flags) != code_of(new, flags):
            raise Failure("wrong", "the new model has another fingerprint, or other code")


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/python -m tests.retraining", description=__doc__)
    parser.add_argument("folder", type=Path, help="a case or a folder of cases, in ONNX's layout")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases whose name matches")
    parser.add_argument("--weights", choices=["safetensors", "dat"], default="safetensors")
    parser.add_argument("--headers-only", action="store_true", help="compile nothing: the two headers must be equal")
    parser.add_argument("--embedded", action="store_true", help="expect the results of a header, not of ONNX Runtime")
    parser.add_argument("--gen-flags", type=shlex.split, default=[], help="as in --gen-flags='--target cuda'")
    parser.add_argument("--cxx", default="g++", help="the C++ compiler")
    parser.add_argument("--cxxflags", type=shlex.split, default=QUICK_FLAGS, help="as in --cxxflags=-O2")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str]) -> int:
    options = parse_options(arguments)
    cases, failures = cases_in(options.folder, options.match) or sys.exit("no case matches"), 0
    for case in cases:
        try:
            check_case(case, options)
        except Failure as failure:
            print(f"{case.name}: {str(failure)[:300]}", flush=True)
            failures += 1
    print(f"{len(cases) - failures} of {len(cases)} pass")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
