"""Calls a built model through its C interface."""

import ctypes
import json
import os
import threading
import weakref
from pathlib import Path
from typing import Any

from .command import Error
from .values import CTensor, Port, copy_output, read_port, write_input

NAME, LIBRARY = "model", "libmodel.so"


class Model:
    """One Session of a model that `compile` has built in `folder`.

    Calls release the GIL and take turns. `copy.copy(model)` gives a Session for another thread, with the same weights
    and a copy of any state. A pickled Model works wherever its folder can be read.
    """

    def __init__(self, folder: Path, weights: bytes | None = None, *, _original: "Model | None" = None):
        self.folder, self._weights = folder, weights
        self._library = ctypes.CDLL(str(folder / LIBRARY))
        self._lock = threading.Lock()
        self._run = self._function("run", ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)

        signature = json.loads(self._function("signature", ctypes.c_char_p)().decode(errors="replace"))
        self.inputs = tuple(map(read_port, signature["inputs"]))
        self.outputs = tuple(map(read_port, signature["outputs"]))
        self.metadata: dict[str, str] = signature.get("metadata", {})
        self._arguments, self._results = (CTensor * len(self.inputs))(), (CTensor * len(self.outputs))()
        self._has_states = hasattr(self._library, f"sofie_{NAME}_reset")
        self._is_under_way: bool = _original is not None and _original._is_under_way

        self._session: int | None
        if _original is not None and self._has_states:
            self._session = self._function("copy", ctypes.c_void_p, ctypes.c_void_p)(_original._session)
        elif weights is None:
            files = [os.fsencode(path) for path in folder.iterdir() if path.suffix in (".safetensors", ".dat")]
            self._session = self._function("create", ctypes.c_void_p, ctypes.c_char_p)(next(iter(files), None))
        else:
            create = self._function("create_from_memory", ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)
            self._session = create(weights, len(weights))
        if self._session is None:
            raise self._last_error()
        # Not at exit, when a daemon thread may still be running the model.
        weakref.finalize(self, self._function("destroy", None, ctypes.c_void_p), self._session).atexit = False

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """As `run`, but gives the array itself if there is one output, and otherwise a tuple in the graph's order."""
        outputs = self._evaluate(inputs, named)
        return outputs[0] if len(outputs) == 1 else outputs

    def run(self, /, *inputs: Any, **named: Any) -> dict[str, Any]:
        """Takes the inputs in the graph's order or by name, and gives new arrays by name."""
        return {port.name: array for port, array in zip(self.outputs, self._evaluate(inputs, named), strict=True)}

    def with_weights(self, source: bytes | bytearray | memoryview | str | os.PathLike[str]) -> "Model":
        """Another Model, with the weights of a file or of its bytes. Needs `weights="safetensors"` or `"dat"`."""
        return Model(self.folder, Path(source).read_bytes() if isinstance(source, str | os.PathLike) else bytes(source))

    def reset(self) -> None:
        """Takes the states back to their start. Needs `state`."""
        if not self._has_states:
            raise Error("reset needs a model that was compiled with state={input: output}")
        with self._lock:
            self._function("reset", ctypes.c_int, ctypes.c_void_p)(self._session)
            self._is_under_way = False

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

    def __copy__(self) -> "Model":
        with self._lock:
            return Model(self.folder, self._weights, _original=self)

    def __deepcopy__(self, _memo: object) -> "Model":
        return self.__copy__()

    def __reduce__(self) -> tuple[type["Model"], tuple[Path, bytes | None]]:
        if self._is_under_way:
            raise Error("a pickle cannot hold a model's state; call reset() first, or use copy.copy")
        return Model, (self.folder, self._weights)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(Port.describe, ports)) for ports in (self.inputs, self.outputs))
        return f"<sofie_gen.Model ({inputs}) -> ({outputs})>"

    def _evaluate(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        by_name = [port.name for port in self.inputs[len(inputs) :]]
        if len(inputs) > len(self.inputs) or named.keys() != set(by_name):
            raise TypeError(
                f"the inputs are {[port.name for port in self.inputs]}, "
                f"but {len(inputs)} came by position and {list(named)} by name"
            )
        values = [*inputs, *(named[name] for name in by_name)]
        with self._lock:
            _kept_alive = list(map(write_input, self._arguments, values, self.inputs))
            if self._run(self._session, self._arguments, self._results) != 0:
                raise self._last_error()
            self._is_under_way = self._has_states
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
