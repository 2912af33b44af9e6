"""Times the workloads' networks in PyTorch, in float32 without TF32, and in the way of timing.hpp."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch

from models.benchmark.networks import NETWORKS
from tests.harness.arrays import Array


def microseconds(queue: Callable[[], object], device: str) -> float:
    def one_round(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            queue()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6

    for _ in range(3):  # cuDNN tries its algorithms.
        one_round(1)
    repeats = 1
    while one_round(repeats) < 1e4:
        repeats *= 2
    return statistics.median(one_round(repeats) / repeats for _ in range(7))


def time_network(name: str, inputs: Sequence[Array], device: str) -> tuple[float | None, float | None]:
    """Called directly, and as a CUDA graph. None if PyTorch has no such network, or cannot capture it."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    try:
        network = NETWORKS[name]().module.to(device)
    except (KeyError, ImportError):
        return None, None
    tensors = [torch.from_numpy(array.copy()).to(device) for array in inputs]
    with torch.no_grad():
        direct = microseconds(lambda: network(*tensors), device)
        if device != "cuda":
            return direct, None
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph):
                network(*tensors)
        except RuntimeError:
            return direct, None
        return direct, microseconds(graph.replay, device)
