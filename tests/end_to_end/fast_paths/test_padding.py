"""Rows that repeat the one before them are skipped, with the bits of a build that computes them all."""

import numpy as np
import pytest

from tests.end_to_end.support import Model, normal
from tests.harness.arrays import Tolerance, compare, same_bits
from tests.harness.backends import Job, compile_together
from tests.harness.commands import QUICK_FLAGS, Compiler, generate
from tests.harness.shim import Signature

pytestmark = pytest.mark.compiled

SLOTS, WIDTH = 70, 48
AXES = "int64[1] one = {1}, int64[1] two = {2}, int64[1] last = {-1}"


def layers(*shapes):
    return {f"w{i}": normal(*shape, seed=i) / np.float32(shape[0] ** 0.5) for i, shape in enumerate(shapes)}


MODELS = {
    "set with a mask": Model(
        f"""g (float[B,N,6] x, float[B,N] mask) => (float[] each, float[] pooled) <{AXES}> {{
              a = MatMul(x, w0)  b = Relu(a)  c = MatMul(b, w1)  d = Add(c, b)  m = Unsqueeze(mask, last)
              each = Mul(d, m)  pooled = ReduceSum(each, one) }}""",
        weights=layers((6, WIDTH), (WIDTH, WIDTH)),
    ),
    "attention with a mask from zeros": Model(
        f"""g (float[B,N,6] x) => (float[] y) <{AXES}, float zero = {{0}}, float hidden = {{-1e9}}> {{
              h = MatMul(x, w0)  q = MatMul(h, w1)  k = Transpose<perm = [0, 2, 1]>(h)  products = MatMul(q, k)
              size = ReduceL1(x, two)  keys = Transpose<perm = [0, 2, 1]>(size)  is_padding = Equal(keys, zero)
              scores = Where(is_padding, hidden, products)  weights = Softmax(scores)  mixed = MatMul(weights, h)
              sum = Add(mixed, h)  y = MatMul(sum, w2) }}""",
        weights=layers((6, WIDTH), (WIDTH, WIDTH), (WIDTH, WIDTH)),
    ),
    "pairs": Model(
        f"""g (float[B,N,6] x) => (float[] y) <{AXES}> {{
              i = Unsqueeze(x, two)  j = Unsqueeze(x, one)  apart = Sub(i, j)
              a = MatMul(apart, w0)  b = Relu(a)  c = MatMul(b, w1)  d = Relu(c)  y = ReduceSum(d, two) }}""",
        weights=layers((6, WIDTH), (WIDTH, WIDTH)),
    ),
    "channels first": Model(
        """g (float[B,6,N] x) => (float[] y) { a = Conv(x, w0)  b = Relu(a)  c = Conv(b, w1)  y = Relu(c) }""",
        weights={"w0": normal(256, 6, 1), "w1": normal(256, 256, 1) / 16},
    ),
    "two parts of one input": Model(
        """g (float[B,N,6] x) => (float[] y) <int64[3] halves = {2, -1, 6}> {
              both = Reshape(x, halves)  first, second = Split<num_outputs = 2>(both)  apart = Sub(first, second)
              a = MatMul(apart, w0)  b = Relu(a)  y = MatMul(b, w1) }""",
        weights=layers((6, WIDTH), (WIDTH, WIDTH)),
    ),
    "gathered rows": Model(
        """g (float[B,N,6] x, int64[E] picks) => (float[] y) <int64[2] rows = {-1, 6}> {
              table = Reshape(x, rows)  picked = Gather(table, picks)
              a = MatMul(picked, w0)  b = Relu(a)  y = MatMul(b, w1) }""",
        weights=layers((6, WIDTH), (WIDTH, WIDTH)),
    ),
}
PLACES = np.arange(SLOTS)
PADDING = {
    "at the end": PLACES >= [[17], [2]],
    "at the start": PLACES < [[55], [30]],
    "scattered": np.array([PLACES % 23 > 3, PLACES % 2 == 0]),
    "all": np.ones((2, SLOTS), bool),
    "none": np.zeros((2, SLOTS), bool),
    "one list": PLACES >= [[9]],
}


def inputs_of(model, is_padding, filler):
    x = np.where(is_padding[..., None], np.asarray(filler, np.float32), normal(*is_padding.shape, 6))
    first, *others = model.proto.graph.input
    given = {"mask": (~is_padding).astype(np.float32), "picks": np.arange(is_padding.size)[::-1].copy()}
    is_channels_first = first.type.tensor_type.shape.dim[1].dim_value == 6
    return [x.transpose(0, 2, 1).copy() if is_channels_first else x, *(given[other.name] for other in others)]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """For each model, its runners with 1 and with 3 threads, and one that skips nothing."""
    folder = tmp_path_factory.mktemp("padding")
    files = [model.save(folder / f"{i}.onnx") for i, model in enumerate(MODELS.values())]

    def runners(thread_counts, *flags):
        jobs = [
            Job(file, Signature.declared(model.proto), ("--threads",), threads=threads)
            for threads in thread_counts
            for file, model in zip(files, MODELS.values(), strict=True)
        ]
        return compile_together(jobs, Compiler(flags=(*QUICK_FLAGS, *flags)), tmp_path_factory.mktemp("built"))

    built = [*runners([1, 3]), *runners([1], "-DSOFIE_NO_SKIP")]
    yield {name: built[i :: len(MODELS)] for i, name in enumerate(MODELS)}
    for runner in built:
        runner.close()


@pytest.mark.parametrize("name", MODELS)
def test_skipping_changes_no_bit(builds, name, tmp_path):
    model, (*skipping, plain) = MODELS[name], builds[name]
    generate(model.save(tmp_path / "model.onnx"), tmp_path / "model.hxx")
    assert "rt::for_distinct_" in (tmp_path / "model.hxx").read_text()
    # Zeros of both signs are equal as numbers, but no repeats.
    both_zeros = np.where(PLACES % 31 < 9, 0.0, -0.0)[:, None]
    for where, is_padding in PADDING.items():
        for filler in 0.0, -0.0, both_zeros, np.nan:
            inputs = inputs_of(model, is_padding, filler)
            expected = plain.run(inputs)
            if filler is not np.nan:
                compare(expected, model.onnx_runtime(*inputs), Tolerance())
            for runner in skipping:
                assert same_bits(runner.run(inputs), expected), (where, filler)
