import numpy as np

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import normal, with_model, with_models


def as_pairs(z):
    return np.stack([z.real, z.imag], -1)


@with_models(
    {
        "DFT": variants(
            "double[N,L,2] x, int64 length, int64 axis",
            "DFT(x, length, axis)",
            "DFT<inverse = 1>(x)",
            "DFT<inverse = 1, onesided = 1>(x, length)",
            output="double",
        )
    }
)
def test_any_length_and_a_run_time_axis(model):
    for extent, length, axis in (1, 1, 1), (16, 64, -2), (90, 35, 1), (13, 8, 0):
        x = normal(3, extent, 2, dtype=np.float64)
        z = x[..., 0] + 1j * x[..., 1]
        expected = [
            as_pairs(np.fft.fft(z, length, axis % 3)),
            as_pairs(np.fft.ifft(z)),
            np.fft.irfft(z, length)[..., None],
        ]
        model.check(x, length, axis, expected=expected, rtol=0, atol=1e-12)
    model.assert_throws(x, 0, 1, words="length is 0, but must be positive")
    model.assert_throws(x, 4, -1, words="axis -1 is not a signal axis")


@with_models(
    {
        "STFT": variants(
            "float[N,L,1] x, int64 step",
            "STFT(x, step, window)",
            "STFT(x, five, window)",
            weights={"five": np.int64(5), "window": normal(12)},
        )
    }
)
def test_frames_by_fft_and_by_convolution(model):
    for length in 41, 12, 11, 0:
        x = normal(2, length, 1)
        frames = x[:, np.arange(0, length - 11, 5)[:, None] + np.arange(12), 0]
        model.check(x, 5, expected=[as_pairs(np.fft.rfft(frames * normal(12)))] * 2)
    model.assert_throws(x, 0, words="a step of 0")


@with_model("""g (int64 size, int64 length, int64 rate, float low, float high)
    => (float[] hann, double[] hamming, float[] blackman, float[] mel) {
    hann = HannWindow(size)
    hamming = HammingWindow<periodic = 0, output_datatype = 11>(size)
    blackman = BlackmanWindow(size)
    mel = MelWeightMatrix(size, length, rate, low, high) }""")
def test_tables_of_run_time_size(model):
    model.check(40, 128, 16000, 20, 7600, atol=1e-6)
    model.assert_throws(-1, 128, 16000, 20, 7600, words="a size of -1 is negative")


HAMMING = ["HammingWindow<periodic = 0>(size)", "HammingWindow<periodic = 0, alpha = 0.5, beta = 0.5>(size)"]


@with_models({"variants": variants("int64 size", *HAMMING, opset=29)})
def test_hamming_window_has_other_coefficients_from_opset_29(model):
    model.check(9, expected=[np.hamming(9), np.hanning(9)], atol=1e-6)
