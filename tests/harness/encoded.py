"""Strings, narrow numbers, sequences and optionals, as shim.hpp exchanges them. ONNX's own code does the packing."""

import ctypes
import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tests.harness.arrays import DType, Value, fenced
from tests.harness.tensors import MAX_RANK, Tensor

STRINGS, SEQUENCE, NOTHING = map(ord, "OLN")


class Text(ctypes.Structure):
    """shim::Text."""

    _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_int64)]


def is_narrow(dtype: DType) -> bool:
    """Whether it is a float8 or narrower, which NumPy holds in a byte."""
    return dtype.itemsize == 1 and dtype.name not in ("bool", "int8", "uint8")


def to_tensor(value: Value, kept: list[Any]) -> Tensor:
    """What it points to is added to `kept`."""

    def pointing_to(data: Any, kind: int, shape: tuple[int, ...]) -> Tensor:
        kept.append(data)
        return Tensor(ctypes.addressof(data), kind, 0, len(shape), (ctypes.c_int64 * MAX_RANK)(*shape))

    if value is None:
        return Tensor(kind=NOTHING)
    if isinstance(value, list):
        return pointing_to((Tensor * len(value))(*(to_tensor(x, kept) for x in value)), SEQUENCE, (len(value),))
    if value.dtype.kind == "O":
        kept.append(strings := [ctypes.create_string_buffer(text.encode()) for text in value.flat])
        texts = (Text * len(strings))(*(Text(ctypes.addressof(text), len(text) - 1) for text in strings))
        return pointing_to(texts, STRINGS, value.shape)
    tensor = Tensor.viewing(value)
    if is_narrow(value.dtype):
        value = fenced(np.frombuffer(numpy_helper.from_array(value).raw_data, np.uint8))
        tensor.data = value.ctypes.data
    kept.append(value)
    return tensor


def from_tensor(tensor: Tensor, declared: DType) -> Value:
    shape = tensor.shape[: tensor.rank]
    if tensor.kind == NOTHING:
        return None
    if tensor.kind == SEQUENCE:
        return [from_tensor(part, declared) for part in (Tensor * shape[0]).from_address(tensor.data or 0)]
    if tensor.kind == STRINGS:
        texts = (Text * math.prod(shape)).from_address(tensor.data or 0)
        return np.array([ctypes.string_at(text.data, text.size).decode() for text in texts], object).reshape(shape)
    if not is_narrow(declared) or (chr(tensor.kind), tensor.item_size) != ("u", 1):
        return tensor.to_array(declared)
    size = len(numpy_helper.from_array(np.zeros(shape, declared)).raw_data)
    code = helper.np_dtype_to_tensor_dtype(declared)
    return numpy_helper.to_array(TensorProto(dims=shape, data_type=code, raw_data=ctypes.string_at(tensor.data, size)))
