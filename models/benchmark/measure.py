"""Builds one workload, checks its outputs and times it beside ONNX Runtime and OpenVINO."""

import contextlib
import ctypes
import multiprocessing
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx

from models.benchmark.arithmetic import count_operations
from models.benchmark.live_set import largest_live_bytes
from models.benchmark.onnx_runtime import OnnxRuntime
from models.benchmark.openvino import OpenVino
from models.benchmark.timing import Repeat, Timings, time_side_by_side
from models.benchmark.workloads import Workload
from tests.harness.arrays import Array, Tolerance, compare
from tests.harness.commands import Compiler, Failure, generate, libraries
from tests.harness.oracle import run_onnx_runtime
from tests.harness.shim import Session, Signature, build_library, entry_points, source_text

TUNED, ONNX_RUNTIME, OPENVINO, MEMCPY = "tuned", "ONNX Runtime", "OpenVINO", "memcpy"
Result = TypeVar("Result")

MEMORY_QUERY = """
extern "C" long memory_bytes(void* session) { return static_cast<SOFIE_model::Session*>(session)->memory_bytes(); }
"""
PROFILE_QUERY = """
extern "C" const char* profile_report(void* session) {
  return shim::keep(static_cast<SOFIE_model::Session*>(session)->profile_report());
}
"""


@dataclass(frozen=True)
class Settings:
    loops: Path
    """The library that `build_loops` made."""
    compiler: Compiler
    openvino: OpenVino | None = None
    flags: tuple[str, ...] = ()
    """For sofie-gen, on every path."""
    other_paths: tuple[str, ...] = ()
    """Each is a flag such as --blas, and is timed as well."""
    threads: int = 1
    costs: bool = False
    """Whether memory and the time to build are wanted."""
    memcpy: bool = False
    """Whether to time a copy of the first input as well."""

    def peers(self) -> list[str]:
        return [ONNX_RUNTIME, OPENVINO] if self.openvino else [ONNX_RUNTIME]


@dataclass(frozen=True)
class Measurement:
    timings: Timings
    operations: int
    memory_bytes: int
    live_bytes: int
    build_seconds: float
    profile: str

    def speed_up(self) -> float:
        """Over the faster of the peers that ran."""
        return min(self.timings.ratio(peer, TUNED) for peer in (ONNX_RUNTIME, OPENVINO) if peer in self.timings.rounds)


def build_loops(folder: Path) -> Path:
    compiler = Compiler(flags=("-O2", "-march=native", "-ffp-contract=fast"), cached=False)
    source = Path(shutil.copy(Path(__file__).with_name("loops.cpp"), folder))
    return compiler.link([compiler.compile(source, "-fPIC")], folder / "loops.so", "-shared")


def peak_operations_per_second(loops: Path) -> float:
    """Of one core, in its best round."""
    repeat = ctypes.CDLL(str(loops)).repeat_multiply_add
    repeat.argtypes, repeat.restype = [ctypes.c_long], ctypes.c_long
    return int(repeat(1)) / min(time_side_by_side({"peak": repeat}).rounds["peak"])


def measure(workload: Workload, settings: Settings) -> Measurement:
    """In a fresh process, so that no workload inherits another's heap or threads."""
    return _in_own_process(_measure_here, workload, settings)


def _in_own_process(function: Callable[..., Result], *arguments: object) -> Result:
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(function, *arguments).result()
    except BrokenProcessPool as error:
        raise Failure("crash", str(error)) from error


def _measure_here(workload: Workload, settings: Settings) -> Measurement:
    model, inputs = workload.model(), [array.copy() for array in workload.inputs()]
    expected = run_onnx_runtime(model, inputs)
    signature = Signature.like(inputs, expected)
    with tempfile.TemporaryDirectory() as scratch:
        model_file = Path(scratch, "model.onnx")
        onnx.save(model, model_file)
        start = time.perf_counter()
        built = {TUNED: _build(model_file, signature, settings, TUNED)}
        build_seconds = time.perf_counter() - start
        built |= {path: _build(model_file, signature, settings, path) for path in settings.other_paths}

        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-settings.threads :])
        peers: dict[str, Repeat] = {}
        os.chdir(scratch)
        # It is left out where it refuses the model, crashes or is wrong.
        with contextlib.suppress(Failure):
            if settings.openvino:
                _in_own_process(_check_peer, settings.openvino.library, inputs, expected, workload.tolerance())
                peers[OPENVINO] = _open_peer(settings.openvino.library, inputs, expected).run
        sessions = {path: _open(library, signature, settings.threads) for path, library in built.items()}
        loops = ctypes.CDLL(str(settings.loops))
        peers[ONNX_RUNTIME] = OnnxRuntime(loops, model_file, inputs, settings.threads).run

    for session in sessions.values():
        session.bind(inputs)
        session.run()
        compare(session.outputs(), expected, workload.tolerance())
    programs: dict[str, Repeat] = {path: session.run for path, session in sessions.items()} | peers
    if settings.memcpy:
        programs[MEMCPY] = _copier(loops, inputs[0])
    timings = time_side_by_side(programs)

    tuned, profile = sessions[TUNED], ""
    if "--profile" in settings.flags:
        tuned.library.profile_report.restype = ctypes.c_char_p
        profile = tuned.library.profile_report(tuned.handle).decode(errors="replace")
    tuned.library.memory_bytes.restype = ctypes.c_long
    memory_bytes = tuned.library.memory_bytes(tuned.handle)
    live_bytes = largest_live_bytes(model, inputs) if settings.costs else 0
    return Measurement(timings, count_operations(model, inputs), memory_bytes, live_bytes, build_seconds, profile)


def _build(model_file: Path, signature: Signature, settings: Settings, path: str) -> Path:
    folder = model_file.parent / path.strip("-")
    folder.mkdir()
    threaded = settings.threads > 1 and path != "--reference"
    flags = [*settings.flags, *([] if path == TUNED else [path]), *(["--threads"] if threaded else [])]
    generate(model_file, folder / "model.hxx", flags)
    shim = entry_points("model", signature, f"session->set_threads({settings.threads});" if threaded else "")
    shim += MEMORY_QUERY + (PROFILE_QUERY if "--profile" in flags else "")
    return build_library(settings.compiler, source_text({"model": shim}), folder / "model.so", libraries(flags))


def _open(library: Path, signature: Signature, threads: int) -> Session:
    os.chdir(library.parent)  # Where a Session looks for its weight file.
    session = Session(library, "model", signature)
    if hasattr(session.library, "openblas_set_num_threads"):  # Or it crowds one thread per core onto ours.
        session.library.openblas_set_num_threads(threads)
    return session


def _open_peer(library: Path, inputs: Sequence[Array], expected: Sequence[Array]) -> Session:
    session = Session(library, "peer", Signature.like(inputs, expected))
    session.bind(inputs)
    session.run()
    return session


def _check_peer(library: Path, inputs: Sequence[Array], expected: Sequence[Array], tolerance: Tolerance) -> None:
    compare(_open_peer(library, inputs, expected).outputs(), expected, tolerance)


def _copier(loops: ctypes.CDLL, source: Array) -> Repeat:
    destination = np.empty_like(source)
    loops.repeat_memcpy.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_long]
    return lambda count: loops.repeat_memcpy(destination.ctypes.data, source.ctypes.data, source.nbytes, count)
