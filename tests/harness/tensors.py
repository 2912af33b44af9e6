"""Tensors as shim.hpp and program.hpp exchange them. This needs only NumPy."""

import ctypes
import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from tests.harness.arrays import Array, DType

MAX_RANK = 16


class Tensor(ctypes.Structure):
    """shim::Tensor."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        ("kind", ctypes.c_int64),
        ("item_size", ctypes.c_int64),
        ("rank", ctypes.c_int64),
        ("shape", ctypes.c_int64 * MAX_RANK),
    ]

    @classmethod
    def viewing(cls, array: Array) -> Self:
        shape = (ctypes.c_int64 * MAX_RANK)(*array.shape)
        return cls(array.ctypes.data, ord(array.dtype.kind), array.itemsize, array.ndim, shape)

    def to_array(self, declared: DType) -> Array:
        """C++ does not tell bool from uint8, nor one two-byte float from the other; the declared type does."""
        code = f"{chr(self.kind)}{self.item_size}"
        stands_for = {"bool": "u1", "float16": "V2", "bfloat16": "V2"}
        dtype = declared if stands_for.get(declared.name) == code else np.dtype(code)
        shape = tuple(self.shape[: self.rank])
        size = math.prod(shape) * self.item_size
        return np.frombuffer(ctypes.string_at(self.data, size) if size else b"", dtype).reshape(shape)


def pack_tensors(arrays: Sequence[Array]) -> bytes:
    return b"".join(bytes(Tensor.viewing(array)) + array.tobytes() for array in arrays)


def unpack_tensors(packed: bytes, types: Sequence[DType]) -> list[Array]:
    contents, offset, arrays = ctypes.create_string_buffer(packed), 0, []
    for dtype in types:
        tensor = Tensor.from_buffer_copy(contents, offset)
        offset += ctypes.sizeof(tensor)
        tensor.data = ctypes.addressof(contents) + offset
        arrays.append(tensor.to_array(dtype))
        offset += arrays[-1].nbytes
    return arrays
