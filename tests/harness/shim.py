"""Compiles generated headers into a shared library, and calls their Sessions through it."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from onnx.helper import tensor_dtype_to_np_dtype

from tests.harness.arrays import DType, Value
from tests.harness.commands import Compiler, Failure
from tests.harness.encoded import from_tensor, is_narrow, to_tensor
from tests.harness.tensors import Tensor

CPP_TYPES = {"float32": "float", "float64": "double", "bool": "std::uint8_t"} | {
    f"{sign}int{bits}": f"std::{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
WHOLE_BYTE_NUMBERS = {
    onnx.TensorProto.DataType.Value(name)
    for name in ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}

# Both give an exception's text, or null.
ENTRY_POINTS = """
extern "C" const char* create_{name}(void** handle) try {{
  auto* session = new SOFIE_{name}::Session;
  {setup}
  *handle = session;
  return nullptr;
}} catch (const std::runtime_error& error) {{ return shim::keep(error.what()); }}

extern "C" const char* run_{name}(void* handle, [[maybe_unused]] const shim::Tensor* in, shim::Tensor* out,
                                  long repeats) try {{
  while (repeats--) {{
    const auto& [{outputs}] = static_cast<SOFIE_{name}::Session*>(handle)->{call}{inputs});
    {describe}
    __asm__ volatile("" ::: "memory");
  }}
  return nullptr;
}} catch (const std::runtime_error& error) {{ return shim::keep(error.what()); }}
"""


def graph_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """The inputs that are arguments, and not weights."""
    weights = {tensor.name for tensor in model.graph.initializer}
    weights |= {sparse.values.name for sparse in model.graph.sparse_initializer}
    return [value for value in model.graph.input if value.name not in weights]


def has_plain_tensors(model: onnx.ModelProto) -> bool:
    """Whether its inputs and outputs are all tensors of whole-byte numbers."""
    ports = [*model.graph.input, *model.graph.output]
    return all(value.type.tensor_type.elem_type in WHOLE_BYTE_NUMBERS for value in ports)


def passed_as(value: onnx.ValueInfoProto) -> list[onnx.ValueInfoProto]:
    """An input as it is or, for a map, its keys and its values."""
    if not value.type.HasField("map_type"):
        return [value]
    types = value.type.map_type.key_type, value.type.map_type.value_type.tensor_type.elem_type
    return [onnx.helper.make_tensor_value_info(value.name, element, [None]) for element in types]


def containers(value: onnx.ValueInfoProto) -> tuple[list[str], onnx.TypeProto.Tensor]:
    """ "optional" and "sequence" as far as it is those, and the tensor within."""
    found, inner = [], value.type
    for kind in ("optional", "sequence"):
        if inner.HasField(f"{kind}_type"):
            found.append(kind)
            inner = getattr(inner, f"{kind}_type").elem_type
    return found, inner.tensor_type


def element_type(value: onnx.ValueInfoProto) -> DType:
    """Float where there is no tensor within, which is right for a ZipMap."""
    return np.dtype(tensor_dtype_to_np_dtype(containers(value)[1].elem_type or onnx.TensorProto.FLOAT))


@dataclass(frozen=True)
class Signature:
    inputs: list[tuple[DType, int]]
    """Element types and ranks."""
    outputs: list[DType]
    containers: Sequence[list[str]] = ()
    """Of the inputs, if any is more than a tensor."""

    @classmethod
    def declared(cls, model: onnx.ModelProto) -> Self:
        passed = [part for value in graph_inputs(model) for part in passed_as(value)]
        inputs = [(element_type(value), len(value.type.tensor_type.shape.dim)) for value in passed]
        outputs = [element_type(value) for value in model.graph.output]
        return cls(inputs, outputs, [containers(value)[0] for value in passed])

    @classmethod
    def like(cls, inputs: Sequence[Value], outputs: Sequence[Value]) -> Self:
        return cls([(array.dtype, array.ndim) for array in inputs], [array.dtype for array in outputs])


def entry_points(name: str, signature: Signature, setup: str = "", stream: str = "", method: str = "run") -> str:
    """The C++ through which `Session` calls the header `name`. `setup` may use the pointer `session`.

    With a `stream`, it calls `run_device`.
    """

    def argument(i: int, dtype: DType, rank: int) -> str:
        element = "std::uint8_t" if is_narrow(dtype) else CPP_TYPES.get(dtype.name)
        held = "std::string" if dtype.kind == "O" else "void"
        if wrappers := signature.containers and signature.containers[i]:
            content = f"shim::{'Sequence' if 'sequence' in wrappers else 'Given'}<{held}>"
            return f"shim::unless_absent<{content}>(in[{i}])" if "optional" in wrappers else f"{content}(in[{i}])"
        data = f"static_cast<const {element}*>(in[{i}].data)" if element else f"shim::AnyPointer{{in[{i}].data}}"
        if dtype.kind == "O":
            data = f"shim::Given<{held}>(in[{i}]).data()"
        extents = ", ".join(f"in[{i}].shape[{axis}]" for axis in range(rank))
        return f"{{{data}, {{{extents}}}}}"

    outputs = range(len(signature.outputs))
    return ENTRY_POINTS.format(
        name=name,
        setup=setup,
        call=f"{method}_device({stream}{', ' if signature.inputs else ''}" if stream else f"{method}(",
        inputs=", ".join(argument(i, *declared) for i, declared in enumerate(signature.inputs)),
        outputs=", ".join(f"y{i}" for i in outputs),
        describe=" ".join(f"shim::describe(y{i}, out[{i}]);" for i in outputs),
    )


def source_text(shims: dict[str, str]) -> str:
    """`shims` has the code that calls each header, by name. The headers come first, so that they get no help."""
    includes = [*(f"{name}.hxx" for name in shims), "tests/harness/shim.hpp"]
    return "".join(f'#include "{header}"\n' for header in includes) + "".join(shims.values())


def build_library(compiler: Compiler, text: str, library: Path, link_flags: Sequence[str] = ()) -> Path:
    source = library.with_suffix(".cpp")
    source.write_text(text)
    return compiler.link([compiler.compile(source, "-fPIC")], library, "-shared", *link_flags)


class Session:
    """One model of a library, in this process."""

    def __init__(self, library: Path, name: str, signature: Signature):
        self.library = ctypes.CDLL(str(library))
        self.handle = ctypes.c_void_p()
        self._signature = signature
        create, self._run = self.library[f"create_{name}"], self.library[f"run_{name}"]
        create.restype = self._run.restype = ctypes.c_char_p
        _raise_if_thrown(create(ctypes.byref(self.handle)))

    def bind(self, inputs: Sequence[Value]) -> None:
        """The arrays must be dense. They are not copied."""
        self._kept: list[Any] = []
        self._inputs = (Tensor * len(inputs))(*(to_tensor(value, self._kept) for value in inputs))
        self._outputs = (Tensor * len(self._signature.outputs))()

    def run(self, repeats: int = 1) -> None:
        _raise_if_thrown(self._run(self.handle, self._inputs, self._outputs, ctypes.c_long(repeats)))

    def outputs(self) -> list[Value]:
        return [
            from_tensor(tensor, dtype) for tensor, dtype in zip(self._outputs, self._signature.outputs, strict=True)
        ]


def _raise_if_thrown(message: bytes | None) -> None:
    if message is not None:
        raise Failure("threw", message.decode(errors="replace"))
