"""The kinds of network that experiments train now, at their usual sizes. models/exporters/modern defines them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.random import Generator

from models.benchmark.workloads import load_graph
from tests.harness.arrays import Array, Tolerance

Inputs = dict[str, Array]


def normal(random: Generator, *shape: int) -> Array:
    return random.standard_normal(shape, np.float32)


def uniform(random: Generator, *shape: int) -> Array:
    return random.random(shape, np.float32)


def padding_mask(random: Generator, batch: int, n: int, least_share: float) -> Array:
    return np.arange(n) < random.integers(math.ceil(least_share * n), n + 1, (batch, 1))


def jet(random: Generator, n: int) -> Inputs:
    return {"jet": normal(random, 1, 2), "tracks": normal(random, n, 19)}


def tokens(random: Generator, batch: int, n: int) -> Inputs:
    return {"tokens": random.integers(512, size=(batch, n))}


def elements(random: Generator, n: int) -> Inputs:
    return {"elements": normal(random, 1, n, 55), "mask": padding_mask(random, 1, n, 0.9)}


def graph(random: Generator, nodes: int, edges: int) -> Inputs:
    return {"x": normal(random, nodes, 12), "edge_index": random.integers(nodes, size=(2, edges))}


def segments(random: Generator, nodes: int, edges: int) -> Inputs:
    return graph(random, nodes, edges) | {"edge_attr": normal(random, edges, 4)}


def hits(random: Generator, n: int) -> Inputs:
    return {"hits": normal(random, n, 9)}


def constituents(random: Generator, batch: int, n: int) -> Inputs:
    p = normal(random, batch, n, 3)
    momenta = np.concatenate([np.linalg.norm(p, axis=-1, keepdims=True), p], -1)
    return {"scalars": normal(random, batch, n, 2), "momenta": momenta, "mask": padding_mask(random, batch, n, 0.8)}


def particles(random: Generator, batch: int, n: int) -> Inputs:
    return {"particles": normal(random, batch, n, 16), "mask": padding_mask(random, batch, n, 0.2)}


def points(random: Generator, batch: int) -> Inputs:
    return {"x": 1.5 * normal(random, batch, 8), "context": normal(random, batch, 4)}


def events(random: Generator, batch: int) -> Inputs:
    return {"x": normal(random, batch, 14)}


def showers(random: Generator, batch: int) -> Inputs:
    shower = normal(random, batch, 1, 45, 16, 9)
    return {"shower": shower, "time": 100 * uniform(random, batch, 1), "energy": uniform(random, batch, 1)}


def pixel_maps(random: Generator, batch: int) -> Inputs:
    return {"pixels": uniform(random, batch, 2, 100, 80) * (uniform(random, batch, 2, 100, 80) < 0.05)}


def waveforms(random: Generator, batch: int, n: int) -> Inputs:
    return {"waveform": normal(random, batch, 1, n)}


@dataclass(frozen=True)
class ModernNetwork:
    name: str
    draw: Callable[..., Inputs]
    size: tuple[int, ...]
    """The arguments of `draw`, after the generator."""
    outliers: float = 0
    group: str = "modern"

    def model(self) -> onnx.ModelProto:
        return load_graph(self.name)

    def inputs(self) -> list[Array]:
        return list(self.draw(np.random.default_rng(0), *self.size).values())

    def tolerance(self) -> Tolerance:
        return Tolerance(outliers=self.outliers)


MODERN = [
    ModernNetwork("gn2_tagger", jet, (25,)),
    ModernNetwork("rotary_gqa_opset20", tokens, (1, 128)),
    ModernNetwork("rotary_gqa_opset23", tokens, (1, 128)),
    ModernNetwork("particle_flow", elements, (2000,)),
    ModernNetwork("pyg_gat", graph, (1000, 8000)),
    ModernNetwork("interaction_network", segments, (1000, 5000)),
    ModernNetwork("gravnet", hits, (1000,), outliers=0.01),  # Neighbours may be nearly tied.
    ModernNetwork("lorentz_net", constituents, (1, 50)),
    ModernNetwork("deep_sets_legacy", particles, (16, 60)),
    ModernNetwork("spline_flow", points, (1000,)),
    ModernNetwork("mlp_ensemble", events, (1000,)),
    ModernNetwork("shower_unet3d", showers, (1,)),
    ModernNetwork("cvn_squeeze_excite", pixel_maps, (1,)),
    ModernNetwork("waveform_tcn_legacy", waveforms, (1, 2048)),
    ModernNetwork("waveform_mamba_legacy", waveforms, (1, 1024)),
]
