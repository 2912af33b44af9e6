"""Values whose rank only a run can tell: after If, Squeeze without axes, and Loop."""

import itertools

import numpy as np
import pytest

from tests.end_to_end.support import Model, normal, with_model, with_models
from tests.harness.commands import BUILD, call

SQUEEZE_IF_ONE = """
    g (float[N,M] x) => (float[{declared}] y) <int64[1] one = {{1}}> {{
      m = Shape<start = 1>(x)
      is_one = Equal(m, one)
      t = If(is_one) <then_branch = a () => (float[] p) {{ p = Squeeze(x, one) }},
                      else_branch = b () => (float[] p) {{ p = Identity(x) }}>
      {rest} }}"""


IN_A_FUNCTION = """
    <ir_version: 10, opset_import: ["" : 21, "local" : 1]>
    g (float[N,M] x) => (float[] y) { t = local.Snug(x)  u = Transpose(t)  y = Flatten<axis = -1>(u) }
    <domain: "local", opset_import: ["" : 21]>
    Snug (x) => (y) {
      one = Constant<value_ints = [1]>()
      m = Shape<start = 1>(x)
      is_one = Equal(m, one)
      y = If(is_one) <then_branch = a () => (float[] p) { p = Squeeze(x, one) },
                      else_branch = b () => (float[] p) { p = Identity(x) }> }"""


@with_models(
    {
        "graph": Model(SQUEEZE_IF_ONE.format(declared="", rest="u = Transpose(t)  y = Flatten<axis = -1>(u)")),
        "function": Model(IN_A_FUNCTION),
    }
)
def test_the_rest_of_the_graph_runs_for_either_rank(model):
    x = normal(3, 2)
    model.check(x, expected=[x.T], rtol=0)
    model.check(x[:, :1], expected=[x[:, :1].T], rtol=0)


@with_model(SQUEEZE_IF_ONE.format(declared="N,M", rest="y = Neg(t)"))
def test_an_output_keeps_its_declared_rank(model):
    model.check(normal(3, 2), expected=[-normal(3, 2)], rtol=0)
    model.assert_throws(normal(3, 1), words="different rank")


def squeezed(result, x):
    """What PyTorch writes for `result = x.squeeze(-1)`."""
    return f"""{result}_extent = Shape<start = -1>({x})
               {result}_is_one = Equal({result}_extent, one)
               {result} = If({result}_is_one) <then_branch = a () => (float[] p) {{ p = Squeeze({x}, last) }},
                                               else_branch = b () => (float[] p) {{ p = Identity({x}) }}>"""


def graph(inputs, *nodes, outputs="float[] y"):
    constants = "int64[1] one = {1}, int64[1] last = {-1}, int64[1] first = {0}"
    return Model(f"g ({inputs}) => ({outputs}) <{constants}> {{ {' '.join(nodes)} }}")


MANY = range(12)
COLUMNS = ", ".join(f"float[2,n{i}] x{i}" for i in MANY)
EACH_SQUEEZED = [squeezed(f"s{i}", f"x{i}") for i in MANY]


@with_models(
    {
        "apart": graph(
            COLUMNS,
            *EACH_SQUEEZED,
            *(f"m{i} = Softmax(s{i})  t{i} = ReduceMax<keepdims = 0>(m{i})" for i in MANY),
            f"y = Sum({', '.join(f't{i}' for i in MANY)})",
        ),
        "added up": graph(
            COLUMNS,
            *EACH_SQUEEZED,
            "t0 = Identity(s0)",
            *(f"t{i} = Add(t{i - 1}, s{i})" for i in MANY[1:]),
            f"y = Flatten<axis = -1>(t{MANY[-1]})",
        ),
    }
)
def test_many_squeezes_each_take_their_own_branch(model):
    for widths in [1] * 12, [2] * 12, [1, 2] * 6, [1] * 11 + [2], [2] + [1] * 11:
        model.check(*(normal(2, width, seed=i) for i, width in enumerate(widths)))


@with_models(
    {
        "chain": graph(
            "float[2,a,b,c,d,e] s0",
            *(squeezed(f"s{i + 1}", f"s{i}") for i in range(5)),
            "m = Softmax(s5)  sizes = Shape(m)  flat = Flatten<axis = 1>(m)  y = Reshape(flat, last)",
            outputs="float[] y, int64[] sizes",
        )
    }
)
def test_squeezes_of_one_tensor(model):
    for kept in range(6):
        model.check(normal(2, *[2] * kept, *[1] * (5 - kept)))


JOINED = f"joined = Concat<axis = 0>({', '.join(f's{i}' for i in MANY)})  y = Reshape(joined, last)"


@with_models({"joined": graph(COLUMNS, *EACH_SQUEEZED, JOINED)})
def test_many_squeezes_meet_in_one_node(model):
    for width in 1, 3:
        model.check(*(normal(2, width, seed=i) for i in MANY), rtol=0)
    model.assert_throws(*(normal(2, 1 + i // 11) for i in MANY), words="more than 8 decisions at once")


@with_model(
    """g (float[N,M,1,3] x) => (float[] y, int64[] sizes) <int64[1] all = {-1}> {
         s = Squeeze(x)  m = Softmax<axis = 0>(s)  y = Reshape(m, all)  sizes = Shape(s) }"""
)
def test_squeeze_drops_the_extents_that_are_one_in_this_run(model):
    for n, m in itertools.product((1, 2), (1, 4)):
        model.check(normal(n, m, 1, 3))


@with_model(
    """g (float[N,3,1] x, float[3,N,1] z) => (float[N,3] same, float[N,3] down, float[] spread) {
         s = Squeeze(x)  same = Tanh(s)  down = Softmax<axis = 0>(s)  t = Squeeze(z)  spread = Add(t, w) }""",
    weights={"w": normal(3, 3)},
)
def test_outputs_keep_an_axis_that_squeeze_drops(model):
    model.check(normal(3, 3, 1), normal(3, 3, 1, seed=1))
    inputs = normal(1, 3, 1), normal(3, 1, 1)
    same, down, spread = model.onnx_runtime(*inputs)
    model.check(*inputs, expected=[same[None], down[None], spread])


@with_model("g (float[N,1,3] x) => (float[] y) { s = Squeeze(x)  y = Gemm(s, w) }", weights={"w": normal(3, 2)})
def test_a_squeezed_batch_that_no_longer_fits_throws(model):
    model.check(normal(2, 1, 3))
    model.assert_throws(normal(1, 1, 3), words=["the extent N is 1", "Gemm"])


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("nodes", "branches"),
    [
        ("s = Squeeze(x)  p = MatMul(s, w)  q = Add(p, b)  y = Softmax(q)", False),
        ("s = Squeeze(x)  y = Softmax<axis = 0>(s)", True),
    ],
)
def test_there_is_a_branch_only_where_the_rank_matters(tmp_path, nodes, branches):
    model = Model(f"g (float[N,1,3] x) => (float[] y) {{ {nodes} }}", weights={"w": normal(3, 2), "b": normal(2)})
    text = call("refused", [BUILD / "sofie-gen", "inspect", model.save(tmp_path / "model.onnx")])
    assert (" if -> " in text) == branches


@with_model(
    """g (float[T,N,3] x) => (float[] y, int64[] sizes) <int64[1] all = {-1}, int64 trips = {4}, bool yes = {1}> {
         rows = Loop(trips, yes) <body = b (int64 i, bool c) => (bool d, float[] s) {
           d = Identity(c)  row = Gather(x, i)  s = Squeeze(row) }>
         m = Softmax<axis = 1>(rows)  y = Reshape(m, all)  sizes = Shape(rows) }"""
)
def test_a_squeeze_in_a_loop_decides_the_rank_of_its_results(model):
    for n in 1, 2:
        model.check(normal(4, n, 3))


TOTALS = """g (float[N,4] x, int64 trips, float limit) => (float[] y, float[] lagging, float[] sums)
            <float zero = {{0}}, bool yes = {{1}}, int64[1] all = {{-1}}> {{
              total, before, sums = Loop(trips, yes, zero, zero) <body =
                b (int64 i, bool c, float[] t, float[] p) => (bool d, float[] u, float[] q, float[] s) {{
                  row = Gather(x, i)  u = Add(t, row)  q = Identity(t)  s = Neg(u)
                  most = ReduceMax<keepdims = 0>(u)
                  d = {condition} }}>
              y = Reshape(total, all)  lagging = Reshape(before, all) }}"""


@with_models(
    {
        "counted": Model(TOTALS.format(condition="Identity(c)")),
        "conditional": Model(TOTALS.format(condition="Less(most, limit)")),
    }
)
def test_carried_values_gain_their_ranks_in_the_first_iterations(model):
    x = np.abs(normal(5, 4)) + 1
    for trips, limit in (5, 100), (2, 100), (1, 100), (5, 0), (5, 6):
        model.check(x, trips, limit)
    model.check(x, 0, 100, expected=[[0], [0], np.zeros((0, 4))])
