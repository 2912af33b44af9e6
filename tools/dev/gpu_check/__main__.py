"""Checks and times the CUDA target, and prints a report in Markdown. It needs nvcc, NumPy and, to compare, PyTorch.

First, on a machine that can build sofie-gen, `tools/gpu-check prepare` writes the bundle that this runs.
"""

import argparse
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from models.benchmark.tables import figure, print_head, print_row
from tests.harness.commands import Failure, Words, call
from tests.harness.cuda import HOT_KERNELS, KERNEL_TESTS, NVCC, device_architecture
from tools.dev.gpu_check.machine import Machine
from tools.dev.gpu_check.plan import DEFAULT_BUNDLE, Trial, load_plan

SGEMM = Path(__file__).with_name("sgemm.cu")


def print_registers(machine: Machine) -> None:
    print_head(["Hot kernel"], ["Registers", "Shared bytes", "Spilled bytes"])
    for kernel in sorted(machine.kernels):
        if HOT_KERNELS.search(kernel.name):
            print_row([f"`{kernel.name}`", *map(str, (kernel.registers, kernel.shared_bytes, kernel.spilled_bytes))])
    print()


def check_kernels(machine: Machine, source: Path, under: Words = ()) -> None:
    expected = set((machine.folder / f"{source.stem}.lines").read_text().splitlines())
    if wrong := sorted(expected - set(machine.run(source, under=under).splitlines())):
        raise Failure("wrong", f"{len(wrong)} results lack the CPU's bits, such as {wrong[:5]}")


def time_workloads(machine: Machine, trials: Sequence[Trial]) -> None:
    measured: dict[tuple[str, str], Sequence[float | None]] = {}
    nodes: dict[tuple[str, str], str] = {}

    def time_ours(trial: Trial) -> None:
        direct, *graph = machine.check(trial).split()
        measured[trial.name, trial.mode] = [float(direct), float(graph[1]) if graph else None]
        nodes[trial.name, trial.mode] = graph[0] if graph else "-"

    def time_theirs(trial: Trial) -> None:
        try:
            from tools.dev.gpu_check.in_pytorch import time_network

            inputs = machine.tensors(f"{trial.data}.in", trial.input_types)
            device = "cuda" if machine.architectures else "cpu"
            measured[trial.name, "pytorch"] = time_network(trial.network, inputs, device)
        except (RuntimeError, AssertionError) as error:  # The latter if PyTorch was built without CUDA.
            raise Failure("threw", str(error)) from error

    tuned = [trial for trial in trials if trial.mode == "tuned"]
    machine.each("Workloads", trials, time_ours, alone=True)
    if importlib.util.find_spec("torch"):
        machine.each("PyTorch", tuned, time_theirs, alone=True)
    else:
        print("- PyTorch: skipped, since it is not installed")
    times = ["Ours, µs", "as a graph", "--blas", "as a graph", "PyTorch", "as a graph"]
    print_head(["Workload", "Group"], ["Graph nodes", *times])
    for trial in tuned:
        row = [time for mode in ("tuned", "blas", "pytorch") for time in measured.get((trial.name, mode), [None, None])]
        cells = ["-" if time is None else figure(time) for time in row]
        print_row([trial.name, trial.group, nodes.get((trial.name, "tuned"), "-"), *cells])
    print()


def sanitize(machine: Machine, kernel_tests: Sequence[Path], cases: Sequence[Trial]) -> None:
    """In the emulator, which always checks memory, this runs the threads in reverse instead."""
    checkers: dict[str, Words] = {"reverse order": ["env", "CUDA_ON_CPU_REVERSE=1"]}
    if machine.architectures:
        if not (sanitizer := shutil.which("compute-sanitizer")):
            return print("- compute-sanitizer: skipped, since it is not installed")
        tools = ("memcheck", "synccheck", "racecheck")
        checkers = {tool: [sanitizer, "--tool", tool, "--error-exitcode", "9"] for tool in tools}

    def run(job: tuple[str, Path | Trial]) -> None:
        tool, subject = job
        if isinstance(subject, Trial):
            machine.check(subject, checkers[tool])
        else:
            check_kernels(machine, subject, checkers[tool])

    jobs: list[tuple[str, Path | Trial]] = [(tool, source) for tool in checkers for source in kernel_tests]
    jobs += [(next(iter(checkers)), case) for case in cases if case.mode == "reproducible" and case.data.endswith("_0")]
    known = len(machine.failures)
    machine.each(", ".join(checkers).capitalize(), jobs, run)
    if any("Device not supported" in failure for failure in machine.failures[known:]):
        print("- compute-sanitizer does not support this device, so those runs count as skipped")
        del machine.failures[known:]


def run_bundle(machine: Machine, can_run: bool) -> None:
    trials = load_plan(machine.folder)
    kernel_tests = [source for source in KERNEL_TESTS if (machine.folder / f"{source.stem}.lines").exists()]
    sources = [*kernel_tests, SGEMM, *dict.fromkeys(machine.folder / trial.source for trial in trials)]
    machine.each("Programs built", sources, machine.build)
    if machine.kernels:
        print_registers(machine)
    if can_run:
        cases = [trial for trial in trials if not trial.group]
        machine.each("Kernels against the CPU's bits", kernel_tests, lambda source: check_kernels(machine, source))
        machine.each("Cases", cases, machine.check)
        machine.each("Products", [SGEMM], lambda source: print(f"\n{machine.run(source)}"))
        time_workloads(machine, [trial for trial in trials if trial.group])
        sanitize(machine, kernel_tests, cases)
    else:
        machine.failures.append("There is no GPU, so nothing was run. --emulate runs it all on the CPU.")
    print("\n## Failures\n")
    print("\n".join(f"- {failure}" for failure in machine.failures) or "None.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/gpu-check", description=__doc__)
    parser.add_argument("--bundle", type=Path, default=DEFAULT_BUNDLE, help="default: build/gpu-check.zip")
    parser.add_argument("--emulate", action="store_true", help="use tools/cuda-on-cpu, whose times mean nothing")
    parser.add_argument("--minutes", type=float, default=9, help="start no program after this long (default: 9)")
    parser.add_argument("--jobs", "-j", type=int, default=len(os.sched_getaffinity(0)), help="default: one per core")
    options = parser.parse_args()
    if not options.bundle.exists():
        sys.exit(f"{options.bundle} is missing. `tools/gpu-check prepare` writes it, wherever sofie-gen can be built.")
    if not options.emulate and not NVCC:
        sys.exit("nvcc is missing. --emulate needs only g++.")

    device = None if options.emulate else device_architecture()
    gpu = call("query", ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]).splitlines()[0] if device else ""
    print(f"# {'Emulated on the CPU' if options.emulate else gpu or 'No GPU'}\n")
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(options.bundle, folder, "zip")
        architectures = [] if options.emulate else [device or 90]
        machine = Machine(Path(folder), architectures, options.jobs, 60 * options.minutes)
        run_bundle(machine, can_run=options.emulate or device is not None)
    return 1 if machine.failures else 0


sys.exit(main())
