"""The layers of a quantised model, and what lies between them."""

import numpy as np

from tests.harness.arrays import Array
from tests.random_graphs.draft import MOST_ELEMENTS, Draft, need
from tests.random_graphs.graph import Tensor, fixed
from tests.random_graphs.moves.products import finished, has_columns
from tests.random_graphs.moves.registry import move
from tests.random_graphs.moves.rows import filled_axis
from tests.random_graphs.moves.windows import is_image, window

Range = tuple[float, Tensor]


def any_range(g: Draft) -> Range:
    """A scale and a zero point, with which some numbers saturate."""
    dtype = g.choice([np.uint8, np.int8])
    zero = np.iinfo(dtype).min + g.choice([0, 1, 101, 128, 128, 255])
    return g.choice([0.0137, 0.031, 0.25]), g.constant(zero, dtype)


def rounded(g: Draft, x: Tensor, within: Range) -> Tensor:
    return g.op("DequantizeLinear", g.op("QuantizeLinear", x, *within), *within)


def between_quantisers(g: Draft, x: Tensor) -> Tensor:
    match g.choice(["function", "gate", "sum", "transpose", "slice", "gather", "concat", "pool", "maximum"]):
        case "function":
            return g.op(g.choice(["Relu", "Neg", "Abs", "LeakyRelu", "Tanh"]), x)
        case "gate":
            return g.op("Mul", x, rounded(g, g.op(g.choice(["Sigmoid", "Relu"]), x), any_range(g)))
        case "sum":
            other = g.op("ReduceMax", x, [g.axis(x)]) if g.chance(0.5) else g.pick(lambda y: y.shape == x.shape)
            return g.op(g.choice(["Add", "Mul"]), x, rounded(g, other, any_range(g)))
        case "transpose":
            return g.op("Transpose", x)
        case "slice":
            return g.op("Slice", x, [1], [1000], [g.axis(x)], [g.choice([1, 2])])
        case "gather":
            return g.op("Gather", x, [0, -1, 0], axis=g.axis(x))
        case "concat":
            return g.op("Concat", x, rounded(g, x, any_range(g)) if g.chance(0.5) else x, axis=g.axis(x))
        case "pool":
            need(is_image(x))
            return g.op("MaxPool", x, **window(g, x))
    return g.op("ReduceMax", x, [g.axis(x)])


@move(10)
def quantised_steps(g: Draft) -> Tensor:
    within = any_range(g)
    y = rounded(g, g.pick(is_image) if g.chance(0.4) else g.pick(), within)
    for _ in range(g.randint(1, 3)):
        within = within if g.chance(0.5) else any_range(g)
        y = rounded(g, between_quantisers(g, y), within)
    return g.op(g.choice(["ReduceSum", "ReduceMean"]), y, [filled_axis(g, y)]) if g.chance(0.3) else y


def dequantised_weights(g: Draft, shape: list[int], axis: int) -> tuple[Tensor, Array]:
    """With their scales. They reach both ends of their type, and may have a scale and a zero point for each output."""
    dtype, outputs = g.choice([np.uint8, np.int8, np.int8]), shape[axis] if g.chance(0.5) else 1
    limits = np.iinfo(dtype)
    middle = limits.min + 128
    codes = g.constant((90 * g.weight(*shape).values[0] + middle).clip(limits.min, limits.max), dtype)
    zeros = g.choices(g.choice([[middle], [middle], [limits.min, middle + 9, limits.max]]), k=outputs)
    scales = np.squeeze(np.array(g.choices([0.00071, 0.0013, 2**-9], k=outputs), np.float32))
    return g.op("DequantizeLinear", codes, g.constant(scales), g.constant(np.squeeze(zeros), dtype), axis=axis), scales


@move(8)
def quantised_layer(g: Draft) -> Tensor:
    within, kind = any_range(g), g.choice(["MatMul", "MatMul", "MatMul", "Conv", "Conv", "Conv", "ConvTranspose"])
    x = rounded(g, g.pick(has_columns if kind == "MatMul" else is_image), within)
    if kind == "ConvTranspose":
        attributes, groups, outputs = window(g, x), 1, g.choice([1, 3, 8, 17])
        need(x.size * outputs < 20_000 * fixed(x.shape[1]))
        w, scales = dequantised_weights(g, [fixed(x.shape[1]), outputs, *attributes["kernel_shape"]], 1)
    elif kind == "Conv":
        attributes, channels = window(g, x), fixed(x.shape[1])
        groups = g.choice([1, 1, channels, g.choice([d for d in range(1, channels + 1) if channels % d == 0])])
        outputs = g.width() if groups == 1 else groups * g.choice([1, 1, 2, 5])
        w, scales = dequantised_weights(g, [outputs, channels // groups, *attributes["kernel_shape"]], 0)
    else:
        outputs = g.width()
        w, scales = dequantised_weights(g, [fixed(x.shape[-1]), outputs], 1)
    need(x.size * outputs < 20 * MOST_ELEMENTS)
    counts = g.constant(3000 * g.weight(outputs).values[0], np.int32)
    whole_bias = g.op("DequantizeLinear", counts, g.constant(scales * np.float32(within[0])), axis=0)
    bias = g.choice([None, g.weight(outputs), whole_bias, whole_bias])
    if kind != "MatMul":
        y = g.op(kind, x, w, bias, group=groups, **attributes)
    else:
        y = g.op("Add", g.op("MatMul", x, w), bias) if bias else g.op("MatMul", x, w)
    y = finished(g, y) if g.chance(0.4) else y
    return rounded(g, y, any_range(g)) if g.chance(0.7) else y
