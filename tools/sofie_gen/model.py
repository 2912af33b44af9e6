"""Calls a built model through its C interface."""

import ctypes
import importlib
import json
import os
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .command import Error

NAME, LIBRARY = "model", "libmodel.so"
MAX_RANK = 16

# ONNX's names for the element types, with its codes.
TYPE_CODES = {"float": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7, "bool": 9}
TYPE_CODES |= {"float16": 10, "double": 11, "uint32": 12, "uint64": 13, "bfloat16": 16}


class CTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.c_int64 * MAX_RANK),
    )


@dataclass(frozen=True)
class Port:
    """An input or an output. A symbolic extent is a string."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]


def read_port(description: dict[str, Any]) -> Port:
    name = description["type"]
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy this type.
    return Port(description["name"], np.dtype("float32" if name == "float" else name), tuple(description["shape"]))


def as_input(value: ArrayLike, port: Port) -> NDArray[Any]:
    """Numbers are rounded to a floating-point input's type. Any other input must be able to hold them exactly."""
    given = np.asarray(value)
    if given.ndim > MAX_RANK:
        raise Error(f"input '{port.name}' has rank {given.ndim}, but the model needs {list(port.shape)}")
    if given.dtype == port.dtype:
        return np.asarray(given, order="C")
    if given.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):
            array = given.astype(port.dtype, order="C")
        if port.dtype.kind not in "biu" or np.array_equal(array, given):
            return array
    raise TypeError(f"input '{port.name}' is of type {port.dtype}, which cannot hold these values of {given.dtype}")


def copy_output(tensor: CTensor, port: Port) -> NDArray[Any]:
    array = np.empty(tensor.shape[: tensor.rank], port.dtype)
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


class Model:
    """One Session of a model that `compile` has built in `folder`.

    Calls release the GIL and take turns. `copy.copy(model)` gives a Session for another thread, with the same weights.
    A pickled Model works wherever its folder can be read.
    """

    def __init__(self, folder: Path, weights: bytes | None = None):
        self.folder, self._weights = folder, weights
        self._library = ctypes.CDLL(str(folder / LIBRARY))
        self._lock = threading.Lock()
        self._run = self._function("run", ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)

        signature = json.loads(self._function("signature", ctypes.c_char_p)().decode(errors="replace"))
        self.inputs = tuple(map(read_port, signature["inputs"]))
        self.outputs = tuple(map(read_port, signature["outputs"]))
        self.metadata: dict[str, str] = signature.get("metadata", {})
        self._input_codes = [TYPE_CODES[port["type"]] for port in signature["inputs"]]
        self._arguments, self._results = (CTensor * len(self.inputs))(), (CTensor * len(self.outputs))()

        if weights is None:
            files = [os.fsencode(path) for path in folder.iterdir() if path.suffix in (".safetensors", ".dat")]
            self._session = self._function("create", ctypes.c_void_p, ctypes.c_char_p)(next(iter(files), None))
        else:
            create = self._function("create_from_memory", ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)
            self._session = create(weights, len(weights))
        if self._session is None:
            raise self._last_error()
        # Not at exit, when a daemon thread may still be running the model.
        weakref.finalize(self, self._function("destroy", None, ctypes.c_void_p), self._session).atexit = False

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """As `run`, but gives the array itself if there is one output, and otherwise a tuple in the graph's order."""
        outputs = self._evaluate(inputs, named)
        return outputs[0] if len(outputs) == 1 else outputs

    def run(self, /, *inputs: ArrayLike, **named: ArrayLike) -> dict[str, NDArray[Any]]:
        """Takes the inputs in the graph's order or by name, and gives new arrays by name."""
        return {port.name: array for port, array in zip(self.outputs, self._evaluate(inputs, named), strict=True)}

    def with_weights(self, source: bytes | bytearray | memoryview | str | os.PathLike[str]) -> "Model":
        """Another Model, with the weights of a file or of its bytes. Needs `weights="safetensors"` or `"dat"`."""
        return Model(self.folder, Path(source).read_bytes() if isinstance(source, str | os.PathLike) else bytes(source))

    def set_threads(self, count: int) -> None:
        """Needs `threads=True`."""
        function = self._optional_function("threads", "set_threads", ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
        with self._lock:
            if function(self._session, count) != 0:
                raise self._last_error()

    def profile(self) -> str:
        """The time that each step has taken since the last report. Needs `profile=True`."""
        function = self._optional_function("profile", "profile", ctypes.c_char_p, ctypes.c_void_p)
        with self._lock:
            return str(function(self._session), errors="replace")

    def __reduce__(self) -> tuple[type["Model"], tuple[Path, bytes | None]]:
        return Model, (self.folder, self._weights)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name}: {port.dtype}[{', '.join(map(str, port.shape))}]" for port in ports)
            for ports in (self.inputs, self.outputs)
        )
        return f"<sofie_gen.Model ({inputs}) -> ({outputs})>"

    def _evaluate(self, inputs: tuple[ArrayLike, ...], named: dict[str, ArrayLike]) -> tuple[NDArray[Any], ...]:
        by_name = [port.name for port in self.inputs[len(inputs) :]]
        if len(inputs) > len(self.inputs) or named.keys() != set(by_name):
            raise TypeError(
                f"the inputs are {[port.name for port in self.inputs]}, "
                f"but {len(inputs)} came by position and {list(named)} by name"
            )
        arrays = list(map(as_input, [*inputs, *(named[name] for name in by_name)], self.inputs))
        with self._lock:
            for tensor, array, code in zip(self._arguments, arrays, self._input_codes, strict=True):
                tensor.data, tensor.type, tensor.rank = array.ctypes.data, code, array.ndim
                tensor.shape[: array.ndim] = array.shape
            if self._run(self._session, self._arguments, self._results) != 0:
                raise self._last_error()
            return tuple(map(copy_output, self._results, self.outputs))

    def _function(self, name: str, result: Any, *parameters: Any) -> Any:
        return ctypes.CFUNCTYPE(result, *parameters)((f"sofie_{NAME}_{name}", self._library))

    def _optional_function(self, option: str, name: str, *types: Any) -> Any:
        try:
            return self._function(name, *types)
        except AttributeError:
            raise Error(f"{name} needs a model that was compiled with {option}=True") from None

    def _last_error(self) -> Error:
        return Error(self._function("error", ctypes.c_char_p)().decode(errors="replace"))
