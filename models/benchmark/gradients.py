"""Checks the derivatives of the workloads against PyTorch's, and times value and gradient. Run by tools/bench --grad.

The networks are exported afresh, so that both sides have the same weights. Times are CPU times of one thread.
"""

import argparse
import contextlib
import copy
import ctypes
import re
import shlex
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from models.benchmark.measure import PROFILE_QUERY
from models.benchmark.networks import NETWORKS
from models.benchmark.tables import figure, print_head, print_row
from models.benchmark.timing import time_side_by_side
from models.benchmark.workloads import WORKLOADS, ChannelShuffle, Network, Workload
from tests.harness.arrays import Array
from tests.harness.commands import Compiler, generate, libraries
from tests.harness.derivatives import Methods, method_entry_points, signatures
from tests.harness.shim import build_library, source_text

# Rounding gives 1e-6, but it also flips a few ReLUs of a large network.
TOLERANCE = 1e-2
# One swapped neighbour changes the gradient of every hit, through the means over all hits.
TOLERANCE_WITH_OUTLIERS = 1e-1

Tensors = Sequence[torch.Tensor]


def in_pytorch(workload: Workload) -> tuple[torch.nn.Module, onnx.ModelProto] | None:
    if isinstance(workload, ChannelShuffle):
        return torch.nn.ChannelShuffle(workload.groups), workload.model()
    if not isinstance(workload, Network) or workload.graph not in NETWORKS:
        return None
    torch.manual_seed(0)
    network = NETWORKS[workload.graph]()
    with warnings.catch_warnings(action="ignore"):
        return network.module.requires_grad_(False), network.to_onnx()


class Autograd:
    """A module on fixed inputs, in one precision."""

    def __init__(self, module: torch.nn.Module, inputs: Sequence[Array], dtype: torch.dtype):
        self._module, self._dtype = copy.deepcopy(module).to(dtype), dtype
        self._inputs = self.tensors(inputs)
        self._floats = [x.requires_grad_() for x in self._inputs if x.is_floating_point()]

    def tensors(self, arrays: Sequence[Array]) -> Tensors:
        return [torch.tensor(array, dtype=self._dtype if array.dtype.kind == "f" else None) for array in arrays]

    def outputs(self) -> Tensors:
        outputs = self._module(*self._inputs)
        return outputs if isinstance(outputs, tuple) else (outputs,)

    def gradients(self, cotangents: Tensors, create_graph: bool = False) -> Tensors:
        return self._pull_back(self.outputs(), self._floats, cotangents, create_graph)

    def derivatives(self, cotangents: Sequence[Array], tangents: Sequence[Array]) -> dict[str, Tensors]:
        """The gradients are linear in the cotangents, so their own gradients by those are the pushforward."""
        seeds = [seed.requires_grad_() for seed in self.tensors(cotangents)]
        gradients = self.gradients(seeds, create_graph=True)
        second = self._pull_back(gradients, [*seeds, *self._floats], self.tensors(tangents))
        return {
            "pullback": gradients,
            "pushforward": second[: len(seeds)],
            "value_and_gradient": [*self.outputs(), *gradients],
            "hessian_vector_product": second[len(seeds) :],
        }

    @staticmethod
    def _pull_back(outputs: Tensors, inputs: Tensors, seeds: Tensors, create_graph: bool = False) -> Tensors:
        gradients: Tensors = torch.autograd.grad(
            outputs, inputs, seeds, create_graph=create_graph, materialize_grads=True
        )
        return gradients


def relative_error(got: Sequence[Array], expected: Tensors, has_outliers: bool) -> float:
    """Of root mean squares; or of medians, where rounding swaps two nearest neighbours, in PyTorch's floats too."""

    def size(array: Array) -> float:
        return float(np.sqrt(np.median(array**2) if has_outliers else np.mean(array**2)))

    pairs = [(a, b.detach().numpy()) for a, b in zip(got, expected, strict=True)]
    return float(np.max([size(a - b) / (size(b) or 1) for a, b in pairs]))


def build(model: onnx.ModelProto, inputs: list[Array], outputs: list[Array], options: argparse.Namespace) -> Methods:
    methods, flags = signatures(inputs, outputs), ["--grad", *options.gen_flags, *["--profile"] * options.profile]
    shim = method_entry_points("model", methods) + PROFILE_QUERY * options.profile
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        onnx.save(model, "model.onnx")
        generate(Path("model.onnx"), Path("model.hxx"), flags)
        compiler, text = Compiler(options.cxx, tuple(options.cxxflags)), source_text({"model": shim})
        return Methods(build_library(compiler, text, Path(folder, "model.so"), libraries(flags)), "model", methods)


def measure(workload: Workload, module: torch.nn.Module, model: onnx.ModelProto, options: argparse.Namespace) -> bool:
    """Prints a row, and says whether the derivatives were right."""
    inputs, random = workload.inputs(), np.random.default_rng(7)
    peer = Autograd(module, inputs, torch.float32)
    outputs = [y.detach().numpy() for y in peer.outputs()]
    cotangents, tangents = (
        [random.normal(size=x.shape).astype(np.float32) for x in arrays if x.dtype.kind == "f"]
        for arrays in (outputs, inputs)
    )
    ours = build(model, inputs, outputs, options)
    ours("run", inputs)
    seeds = {"pushforward": tangents, "hessian_vector_product": cotangents + tangents}
    # PyTorch's faster attention has no second derivative.
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        expected = Autograd(module, inputs, torch.float64).derivatives(cotangents, tangents)
    got = {name: ours(name, inputs + seeds.get(name, cotangents)) for name in expected}
    has_outliers = workload.tolerance().outliers > 0
    errors = [relative_error(got[name], expected[name], has_outliers) for name in expected]

    weights = peer.tensors(cotangents)
    programs = {name: ours.by_name[name].run for name in ("run", "value_and_gradient", "hessian_vector_product")}
    timings = time_side_by_side(
        programs | {"peer": lambda count: all(peer.gradients(weights) for _ in range(count))}, time.process_time
    )
    cells = [figure(timings.seconds(name) * 1e6) for name in ("run", "value_and_gradient")]
    cells += [f"{timings.ratio('value_and_gradient', 'run'):.2f}", figure(timings.seconds("peer") * 1e6)]
    cells += [
        f"{timings.ratio('peer', 'value_and_gradient'):.2f}",
        f"{timings.ratio('hessian_vector_product', 'run'):.1f}",
    ]
    print_row([workload.name, *cells, f"{np.max(errors):.0e}"])
    if options.profile:
        session = ours.by_name["run"]
        session.library.profile_report.restype = ctypes.c_char_p
        print(session.library.profile_report(session.handle).decode(errors="replace"), file=sys.stderr)
    return bool(np.max(errors) < (TOLERANCE_WITH_OUTLIERS if has_outliers else TOLERANCE))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/bench --grad", description=__doc__)
    parser.add_argument("match", nargs="?", default="", help="a regular expression for workloads' names or groups")
    parser.add_argument("--grad", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--profile", action="store_true", help="show the time of each step on standard error")
    parser.add_argument("--gen-flags", type=shlex.split, default=[], help="as in --gen-flags=--reproducible")
    parser.add_argument("--cxx", default="g++", help="the C++ compiler")
    parser.add_argument("--cxxflags", type=shlex.split, default=["-O2"], help="as in --cxxflags='-O3 -march=native'")
    options = parser.parse_args()

    torch.set_num_threads(1)
    print(f"{options.cxx} with {' '.join(options.cxxflags)}; PyTorch {torch.__version__}; one thread.")
    figures = ["`run`, µs", "Value and gradient, µs", "Over `run`", "PyTorch, µs", "Speed-up"]
    print_head(["Workload"], [*figures, "Hessian-vector product over `run`", "Error"])
    wrong = []
    for workload in WORKLOADS:
        is_chosen = re.search(options.match, workload.name) or re.search(options.match, workload.group)
        if is_chosen and (network := in_pytorch(workload)) and not measure(workload, *network, options):
            wrong.append(workload.name)
    if wrong:
        print(f"\nThe derivatives differ from PyTorch's for {', '.join(wrong)}.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
