import numpy as np
import pytest

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models

WEIGHTS = {"s": normal(6), "b": normal(6, seed=1), "m": normal(6, seed=2), "v": normal(6, seed=3) ** 2, "r": normal(5)}
OF_IMAGES = [
    "BatchNormalization<epsilon = 0.01>(x, s, b, m, v)",
    "InstanceNormalization(x, s, b)",
    "GroupNormalization<num_groups = 2>(x, s, b)",
    "LayerNormalization(x, r, r)",
    "RMSNormalization(x, r)",
    "LpNormalization<axis = 1, p = 1>(x)",
    "LpNormalization(x)",
    "MeanVarianceNormalization(x)",
    "LRN<size = 3, alpha = 0.5, beta = 0.6, bias = 2.0>(x)",
]


@with_models({"variants": variants("float[N,6,H,5] x", *OF_IMAGES, opset=23, weights=WEIGHTS)})
def test_images_of_any_size(model):
    for batch, height in ((1, 1), (3, 7)):
        model.check(normal(batch, 6, height, 5), atol=1e-5)


@with_model(
    """g (float[N,6] x) => (float[N,6] y, float[6] mean, float[6] variance) {
        y, mean, variance = BatchNormalization<training_mode = 1, momentum = 0.75>(x, s, b, m, v) }""",
    weights=WEIGHTS,
)
def test_batch_normalization_trains(model):
    model.check(normal(9, 6))


@with_model(
    "g (float[N,2,3] x, float[2,3] w) => (float[N,2,3] y) { y = BatchNormalization<spatial = 0>(x, w, w, w, w) }",
    opset=7,
)
def test_batch_normalization_per_element(model):
    model.check(normal(4, 2, 3), normal(2, 3) ** 2)


@with_model(
    "g (float[N,4] x, float[2] w) => (float[N,4] y) { y = GroupNormalization<num_groups = 2>(x, w, w) }", opset=18
)
def test_group_normalization_of_opset_18_weighs_groups(model):
    model.check([[1, 3, 9, 5]], [2, 3], expected=[[[0, 4, 6, 0]]], atol=1e-4)


@with_model("""g (float16[N,2,2] x, float16[2] w) => (float16[N,2,2] y, float[N,1,1] mean, float[N,1,1] inverse) {
    y, mean, inverse = LayerNormalization<axis = 1>(x, w) }""")
def test_layer_normalization_computes_halves_in_float(model):
    expected = [[[[-1, 2], [1, -2]]], [[[1000]]], [[[1 / 500]]]]
    model.check([[[500, 1500], [1500, 500]]], [1, 2], expected=expected)


LOSSES = [
    "SoftmaxCrossEntropyLoss<ignore_index = -100>(x, t)",
    "SoftmaxCrossEntropyLoss<ignore_index = -100>(x, t, v)",
    'NegativeLogLikelihoodLoss<ignore_index = -100, reduction = "none">(x, t, v)',
]


@with_models(
    {labels: variants(f"float[N,6,M] x, {labels}[N,M] t", *LOSSES, weights=WEIGHTS) for labels in ("int32", "int64")}
)
def test_losses_skip_ignored_labels_and_check_the_others(model):
    x, labels = normal(3, 6, 4), integers(0, 6, 3, 4)
    picked = np.take_along_axis(x, labels[:, None], 1)[:, 0]
    losses = np.log(np.exp(x).sum(1)) - picked
    counts = labels != labels[0, 0]
    weights = WEIGHTS["v"][labels] * counts
    expected = [np.average(losses, weights=counts), np.average(losses, weights=weights), -picked * weights]
    model.check(x, np.where(counts, labels, -100), expected=expected)
    model.assert_throws(x, labels + 6, words="out of range")


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("BatchNormalization(x, s, b, m, r)", "input 'r' has the shape [5], but needs [6]"),
        ("GroupNormalization<num_groups = 4>(x, s, b)", "6 channels do not form 4 equal groups"),
        ("InstanceNormalization(s, s, b)", "input 's' has rank 1, but must have rank 2 or more"),
        ("LpNormalization<p = 3>(x)", "'p' is 3, but must be 1 or 2"),
    ],
)
def test_refusal(assert_refused, node, words):
    assert_refused(variants("float[2,6,3] x", node, weights=WEIGHTS).proto, words)
