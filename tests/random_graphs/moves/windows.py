"""Convolutions, poolings and the other operators on images."""

from typing import Any

from tests.random_graphs.draft import MOST_ELEMENTS, Draft, need
from tests.random_graphs.graph import Tensor, fixed
from tests.random_graphs.moves.elementwise import batch_normalized
from tests.random_graphs.moves.products import finished, quantized
from tests.random_graphs.moves.registry import move


def is_image(x: Tensor) -> bool:
    return 3 <= x.rank <= 5 and fixed(x.shape[1]) > 0 and all(map(min, x.shape[2:]))


def window(g: Draft, x: Tensor) -> dict[str, Any]:
    """Often the 3x3 of most networks, which has fast paths of its own."""
    axes = x.rank - 2
    if g.chance(0.3):
        return {"kernel_shape": [3] * axes, "pads": [1] * 2 * axes}
    taps = [g.choice([1, 1, 2, 3, 3, 5]) for _ in range(axes)]
    dilations = [g.choice([1, 1, 1, 2]) for _ in range(axes)]
    pads = [g.randrange(n) for n in taps * 2]
    for axis, (n, dilation) in enumerate(zip(taps, dilations, strict=True)):
        need(min(x.shape[axis + 2]) + pads[axis] + pads[axis + axes] > (n - 1) * dilation)
    return {"kernel_shape": taps, "dilations": dilations, "pads": pads, "strides": g.choices([1, 1, 2, 3], k=axes)}


def convolved(g: Draft, x: Tensor) -> Tensor:
    if g.chance(0.15):
        x = g.op("Pad", x, [g.randint(0, 2), 1], None, [g.randrange(2, x.rank)])
    attributes, channels = window(g, x), fixed(x.shape[1])
    groups = g.choice([1, 1, channels, g.choice([d for d in range(1, channels + 1) if channels % d == 0])])
    outputs = groups * (g.width() if groups == 1 else g.choice([1, 1, 2, 5]))
    depth = channels // groups
    need(x.size * outputs // groups < 5 * MOST_ELEMENTS)
    w = g.weight(outputs, depth, *attributes["kernel_shape"], fan_in=depth * 3 ** (x.rank - 2))
    if g.chance(0.1):
        x, w = quantized(g, x, 0.031), quantized(g, w, 0.013)
    y = g.op("Conv", x, w, g.choice([None, g.weight(outputs)]), group=groups, **attributes)
    return finished(g, batch_normalized(g, y) if g.chance(0.3) else y)


@move(12)
def convolution(g: Draft) -> Tensor:
    return convolved(g, g.pick(is_image))


@move(3)
def bottleneck(g: Draft) -> Tensor:
    """Windows in a row, and a residual around them, as a sweep takes them."""
    y = x = g.pick(is_image)
    axes = x.rank - 2
    for _ in range(g.randint(1, 3)):
        channels = fixed(y.shape[1])
        groups = g.choice([1, channels])
        outputs = channels if groups > 1 else g.choice([8, 16, 24])
        taps, dilation = g.choice([1, 3, 3, 5 if axes < 3 else 2]), g.choice([1, 1, 2])
        before = g.randint(0, (taps - 1) * dilation)
        pads = [before] * axes + [(taps - 1) * dilation - before] * axes
        need(x.size * outputs < MOST_ELEMENTS * fixed(x.shape[1]))
        w = g.weight(outputs, channels // groups, *[taps] * axes, fan_in=channels // groups * taps**axes)
        y = g.op("Conv", y, w, group=groups, pads=pads, dilations=[dilation] * axes)
        y = g.op(g.choice(["Relu", "Tanh", "Identity"]), y)
    channels = fixed(y.shape[1])
    y = g.op("Add", g.op("Conv", y, g.weight(fixed(x.shape[1]), channels, *[1] * axes, fan_in=channels)), x)
    return convolved(g, y) if g.chance(0.5) else y


@move(2)
def transposed_convolution(g: Draft) -> Tensor:
    x = g.pick(lambda x: is_image(x) and x.size < 20_000)
    attributes, channels = window(g, x), fixed(x.shape[1])
    groups, outputs = g.choice([1, 1, channels]), g.choice([1, 3, 8, 17])
    w = g.weight(channels, outputs, *attributes["kernel_shape"], fan_in=channels)
    need(x.size * outputs * groups // channels < 20_000)
    return finished(g, g.op("ConvTranspose", x, w, g.weight(outputs * groups), group=groups, **attributes))


@move(4)
def pooling(g: Draft) -> Tensor:
    x = g.pick(is_image)
    if g.chance(0.25):
        return g.op(g.choice(["GlobalAveragePool", "GlobalMaxPool"]), x)
    # With dilation, a window could lie wholly in the padding.
    attributes = window(g, x) | {"dilations": [1] * (x.rank - 2)}
    if g.chance(0.5):
        return g.op("MaxPool", x, ceil_mode=g.randint(0, 1), **attributes)
    return g.op("AveragePool", x, count_include_pad=g.randint(0, 1), **attributes)


@move(2)
def resampling(g: Draft) -> Tensor:
    x = g.pick(lambda x: is_image(x) and x.rank == 4)
    if g.chance(0.4):
        return g.op(g.choice(["DepthToSpace", "SpaceToDepth"]), x, blocksize=2)
    scales = g.constant([1, 1, g.choice([1, 2]), 2])
    return g.op("Resize", x, None, scales, mode=g.choice(["nearest", "linear"]))
