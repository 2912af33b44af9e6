"""Functions of single elements, with every kind of broadcasting."""

import math

import numpy as np
from onnx import TensorProto

from tests.random_graphs.draft import MOST_ELEMENTS, Draft, Operand, need
from tests.random_graphs.graph import Tensor, fixed
from tests.random_graphs.moves.registry import move

COMMON = ["Relu", "Relu", "Tanh", "Sigmoid", "Neg", "LeakyRelu"]
RARE = (
    "Abs Exp Erf Gelu Elu Selu Celu Softplus Softsign HardSigmoid HardSwish Mish Sin Cos Atan Floor Round Sign Identity"
)


def broadcast_size(a: Tensor, b: Tensor) -> float:
    """Infinite if they do not broadcast."""
    try:
        return max(math.prod(np.broadcast_shapes(u.shape, v.shape)) for u, v in zip(a.values, b.values, strict=True))
    except ValueError:
        return math.inf


def partner(g: Draft, x: Tensor) -> Operand:
    """Something that broadcasts with x."""
    match g.choice(["number", "weight", "weight", "input", "earlier", "earlier", "earlier"]):
        case "number":
            return g.choice([0.0, 1.0, -1.0, 0.5, 2.0, 0.3, -1.7])
        case "weight":
            lengths = [max(fixed(extent), 1) if g.chance(0.6) else 1 for extent in x.shape]
            return g.weight(*lengths[g.randint(0, x.rank) :], positive=g.chance(0.5))
        case "input":
            return g.input([extent if g.chance(0.7) else g.always(1) for extent in x.shape[g.choice([0, 0, 1]) :]])
    others = [y for y in g.pool if y is not x and y.dtype == x.dtype and broadcast_size(x, y) <= MOST_ELEMENTS]
    return g.choice(others or [x])


def activated(g: Draft, x: Tensor) -> Tensor:
    if g.chance(0.15):
        return g.op("Clip", x, g.choice([None, 0.0, -0.5, 1.0]), g.choice([6.0, 0.75]))
    return g.op(g.choice(COMMON if g.chance(0.6) else RARE.split()), x)


def mask_of(g: Draft, x: Tensor) -> Tensor:
    return g.op(g.choice(["Less", "Greater", "LessOrEqual", "GreaterOrEqual"]), x, partner(g, x))


@move(6)
def activation(g: Draft) -> Tensor:
    return activated(g, g.pick())


@move(12)
def arithmetic(g: Draft) -> Tensor:
    x = g.pick()
    operands = g.sample([x, partner(g, x)], 2) if g.chance(0.4) else [x, partner(g, x)]
    return g.op(g.choice(["Add", "Add", "Add", "Mul", "Mul", "Sub", "Div", "Max", "Min", "PRelu"]), *operands)


@move(1)
def variadic(g: Draft) -> Tensor:
    x = g.pick()
    return g.op(g.choice(["Sum", "Mean", "Max"]), *(g.pick(lambda y: y.shape == x.shape) for _ in range(3)))


@move(1)
def power(g: Draft) -> Tensor:
    positive = g.op("Add", g.op("Abs", g.pick()), 0.25)
    if g.chance(0.5):
        return g.op(g.choice(["Sqrt", "Log", "Reciprocal"]), positive)
    return g.op("Pow", positive, g.choice([2.0, 3.0, 0.5, -0.5, -1.0, 1.3]))


@move(2)
def selection(g: Draft) -> Tensor:
    x = g.pick()
    mask = mask_of(g, x)
    if g.chance(0.3):
        mask = g.op(g.choice(["And", "Or", "Xor"]), g.op("Not", mask), g.op("Less", x, 0.4))
    if g.chance(0.3):
        return g.op("Mul", x, g.op("Cast", mask, to=TensorProto.FLOAT))
    others: list[Operand] = [0.0, g.pick(lambda y: y.shape == x.shape)]
    return g.op("Where", mask, *g.sample([x, g.choice(others)], 2))


@move(2)
def other_type(g: Draft) -> Tensor:
    to = g.choice([TensorProto.INT32, TensorProto.INT64, TensorProto.DOUBLE, TensorProto.INT16])
    y = g.op("Cast", g.op("Mul", g.pick(), 3.0), to=to)
    if g.chance(0.7):
        y = g.op(g.choice(["Add", "Mul", "Div", "Mod", "Max"]), y, g.constant(g.choice([3, -2]), y.dtype))
    if g.chance(0.3):
        y = g.op("Transpose", y)
    return g.op("Cast", y, to=TensorProto.FLOAT)


@move(1)
def long_gelu(g: Draft) -> Tensor:
    x = g.pick()
    cumulative = g.op("Add", g.op("Erf", g.op("Div", x, math.sqrt(2))), 1.0)
    return g.op("Mul", g.op("Mul", x, cumulative), g.choice([0.5, 0.5, 0.6]))


def batch_normalized(g: Draft, x: Tensor) -> Tensor:
    need(x.rank > 1)
    statistics = (g.weight(fixed(x.shape[1]), positive=is_variance) for is_variance in (False, False, False, True))
    return g.op("BatchNormalization", x, *statistics)


@move(1)
def batch_normalization(g: Draft) -> Tensor:
    return batch_normalized(g, g.pick())
