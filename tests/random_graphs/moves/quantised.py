"""What lies between the products of a quantised model."""

import numpy as np

from tests.random_graphs.draft import Draft, need
from tests.random_graphs.graph import Tensor
from tests.random_graphs.moves.registry import move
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
    return g.op(g.choice(["ReduceSum", "ReduceMean"]), y, [g.axis(y)]) if g.chance(0.3) else y
