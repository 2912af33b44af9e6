"""Long graphs take linear time. To measure one: python -m tests.end_to_end.trust.test_scale KIND NODES."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from onnx import TensorProto, helper

from tests.end_to_end.support import Model, normal
from tools.harness.commands import SOFIE_GEN

pytestmark = pytest.mark.compiled

# The operators that a chain repeats, each with its second input: none, a weight of its own or an earlier value.
CHAINS = {
    "elementwise": [("Add", (8,)), ("Tanh", None)],
    "dense": [("MatMul", (8, 8)), ("Add", (8,)), ("Relu", None)],
    "mixed": [("Transpose", None), ("Softmax", None), ("Transpose", None), ("Add", "earlier")],
}


def chain(kind, length):
    nodes, weights = [], {}
    for i in range(length):
        op, other = CHAINS[kind][i % len(CHAINS[kind])]
        inputs = [f"t{i}", f"t{i - 3}"] if other == "earlier" else [f"t{i}", f"w{i}"] if other else [f"t{i}"]
        if isinstance(other, tuple):
            weights[f"w{i}"] = normal(*other, seed=i)
        nodes.append(helper.make_node(op, inputs, [f"t{i + 1}"]))
    x, y = (helper.make_tensor_value_info(f"t{i}", TensorProto.FLOAT, ["N", 8]) for i in (0, length))
    graph = helper.make_graph(nodes, "chain", [x], [y])
    return Model(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), weights=weights)


def cost(kind, length):
    """Seconds of CPU, and megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [SOFIE_GEN, chain(kind, length).save(Path(folder, "chain.onnx")), "-o", Path(folder, "chain.hxx")]
        _, status, usage = os.wait4(os.posix_spawn(SOFIE_GEN, command, os.environ), 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


@pytest.mark.parametrize("kind", CHAINS)
def test_ten_times_the_nodes_take_about_ten_times_as_long(kind):
    assert cost(kind, 12_000)[0] < 25 * cost(kind, 1200)[0]


if __name__ == "__main__":
    print("{:.1f} s, {} MB".format(*cost(sys.argv[1], int(sys.argv[2]))))
