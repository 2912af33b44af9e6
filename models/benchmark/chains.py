"""Measures the time and memory that sofie-gen takes for long chains of nodes, and prints Markdown."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from models.benchmark.tables import figure, print_head, print_row
from tests.harness.commands import SOFIE_GEN

# The operators that a chain repeats, each with its second input: none, a weight of its own or an earlier value.
CHAINS: dict[str, list[tuple[str, tuple[int, ...] | str | None]]] = {
    "elementwise": [("Add", (8,)), ("Tanh", None)],
    "dense": [("MatMul", (8, 8)), ("Add", (8,)), ("Relu", None)],
    "mixed": [("Transpose", None), ("Softmax", None), ("Transpose", None), ("Add", "earlier")],
}


def chain(kind: str, length: int) -> onnx.ModelProto:
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(length):
        op, other = CHAINS[kind][i % len(CHAINS[kind])]
        inputs = [f"t{i}", f"t{i - 3}"] if other == "earlier" else [f"t{i}", f"w{i}"] if other else [f"t{i}"]
        if isinstance(other, tuple):
            weights.append(numpy_helper.from_array(random.normal(size=other).astype(np.float32), f"w{i}"))
        nodes.append(helper.make_node(op, inputs, [f"t{i + 1}"]))
    x, y = (helper.make_tensor_value_info(f"t{i}", TensorProto.FLOAT, ["N", 8]) for i in (0, length))
    graph = helper.make_graph(nodes, "chain", [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def cost(model: onnx.ModelProto) -> tuple[float, float]:
    """Seconds of CPU, and MiB."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "chain.onnx")
        onnx.save(model, file)
        command = (SOFIE_GEN, file, "-o", file.with_suffix(".hxx"))
        _, status, usage = os.wait4(os.posix_spawn(SOFIE_GEN, command, os.environ), 0)
    if status != 0:
        sys.exit("sofie-gen failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/python -m models.benchmark.chains", description=__doc__)
    parser.add_argument("lengths", type=int, nargs="*", default=[10_000, 100_000], help="numbers of nodes")
    lengths = parser.parse_args().lengths
    print_head(["Chain"], ["Nodes", "Time, s", "Memory, MiB"])
    for length in lengths:
        for kind in CHAINS:
            print_row([kind, figure(length), *map(figure, cost(chain(kind, length)))])


if __name__ == "__main__":
    main()
