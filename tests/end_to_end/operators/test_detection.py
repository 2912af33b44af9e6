import numpy as np

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models

# Inside, overhanging, tiny, and wholly outside.
BOXES = np.float32([[1, 2, 13, 9], [-4, -3, 20, 7], [5, 5, 5.5, 5.25], [40, 40, 50, 50]])
BINS = "output_height = 2, output_width = 3, spatial_scale = 0.5"


@with_models(
    {
        "RoiAlign": variants(
            "float[N,C,H,W] x, float[R,4] boxes, int64[R] images",
            f"RoiAlign<{BINS}>(x, boxes, images)",
            f'RoiAlign<{BINS}, mode = "max", sampling_ratio = 2, coordinate_transformation_mode = "output_half_pixel">'
            "(x, boxes, images)",
        )
    }
)
def test_regions_are_sampled(model):
    x = normal(2, 3, 6, 8)
    model.check(x, BOXES, [1, 0, 1, 0])
    model.check(x, BOXES[:0], [], expected=[np.zeros((0, 3, 2, 3))] * 2)
    model.assert_throws(x, BOXES, [1, 0, 2, 0], words="RoiAlign")


@with_model("""g (float[N,C,H,W] x, float[R,5] rois) => (float[] y) {
    y = MaxRoiPool<pooled_shape = [2, 3], spatial_scale = 0.5>(x, rois) }""")
def test_regions_are_rounded_to_whole_pixels(model):
    model.check(normal(2, 3, 6, 8), np.column_stack([[1, 0, 1, 0], BOXES]))


@with_model("""g (float[N,B,4] boxes, float[N,C,B] scores, int64[1] limit, float[1] overlap, float[1] least)
    => (int64[] y, int64[] centred) {
    y = NonMaxSuppression(boxes, scores, limit, overlap, least)
    centred = NonMaxSuppression<center_point_box = 1>(boxes, scores, limit, overlap) }""")
def test_suppression_breaks_ties_by_position(model):
    boxes, scores = np.abs(normal(2, 30, 4)), integers(-2, 3, 2, 3, 30)
    for limit in 0, 4, 2**63 - 1:
        model.check(boxes, scores, [limit], [0.2], [0])
    model.check(boxes[:, :0], scores[:, :, :0], [4], [0.2], [0], expected=[np.zeros((0, 3))] * 2)
