"""The list of moves, and how one is made."""

from collections.abc import Callable

from tests.random_graphs.draft import Draft, Unsuitable
from tests.random_graphs.graph import Tensor

Move = Callable[[Draft], Tensor]

MOVES: list[Move] = []


def move(weight: int, among: list[Move] = MOVES) -> Callable[[Move], Move]:
    """`weight` says how often it is tried."""

    def register(function: Move) -> Move:
        among.extend([function] * weight)
        return function

    return register


def make_moves(g: Draft, count: int) -> None:
    for _ in range(6 * count):
        steps, pool = g.steps[:], g.pool[:]
        try:
            result = g.choice(g.moves)(g)
        except Unsuitable:
            g.steps, g.pool = steps, pool
            continue
        # A pattern's inner values are sometimes used again, which must stop a rewrite from dropping them.
        g.pool += [y for step in g.steps[len(steps) : -1] for y in step.outputs if g.chance(0.15)]
        g.pool.append(result)
        if (count := count - 1) == 0:
            return
