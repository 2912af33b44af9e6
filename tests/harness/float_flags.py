"""Checks that a run raises no floating-point flag that the model's own operators would not."""

import contextlib
import ctypes
import ctypes.util
import platform
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from tests.harness.arrays import Array
from tests.harness.commands import Failure
from tests.harness.oracle import onnx_runtime_session
from tests.harness.shim import graph_inputs

T = TypeVar("T")

LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
# The flags that programs trap, with their values in <fenv.h>.
IS_X86 = platform.machine() == "x86_64"
FLAGS = {"invalid": 1, "division by zero": 4 if IS_X86 else 2, "overflow": 8 if IS_X86 else 4}


def keeps_to_own_flags(gen_flags: Sequence[str], compiler_flags: Sequence[str]) -> bool:
    """A GPU has no flags, and -ffast-math tells the compiler that nobody looks at them."""
    is_cuda = any(flag.endswith("cuda") for flag in gen_flags)
    return not is_cuda and not {"-ffast-math", "-Ofast"} & set(compiler_flags)


def with_flags(work: Callable[[], T]) -> tuple[T, set[str]]:
    """What `work` gives, and the flags that it raises in this thread."""
    LIBM.feclearexcept(sum(FLAGS.values()))
    result = work()
    return result, {name for name, bit in FLAGS.items() if LIBM.fetestexcept(bit)}


def check_flags(run: Callable[[], list[Array]], model: Path, inputs: Sequence[Array]) -> list[Array]:
    """Gives the outputs of `run`, or fails if it raises a flag that is not the model's own."""
    outputs, raised = with_flags(run)
    require_own_flags(raised, model, inputs, outputs)
    return outputs


def require_own_flags(raised: set[str], model: Path, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
    if raised and (extra := raised - own_flags(onnx.load(model), inputs, outputs)):
        raise Failure("flags", f"raises {', '.join(sorted(extra))}, which the model itself does not")


def own_flags(model: onnx.ModelProto, inputs: Sequence[Array], outputs: Sequence[Array]) -> set[str]:
    """Those of ONNX Runtime, node by node. Where it cannot run the model, any, if some value is not finite."""
    feed = {value.name: array for value, array in zip(graph_inputs(model), inputs, strict=True)}
    with contextlib.suppress(Exception):  # Its exceptions have no other base class.
        session = onnx_runtime_session(model)
        return with_flags(lambda: session.run(None, feed))[1]

    values = [*inputs, *outputs]
    with contextlib.suppress(Exception), np.errstate(all="ignore"):
        by_name = ReferenceEvaluator(model).run(None, feed, intermediate=True)
        values += by_name.values() if isinstance(by_name, dict) else by_name
    floats = (array for array in values if isinstance(array, np.ndarray) and array.dtype.kind in "fV")
    return set() if all(np.isfinite(array).all() for array in floats) else set(FLAGS)
