"""Pack, Unpack and DequantizePacked, against ONNX's reference."""

import numpy as np
import pytest
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, with_model, with_models


@with_model(
    """g (uint8[N,M] x, int64 n, int64 m) => (uint8[] a, uint32[] b, uint8[] c, uint8[] x_a, uint8[] x_b, uint8[] x_c) {
        a = Pack<bits = 3>(x)  x_a = Unpack<bits = 3>(a, m)
        b = Pack<radix = 3, group_size = 5, axis = 0, output_type = 12>(x)
        x_b = Unpack<radix = 3, group_size = 5, axis = 0>(b, n)
        c = Pack<radix = 3, group_size = 39>(x)  x_c = Unpack<radix = 3, group_size = 39>(c, m) }""",
    opset=29,
)
def test_codes_cross_the_ends_of_words(model):
    for shape in ((23, 85), (1, 1), (0, 8), (5, 0)):
        model.check_by_reference(integers(0, 3, *shape), *shape)
    model.assert_throws([[3]], 1, 1, words="codes must be below 3")
    model.assert_throws([[1]], 1, 3, words="3 codes take 2 words, but a row has 1")


def dequantised(name, blocks, source):
    elements, _ = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    return f'DequantizePacked<format = "{name}", shape = [{blocks}, {elements}]>({source})'


def random_blocks(name, blocks):
    return integers(0, 256, blocks * GGUF_BLOCK_SIZES[GGUF_FORMATS[name]][1], dtype=np.uint8)


STORED = {f"w{i}": name for i, name in enumerate(GGUF_FORMATS)}
AT_RUN_TIME = ["gguf:q4_k", "gguf:iq2_xxs"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Some random scales are infinite.
@with_models(
    {
        "variants": variants(
            "uint8[N] x0, uint8[M] x1",
            *(dequantised(name, 3, f"x{i}") for i, name in enumerate(AT_RUN_TIME)),
            *(dequantised(name, 8, weight) for weight, name in STORED.items()),
            weights={weight: random_blocks(name, 8) for weight, name in STORED.items()},
            opset=29,
        )
    }
)
def test_every_gguf_format(model):
    model.check_by_reference(*(random_blocks(name, 3) for name in AT_RUN_TIME), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("Pack<bits = 2, radix = 3, group_size = 2>(x)", "either the attribute 'bits', or both"),
        ("Pack<radix = 2, group_size = 63>(x)", "63 digits in base 2 do not fit"),
        ('DequantizePacked<format = "q4_0", shape = [32]>(x)', ["must be one of", "'gguf:q4_0'"]),
        ('DequantizePacked<format = "gguf:q4_0", shape = [2, 16]>(x)', "no whole blocks of 32"),
        ('DequantizePacked<format = "gguf:q4_0", shape = [2, 32]>(x)', "has the shape [18], but needs [36]"),
    ],
)
def test_refusal(assert_refused, node, words):
    assert_refused(variants("uint8[18] x", node, opset=29).proto, words)
