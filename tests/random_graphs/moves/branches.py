"""Parallel branches of one shape."""

from tests.random_graphs.draft import Draft
from tests.random_graphs.graph import Tensor
from tests.random_graphs.moves.registry import move


def with_fixed_width(g: Draft) -> tuple[Tensor, int]:
    x = g.pick(lambda x: x.rank >= 1 and x.size < 20_000 and len({value.shape[-1] for value in x.values}) == 1)
    return x, x.values[0].shape[-1]


@move(1)
def heads(g: Draft) -> Tensor:
    x, depth = with_fixed_width(g)
    hidden, outputs, activation = g.randint(1, 20), g.randint(1, 3), g.choice(["Relu", "Tanh", "Softmax"])

    def head() -> Tensor:
        first = g.op("Add", g.op("MatMul", x, g.weight(depth, hidden, fan_in=depth)), g.weight(hidden))
        return g.op("MatMul", g.op(activation, first), g.weight(hidden, outputs, fan_in=hidden))

    results = [head() for _ in range(g.choice([3, 4, 25]))]
    return g.op("Concat", *results, axis=g.axis(x)) if g.chance(0.7) else g.op("Sum", *results)


@move(1)
def columns(g: Draft) -> Tensor:
    x, width = with_fixed_width(g)
    functions = g.sample(["Tanh", "Abs", "Identity"], g.randint(1, 2))
    starts = g.sample(range(width), min(width, 12)) if g.chance(0.3) else range(min(width, 12))
    parts = [g.op(g.choice(functions), g.op("Slice", x, [i], [i + 1], [-1])) for i in starts]
    return g.op("Concat", *(g.op("Mul", part, g.uniform(0.5, 2)) for part in parts), axis=g.axis(x))
