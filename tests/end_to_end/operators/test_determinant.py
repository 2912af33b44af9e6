import numpy as np

from tests.end_to_end.support import normal, with_model


@with_model("g (float[N,R,C] x) => (float[N] y) { y = Det(x) }")
def test_determinant(model):
    for x in normal(3, 7, 7), normal(2, 1, 1), normal(2, 0, 0), normal(0, 2, 2):
        model.check(x, expected=[np.linalg.det(x)])
    model.check([[[0, 1], [1, 0]], [[0, 1], [0, 2]], [[0, 1], [np.nan, 2]]], expected=[[-1, 0, np.nan]])
    model.assert_throws(normal(1, 2, 3), words="has the shape [1,2,3], but needs [1,2,2]")
