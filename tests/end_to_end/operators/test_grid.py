import numpy as np

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import normal, with_model, with_models


@with_models(
    {
        "GridSample": variants(
            "float[N,C,H,W] x, float[N,P,Q,2] grid",
            "GridSample(x, grid)",
            'GridSample<mode = "nearest", padding_mode = "reflection">(x, grid)',
            'GridSample<mode = "cubic", padding_mode = "reflection", align_corners = 1>(x, grid)',
            'GridSample<padding_mode = "border", align_corners = 1>(x, grid)',
        )
    }
)
def test_points_may_lie_far_outside(model):
    model.check(normal(2, 3, 4, 5), 2 * normal(2, 6, 3, 2))
    model.check(normal(1, 1, 2, 2), normal(1, 0, 3, 2))


@with_model("g (float[1,1,L] x, float[1,P,1] grid) => (float[] y) { y = GridSample<align_corners = 1>(x, grid) }")
def test_zero_padding_ignores_what_is_at_the_edge(model):
    model.check([[[1, 3, np.inf]]], [[[-0.5], [5], [-1e30]]], expected=[[[[2, 0, 0]]]])


@with_model("g (float[N,2,3] theta, int64[4] size) => (float[] y) { y = AffineGrid(theta, size) }")
def test_grid_size_is_read_at_run_time(model):
    model.check(normal(2, 2, 3), [2, 1, 3, 4])
    model.assert_throws(normal(2, 2, 3), [3, 1, 3, 4], words="input 'theta' has the shape [2,2,3], but needs [3,2,3]")
