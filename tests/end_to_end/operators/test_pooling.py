import numpy as np

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models

PARTIAL = "kernel_shape = [3, 2], strides = [2, 2], pads = [1, 1, 0, 1], ceil_mode = 1"


@with_models(
    {
        "windows": variants(
            "float[N,3,H,W] x",
            f"MaxPool<{PARTIAL}>(x)",
            f"AveragePool<{PARTIAL}>(x)",
            f"AveragePool<{PARTIAL}, count_include_pad = 1>(x)",
            'AveragePool<kernel_shape = [2, 3], strides = [1, 2], auto_pad = "SAME_LOWER">(x)',
            "AveragePool<kernel_shape = [2, 1]>(x)",
            "LpPool<kernel_shape = [2, 2], pads = [0, 1, 0, 0], p = 3>(x)",
            "GlobalAveragePool(x)",
            "GlobalMaxPool(x)",
            "GlobalLpPool(x)",
        )
    }
)
def test_partial_windows_count_only_what_they_cover(model):
    for batch, height, width in (2, 5, 8), (1, 2, 1), (1, 6, 3):
        model.check(normal(batch, 3, height, width))


@with_model("""g (int8[N,2,H,W] x) => (int8[] y, int64[] rows, int8[] z, int64[] columns) {
    y, rows = MaxPool<kernel_shape = [2, 3], pads = [1, 1, 1, 1], strides = [2, 1]>(x)
    z, columns = MaxPool<kernel_shape = [2, 2], dilations = [1, 2], storage_order = 1>(x) }""")
def test_indices_name_the_first_maximum_and_never_padding(model):
    model.check(integers(-2, 1, 2, 2, 5, 4))


@with_model("""g (float[N,C,L] x, int64[N,C,L] i) => (float[] y) {
    y = MaxUnpool<kernel_shape = [2], strides = [2]>(x, i) }""")
def test_unpooling_checks_its_indices(model):
    model.check([[[1, 2], [3, 4]]], [[[1, 2], [4, 7]]], expected=[[[[0, 1, 2, 0], [3, 0, 0, 4]]]])
    model.assert_throws([[[1]]], [[[2]]], words="MaxUnpool")


@with_model("""g (float[1,1,1,1,1,L] x, int64[1,1,1,1,1,L] i, int64[6] shape) => (float[] y) {
    y = MaxUnpool<kernel_shape = [1, 1, 2, 2], strides = [1, 1, 2, 2]>(x, i, shape) }""")
def test_unpooling_counts_its_indices_in_the_output_shape(model):
    x, i, y = (np.array(rows, ndmin=6) for rows in ([3, 4], [1, 7], [[0, 3, 0, 0, 0], [0, 0, 4, 0, 0]]))
    model.check(x, i, y.shape, expected=[y])


OVERHANGING = "kernel_shape = [3], strides = [2], ceil_mode = 1, count_include_pad = 1"


@with_models(
    {"variants": variants("float[1,1,L] x", *(f"AveragePool<{OVERHANGING}, dilations = [{d}]>(x)" for d in (1, 2)))}
)
def test_an_overhang_counts_only_for_dilated_windows(model):
    model.check(np.full((1, 1, 8), 3), expected=[[[[3, 3, 3, 3]]], [[[3, 3, 2]]]])


COL2IM = "Col2Im<pads = [1, 0, 0, 2], strides = [2, 1], dilations = [1, 2]>"


@with_models(
    {
        "Col2Im": variants(
            "float[N,C,L] x, int64[2] image, int64[2] block",
            f"{COL2IM}(x, image, block)",
            f"{COL2IM}(x, image, constant_block)",
            weights={"constant_block": np.array([3, 2])},
        )
    }
)
def test_blocks_may_be_known_only_at_run_time(model):
    model.check(normal(2, 12, 15), [6, 5], [3, 2])
    model.assert_throws(normal(2, 12, 14), [6, 5], [3, 2], words="has the shape [2,12,14], but needs [2,12,15]")


def test_too_many_spatial_axes(assert_refused):
    text = "g (float[1,1,2,2,2,2] x) => (float[] y) { y = MaxPool<kernel_shape = [1, 1, 1, 1]>(x) }"
    assert_refused(text, "4 spatial axes; at most 3")
