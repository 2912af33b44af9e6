import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import normal, with_model, with_models

WEIGHTS = {"w": normal(6, 4, 3, 2), "grouped": normal(4, 2, 2, 3), "b": normal(4)}


@with_models(
    {
        "Conv": variants(
            "float[N,4,H,W] x",
            "Conv<pads = [2, 0, 1, 3], strides = [2, 1], dilations = [1, 2]>(x, w)",
            'Conv<auto_pad = "SAME_LOWER", strides = [2, 3]>(x, w)',
            'Conv<auto_pad = "SAME_UPPER", group = 2>(x, grouped, b)',
            weights=WEIGHTS,
            blas=True,
        ),
        "ConvTranspose": variants(
            "float[N,4,H,W] x",
            "ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 2], output_padding = [1, 0], group = 2>(x, grouped, b)",
            'ConvTranspose<auto_pad = "SAME_UPPER", strides = [2, 2], dilations = [2, 1]>(x, grouped)',
            'ConvTranspose<auto_pad = "SAME_LOWER", strides = [3, 2]>(x, grouped)',
            weights=WEIGHTS,
            blas=True,
        ),
    }
)
def test_padding_follows_the_extents(model):
    for batch, height, width in (2, 5, 8), (1, 1, 1), (1, 6, 3):
        model.check(normal(batch, 4, height, width))


@with_model(
    """g (float[N,2,L] line, float[3,2,2] w, double[1,1,D,3,3] volume) => (float[] y, double[] z) {
         y = Conv<dilations = [2]>(line, w)
         z = Conv<strides = [2, 1, 1]>(volume, ones) }""",
    weights={"ones": np.ones((1, 1, 1, 3, 3))},
)
def test_other_ranks_and_empty_results(model):
    w, volume = normal(3, 2, 2), normal(1, 1, 5, 3, 3, dtype=np.float64)
    for line in normal(2, 2, 7), normal(0, 2, 7), normal(1, 2, 2):
        y = w[:, :, 0] @ line[:, :, :-2] + w[:, :, 1] @ line[:, :, 2:]
        model.check(line, w, volume, expected=[y, volume[:, :, ::2].sum((3, 4), keepdims=True)])
    model.assert_throws(normal(1, 2, 1), w, volume, words="a window of 3 does not fit into a padded extent of 1")


DEFORMED = "DeformConv<group = 2, offset_group = 2, pads = [1, 0, 0, 1], strides = [1, 2]>(x, grouped, offset, b, mask)"


@with_models(
    {"grouped": variants("float[N,4,H,W] x, float[N,24,P,Q] offset, float[N,12,P,Q] mask", DEFORMED, weights=WEIGHTS)}
)
def test_deformed_taps_are_interpolated(model):
    inputs = {"x": normal(2, 4, 3, 5), "offset": normal(2, 24, 3, 2), "mask": normal(2, 12, 3, 2)}
    model.check(*inputs.values(), expected=ReferenceEvaluator(model.proto).run(None, inputs))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("Conv(x, grouped)", ["has 4 channels, but the weights expect 2", "channels-first"]),
        ("Conv<group = 4>(x, w)", "6 channels do not fall into 4 equal groups"),
        ("Conv<strides = [0, 1]>(x, w)", "'strides' holds 0"),
        ("Conv<pads = [1, 1]>(x, w)", "'pads' has 2 values, but needs 4"),
        ("Conv<kernel_shape = [3, 3]>(x, w)", "2 taps where 'kernel_shape' says 3"),
        ("Conv(x, w, b)", "the bias has the shape [4], but needs [6]"),
        ("ConvTranspose<pads = [9, 0, 9, 0]>(x, grouped)", "an extent of -12"),
    ],
)
def test_bad_convolution(assert_refused, call, words):
    assert_refused(f"g (float[1,4,5,5] x) => (float[] y) {{ y = {call} }}", words, weights=WEIGHTS)
