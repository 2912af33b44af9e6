"""Changes all trained numbers of a model, as training it again would. It knows ONNX's operators, and not sofie-gen."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, numpy_helper

# From which input on an operator takes shapes, indices or exponents, which training leaves alone.
FIRST_FIXED_INPUT = dict.fromkeys(["ConstantOfShape", "If", "Range"], 0) | dict.fromkeys(
    ["Expand", "OneHot", "Pad", "Pow", "Reshape", "Resize", "Slice", "Split", "Tile", "TopK", "Upsample"], 1
)
TAKES_INDICES = ("Gather", "Scatter")
VOTES = ("target_", "class_")


def graphs_in(graph: GraphProto | onnx.FunctionProto) -> Iterator[GraphProto | onnx.FunctionProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == AttributeProto.GRAPH:
                yield from graphs_in(attribute.g)


def fixed_names(nodes: list[NodeProto]) -> set[str]:
    """Of the values that such inputs are computed from."""
    makers = {name: node for node in nodes for name in node.output}
    pending = [name for node in nodes for name in node.input[FIRST_FIXED_INPUT.get(node.op_type, len(node.input)) :]]
    pending += [node.input[1] for node in nodes if node.op_type.startswith(TAKES_INDICES)]
    pending += [name for node in nodes if node.op_type == "Loop" for name in node.input[:2]]
    names: set[str] = set()
    limits: set[str] = set()
    while pending:
        name = pending.pop()
        maker = makers.get(name) if name not in names else None
        names.add(name)
        if maker and maker.op_type in ("Less", "Greater"):  # A condition may test the results of trained layers.
            limits.update(maker.input)
        elif maker and maker.op_type not in ("Shape", "Size"):
            pending += maker.input
    return names | limits


def perturb_tensor(tensor: TensorProto, random: np.random.Generator) -> None:
    values = numpy_helper.to_array(tensor)
    if values.dtype.kind == "f":
        changed = values * random.uniform(0.97, 1.03, values.shape)
    elif values.dtype in (np.int8, np.uint8, np.int32) and np.unique(values).size > 1:  # Zero points are all equal.
        limits = np.iinfo(values.dtype)
        changed = np.clip(values + random.integers(-2, 3, values.shape), limits.min, limits.max)
    else:
        return
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(changed, values.dtype), tensor.name))


def drop_last_tree(node: NodeProto) -> None:
    lists = {a.name: a.ints or a.floats or a.strings for a in node.attribute}
    if "nodes_treeids" not in lists or len(set(lists["nodes_treeids"])) < 2:
        return
    last = lists["nodes_treeids"][-1]
    for prefix in ("nodes_", *VOTES):
        kept = [tree != last for tree in lists.get(prefix + "treeids", [])]
        for name, values in lists.items():
            if name.startswith(prefix) and len(values) == len(kept):
                values[:] = [value for value, is_kept in zip(values, kept, strict=True) if is_kept]


def perturb_classical(node: NodeProto, random: np.random.Generator) -> None:
    if not any(attribute.name.endswith("_as_tensor") for attribute in node.attribute):
        drop_last_tree(node)
    for attribute in node.attribute:
        if attribute.type == AttributeProto.TENSOR and attribute.name not in ("nodes_modes", "keys_tensor"):
            perturb_tensor(attribute.t, random)
        elif attribute.name != "keys_floats":
            count = 2 if attribute.name == "kernel_params" else len(attribute.floats)  # The third is a degree.
            attribute.floats[:count] = [value * random.uniform(0.97, 1.03) for value in attribute.floats[:count]]


def retrained(model: onnx.ModelProto, seed: int = 0) -> onnx.ModelProto:
    """Floats move by up to 3%, quantised numbers by up to 2, and a forest loses a tree."""
    result, random = onnx.ModelProto(), np.random.default_rng(seed)
    result.CopyFrom(model)
    graphs = [graph for root in [result.graph, *result.functions] for graph in graphs_in(root)]
    nodes = [node for graph in graphs for node in graph.node]
    fixed = fixed_names(nodes)
    for tensor in (tensor for graph in graphs if isinstance(graph, GraphProto) for tensor in graph.initializer):
        if tensor.name not in fixed:
            perturb_tensor(tensor, random)
    for node in nodes:
        if node.domain == "ai.onnx.ml":
            perturb_classical(node, random)
        elif node.op_type == "Constant" and node.output[0] not in fixed:
            value = node.attribute[0]
            if value.type == AttributeProto.TENSOR and np.prod(value.t.dims) > 1:
                perturb_tensor(value.t, random)
            elif len(value.floats) > 1:
                value.floats[:] = [number * random.uniform(0.97, 1.03) for number in value.floats]
    return result
