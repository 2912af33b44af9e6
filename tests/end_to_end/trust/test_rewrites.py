"""No rewrite lets a changed rounding reach a step or an edge, or takes digits from a difference of inputs."""

import numpy as np
import pytest

from tests.end_to_end.support import Model, integers, normal, with_models
from tests.harness.commands import SOFIE_GEN, call

pytestmark = pytest.mark.compiled

NUMBERS = "<float zero = {0}, float tiny = {1e-8}, float one = {1}, float three = {3}, float seven = {7}>"
WEIGHTS = {"w": normal(16, 16), "v": normal(16), "u": normal(16, seed=1), "k": normal(16, 16, 3, 3)}


@pytest.fixture
def explained(tmp_path):
    """What --explain says about a graph of x, whose nodes may use NUMBERS and WEIGHTS."""

    def explain(nodes, *flags):
        source = f"g (float[1,16,16,16] x, bool c, int64[40] i) => (float[] y) {NUMBERS} {{ {nodes} }}"
        file = Model(source, weights=WEIGHTS).save(tmp_path / "model.onnx")
        return call("refused", [SOFIE_GEN, file, "-o", tmp_path / "model.hxx", "--explain", *flags])

    return explain


# By the name that --explain gives it: nodes whose result t it would round differently.
REWRITES = {
    "use Winograd's method": "t = Conv<pads = [1, 1, 1, 1]>(x, k)",
    "fold a scale into the weights": "p = MatMul(x, w)  t = Div(p, seven)",
    "add within the product": "p = MatMul(x, w)  q = Add(p, v)  t = Sub(q, u)",
    "simplify a map": "t = Pow(x, three)",
    "multiply before repeating rows": """a = Gather<axis = 2>(x, i)  b = Concat<axis = 3>(a, a)
        ww = Concat<axis = 0>(w, w)  t = MatMul(b, ww)""",
    "merge two linear layers": "p = MatMul(x, w)  t = MatMul(p, w)",
    "fold a scale and shift into the next layer": "h = Softmax(x)  s = Sub(h, v)  t = MatMul(s, w)",
    "multiply after summing rows": """h = Softmax(x)  p = MatMul(h, w)  rows = Constant<value_ints = [2]>()
        t = ReduceSum(p, rows)""",
    "recover a softmax": """last = Constant<value_ints = [3]>()  m = ReduceMax(x, last)  d = Sub(x, m)  e = Exp(d)
        s = ReduceSum(e, last)  t = Div(e, s)""",
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_each_rewrite_asks(explained, rewrite):
    assert "did not" not in explained(f"{REWRITES[rewrite]}  y = Tanh(t)")
    assert f"did not {rewrite}, since its rounding" in explained(f"{REWRITES[rewrite]}  r = Neg(t)  y = Floor(r)")
    assert f"did not {rewrite}, since --as-written" in explained(f"{REWRITES[rewrite]}  y = Tanh(t)", "--as-written")


def test_an_operator_keeps_its_own_arithmetic(explained):
    assert "did not" not in explained("t = LayerNormalization(x, v, u)  y = Floor(t)", "--as-written")


AMPLIFYING = {
    "ceil": "y = Ceil(t)",
    "round": "y = Round(t)",
    "sign": "y = Sign(t)",
    "remainder": "y = Mod<fmod = 1>(t, three)",
    "comparison": "b = Greater(t, one)  y = Cast<to = 1>(b)",
    "selection that jumps": "b = Greater(t, one)  y = Where(b, t, zero)",
    "cast to integer": "n = Cast<to = 6>(t)  y = Cast<to = 1>(n)",
    "cast to bool": "b = Cast<to = 9>(t)  y = Cast<to = 1>(b)",
    "quantiser": "n = QuantizeLinear(t, three)  y = DequantizeLinear(n, three)",
    "ranking": "n = ArgMax(t)  y = Cast<to = 1>(n)",
    "root": "r = Relu(t)  y = Sqrt(r)",
    "logarithm": "r = Abs(t)  s = Add(r, tiny)  y = Log(s)",
    "divisor": "y = Div(x, t)",
    "dividend": "r = Relu(x)  s = Add(r, tiny)  y = Div(t, s)",
    "steep slope": "s = Div(t, tiny)  y = Sigmoid(s)",
    "large factor": "large = Div(one, tiny)  s = Mul(large, t)  y = Clip(s, zero, one)",
    "views": "a = Transpose(t)  b = Concat<axis = 0>(a, a)  g = Gather(b, i)  y = Floor(g)",
    "maximum": "m = MaxPool<kernel_shape = [2, 2]>(t)  y = Floor(m)",
    "into a branch": """y = If(c) <then_branch = a () => (float[] f) { f = Floor(t) },
                                   else_branch = b () => (float[] e) { e = Neg(x) }>""",
    "out of a branch": """r = If(c) <then_branch = a () => (float[] f) { f = Neg(t) },
                                     else_branch = b () => (float[] e) { e = Neg(x) }>  y = Floor(r)""",
    "a loop's later turn": """n = Size(i)  y, z = Loop(n, c, x, t) <body = b (int64 j, bool on, float[] p, float[] q)
                                => (bool more, float[] p2, float[] q2) {
                                more = Identity(on)  p2 = Neg(q)  q2 = Floor(p) }>""",
}
CONTINUOUS = {
    "relu": "y = Relu(t)",
    "leaky relu": "y = LeakyRelu(t)",
    "elu": "y = Elu(t)",
    "selection that meets": "b = Greater(t, zero)  y = Where(b, t, zero)",
    "softsign": "y = Softsign(t)",
    "root away from 0": "s = Mul(t, t)  r = Add(s, one)  y = Sqrt(r)",
    "logarithm away from 0": "e = Exp(t)  r = Add(e, one)  y = Log(r)",
    "a step after the next layer": "p = MatMul(t, w)  y = Floor(p)",
    "a step beside it": "f = Floor(x)  y = Add(t, f)",
}


@pytest.mark.parametrize("use", AMPLIFYING | CONTINUOUS)
def test_what_counts_as_a_step_or_an_edge(explained, use):
    said = explained(f"t = Conv<pads = [1, 1, 1, 1]>(x, k)  {(AMPLIFYING | CONTINUOUS)[use]}")
    assert ("did not use Winograd's method" in said) == (use in AMPLIFYING)


def test_a_convolution_that_counts_stays_exact_whatever_follows(explained):
    said = explained("h = MatMul(x, w)  whole = Round(k)  t = Conv<pads = [1, 1, 1, 1]>(h, whole)  y = ReduceSum(t)")
    assert "did not use Winograd's method, since the weights are whole" in said


def in_both_stores(source, **weights):
    """No rewrite may read the weights of a file, so there it must tell from the graph alone."""
    weights = {name: np.asarray(values, np.float32) for name, values in weights.items()}
    return with_models({s: Model(source, weights=weights, flags=["--weights", s]) for s in ("embed", "safetensors")})


@in_both_stores(
    """g (float[N,4] x) => (float[] y, float[] z) {
         p = Gemm(x, w, b)  q = Add(p, large)  y = Sub(q, large)
         r = MatMul(x, v)  s = Div(r, three)  t = Add(s, large)  z = Sub(t, large) }""",
    w=integers(-5, 5, 4, 3) / 4,
    v=integers(-5, 5, 4, 3, seed=1) / 2,
    b=[0.25, 0.5, 0.75],
    three=3,
    large=[1.5 * 2**23, 0, -1.5 * 2**20],
)
def test_constants_that_round_in_some_columns(model):
    model.check(integers(-20, 20, 100, 4), rtol=0)


@in_both_stores(
    """g (float[N,4] x) => (float[] y, float[] z) {
         h = MatMul(x, w)  p = Gemm(h, u, large)  q = Sub(p, again)  y = Mul(q, scale)
         r = Gemm(h, v, b)  s = Mul(r, scale)  t = Add(s, large)  z = Sub(t, again) }""",
    w=integers(-3, 3, 4, 4) / 2,
    u=integers(-9, 9, 4, 3) / 2,
    v=integers(-9, 9, 4, 3, seed=1) / 2,
    b=[0.25, 0.5, 0.75],
    scale=[0.5, 2, 4],
    large=[1.5 * 2**23] * 3,
    again=[1.5 * 2**23] * 3,
)
def test_sums_that_round_and_look_like_a_batch_normalisation(model):
    model.check(integers(-20, 20, 100, 4), rtol=0)


@in_both_stores(
    """g (float[N,4] x) => (float[] y, float[] z) {
         p = MatMul(x, w)  h = Relu(p)  q = Add(h, large)  r = Sub(q, large)  y = MatMul(r, u)
         s = Gemm(h, w, large)  t = Sub(s, again)  z = MatMul(t, v) }""",
    w=integers(-9, 9, 4, 4) / 8,
    u=normal(4, 3),
    v=normal(4, 2),
    large=[1.5 * 2**23] * 4,
    again=[1.5 * 2**23] * 4,
)
def test_sums_that_round_before_a_layer(model):
    model.check(integers(-20, 20, 100, 4))


@with_models(
    {
        name: Model(
            f"""g (float[N,4] x) => (float[] y) {{
                {raised}  c = Clip(raised, low, high)  r = Sub(c, again)  y = MatMul(r, u) }}""",
            weights={
                name: np.float32(values)
                for name, values in {
                    "w": integers(-9, 9, 4, 4) / 8,
                    "u": normal(4, 3),
                    "large": [1.5 * 2**23] * 4,
                    "again": [1.5 * 2**23] * 4,
                    "low": 1.5 * 2**23 - 8,
                    "high": 1.5 * 2**23 + 7,
                }.items()
            },
            flags=["--weights", "safetensors"],
        )
        for name, raised in {
            "bias": "raised = Gemm(x, w, large)",
            "map": "p = MatMul(x, w)  a = Abs(p)  raised = Add(a, large)",
        }.items()
    }
)
def test_sums_that_round_and_are_clipped_before_a_layer(model):
    model.check(integers(-20, 20, 100, 4))


@with_models(
    {
        name: Model(
            f"""g (float[N,4] x) => (float[] y) {{
                raised = Gemm(x, w, large)  {between}  r = Sub(c, again)  y = MatMul(r, u) }}""",
            weights={
                "w": np.float32(integers(-9, 9, 4, 4) / 8),
                "u": normal(4, 3),
                "large": np.full(4, 1.5 * 2**23, np.float32),
                "again": np.full(4, 1.5 * 2**23 * scale, np.float32),
                "scale": np.full(4, scale, np.float32),
            },
            flags=["--weights", "safetensors"],
        )
        for name, between, scale in [
            ("relu", "c = Relu(raised)", 1),
            ("leaky", "c = LeakyRelu(raised)", 1),
            ("scaled", "a = Relu(raised)  c = Mul(a, scale)", 0.25),
        ]
    }
)
def test_sums_that_round_and_pass_an_activation_before_a_layer(model):
    model.check(integers(-20, 20, 100, 4))


def test_a_batch_normalisation_after_an_activation_folds_with_a_weight_file(tmp_path):
    source = """g (float[N,16] x) => (float[] y) {
        p = Gemm(x, w, b)  h = Relu(p)  n = BatchNormalization(h, v, u, mean, v)  y = MatMul(n, last) }"""
    weights = WEIGHTS | {"b": normal(16, seed=2), "mean": normal(16, seed=3), "last": normal(16, 4)}
    file = Model(source, weights=weights).save(tmp_path / "model.onnx")
    ir = call("refused", [SOFIE_GEN, file, "-o", tmp_path / "model.hxx", "--weights", "safetensors", "--print-ir"])
    assert ir.count("float[N,16] = ") == 1


def test_a_batch_normalisation_folds_with_a_weight_file(tmp_path):
    source = """g (float[1,16,8,8] x) => (float[] y) {
        h = Conv(x, k)  c = Conv(h, k, v)  n = BatchNormalization(c, v, u, u, v)  y = Relu(n) }"""
    file = Model(source, weights=WEIGHTS).save(tmp_path / "model.onnx")
    ir = call("refused", [SOFIE_GEN, file, "-o", tmp_path / "model.hxx", "--weights", "safetensors", "--print-ir"])
    assert "bias, clamp 0 inf" in ir and "addend" not in ir


@in_both_stores(
    """g (float[N,3] x, float[N,2] f, int64[E] from, int64[E] to) => (float[] y, float[] z) {
         scaled = Mul(x, half)  a = Gather(scaled, from)  b = Gather(scaled, to)  d = Sub(b, a)
         ends = Concat<axis = 1>(a, d)  y = MatMul(ends, w)
         h = MatMul(f, embedding)  both = Concat<axis = 1>(h, x)  c = Gather(both, from)  n = Gather(both, to)
         e = Sub(n, c)  mixed = Concat<axis = 1>(e, c)  z = MatMul(mixed, v) }""",
    half=0.5,
    w=np.concatenate([1e-7 * normal(3, 8), normal(3, 8, seed=1)]),
    embedding=normal(2, 4),
    v=np.concatenate([normal(11, 8), 1e-7 * normal(3, 8)]),
)
def test_differences_of_hits_far_from_the_origin(model):
    model.check(1e6 + normal(20, 3), normal(20, 2), integers(0, 20, 90), integers(0, 20, 90, seed=1))


@in_both_stores(
    """g (float[1,N,2] x) => (float[] y, float[] z) <float fixed = {0.3}> {
         d = MatMul(x, w)  y = Mul(d, scale)  e = MatMul(x, batched)  z = Mul(e, fixed) }""",
    w=[[1, -1], [-1, 1]],
    batched=[[[1, -1, 2], [-1, 1, -2]], [[4, 1, 2], [-4, -1, -2]]],
    scale=0.3,
)
def test_a_difference_that_weights_take(model):
    model.check(1e6 + normal(1, 20, 2))
