"""Reductions, and the operators that are built on them."""

from tests.random_graphs.draft import Draft, need
from tests.random_graphs.graph import Tensor, fixed
from tests.random_graphs.moves.registry import move

REDUCTIONS = ["Sum", "Sum", "Mean", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp", "Prod"]


def filled_axis(g: Draft, x: Tensor) -> int:
    """One that is never empty, since ONNX leaves open what most reductions make of nothing."""
    axis = g.axis(x)
    need(min(x.shape[axis]))
    return axis


@move(6)
def reduction(g: Draft) -> Tensor:
    x, kind = g.pick(), g.choice(REDUCTIONS)
    axes = {(g.axis(x) if kind == "Sum" else filled_axis(g, x)) % x.rank for _ in range(g.choice([1, 1, 2]))}
    y = g.op(f"Reduce{kind}", x, sorted(axes), keepdims=(keeps := g.randint(0, 1)))
    return g.op(g.choice(["Sub", "Mul"]), x, y) if keeps and g.chance(0.5) else y


@move(3)
def softmax(g: Draft) -> Tensor:
    x = g.pick()
    if g.chance(0.7):
        return g.op(g.choice(["Softmax", "Softmax", "LogSoftmax"]), x, axis=g.axis(x))
    axes = [filled_axis(g, x) % x.rank]
    powers = g.op("Exp", g.op("Sub", x, g.op("ReduceMax", x, axes)))
    return g.op("Div", powers, g.op("ReduceSum", powers, axes))


@move(3)
def normalization(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank and fixed(x.shape[-1]) > 2)
    width = fixed(x.shape[-1])
    match g.choice(["layer", "layer", "rms", "instance", "long", "moments", "length"]):
        case "layer":
            return g.op("LayerNormalization", x, g.weight(width), g.choice([None, g.weight(width)]), epsilon=0.01)
        case "rms":
            return g.op("RMSNormalization", x, g.weight(width), epsilon=0.01)
        case "instance":
            need(x.rank > 2 and all(map(min, x.shape)))
            return g.op("InstanceNormalization", x, *(g.weight(fixed(x.shape[1])) for _ in range(2)), epsilon=0.01)
        case "moments":
            centre, square = (g.op("ReduceMean", y, [-1]) for y in (x, g.op("Mul", x, x)))
            spread = g.op("Sqrt", g.op("Add", g.op("Sub", square, g.op("Mul", centre, centre)), 1.0))
            return g.op("Mul", g.op("Sub", x, centre), g.op("Div", g.weight(width), spread))
        case "length":
            y = g.op("Tanh", x)
            return g.op("Div", y, g.op("Add", g.op("ReduceL2", y, [-1]), 0.5))
    last = [x.rank - 1]
    deviation = g.op("Sub", x, g.op("ReduceMean", x, last))
    spread = g.op("Sqrt", g.op("Add", g.op("ReduceMean", g.op("Pow", deviation, 2.0), last), 0.01))
    return g.op("Add", g.op("Mul", g.op("Div", deviation, spread), g.weight(width)), g.weight(width))


@move(1)
def running_sum(g: Draft) -> Tensor:
    x = g.pick()
    return g.op("CumSum", x, g.axis(x), exclusive=g.randint(0, 1), reverse=g.randint(0, 1))


@move(2)
def largest(g: Draft) -> Tensor:
    x = g.pick()
    axis = filled_axis(g, x)
    if g.chance(0.4):
        places = g.op(g.choice(["ArgMax", "ArgMin"]), x, axis=axis % x.rank, select_last_index=g.randint(0, 1))
    else:
        k = g.randint(1, min(*x.shape[axis], 20))
        values, places = g.ops(2, "TopK", x, [k], axis=axis, largest=g.randint(0, 1))
        g.pool.append(values)
    return g.op("GatherElements", g.pick(lambda y: y.shape == x.shape), places, axis=axis)


@move(1)
def distances(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank > 1 and x.size * max(x.shape[-2]) < 100_000)
    differences = g.op("Sub", g.op("Unsqueeze", x, [-2]), g.op("Unsqueeze", x, [-3]))
    return g.op("ReduceSum", g.op("Mul", differences, differences), [x.rank], keepdims=0)
