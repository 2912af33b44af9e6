import numpy as np
import pytest

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models

INF, NAN = np.inf, np.nan

FUNCTIONS = [
    *(
        f"{op}(x)"
        for op in [
            "Neg",
            "Abs",
            "Sign",
            "Floor",
            "Ceil",
            "Round",
            "Sqrt",
            "Reciprocal",
            "Exp",
            "Log",
            "Erf",
            "Tanh",
            "Sigmoid",
            "Relu",
        ]
    ),
    *(f"{op}(x)" for op in ["Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"]),
    *(f"{op}(x)" for op in ["Softplus", "Softsign", "Mish", "HardSwish", "Gelu", "Selu"]),
    'Gelu<approximate = "tanh">(x)',
    "Elu<alpha = 0.5>(x)",
    "Celu<alpha = 2.0>(x)",
    "LeakyRelu<alpha = 1.5>(x)",
    "HardSigmoid<alpha = 0.4, beta = 0.3>(x)",
    "ThresholdedRelu<alpha = 0.5>(x)",
    "Shrink<bias = 0.25, lambd = 1.0>(x)",
]


@with_models({"variants": variants("float[N] x", *FUNCTIONS)})
def test_functions_of_floats(model):
    for size in (0, 1, 37):
        model.check(2 * normal(size), atol=1e-6)


@with_models(
    {
        "variants": variants(
            "double[N] x", "Exp(x)", "Log(x)", "Sin(x)", "Softplus(x)", "Swish(x)", output="double", opset=24
        )
    }
)
def test_functions_of_doubles_keep_their_precision(model):
    x = np.linspace(0.1, 9, 5)
    expected = [np.exp(x), np.log(x), np.sin(x), np.logaddexp(x, 0), x / (1 + np.exp(-x))]
    model.check(x, expected=expected, rtol=1e-14, atol=0)


BINARY = ["Add(a, b)", "Sub(a, b)", "Mul(a, b)", "Div(a, b)", "Mod<fmod = 1>(a, b)", "Min(a, b, a)", "Max(b, a)"]


@with_models(
    {
        "float": variants("float[N,M] a, float[K] b", *BINARY, "Mean(a, b, b)", "PRelu(a, b)"),
        "int32": variants("int32[N,M] a, int32[K] b", *BINARY, "Mod(a, b)", "BitwiseXor(a, b)", output="int32"),
    }
)
def test_operands_broadcast_at_run_time(model):
    for rows, columns, length in ((3, 5, 5), (3, 1, 18), (2, 17, 1), (0, 4, 4)):
        model.check(integers(-9, 9, rows, columns), 2 * integers(-4, 4, length) + 1)
    model.assert_throws(np.ones((2, 3)), np.ones(4), words="cannot broadcast")


@with_models(
    {"variants": variants("int64[N] a, int64[N] b", "Add(a, b)", "Div(a, b)", "Mod(a, b)", "Pow(a, b)", output="int64")}
)
def test_integers_wrap_and_never_trap(model):
    lowest, highest = -(2**63), 2**63 - 1
    expected = [[highest, 7, 42], [lowest, 0, 0], [0, 0, 3], [0, 1, 3**39]]
    model.check([lowest, 7, 3], [-1, 0, 39], expected=expected)


@with_models({"variants": variants("float[N] x, float low", "Relu(x)", "Max(low, x)", "Clip(x, low)", "Clip(x)")})
def test_nan_propagates_and_clip_makes_infinity_finite(model):
    top = np.finfo(np.float32).max
    expected = [[NAN, INF, 0], [NAN, INF, 2], [NAN, top, 2], [NAN, top, -top]]
    model.check([NAN, INF, -INF], 2, expected=expected, rtol=0, atol=0)


@with_model("""g (float16[N] x, int32[N] i, float[N] f) => (float16[N] a, int32[N] b, float16[N] c, bool[N] d) {
    a = Pow(x, i)  b = Pow(i, f)
    more = Greater(x, a)  c = Where(more, x, a)
    endless = IsInf<detect_negative = 0>(f)  d = Xor(endless, more) }""")
def test_mixed_types(model):
    expected = [[-8, 0.25, 1.5], [9, 1, 1], [-2, 0.5, 1.5], [True, True, True]]
    model.check([-2, 0.5, 1.5], [3, 2, 1], [2, 0.5, INF], expected=expected)


@with_model("g (float[N,3,2] a, float[3] b) => (float[N,3,2] y) { y = Sub<broadcast = 1, axis = 1>(a, b) }", opset=6)
def test_old_broadcasting_starts_at_an_axis(model):
    a, b = normal(2, 3, 2), normal(3)
    model.check(a, b, expected=[a - b[:, None]])


NEWEST = ["Expm1(x)", "Log1p(x)", "SwiGLU<alpha = 2.0>(x, y)", 'GeGLU<approximate = "tanh">(x, y)', "Mod(x, y)"]


@with_models({"variants": variants("float[N] x, float[M] y", *NEWEST, opset=29)})
def test_functions_of_opsets_28_and_29(model):
    model.check_by_reference([1e-8, -1e-20, -0.75, 0.5, 3, 20], [1, 2, 0.5, -2, -1.25, 3], rtol=1e-5, atol=0)
    model.assert_throws([1, 2], [1], words=["SwiGLU", "input 'y'"])


SOFTMAXES = ["Softmax(x)", "LogSoftmax<axis = 1>(x)", "Hardmax<axis = 1>(x)"]


@with_models({f"opset_{opset}": variants("float[N,M,3] x", *SOFTMAXES, opset=opset) for opset in (11, 13)})
def test_softmax_flattens_only_before_opset_13(model):
    for shape in ((2, 19), (1, 1), (0, 2), (2, 0)):
        model.check(30 * normal(*shape, 3))


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("Add(x, i)", "different types, float and int32"),
        ("Elu(i)", "input 'i' is int32, but must be of a float type"),
        ("And(i, i)", "input 'i' must be bool"),
        ("Clip(x, x)", "input 'x' has the shape [2], but needs [1]"),
        ("Softmax<axis = 1>(x)", "no axis 1"),
    ],
)
def test_refusal(assert_refused, node, words):
    assert_refused(variants("float[2] x, int32[2] i", node).proto, words)
