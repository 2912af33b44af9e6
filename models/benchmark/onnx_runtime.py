"""ONNX Runtime at its fastest: called from C++, fully optimised, with inputs wrapped once and outputs kept.

Its Python package holds the C library but no headers. The C API is a table of functions that only ever grows at its
end, so their positions are enough.
"""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int64, c_long, c_size_t, c_void_p
from pathlib import Path

import onnx
import onnxruntime

from tests.harness.arrays import Array
from tests.harness.commands import Failure
from tests.harness.shim import graph_inputs

API_VERSION = 16
POSITIONS = {
    "GetErrorMessage": 2,
    "CreateEnv": 3,
    "CreateSession": 7,
    "Run": 9,
    "CreateSessionOptions": 10,
    "SetIntraOpNumThreads": 24,
    "CreateRunOptions": 39,
    "CreateTensorWithDataAsOrtValue": 49,
    "CreateCpuMemoryInfo": 69,
    "AddSessionConfigEntry": 130,
}
LOG_ERRORS_ONLY, ARENA_ALLOCATOR, DEFAULT_MEMORY = 3, 1, 0


class OnnxRuntime:
    """Frees nothing, since each workload has a process of its own. `loops` is loops.cpp."""

    def __init__(self, loops: ctypes.CDLL, model_file: Path, inputs: Sequence[Array], threads: int):
        library = ctypes.CDLL(str(next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))))
        library.OrtGetApiBase.restype = POINTER(c_void_p)
        self._api = ctypes.CFUNCTYPE(POINTER(c_void_p), ctypes.c_uint32)(library.OrtGetApiBase()[0])(API_VERSION)

        options = self._create("CreateSessionOptions")
        self._call("SetIntraOpNumThreads", options, threads)
        # Its workers spin while it runs, and must not while the other side is being timed.
        self._call("AddSessionConfigEntry", options, b"session.force_spinning_stop", b"1")
        environment = self._create("CreateEnv", LOG_ERRORS_ONLY, b"peer")
        session = self._create("CreateSession", environment, bytes(model_file), options)

        model = onnx.load(model_file)
        input_names = [value.name.encode() for value in graph_inputs(model)]
        output_names = [value.name.encode() for value in model.graph.output]
        self._inputs = inputs
        self._repeat = loops.repeat_ort_run
        self._repeat.restype = c_void_p
        self._arguments = (
            c_void_p(self._api[POSITIONS["Run"]]),
            session,
            self._create("CreateRunOptions"),
            (c_char_p * len(input_names))(*input_names),
            (c_void_p * len(inputs))(*map(self._wrap, inputs)),
            c_size_t(len(inputs)),
            (c_char_p * len(output_names))(*output_names),
            c_size_t(len(output_names)),
            (c_void_p * len(output_names))(),
        )

    def run(self, repeats: int) -> None:
        self._check(self._repeat(*self._arguments, c_long(repeats)))

    def _wrap(self, array: Array) -> c_void_p:
        return self._create(
            "CreateTensorWithDataAsOrtValue",
            self._create("CreateCpuMemoryInfo", ARENA_ALLOCATOR, DEFAULT_MEMORY),
            c_void_p(array.ctypes.data),
            c_size_t(array.nbytes),
            (c_int64 * array.ndim)(*array.shape),
            c_size_t(array.ndim),
            onnx.helper.np_dtype_to_tensor_dtype(array.dtype),
        )

    def _create(self, function: str, *arguments: object) -> c_void_p:
        result = c_void_p()
        self._call(function, *arguments, byref(result))
        return result

    def _call(self, function: str, *arguments: object) -> None:
        self._check(ctypes.CFUNCTYPE(c_void_p)(self._api[POSITIONS[function]])(*arguments))

    def _check(self, error: int | None) -> None:
        if error:
            message = ctypes.CFUNCTYPE(c_char_p, c_void_p)(self._api[POSITIONS["GetErrorMessage"]])(error)
            raise Failure("ONNX Runtime", message.decode(errors="replace"))
