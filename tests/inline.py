"""Runs test cases or random graphs through --inline, with the sizes of each data set fixed by --dim.

A model may be refused for one of the limits of --inline. Any other must give the right outputs, from an object file
that depends on nothing.
"""

import argparse
import collections
import contextlib
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from tests.harness.arrays import Tolerance, compare, same_bits
from tests.harness.backends import Compiled, Job, Runner, compile_together
from tests.harness.cases import Case, DataSet, add_case_options, selected_cases
from tests.harness.commands import QUICK_FLAGS, Compiler, Failure
from tests.harness.emulation import add_processor_option, compiler_for
from tests.harness.inline import check_stands_alone, dim_flags
from tests.harness.shim import Signature
from tests.random_graphs.generate import exact_graph, float16_graph, float64_graph, random_graph

HEADERS_PER_SOURCE = 100
LIMITS = re.compile("of stack|known only when this runs|has no strings|random numbers|not available with --inline")
GRAPHS = {"random": random_graph, "exact": exact_graph, "float16": float16_graph, "float64": float64_graph}


@dataclass(frozen=True)
class Trial:
    name: str
    model: Path
    data: DataSet
    tolerance: Tolerance
    flags: tuple[str, ...]

    def job(self, *flags: str) -> Job:
        return Job(self.model, Signature.like(self.data.inputs, self.data.outputs), (*self.flags, *flags))


def trials_of(name: str, file: Path, data_sets: Sequence[DataSet], tolerance: Tolerance) -> Iterator[Trial]:
    """For the data sets with the fewest and the most elements."""
    model = onnx.load(file, load_external_data=False)
    by_size = sorted(data_sets, key=lambda data: sum(x.size for x in data.inputs))
    by_flags = {dim_flags(model, data.inputs): data for data in (by_size[0], by_size[-1])}
    for flags, data in by_flags.items():
        if flags is not None:
            yield Trial(" ".join([name, *flags]), file, data, tolerance, flags)


def trials_of_cases(cases: Sequence[Case]) -> Iterator[Trial]:
    for case in cases:
        if case.has_plain_tensors():
            yield from trials_of(case.name, case.file, case.data_sets(), case.tolerance())


def trials_of_graphs(kind: str, seeds: range, folder: Path) -> Iterator[Trial]:
    for seed in seeds:
        graph = GRAPHS[kind](seed)
        onnx.save(graph.model(), file := folder / f"seed_{seed}.onnx")
        yield from trials_of(f"seed {seed}", file, graph.data_sets(), graph.tolerance())


def check(trial: Trial, runner: Runner, session: Runner | None) -> None:
    with contextlib.closing(runner):
        compare(outputs := runner.run(trial.data.inputs), trial.data.outputs, trial.tolerance)
    if session:
        with contextlib.closing(session):
            if not same_bits(outputs, session.run(trial.data.inputs)):
                raise Failure("bits", "the Session gives other bits")


def outcomes(trials: Sequence[Trial], compiler: Compiler, with_sessions: bool) -> Iterator[tuple[str, Failure | None]]:
    flags = ["--reproducible"] if with_sessions else []
    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as theirs:
        runners = compile_together([trial.job("--inline", *flags) for trial in trials], compiler, Path(own))
        built = {i: runner for i, runner in enumerate(runners) if isinstance(runner, Compiled)}
        jobs = [trials[i].job(*flags) for i in built if with_sessions]
        sessions = dict(zip(built, compile_together(jobs, Compiler(flags=QUICK_FLAGS), Path(theirs)), strict=False))
        for object_file in {runner.object_file for runner in built.values()}:
            check_stands_alone(object_file)
        for i, trial in enumerate(trials):
            try:
                check(trial, runners[i], sessions.get(i))
                yield trial.name, None
            except Failure as failure:
                yield trial.name, failure


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/python -m tests.inline", description=__doc__)
    add_case_options(parser)
    parser.add_argument("--graphs", choices=GRAPHS, help="random graphs of this kind, in place of cases")
    parser.add_argument("--first", type=int, default=0, help="their first seed")
    parser.add_argument("--count", type=int, default=200, help="their number")
    parser.add_argument("--same-bits", action="store_true", help="with --reproducible, and against a Session's bits")
    parser.add_argument("--compiler", type=shlex.split, default=["g++", *QUICK_FLAGS], help="with its flags")
    add_processor_option(parser)
    options = parser.parse_args()
    flags = (*options.compiler[1:], "-Wall", "-Wextra", "-Wpedantic", "-Werror")
    compiler = compiler_for(options.emulate, Compiler(options.compiler[0], flags, cached=False))

    counts = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        seeds = range(options.first, options.first + options.count)
        trials = list(
            trials_of_graphs(options.graphs, seeds, Path(folder))
            if options.graphs
            else trials_of_cases(selected_cases(options))
        )
        for first in range(0, len(trials), HEADERS_PER_SOURCE):
            for name, failure in outcomes(trials[first : first + HEADERS_PER_SOURCE], compiler, options.same_bits):
                limit = failure and failure.stage == "refused" and LIMITS.search(failure.message)
                counts["pass" if not failure else f"refused ({limit[0]})" if limit else "fail"] += 1
                if failure and not limit:
                    print(f"{name}: {str(failure)[:1500]}", flush=True)
    print(*(f"{count} {outcome}" for outcome, count in counts.most_common()), sep="; ")
    return int(counts["fail"] > 0)


if __name__ == "__main__":
    sys.exit(main())
