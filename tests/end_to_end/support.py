"""What test modules import. conftest.py shows how it is used."""

import zlib
from collections.abc import Sequence

import numpy as np
import onnx
import pytest

from tests.harness.arrays import Tolerance, compare, same_bits
from tests.harness.commands import Failure
from tests.harness.oracle import run_onnx_reference, run_onnx_runtime
from tests.harness.shim import containers, element_type, graph_inputs, passed_as

# The newest that both the onnx package and ONNX Runtime read.
IR_VERSION = 11


def as_declared(given, value):
    """An array of the declared type, a list of those for a sequence, or None."""
    wrappers, tensor = containers(value)
    if given is None:
        return None
    if "sequence" in wrappers and tensor.elem_type:
        return [np.asarray(array, element_type(value)) for array in given]
    return np.asarray(given, element_type(value))


class Model:
    """A graph in ONNX's text syntax, a whole model in it, or a ModelProto; and how to generate it.

    `weights` are added as initializers. `flags` go to sofie-gen. `blas` adds the --blas path. `random` says that two
    runs may differ.
    """

    def __init__(self, source, *, opset=21, ml_opset=3, weights=None, flags=(), blas=False, random=False):
        if isinstance(source, str):
            if not source.lstrip().startswith("<"):
                others = {"ai.onnx.ml": ml_opset, "com.microsoft": 1}
                opsets = {"": opset} | {domain: version for domain, version in others.items() if domain in source}
                imports = ", ".join(f'"{domain}" : {version}' for domain, version in opsets.items())
                source = f"<ir_version: {IR_VERSION}, opset_import: [{imports}]>\n{source}"
            source = onnx.parser.parse_model(source)
        self.proto = onnx.ModelProto()
        self.proto.CopyFrom(source)
        for name, values in (weights or {}).items():
            self.proto.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
        self.flags, self.blas, self.random = tuple(flags), blas, random

    def save(self, path):
        path.write_bytes(self.proto.SerializeToString())
        return path

    def arguments(self, inputs):
        """As arrays of the declared types."""
        declared = [part for value in graph_inputs(self.proto) for part in passed_as(value)]
        return [as_declared(given, value) for given, value in zip(inputs, declared, strict=True)]

    def onnx_runtime(self, *inputs):
        return run_onnx_runtime(self.proto, self.arguments(inputs))


def with_model(source, **options):
    """Gives a test the fixture `model`. The arguments are those of Model."""
    return with_models({"model": Model(source, **options)})


def with_models(models):
    """Runs a test once per Model of a dictionary, whose keys name the runs."""
    return pytest.mark.parametrize("model", models.values(), ids=list(models), indirect=True)


class BuiltModel:
    """A Model with one Session per kernel path. Inputs are given in the graph's order, as arrays, lists or numbers."""

    def __init__(self, model, runners):
        self.proto, self.onnx_runtime = model.proto, model.onnx_runtime
        self._model, self._runners = model, runners

    def run(self, *inputs):
        """The outputs on each path, by the path's name."""
        outputs = {}
        for path, runner in self._runners.items():
            try:
                outputs[path] = runner.run(self._model.arguments(inputs))
            except Failure as failure:
                self._fail(path, inputs, failure)
        if "cuda" in outputs and not same_bits(outputs["cuda"], outputs["cpu"]):
            self._fail("cuda", inputs, "the CPU gives other bits")
        return outputs

    def check(self, *inputs, expected=None, rtol=1e-4, atol=None):
        """`expected` has one entry per output, and comes from ONNX Runtime if it is not given."""
        __tracebackhide__ = True
        if expected is None:
            expected = self.onnx_runtime(*inputs)
        assert isinstance(expected, Sequence), "`expected` is a list with one entry per output"
        expected = [as_declared(*pair) for pair in zip(expected, self.proto.graph.output, strict=True)]
        for path, outputs in self.run(*inputs).items():
            try:
                compare(outputs, expected, Tolerance(rtol, atol))
            except Failure as failure:
                self._fail(path, inputs, failure)

    def check_by_reference(self, *inputs, **tolerances):
        """Against ONNX's reference, for what ONNX Runtime lacks."""
        __tracebackhide__ = True
        self.check(*inputs, expected=run_onnx_reference(self.proto, self._model.arguments(inputs)), **tolerances)

    def assert_throws(self, *inputs, words):
        __tracebackhide__ = True
        for path, runner in self._runners.items():
            with pytest.raises(Failure) as caught:
                runner.run(self._model.arguments(inputs))
            # The evaluator has one exit status for both.
            assert_failure(caught.value, "refused" if path == "evaluator" else "threw", words)

    def _fail(self, path, inputs, failure):
        shapes = [list(getattr(array, "shape", "?")) for array in self._model.arguments(inputs)]
        raise pytest.fail.Exception(f"{path} path, inputs {shapes}: {str(failure)[:3000]}", pytrace=False) from None


def assert_failure(failure, stage, words):
    """`words` is a phrase of the message, or a list of phrases."""
    __tracebackhide__ = True
    missing = [phrase for phrase in ([words] if isinstance(words, str) else words) if phrase not in failure.message]
    if failure.stage != stage or missing:
        pytest.fail(f"expected '{stage}' with {words!r}, got {failure}")


def _generator(*arguments):
    return np.random.default_rng(zlib.crc32(repr(arguments).encode()))


def normal(*shape, seed=0, dtype=np.float32):
    """Normally distributed values that depend only on the arguments."""
    return _generator(shape, seed).normal(size=shape).astype(dtype)


def integers(low, high, *shape, seed=0, dtype=np.int64):
    """Integers from `low` up to but excluding `high` that depend only on the arguments."""
    return _generator(shape, seed).integers(low, high, size=shape).astype(dtype)
