"""The graph of a seed."""

import math

from tests.random_graphs.doubles import DoubleDraft, DoubleGraph
from tests.random_graphs.draft import MOST_ELEMENTS, Draft
from tests.random_graphs.exact import ExactDraft
from tests.random_graphs.graph import Extent, Graph, Tensor
from tests.random_graphs.halves import HalfDraft, HalfGraph
from tests.random_graphs.moves import (  # noqa: F401
    branches,
    control,
    elementwise,
    indexing,
    narrow,
    products,
    quantised,
    rows,
    shapes,
    steps,
    windows,
)
from tests.random_graphs.moves.registry import MOVES, Move, make_moves
from tests.random_graphs.padding import PaddedDraft, PaddedGraph

SHORT = (1, 1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 23, 25, 33)


def first_shape(g: Draft) -> list[Extent]:
    """Rows, sequences or images. In about half the graphs one data set is large enough for several blocks of rows."""
    layout = g.choice(["BF", "BF", "BF", "BTF", "BTF", "BFT", "BFTT", "BFTT", "BFTT", "T", "BFTTT"])

    def extent(role: str) -> list[int]:
        if role == "F" or g.chance(0.2 if role == "B" else 0.5):
            return [g.width() if role == "F" else g.choice(SHORT)] * g.data_sets
        return g.sample(SHORT, g.data_sets)

    def size(shape: list[list[int]]) -> int:
        return max(math.prod(lengths) for lengths in zip(*shape, strict=True))

    while size(shape := [extent(role) for role in layout]) > MOST_ELEMENTS // 20:
        pass
    axis = g.choice([axis for axis, role in enumerate(layout) if role != "F"])
    varies = len(set(shape[axis])) > 1
    if g.chance(0.5):
        length = min(g.randint(20_000, 70_000) // size([[1] * g.data_sets, *shape[:axis], *shape[axis + 1 :]]), 5000)
        shape[axis] = [shape[axis][0], length, *shape[axis][2:]] if varies else [length] * g.data_sets
    if varies and g.chance(0.25):
        shape[axis][g.choice([0, 2])] = 0
    return [tuple(lengths) for lengths in shape]


def grow(g: Draft, moves: list[Move]) -> list[Tensor]:
    """Gives the outputs."""
    g.start(g.choice([1, 3, 3]), moves)
    g.pool.append(g.input(first_shape(g)))
    while not g.steps:
        make_moves(g, g.randint(2, 10))
    made = {y for step in g.steps for y in step.outputs}
    read = {x for step in g.steps for x in step.inputs}
    results = [y for y in g.pool if y in made]
    return [y for y in results if y not in read or g.chance(0.08)][-5:]


def random_graph(seed: int) -> Graph:
    outputs = grow(g := Draft(seed), MOVES)
    return Graph(g.steps, outputs)


def float16_graph(seed: int) -> Graph:
    outputs = grow(g := HalfDraft(seed), MOVES)
    # An output is rounded for the nodes that read it too.
    read = {x for step in g.steps for x in step.inputs}
    return HalfGraph(g.steps, [y for y in outputs if y not in read])


def float64_graph(seed: int) -> Graph:
    outputs = grow(g := DoubleDraft(seed), MOVES)
    return DoubleGraph(g.steps, outputs)


def padded_graph(seed: int) -> Graph:
    outputs = grow(g := PaddedDraft(seed), MOVES + [products.dense] * (len(MOVES) // 3))
    return PaddedGraph(g.steps, outputs)


def exact_graph(seed: int) -> Graph:
    # Those loops' later turns would meet values that nothing has checked.
    moves = [move for move in MOVES if move not in (control.loop, control.scan_by_gathering)] + steps.EXACT_MOVES
    g = ExactDraft(seed)
    outputs = [y if y.is_exact else steps.final_step(g, y) for y in grow(g, moves)]
    return Graph(g.steps, [y for y in outputs if y.is_exact] or outputs)
