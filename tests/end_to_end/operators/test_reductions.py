import numpy as np

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models

KINDS = ["Sum", "Prod", "Max", "Min", "Mean", "SumSquare", "L1", "L2", "LogSumExp"]


@with_models(
    {
        dtype: variants(
            f"{dtype}[N,M,K] x", *[f"Reduce{kind}<axes = [-1, 0]>(x)" for kind in kinds], output=dtype, opset=11
        )
        for dtype, kinds in (("float", KINDS), ("int32", KINDS[:-1]))
    }
)
def test_axes_as_an_attribute(model):
    for shape in ((2, 19, 3), (1, 1, 1), (3, 0, 2)):
        model.check(3 * normal(*shape))


RUN_TIME_AXES = ["ReduceMean(x, axes)", "ReduceMax<keepdims = 0>(x, axes)", "ReduceLogSumExp<keepdims = 0>(x, axes)"]


@with_models({"variants": variants("float[N,M,4] x, int64[2] axes", *RUN_TIME_AXES)})
def test_axes_as_a_run_time_input(model):
    x = normal(2, 3, 4)
    for axes in ([0, 1], [-1, 0], [1, 2]):
        model.check(x, axes)
    model.assert_throws(x, [0, 3], words="no axis 3")
    model.assert_throws(x, [2, -1], words="twice")


EDGES = ["ReduceSum(x)", "ReduceProd(x)", "ReduceMax(x)", "ReduceLogSumExp(x)", "ReduceL1<noop_with_empty_axes = 1>(x)"]


@with_models({"variants": variants("float[N] x", *EDGES)})
def test_empty_infinite_and_nan_data(model):
    inf, nan = np.inf, np.nan
    model.check([], expected=[[0], [1], [-inf], [-inf], []])
    model.check([-inf, -inf], expected=[[-inf], [inf], [-inf], [-inf], [inf, inf]])
    model.check([1000, 1000], expected=[[2000], [1e6], [1000], [1000 + np.log(2)], [1000, 1000]])
    model.check([1, nan, -2], expected=[[nan], [nan], [nan], [nan], [1, nan, 2]])


EXTREMES = ["ArgMax(x)", "ArgMin<axis = 1, keepdims = 0>(x)", "ArgMax<axis = -1, select_last_index = 1>(x)"]


@with_models({dtype: variants(f"{dtype}[N,M] x", *EXTREMES, output="int64") for dtype in ("float", "int8")})
def test_ties_go_to_the_first_or_the_last(model):
    for shape in ((5, 21), (1, 1)):
        model.check(integers(-2, 2, *shape))


TOTALS = ["CumSum(x, axis)", "CumSum<exclusive = 1, reverse = 1>(x, axis)", "CumProd<exclusive = 1>(x, axis)"]


@with_models({t: variants(f"{t}[N,M,2] x, int32 axis", *TOTALS, output=t, opset=26) for t in ("float", "uint32")})
def test_running_totals_along_a_run_time_axis(model):
    for shape, axis in (((3, 4, 2), 0), ((3, 4, 2), -2), ((1, 3, 2), 2), ((2, 0, 2), 1)):
        x = integers(1, 5, *shape)
        after = x.sum(axis, keepdims=True) - x.cumsum(axis)
        model.check(x, axis, expected=[x.cumsum(axis), after, x.cumprod(axis) // x])


@with_model(
    """g (int32[N,1] x, int64[2] shape) => (int32[] up, int32[] down, int32[] across)
         <int64 zero = {0}, int64 one = {1}> {
         wide = Expand(x, shape)  up = CumSum(wide, one)  down = CumSum<exclusive = 1, reverse = 1>(wide, one)
         across = CumSum(wide, zero) }"""
)
def test_running_totals_of_repeated_integers(model):
    for rows, columns in (3, 3), (2, 5), (4, 1), (2, 0):
        model.check(integers(1, 9, rows, 1), [1, columns])


@with_models({"variants": variants("float[N,M] x", "LogCumSumExp(x)", "LogCumSumExp<axis = -1>(x)", opset=29)})
def test_running_log_sum_exp(model):
    special = [[-np.inf, -np.inf, 0, np.inf, np.inf], [-200, 100, np.nan, np.inf, 1]]
    # Adding one term at a time in float would drift on the longest.
    for x in (normal(3, 33) * 50, normal(16, 17), np.zeros((1, 30000)), np.zeros((0, 2)), np.array(special)):
        with np.errstate(invalid="ignore"):
            expected = [np.logaddexp.accumulate(x.astype(np.float64), axis) for axis in (0, 1)]
        model.check(x, expected=expected, rtol=2e-6, atol=1e-6)
