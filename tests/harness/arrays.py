"""NumPy arrays on their way into and out of generated code."""

import ctypes
import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.harness.commands import Failure

Array = NDArray[Any]
DType = np.dtype[Any]
Value = Any
"""An Array, a list of them for a sequence, or None for an empty optional."""

# A few units in the last place, since two correct programs round these types at different steps.
LEAST_RTOL = {"float16": 2**-8, "bfloat16": 2**-6}


@dataclass(frozen=True)
class Tolerance:
    """For floats. Integers must match exactly."""

    rtol: float = 1e-3
    """Unless it is 0, the 16-bit floats get at least `LEAST_RTOL`."""
    atol: float | None = None
    """If None, a tenth of `rtol` times the largest expected value, since sums cancel."""
    outliers: float = 0
    """The share of values that may differ, for models in which rounding can swap two neighbours."""


def compare(outputs: Sequence[Value], expected: Sequence[Value], tolerance: Tolerance) -> None:
    if len(outputs) != len(expected):
        raise Failure("wrong", f"{len(outputs)} outputs, expected {len(expected)}")
    for index, (got, want) in enumerate(zip(outputs, expected, strict=True)):
        if difference := _difference(got, want, tolerance):
            raise Failure("wrong", f"output {index} {difference}")


def _layout(value: Value) -> str:
    return "nothing" if value is None else f"{len(value)} tensors" if isinstance(value, list) else "a tensor"


def _difference(got: Value, want: Value, tolerance: Tolerance) -> str | None:
    if _layout(got) != _layout(want):
        return f"is {_layout(got)}, expected {_layout(want)}"
    if want is None or isinstance(want, list):
        return next(
            filter(None, (_difference(a, b, tolerance) for a, b in zip(got or [], want or [], strict=True))), None
        )
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
    if want.dtype.kind == "b":  # NumPy would take any byte but 0 for true.
        got, want = got.view(np.uint8), want.view(np.uint8)
    if want.dtype.kind in "iuO" or want.dtype.name.startswith(("int", "uint")):
        wrong = np.asarray(got != want)
    else:
        rtol = max(tolerance.rtol, LEAST_RTOL.get(want.dtype.name, 0)) if tolerance.rtol else 0
        atol = tolerance.atol
        got, want = got.astype(np.float64), want.astype(np.float64)
        if atol is None:
            atol = tolerance.rtol / 10 * np.abs(want[np.isfinite(want)]).max(initial=0)
        wrong = ~np.asarray(np.isclose(got, want, rtol, atol, equal_nan=True))
    if wrong.sum() <= tolerance.outliers * wrong.size:
        return None
    at = tuple(int(i) for i in np.unravel_index(np.argmax(wrong), wrong.shape))
    return f"differs in {wrong.sum()} of {wrong.size} values, first at {list(at)}: {got[at]}, expected {want[at]}"


def _bits(value: Value) -> object:
    if value is None or isinstance(value, list):
        return value and [_bits(tensor) for tensor in value]
    return value.shape, value.tolist() if value.dtype.kind == "O" else value.tobytes()


def same_bits(first: Sequence[Value], second: Sequence[Value]) -> bool:
    return all(_bits(a) == _bits(b) for a, b in zip(first, second, strict=True))


def fenced(array: Value) -> Value:
    """A read-only copy that ends at an unreadable page, so that writing it or reading past it crashes."""
    if isinstance(array, list):
        return [fenced(tensor) for tensor in array]
    if array is None or array.dtype.kind == "O":
        return array
    size = (array.nbytes // mmap.PAGESIZE + 1) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    copy: Array = pages[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    protect = ctypes.CDLL(None).mprotect
    protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    if protect(pages.ctypes.data, size, mmap.PROT_READ) or protect(pages.ctypes.data + size, mmap.PAGESIZE, 0):
        raise OSError("mprotect failed")
    return copy
