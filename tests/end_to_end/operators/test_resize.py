import numpy as np
import pytest

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import normal, with_model, with_models

SCALES = {"whole": np.float32([1, 1, 2, 3]), "mixed": np.float32([1, 1, 0.5, 1.7]), "sizes": np.array([3, 7])}
IMAGE = "float[N,2,H,W] x"


@with_models(
    {
        "opset 19": variants(
            IMAGE,
            'Resize(x, "", whole)',
            'Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "ceil">(x, "", whole)',
            'Resize<mode = "linear", coordinate_transformation_mode = "half_pixel_symmetric">(x, "", mixed)',
            'Resize<mode = "cubic", exclude_outside = 1, axes = [2, 3]>(x, "", "", sizes)',
            'Resize<mode = "linear", antialias = 1, axes = [2, 3]>(x, "", "", sizes)',
            opset=19,
            weights=SCALES,
        ),
        "opset 10": variants(IMAGE, "Resize(x, mixed)", 'Resize<mode = "linear">(x, mixed)', opset=10, weights=SCALES),
        "opset 7": variants(IMAGE, "Upsample<scales = [1.0, 1.0, 1.5, 2.0]>(x)", opset=7),
    }
)
def test_extents_may_be_symbolic(model):
    for batch, height, width in (2, 5, 10), (1, 2, 1), (1, 8, 4):
        model.check(normal(batch, 2, height, width))


@with_model("""g (float[L] x, int64[1] size) => (float[] y) {
    y = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "round_prefer_ceil">(x, "", "", size) }""")
def test_a_tie_survives_the_rounding_of_the_scale(model):
    model.check(np.arange(7), [8], expected=[[0, 1, 2, 3, 4, 4, 5, 6]])


@with_model("""g (float[N,L] x, float[2] scales) => (float[] y) { y = Resize<mode = "linear">(x, "", scales) }""")
def test_run_time_scales_keep_rows_apart(model):
    model.check([[0, 4], [np.nan, np.nan]], [1, 2], expected=[[[0, 1, 3, 4], [np.nan] * 4]])
    model.check(np.zeros((0, 2)), [1, 2], expected=[np.zeros((0, 4))])
    for scale in 0, -1, np.nan, 1e30:
        model.assert_throws([[0, 4]], [1, scale], words="a scale must be positive")


@with_model(
    """g (uint8[L] x) => (uint8[] y) { y = Resize<mode = "cubic">(x, "", two) }""", weights={"two": np.float32([2])}
)
def test_integers_round_and_saturate(model):
    model.check([0, 255], expected=[[0, 58, 197, 255]])


@with_model(
    """g (float[L] x, float[1] scale) => (float[] y) {
    y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, "", scale) }"""
)
def test_corners_align_whatever_the_scale(model):
    model.check([0, 1, 2, 3], [0.6], expected=[[0, 3]])
    model.check([0, 1, 2, 3], [1.3], expected=[np.linspace(0, 3, 5)])
    model.check([5, 1, 2, 3], [0.3], expected=[[5]])


@with_model(
    """g (float[1,1,1,2] x) => (float[] y) {
    y = Upsample<height_scale = 1.0, width_scale = 2.0, mode = "bilinear">(x) }""",
    opset=1,
)
def test_the_first_upsample_has_a_scale_for_each_side(model):
    model.check([[[[0, 2]]]], expected=[[[[[0, 1, 2, 2]]]]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("Resize(x)", "exactly one of the inputs scales and sizes"),
        ('Resize<axes = [2]>(x, "", whole)', "the list of scales has the shape [4], but needs [1]"),
        ('Resize<axes = [2, -2]>(x, "", "", sizes)', "names axis 2 twice"),
        ('Resize<mode = "area">(x, "", whole)', "area"),
    ],
)
def test_bad_resize(assert_refused, call, words):
    assert_refused(f"g ({IMAGE}) => (float[] y) {{ y = {call} }}", words, weights=SCALES)
