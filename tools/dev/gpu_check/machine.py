"""Builds and runs a bundle's programs, on the GPU or in the emulator, and keeps the list of what went wrong."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from tests.harness.arrays import Array, Tolerance, compare
from tests.harness.commands import Failure, Words
from tests.harness.cuda import Kernel, build_with_emulator, build_with_nvcc
from tests.harness.tensors import unpack_tensors
from tools.dev.gpu_check.plan import Trial

Item = TypeVar("Item")


class NotRun(Exception):
    """Its argument is the reason."""


class Machine:
    def __init__(self, folder: Path, architectures: Sequence[int], jobs: int, seconds: float):
        """With no architectures, it is the emulator."""
        self.folder, self.architectures, self.jobs = folder, architectures, jobs
        self.deadline = time.monotonic() + seconds
        self.kernels: set[Kernel] = set()
        self.failures: list[str] = []
        self._programs: dict[Path, Path] = {}

    def each(self, title: str, items: Iterable[Item], step: Callable[[Item], object], alone: bool = False) -> None:
        """Does a step for each item, in parallel unless it is timed, and prints how that went."""

        def attempt(item: Item) -> str:
            try:
                step(item)
            except NotRun as reason:
                return str(reason)
            except Failure as failure:
                self.failures.append(f"{title}: {item}: {str(failure)[:1500]}")
                return "failed"
            return "passed"

        start = time.monotonic()
        with ThreadPoolExecutor(1 if alone else self.jobs) as pool:
            outcomes = list(pool.map(attempt, items))
        counts = ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in sorted(set(outcomes))) or "nothing"
        print(f"- {title}: {counts} ({time.monotonic() - start:.0f} s)")
        if "out of time" in outcomes:
            self.failures.append(f"{title}: did not finish; give it more --minutes")

    def build(self, source: Path) -> None:
        program = self.folder / f"{source.parent.name}_{source.stem}"
        # Generated headers have these conditions resolved. Loading cuBLAS takes long, so only its users link it.
        flags = [] if self.folder in source.parents else ["-DSOFIE_GEN_CUDA=1", "-lcublas"]
        flags += ["-lcublas"] if "_blas_" in source.parent.name else []
        if self.architectures:
            self.kernels.update(build_with_nvcc(source, program, self.architectures, "-O2", "-lineinfo", *flags))
        else:
            build_with_emulator(source, program, "-O1", *flags)
        self._programs[source] = program

    def run(self, source: Path, *arguments: str | Path, under: Words = ()) -> str:
        if source not in self._programs:
            raise NotRun("not built")
        command = [*under, self._programs[source], *arguments]
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise NotRun("out of time")
        try:
            done = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise NotRun("out of time") from None
        if done.returncode != 0:
            from_sanitizer = "\n".join(line for line in done.stdout.splitlines() if line.startswith("====="))
            raise Failure("crash", f"status {done.returncode}: {done.stderr}{from_sanitizer}")
        return done.stdout

    def tensors(self, file: str | Path, types: Sequence[str]) -> list[Array]:
        return unpack_tensors((self.folder / file).read_bytes(), [np.dtype(name) for name in types])

    def check(self, trial: Trial, under: Words = ()) -> str:
        """Runs a trial, judges its outputs, and gives what it printed."""
        handle, output = tempfile.mkstemp(dir=self.folder)
        os.close(handle)
        inputs = self.folder / f"{trial.data}.in"
        printed = self.run(self.folder / trial.source, str(trial.position), inputs, output, under=under)
        outputs = self.tensors(output, trial.types)
        compare(outputs, self.tensors(f"{trial.data}.expected", trial.types), Tolerance(**trial.tolerance))
        if trial.mode == "reproducible":
            for index, (got, want) in enumerate(
                zip(outputs, self.tensors(f"{trial.data}.cpu", trial.types), strict=True)
            ):
                counts = want == want  # A GPU writes NaN with other bits.
                if got[counts].tobytes() != want[counts].tobytes():
                    raise Failure("wrong", f"output {index} does not have the CPU's bits")
        return printed
