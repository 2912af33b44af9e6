"""Gathers and scatters, as graph networks use them, and sizes that depend on data."""

import numpy as np

from tests.random_graphs.draft import MOST_ELEMENTS, Draft, Operand, need
from tests.random_graphs.graph import Extent, Tensor, fixed
from tests.random_graphs.moves.products import finished, projected
from tests.random_graphs.moves.registry import move


def count_for(g: Draft, extent: Extent) -> Extent:
    """How many to pick along an axis of this extent."""
    factor, more = g.choice([0.5, 1, 3]), g.randint(1, 5)
    return tuple(n and int(n * factor) + more for n in extent)


@move(4)
def gather(g: Draft) -> Tensor:
    x = g.pick()
    axis = g.axis(x)
    extent, shortest = x.shape[axis], min(x.shape[axis])
    if shortest and g.chance(0.4):
        picks: list[Operand] = [
            g.randrange(-shortest, shortest),
            g.choices(range(shortest), k=3),
            list(range(shortest))[::-2],
        ]
        return g.op("Gather", x, g.choice(picks), axis=axis)
    shape = [count_for(g, extent), *g.choice([[], [], [g.always(2)]])]
    return g.op("Gather", x, g.input(shape, below=extent, wraps=g.chance(0.3)), axis=axis)


@move(1)
def embedding(g: Draft) -> Tensor:
    x, rows = g.pick(lambda x: x.rank and x.size < MOST_ELEMENTS // 4), g.width()
    return g.op("Gather", g.weight(rows, g.width()), g.input(x.shape[:-1], below=g.always(rows)))


@move(2)
def gather_elements(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank)
    axis = g.randrange(x.rank)
    if g.chance(0.4):
        places = g.input([*x.shape[:axis], count_for(g, x.shape[axis]), g.always(1)], below=x.shape[axis])
        need(all(map(min, x.shape)))
        return g.op("GatherND", x, places, batch_dims=axis)
    shape = [*x.shape[:axis], count_for(g, x.shape[axis]), *x.shape[axis + 1 :]]
    return g.op("GatherElements", x, g.input(shape, below=x.shape[axis], wraps=True), axis=axis)


@move(3)
def scatter(g: Draft) -> Tensor:
    updates = g.pick(lambda x: x.rank)
    axis = 0 if g.chance(0.7) else g.randrange(updates.rank)
    rows = g.always(g.width()) if g.chance(0.5) else updates.shape[axis]
    shape = (*updates.shape[:axis], rows, *updates.shape[axis + 1 :])
    data = g.choice([g.input(shape), *(y for y in g.pool if y.shape == shape and y.dtype == np.float32)])
    if g.chance(0.4):
        data = g.op("ConstantOfShape", g.op("Shape", data))
    reduction = g.choice(["add", "add", "max", "min"])
    if axis == 0 and g.chance(0.4):
        return g.op("ScatterND", data, g.input([updates.shape[0], g.always(1)], rows), updates, reduction=reduction)
    along_axis = [extent if a == axis else g.always(1) for a, extent in enumerate(updates.shape)]
    places = g.op("Expand", g.input(g.choice([along_axis, updates.shape]), below=rows), g.op("Shape", updates))
    return g.op("ScatterElements", data, places, updates, axis=axis, reduction=reduction)


@move(3)
def message_passing(g: Draft) -> Tensor:
    nodes = g.pick(lambda x: x.rank == 2 and fixed(x.shape[1]))
    edges = g.input([g.always(2), count_for(g, nodes.shape[0])], below=nodes.shape[0])
    starts, ends = (g.op("Gather", edges, row) for row in (0, 1))
    centre, neighbour = (g.op("Gather", nodes, places) for places in (starts, ends))
    parts = [centre, g.op("Sub", neighbour, centre) if g.chance(0.5) else neighbour]
    if g.chance(0.4):
        parts.insert(g.randint(0, 2), g.input([edges.shape[1], g.always(g.width())]))
    messages = finished(g, projected(g, g.op("Concat", *parts, axis=1), fixed(nodes.shape[1])))
    if g.chance(0.3):
        return messages
    if g.chance(0.5):
        messages = finished(g, projected(g, g.op("Tanh", messages), fixed(nodes.shape[1])))
        nodes = g.op("ConstantOfShape", g.op("Shape", nodes))
    places = g.op("Expand", g.op("Unsqueeze", ends, [1]), g.op("Shape", messages))
    return g.op("ScatterElements", nodes, places, messages, reduction="add")


@move(1)
def one_hot(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank > 1 and fixed(x.shape[-1]))
    places = g.input(x.shape[:-1], below=x.shape[-1], wraps=True)
    return g.op("Mul", x, g.op("CastLike", g.op("OneHot", places, fixed(x.shape[-1]), [0, 1]), x))


@move(2)
def filtering(g: Draft) -> Tensor:
    x = g.pick(lambda x: x.rank and g.data_sets > 1)
    axis = g.randrange(x.rank)
    keep = g.op("Greater", g.input([x.shape[axis]]), -0.5)
    if g.chance(0.5):
        y = g.op("Compress", x, keep, axis=axis)
    else:
        y = g.op("Gather", x, g.op("Squeeze", g.op("NonZero", keep), [0]), axis=axis)
    need(len(set(y.shape[axis])) > 1)  # Or later moves would take it for a constant.
    return y
