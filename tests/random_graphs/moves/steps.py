"""For exact graphs: what invites a rewrite to round differently, and the steps that would show it."""

import numpy as np
from onnx import TensorProto

from tests.random_graphs.draft import Draft, Unsuitable, need
from tests.random_graphs.graph import Tensor, fixed
from tests.random_graphs.moves.control import stand_in, subgraph
from tests.random_graphs.moves.products import has_columns, projected, quantized
from tests.random_graphs.moves.registry import Move, move
from tests.random_graphs.moves.windows import is_image

EXACT_MOVES: list[Move] = []
ROUNDS_TO_WHOLE = 1.5 * 2**23
ARITHMETIC: list[tuple[str, list[float]]] = [
    ("Div", [3, 7, 10, 49]),
    ("Div", [3, 7]),
    ("Mul", [0.1, 1 / 3, 3]),
    ("Add", [0.1, 0.9, 2]),
    ("Sub", [0.1, 1]),
]


def is_exact_matrix(x: Tensor) -> bool:
    return x.is_exact and has_columns(x)


def stepped(g: Draft, y: Tensor) -> Tensor:
    match g.choice(["round", "round", "round", "compare", "cast", "quantize", "remainder"]):
        case "compare":
            return g.op("Cast", g.op(g.choice(["Less", "GreaterOrEqual", "Equal"]), y, 1.0), to=TensorProto.FLOAT)
        case "cast":
            return g.op("Cast", g.op("Cast", y, to=TensorProto.INT32), to=TensorProto.FLOAT)
        case "quantize":
            return quantized(g, y, 2.0)
        case "remainder":
            y = g.op("Mod", y, 5.0, fmod=1)
    return g.op(g.choice(["Floor", "Floor", "Ceil", "Round", "Sign"]), y)


def final_step(g: Draft, y: Tensor) -> Tensor:
    """Nothing, where the values are too large for one."""
    try:
        return stepped(g, y)
    except Unsuitable:
        return y


def rescaled(g: Draft, y: Tensor, channel_axis: int = -1) -> Tensor:
    """Scales and shifts that no float holds exactly, per tensor or per channel."""
    shape = (fixed(y.shape[channel_axis]), *[1] * (-1 - channel_axis))
    for _ in range(g.randint(1, 3)):
        kind, numbers = g.choice(ARITHMETIC)
        per_channel = np.reshape(g.choices(numbers, k=shape[0]), shape)
        y = g.op(kind, y, g.constant(per_channel if g.chance(0.5) else g.choice(numbers)))
    if g.chance(0.15):
        y = g.op("Sub", g.op("Add", y, ROUNDS_TO_WHOLE), ROUNDS_TO_WHOLE)
    return g.op("Relu", y) if g.chance(0.3) else y


@move(40, EXACT_MOVES)
def step(g: Draft) -> Tensor:
    return stepped(g, g.pick(lambda x: not x.is_exact))


@move(25, EXACT_MOVES)
def scaled_product(g: Draft) -> Tensor:
    return rescaled(g, projected(g, g.pick(is_exact_matrix), g.width()))


@move(20, EXACT_MOVES)
def wide_convolution(g: Draft) -> Tensor:
    """With enough channels for Winograd's method. Some count the pixels of a mask, and some are quantised."""
    if g.chance(0.5):
        height, width = (tuple(g.choices(range(5, 20), k=g.data_sets)) for _ in range(2))
        g.pool.append(g.input([g.always(1), g.always(16), height, width]))
    x = g.pick(lambda x: x.is_exact and is_image(x) and x.rank == 4 and x.size < 20_000 * fixed(x.shape[1]) / 16)
    if fixed(x.shape[1]) < 16 or g.chance(0.5):
        x = stepped(g, g.op("Conv", x, g.weight(g.choice([16, 17, 32]), fixed(x.shape[1]), 1, 1)))
    w = g.weight(g.choice([16, 24, 33]), fixed(x.shape[1]), 3, 3, positive=g.chance(0.3))
    if g.chance(0.3):
        x, w = quantized(g, x, 0.25), quantized(g, w, 0.125)
    y = g.op("Conv", x, w, pads=[1] * 4)
    return rescaled(g, y, -3) if g.chance(0.5) else y


@move(8, EXACT_MOVES)
def loop_of_products(g: Draft) -> Tensor:
    """Each product meets its step in the next turn. The signs keep the sums of every turn small."""
    x = g.pick(is_exact_matrix)
    need(x.size < 30_000)
    iteration, going = stand_in(g, g.constant(0, np.int64)), stand_in(g, g.constant(True, bool))
    state = stand_in(g, x)

    def results() -> list[Tensor]:
        signs = g.op("Sign", g.op("Floor", state))
        return [going, rescaled(g, projected(g, signs, fixed(x.shape[-1])))]

    body, captures = subgraph(g, [iteration, going, state], results)
    return g.op("Loop", 3, g.constant(True, bool), x, captures=captures, body=body)
