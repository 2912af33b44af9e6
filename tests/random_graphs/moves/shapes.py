"""Operators that move elements and compute nothing."""

from tests.random_graphs.draft import MOST_ELEMENTS, Draft, need
from tests.random_graphs.graph import Tensor, fixed
from tests.random_graphs.moves.registry import move

FAR = 2**63 - 1


def extents(g: Draft, x: Tensor, first: int, last: int) -> Tensor:
    """As the exporters read them."""
    return (
        g.op("Shape", x, start=first, end=last) if g.chance(0.5) else g.op("Slice", g.op("Shape", x), [first], [last])
    )


def split_axis(g: Draft, x: Tensor, axis: int) -> Tensor:
    length = fixed(x.shape[axis])
    need(length)
    inner = g.choice([d for d in range(2, length) if length % d == 0] or [1, length])
    parts = extents(g, x, 0, axis), [length // inner, inner], extents(g, x, axis + 1, x.rank)
    return g.op("Reshape", x, g.op("Concat", *parts, axis=0), allowzero=1)


def merge_axes(g: Draft, x: Tensor, axis: int) -> Tensor:
    """With the next one."""
    merged = g.op("Mul", extents(g, x, axis, axis + 1), extents(g, x, axis + 1, axis + 2))
    shape = g.op("Concat", extents(g, x, 0, axis), merged, extents(g, x, axis + 2, x.rank), axis=0)
    return g.op("Reshape", x, shape, allowzero=1)


@move(7)
def transpose(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank > 1)
    return g.op("Transpose", x, perm=g.sample(range(x.rank), x.rank))


@move(6)
def reshape(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank)
    axis = g.randrange(x.rank)
    match g.choice(["split", "split", "merge", "merge", "flatten", "rows", "like"]):
        case "split":
            return split_axis(g, x, axis)
        case "merge":
            return merge_axes(g, x, axis)
        case "flatten":
            return g.op("Flatten", x, axis=axis)
        case "rows":
            return g.op("Reshape", x, g.choice([[-1, fixed(x.shape[-1]) or 1], [0, -1], [-1]]))
    return g.op("Reshape", x, g.op("Shape", g.choice([y for y in g.pool if y.size == x.size])), allowzero=1)


@move(3)
def unit_axis(g: Draft) -> Tensor:
    x = g.pick()
    ones = [axis for axis, extent in enumerate(x.shape) if fixed(extent) == 1]
    return g.op("Squeeze", x, [g.choice(ones)]) if ones else g.op("Unsqueeze", x, [g.randint(0, x.rank)])


@move(5)
def cut(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank)
    if g.chance(0.3):
        *others, result = g.sample(parts := g.ops(n := g.randint(2, 3), "Split", x, axis=g.axis(x), num_outputs=n), n)
        g.pool += others
        if g.chance(0.7):
            return result
        # ONNX Runtime lets an empty part have any shape, which the specification does not.
        axis = g.axis(x) % x.rank
        need(len({(*part.shape[:axis], *part.shape[axis + 1 :]) for part in parts}) == 1)
        return g.op("Concat", *parts[::-1], axis=axis)
    bounds = [(1, FAR, 1), (0, -1, 1), (0, 3, 1), (2, 10, 1), (-8, FAR, 1), (0, FAR, 2), (1, FAR, 3), (-1, -FAR, -1)]
    start, end, step = g.choice([*bounds, (-2, 0, -2)])
    return g.op("Slice", x, [start], [end], [g.axis(x)], [step])


@move(7)
def concat(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank)
    axis = g.axis(x) % x.rank

    def fits(y: Tensor) -> bool:
        return y.rank == x.rank and all(a == axis or x.shape[a] == y.shape[a] for a in range(x.rank))

    others = [y for y in g.pool if y.dtype == x.dtype and y is not x and fits(y)]
    if not others or g.chance(0.3):
        others.append(g.input([*x.shape[:axis], g.always(g.width()), *x.shape[axis + 1 :]]))
    if g.chance(0.3):
        others.append(g.op("Tanh", x))
    parts = [x, *g.choices(others, k=g.randint(1, 2))]
    return g.op("Concat", *g.sample(parts, len(parts)), axis=axis)


@move(2)
def pad(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank and all(value.size for value in x.values))
    mode, amounts = g.choice(["constant", "constant", "edge", "reflect"]), [g.randint(0, 2), g.randint(0, 2)]
    axis = g.axis(x)
    need(mode != "reflect" or min(x.shape[axis]) > 2)
    return g.op("Pad", x, amounts, g.choice([None, 1.5]), [axis], mode=mode)


@move(3)
def repeat(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.size * 4 < MOST_ELEMENTS)
    if g.chance(0.3):
        return g.op("Tile", x, [g.choice([1, 1, 2]) for _ in range(x.rank)])
    axis = g.randint(0, x.rank)
    y = g.pick(lambda y: y.rank and max(y.shape[0]) * x.size < MOST_ELEMENTS)
    count = extents(g, y, 0, 1) if g.chance(0.5) else [g.randint(2, 4)]
    return g.op("Expand", g.op("Unsqueeze", x, [axis]), g.op("Concat", count, [1] * (x.rank - axis), axis=0))


@move(1)
def triangle(g: Draft) -> Tensor:
    return g.op("Trilu", g.pick(lambda x: x.rank > 1), g.randint(-1, 1), upper=g.randint(0, 1))


@move(1)
def positions(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank)
    counting = g.op("Range", 0, g.op("Gather", g.op("Shape", x), -1), 1)
    return g.op("Add", x, g.op("Mul", g.op("CastLike", counting, x), 0.01))
