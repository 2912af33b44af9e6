"""The yardstick for scratch memory: the largest set of a model's tensors that are alive at once, in its own order.

A tensor lives from the node that makes it to the last that reads it, and an output to the end. The inputs, what depends
on weights alone and the results of nodes that only rename their input are not counted.
"""

import itertools
from collections.abc import Sequence

import onnx

from tests.harness.arrays import Array
from tests.harness.oracle import run_onnx_runtime
from tests.harness.shim import graph_inputs

RENAMING = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}


def largest_live_bytes(model: onnx.ModelProto, inputs: Sequence[Array]) -> int:
    nodes = model.graph.node
    owners = {value.name: value.name for value in graph_inputs(model)}
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for position, node in enumerate(nodes):
        read = [owners[name] for name in node.input if name in owners]
        last |= dict.fromkeys(read, position)
        for name in filter(None, node.output if read else ()):
            owners[name] = read[0] if node.op_type in RENAMING else name
            if owners[name] == name:
                first[name] = last[name] = position
    last |= {owners[output.name]: len(nodes) for output in model.graph.output if output.name in owners}

    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.ClearField("output")
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in first)
    changes = [0] * (len(nodes) + 2)
    for name, value in zip(first, run_onnx_runtime(probe, inputs), strict=True):
        size = sum(array.nbytes for array in value) if isinstance(value, list) else value.nbytes
        changes[first[name]] += size
        changes[last[name] + 1] -= size
    return max(itertools.accumulate(changes))
