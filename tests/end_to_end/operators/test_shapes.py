"""The operators that reshape, cut, join, pad and generate tensors, and the casts."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.end_to_end.support import Model, normal, with_model, with_models

LOWEST, HIGHEST = -(2**63), 2**63 - 1


@with_model("""
    g (float[N,M,6] x) => (float[] heads, float[] rows, float[] flat, float[] tiled, float[] wide, float[] turned)
      <int64[4] in_heads = {0, 0, -1, 2}, int64[1] rest = {-1}, int64[3] repeats = {2, 1, 3}, int64[2] at = {-1, 1},
       int64[5] spread = {1, 3, 1, 1, 2}, int64[1] last = {-1}> {
      heads = Reshape(x, in_heads)
      m = Shape<start = 1, end = -1>(x)
      by_m = Concat<axis = 0>(rest, m)
      rows = Reshape(x, by_m)
      flat = Flatten<axis = -1>(x)
      tiled = Tile(x, repeats)
      roomy = Unsqueeze(x, at)
      wide = Expand(roomy, spread)
      snug = Squeeze(roomy, last)
      turned = Transpose(snug)
    }""")
def test_symbolic_extents_may_be_zero_or_one(model):
    for n, m in [(2, 3), (1, 1), (0, 2)]:
        x = normal(n, m, 6)
        roomy = x[:, None, :, :, None]
        wide = np.broadcast_to(roomy, (n, 3, m, 6, 2))
        reshaped = [x.reshape(n, m, 3, 2), x.reshape(n * 6, m), x.reshape(n * m, 6)]
        model.check(x, expected=[*reshaped, np.tile(x, (2, 1, 3)), wide, x[:, None].T], rtol=0)


@with_model("g (float[N,6] x, int64[3] shape) => (float[] y) { y = Reshape(x, shape) }")
def test_reshape_by_data(model):
    for shape in [(0, -1, 2), (-1, 0, 2), (2, 3, -1), (24, 1, 1)]:
        model.check(normal(4, 6), shape, rtol=0)
    model.assert_throws(normal(4, 6), (-1, -1, 24), words="only one -1")
    model.assert_throws(normal(4, 6), (5, -1, 1), words="cannot reshape [4,6]")
    model.assert_throws(normal(4, 6), (-2, -12, 1), words="must not be negative")
    model.assert_throws(normal(4, 6), (4, 6, 0), words="no such axis to copy")
    model.assert_throws(normal(0, 6), (2**32, 2**32, 1), words="too large")


@with_model("""g (float[N,1,M] x, int64[2] added, int64[1] removed) => (float[] more, float[] fewer)
               { more = Unsqueeze(x, added)  fewer = Squeeze(x, removed) }""")
def test_axes_by_data(model):
    model.check(normal(2, 1, 3), (4, 0), [1], rtol=0)
    model.check(normal(2, 1, 1), (-4, 2), [-1], rtol=0)
    model.assert_throws(normal(2, 1, 3), (1, -4), [1], words="axis 1 is given twice")
    model.assert_throws(normal(2, 1, 3), (0, 5), [1], words="no axis 5")
    model.assert_throws(normal(2, 1, 3), (0, 1), [0], words="whose extent is 2")


SLICES = [(1, HIGHEST, 1), (0, -1, 1), (-2, 2**31 - 1, 1), (LOWEST, 3, 2), (-1, LOWEST, -1), (HIGHEST, 0, -2)]
SLICES += [(3, 1, 1), (-9, LOWEST, -1), (2, HIGHEST, -1), (0, HIGHEST, HIGHEST), (4, -4, -3)]


def constant_slices():
    outputs = ", ".join(f"float[] y{i}" for i in range(len(SLICES)))
    nodes = " ".join(f"y{i} = Slice(x, start{i}, end{i}, axes, step{i})" for i in range(len(SLICES)))
    weights = {
        f"{name}{i}": [n] for i, s in enumerate(SLICES) for name, n in zip(("start", "end", "step"), s, strict=True)
    }
    return Model(f"g (float[2,N] x) => ({outputs}) {{ {nodes} }}", weights=weights | {"axes": [-1]})


@with_models({"model": constant_slices()})
def test_constant_slices_of_a_symbolic_axis(model):
    for n in (0, 1, 2, 7):
        model.check(normal(2, n), rtol=0)


@with_model("""g (float[N,5] x, int64[1] start, int64[1] end, int64[1] axis, int64[1] step) => (float[] y)
               { y = Slice(x, start, end, axis, step) }""")
def test_slice_by_data(model):
    for (start, end, step), (n, axis) in itertools.product(SLICES, [(3, -1), (0, 0), (7, -2)]):
        model.check(normal(n, 5), [start], [end], [axis], [step], rtol=0)
    model.assert_throws(normal(3, 5), [0], [1], [0], [0], words="a step must not be 0")


@with_model("""g (float[N,2] x, int64[2] sizes) => (float[] a, float[] b, float[] c, float[] swapped) {
                 a, b, c = Split<num_outputs = 3>(x)
                 head, tail = Split(x, sizes)
                 swapped = Concat<axis = -2>(tail, head) }""")
def test_split_and_concat(model):
    model.check(normal(7, 2), (2, 5), rtol=0)
    model.check(normal(6, 2), (0, 6), rtol=0)
    model.assert_throws(normal(6, 2), (1, 6), words="add up to 7, but the extent is 6")
    model.assert_throws(normal(6, 2), (-1, 7), words="must not be negative")


@with_model("""g (float[N,4] x, int64[2] pads, int64[1] axis) => (float[] c, float[] r, float[] e, float[] w)
               <float filler = {1.5}> {
                 c = Pad(x, pads, filler, axis)
                 r = Pad<mode = "reflect">(x, pads, , axis)
                 e = Pad<mode = "edge">(x, pads, , axis)
                 w = Pad<mode = "wrap">(x, pads, , axis) }""")
def test_pad_by_data(model):
    for n, axis, pads in [(3, 0, (1, 2)), (3, -1, (9, 7)), (1, 0, (2, 1)), (3, 1, (-1, 2)), (0, 1, (1, -2))]:
        x = normal(n, 4)
        kept = np.take(x, range(max(-pads[0], 0), x.shape[axis] + min(pads[1], 0)), axis)
        widths = [(0, 0), (0, 0)]
        widths[axis] = np.maximum(pads, 0)
        expected = [np.pad(kept, widths, constant_values=1.5)]
        expected += [np.pad(kept, widths, mode) for mode in ("reflect", "edge", "wrap")]
        model.check(x, pads, [axis], expected=expected, rtol=0)
    model.assert_throws(normal(3, 4), (2**62, 0), [0], words="too large")
    model.assert_throws(normal(0, 4), (1, 0), [0], words="nothing to pad with")
    model.assert_throws(normal(3, 4), (-2, -2), [0], words="remove more than the 3 elements")


@with_model("g (float[N] x) => (float[] y) <int64[2] pads = {3, -3}> { y = Pad(x, pads) }")
def test_a_shift_may_be_longer_than_the_axis(model):
    model.check([1, 2, 3, 4], expected=[[0, 0, 0, 1]], rtol=0)
    model.check([1, 2], expected=[[0, 0]], rtol=0)


@with_model(
    """g (float16[N,4,H,2] x) => (float16[] y) {
         padded = Pad<pads = [0, 0, 1, -1, 0, 0, 0, 1], value = 2.0>(x)
         cut = Slice<starts = [1], ends = [1000], axes = [2]>(padded)
         left, right = Split<axis = 1, split = [1, 3]>(cut)
         joined = Concat<axis = 1>(right, left)
         y = Unsqueeze<axes = [0]>(joined) }""",
    opset=9,
)
def test_attributes_that_later_became_inputs(model):
    model.check(normal(2, 4, 3, 2), rtol=0)


@with_model("""g (float[N,8,H,W] x) => (float[] dcr, float[] crd, float[] back, float[] centred) <int64[2] s = {3, 3}> {
                 dcr = DepthToSpace<blocksize = 2>(x)
                 crd = DepthToSpace<blocksize = 2, mode = "CRD">(x)
                 back = SpaceToDepth<blocksize = 2>(crd)
                 centred = CenterCropPad<axes = [-1, 2]>(x, s) }""")
def test_images(model):
    model.check(normal(2, 8, 2, 6), rtol=0)
    model.check(normal(1, 8, 4, 1), rtol=0)


@with_model("""g (int32[N,M] x, int64 k, float step)
                 => (int32[] lower, double[] eye, int64[] down, float[] up, float[] f)
               <int64 zero = {0}, int64 back = {-2}, float origin = {0}, float one = {1}> {
                 lower = Trilu<upper = 0>(x, k)
                 eye = EyeLike<dtype = 11, k = -1>(x)
                 size = Size(x)
                 down = Range(size, zero, back)
                 limit = Cast<to = 1>(size)
                 up = Range(origin, limit, one)
                 f = Range(one, limit, step) }""")
def test_generators(model):
    for n, m, k, step in [(3, 5, 1, 0.75), (4, 2, -2, -1), (0, 3, 0, -0.25)]:
        model.check(np.arange(1, n * m + 1).reshape(n, m), k, step, rtol=0)
    model.assert_throws(np.ones((2, 2)), 0, 0, words="the step must not be 0")


FLOAT8 = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"]
BELOW_A_BYTE = ["FLOAT6E2M3", "FLOAT6E3M2", "FLOAT4E2M1", "INT4", "UINT2"]
NARROW = [(name, saturate) for name in FLOAT8 for saturate in (1, 0)] + [(name, 1) for name in BELOW_A_BYTE]


def round_trips():
    outputs = ", ".join(f"float[] y{i}" for i in range(len(NARROW)))
    nodes = " ".join(
        f"t{i} = Cast<to = {getattr(TensorProto, name)}, saturate = {saturate}>(x)  y{i} = CastLike(t{i}, x)"
        for i, (name, saturate) in enumerate(NARROW)
    )
    return Model(f"g (float[N] x) => ({outputs}) {{ {nodes} }}", opset=28)


@with_models({"model": round_trips()})
def test_casts_to_narrow_types(model):
    def rounded(x, name, saturate):
        if "INT" in name:
            # Out of range, ONNX's suite expects 0.
            limits, whole = ml_dtypes.iinfo(name.lower()), np.rint(x)
            return np.where((whole >= limits.min) & (whole <= limits.max), whole, 0)
        dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))
        largest = float(ml_dtypes.finfo(dtype).max)
        return (np.clip(x, -largest, largest) if saturate else x).astype(dtype).astype(np.float32)

    # Every float16 has the bits to be a tie, or to lie just beside one, of each of these types.
    x = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    x = x[~np.isnan(x)]
    model.check(x, expected=[rounded(x, *case) for case in NARROW], rtol=0, atol=0)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("s = Constant<value_ints = [4, -1]>()  y = Reshape(x, s)", "cannot reshape [2,3] to [4,1]"),
        ("a = Constant<value_ints = [1]>()  y = Squeeze(x, a)", "cannot remove the axis 1, whose extent is 3"),
        ("y = Transpose<perm = [0, 0]>(x)", "not an order of the axes"),
        ("y, z = Split<axis = 1>(x)", "cannot split 3 elements into 2 equal parts"),
        ("p = Constant<value_ints = [1, 1]>()  y = Pad(x, p)", "2 axes need 4 pads, not 2"),
        ('p = Constant<value_ints = [1, 1, 1, 1]>()  y = Pad<mode = "mirror">(x, p)', "must be one of 'constant'"),
        ("y = Cast<to = 14>(x)", "tensors of complex64 are not supported"),
        ("y = DepthToSpace<blocksize = 2>(x)", "must have rank 4"),
    ],
)
def test_refusals(assert_refused, nodes, words):
    assert_refused(f"g (float[2,3] x) => (float[] y) {{ {nodes} }}", words=words, opset=17)
