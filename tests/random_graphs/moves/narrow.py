"""Products, convolutions and tables whose weights are large enough to stay in fewer than 32 bits."""

import math

import numpy as np
from onnx import TensorProto

from tests.random_graphs.draft import Draft, need
from tests.random_graphs.graph import Tensor, fixed
from tests.random_graphs.moves.products import finished, has_columns, projected
from tests.random_graphs.moves.registry import move

ENOUGH_WEIGHTS = 32 * 1024


def narrow_weights(g: Draft, shape: list[int], outputs_axis: int) -> Tensor:
    """Integers take their whole range, or half a byte's, and so do the zero points."""
    depth = math.prod(shape) // shape[outputs_axis]
    numbers = np.random.default_rng(g.getrandbits(64))
    if g.chance(0.3):
        halves = g.constant(numbers.normal(size=shape) / math.sqrt(depth), np.float16)
        return g.op("Cast", halves, to=TensorProto.FLOAT)

    dtype, count = g.choice([np.int8, np.uint8]), g.choice([16, 256])
    low = -count // 2 if dtype is np.int8 else 0
    scales, attributes = [shape[outputs_axis]], {"axis": outputs_axis}
    if len(shape) == 2 and g.chance(0.5):
        block = g.choice([8, 16, 32, 50])
        scales = [extent if axis == outputs_axis else -(-extent // block) for axis, extent in enumerate(shape)]
        attributes = {"axis": 1 - outputs_axis, "block_size": block}
    elif g.chance(0.3):
        scales = []
    codes, zero_points = (g.constant(numbers.integers(low, low + count, each), dtype) for each in (shape, scales))
    scale = g.constant(numbers.normal(size=scales) / (count * math.sqrt(depth)))
    return g.op("DequantizeLinear", codes, scale, zero_points if g.chance(0.7) else None, **attributes)


@move(1)
def dense_with_narrow_weights(g: Draft) -> Tensor:
    depth = g.randint(130, 400)
    width = ENOUGH_WEIGHTS // depth + g.randint(1, 70)
    x = projected(g, g.pick(has_columns), depth)
    x = g.op("Relu", x) if g.chance(0.5) else x
    if g.chance(0.5):
        return finished(g, g.op("MatMul", x, narrow_weights(g, [depth, width], 1)))
    return finished(g, g.op("MatMul", x, g.op("Transpose", narrow_weights(g, [width, depth], 0))))


@move(1)
def convolution_with_narrow_weights(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank in (3, 4) and fixed(x.shape[1]) and all(map(min, x.shape)))
    axes, channels = x.rank - 2, g.randint(60, 100)
    x = g.op("Conv", x, g.weight(channels, fixed(x.shape[1]), *[1] * axes, fan_in=fixed(x.shape[1])))
    need(x.size < 50_000)
    outputs = ENOUGH_WEIGHTS // (channels * 3**axes) + g.randint(1, 70)
    weights = narrow_weights(g, [outputs, channels, *[3] * axes], 0)
    return finished(g, g.op("Conv", x, weights, strides=[2] * axes, pads=[1] * (2 * axes)))


@move(1)
def narrow_table(g: Draft) -> Tensor:
    x, width = g.pick(lambda x: x.rank > 1), g.choice([48, 65, 100])
    rows = 4 * ENOUGH_WEIGHTS // width + 1
    picks = g.input(x.shape[:-1], below=g.always(rows), wraps=True)
    return g.op("Gather", narrow_weights(g, [rows, width], 0), picks)
