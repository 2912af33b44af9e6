"""The bounds on statistics are five or more standard errors wide."""

import numpy as np
from pytest import approx

from tests.end_to_end.support import with_model

COUNT = 20_000


@with_model(
    f"""g (float[N] p, float[1,3] logits) => (float[N] u, double[{COUNT}] z, float[N] w, int8[N] b, int32[] classes) {{
        u = RandomUniformLike<low = 2.0, high = 4.0, seed = 1.0>(p)
        z = RandomNormal<shape = [{COUNT}], mean = -1.0, scale = 3.0, dtype = 11>()
        w = RandomNormalLike(p)
        b = Bernoulli<dtype = 3>(p)
        classes = Multinomial<sample_size = {COUNT}>(logits) }}""",
    random=True,
)
def test_distributions(model):
    for u, z, w, b, classes in model.run(np.full(COUNT, 0.2), [[np.log(3), -np.inf, 0]]).values():
        assert 2 <= u.min() < u.max() <= 4
        assert (u.mean(), u.var()) == approx((3, 1 / 3), abs=0.03)
        assert (z.mean(), z.std()) == approx((-1, 3), abs=0.11)
        assert np.mean(np.abs(w) < 1) == approx(0.683, abs=0.02)
        assert b.mean() == approx(0.2, abs=0.02)
        assert np.bincount(classes[0]) / COUNT == approx([0.75, 0, 0.25], abs=0.02)
        assert np.corrcoef([u, np.roll(u, 1), z, w, b]) == approx(np.eye(5), abs=0.04)


@with_model(
    "g (float[N] x, float ratio, bool train) => (float[N] y, bool[N] kept) { y, kept = Dropout(x, ratio, train) }",
    random=True,
)
def test_dropout_trains_only_when_asked(model):
    x = np.ones(COUNT)
    model.check(x, 0.75, False, expected=[x, x])
    for y, kept in model.run(x, 0.75, True).values():
        assert kept.mean() == approx(0.25, abs=0.02)
        assert np.array_equal(y, 4 * kept)
