"""Headers that are optimised as a host program may be: with traps on floating-point flags, or with -ffast-math."""

from contextlib import closing

import numpy as np
import pytest

from tests.end_to_end.contract.examples import weights
from tests.end_to_end.support import BuiltModel, Model, normal
from tests.harness import float_flags
from tests.harness.backends import Job, compile_together
from tests.harness.commands import Compiler, Failure
from tests.harness.shim import Signature
from tests.harness.twins import in_float64

pytestmark = pytest.mark.compiled

# Each result is finite and raises no flag, but careless code would compute 0/0 or overflow on the way, or lose the
# infinities, NaNs and roundings that it depends on.
TEXT = """
    awkward (float[N,M] x, float[1,16,5,5] image)
      => (float[] ratio, float[] whole, float[] powers, float[] units, float[] masked, float[] attended, float[] pooled,
          float[] nearest, int64[] places, int64[] best, float[] normal, float[] unit_rows, float[] features,
          double[] wide)
      <float e = {2.5}, float three = {3}, float zero = {0}, float big = {1e30}, float half = {0.5}, int64[1] k = {3},
       int64[1] last = {1}> {
      size = Abs(x)
      inverse = Reciprocal(x)
      ratio = Div(inverse, size)

      rounded = Round(x)
      is_zero = Equal(rounded, zero)
      guarded = Where(is_zero, three, rounded)
      share = Div(half, guarded)
      tripled = Mul(rounded, three)
      third = Div(tripled, three)
      whole = Floor(third)

      huge = Mul(size, big)
      power = Pow(size, e)
      logarithm = Log(huge)
      area = Asinh(huge)
      angle = Atan(rounded)
      sine = Sin(x)
      powers = Sum(power, logarithm, area, angle, sine, share)

      hundreds = Mul(x, hundred)
      units = Elu(hundreds)

      is_hidden = Less(x, half)
      logits = Where(is_hidden, lowest, x)
      masked = Softmax(logits)

      scores = Where(is_hidden, minus_infinity, x)
      peak = ReduceMax(scores, last)
      is_empty = IsInf(peak)
      pooled = Where(is_empty, zero, peak)
      shifted = Sub(scores, pooled)
      attended = Exp(shifted)

      nearest, places = TopK<largest = 0>(x, k)
      best = ArgMin<axis = 1>(x)

      scale = Mul(x, x)
      normal = MeanVarianceNormalization<axes = [1]>(scale)
      positive = Relu(x)
      unit_rows = LpNormalization(positive)

      convolved = Conv<pads = [1, 1, 1, 1]>(image, filters)
      features = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(convolved)

      doubles = Cast<to = 11>(hundreds)
      squashed = Tanh(doubles)
      wide = Sigmoid(squashed)
    }"""
SCALARS = {"hundred": 100, "lowest": np.finfo(np.float32).min, "minus_infinity": -np.inf}
AWKWARD = Model(TEXT, weights=weights(filters=(19, 16, 3, 3)) | {k: np.float32(v) for k, v in SCALARS.items()})

# As PyTorch exports it: the weights of a query whose keys are all hidden are NaN, until the Where.
BLIND_QUERY = Model(
    """
    blind (float[1,N,4] q, float[1,4,N] k, float[1,N,4] v, bool[1,N,N] is_seen) => (float[] y) <float zero = {0}> {
      mask = Where(is_seen, zero, minus_infinity)
      products = MatMul(q, k)
      scores = Add(products, mask)
      shares = Softmax(scores)
      is_blind = IsNaN(shares)
      kept = Where(is_blind, zero, shares)
      y = MatMul(kept, v)
    }""",
    weights={"minus_infinity": np.float32(-np.inf)},
)


def build(folder, command, *others):
    """The runners of AWKWARD, BLIND_QUERY and the other models."""
    name, *flags = command.split()
    jobs = [
        Job(model.save(folder / f"{index}.onnx"), Signature.declared(model.proto))
        for index, model in enumerate((AWKWARD, BLIND_QUERY, *others))
    ]
    return compile_together(jobs, Compiler(name, (*flags, "-march=native")), folder)


def check_awkward(runner):
    with closing(runner):
        for length in (3, 19, 70):
            x = normal(5, length)
            x[0] = -np.abs(x[0])  # Nothing of this row is seen.
            BuiltModel(AWKWARD, {"tuned": runner}).check(x, normal(1, 16, 5, 5), rtol=1e-3)


BLIND_INPUTS = [normal(1, 5, 4), normal(1, 4, 5), normal(1, 5, 4, seed=1), np.tri(5, k=-1, dtype=bool)[None]]


# The operator tests and the random graphs check the flags with g++, which keeps to them. clang ignores them.
def test_clang_raises_no_flag_on_the_way(tmp_path, monkeypatch):
    # ONNX Runtime does raise some here, so it is no yardstick.
    monkeypatch.setattr(float_flags, "own_flags", lambda *_: set())
    awkward, blind = build(tmp_path, "clang++ -O2")
    check_awkward(awkward)
    with closing(blind), pytest.raises(Failure, match="raises invalid"):
        blind.run(BLIND_INPUTS)


@pytest.mark.parametrize("command", ["g++ -O2 -ffast-math", "clang++ -O2 -ffast-math"])
def test_fast_math_gives_right_results(tmp_path, command):
    doubles = Model(in_float64(BLIND_QUERY.proto))
    awkward, *runners = build(tmp_path, command, doubles)
    check_awkward(awkward)
    for model, runner in zip((BLIND_QUERY, doubles), runners, strict=True):
        with closing(runner):
            BuiltModel(model, {"tuned": runner}).check(*BLIND_INPUTS, expected=BLIND_QUERY.onnx_runtime(*BLIND_INPUTS))
