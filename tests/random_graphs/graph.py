"""A graph in which every tensor knows its values, in each of a few data sets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import onnx
from onnx import helper, numpy_helper

from tests.harness.arrays import Array, DType, Tolerance
from tests.harness.cases import DataSet

OPSET, IR_VERSION = 23, 11

Extent = tuple[int, ...]
"""The length of an axis in each data set."""


def fixed(extent: Extent) -> int:
    """The length if it is always the same, and otherwise 0."""
    return extent[0] if len(set(extent)) == 1 else 0


@dataclass(eq=False)
class Tensor:
    name: str
    values: list[Array]
    disturbed: list[list[Array]] = field(default_factory=list)
    """What the values would be if every operator rounded badly, one way and the other."""
    is_constant: bool = False
    is_exact: bool = False
    """Whether every right program gives these very values."""
    names_axes: bool = True
    """Whether, as an input, it tells the compiler which extents are equal."""

    @property
    def dtype(self) -> DType:
        return self.values[0].dtype

    @property
    def rank(self) -> int:
        return self.values[0].ndim

    @property
    def shape(self) -> tuple[Extent, ...]:
        return tuple(zip(*(value.shape for value in self.values), strict=True))

    @property
    def size(self) -> int:
        return max(value.size for value in self.values)

    def declaration(self, shaped: bool = False) -> onnx.ValueInfoProto:
        def dim(extent: Extent) -> int | str | None:
            if len(set(extent)) == 1:
                return extent[0]
            return "n_" + "_".join(map(str, extent)) if self.names_axes else None

        shape = [dim(extent) for extent in self.shape] if shaped else None
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.dtype), shape)


@dataclass(eq=False)
class Step:
    node: onnx.NodeProto
    inputs: list[Tensor]
    """With those that its subgraphs capture."""
    outputs: list[Tensor]


def unique(tensors: Iterable[Tensor]) -> list[Tensor]:
    return list(dict.fromkeys(tensors))


def as_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


class Graph:
    """The steps that the outputs need. Whatever else they read is an input or a weight."""

    other_build: tuple[str, ...] = ()
    """Flags for the C++ compiler, if there are some with which it must give the same bits."""

    def __init__(self, steps: Sequence[Step], outputs: Sequence[Tensor]):
        self.outputs, self.steps = unique(outputs), list[Step]()
        needed = set(outputs)
        for step in reversed(steps):
            if needed.intersection(step.outputs):
                self.steps.insert(0, step)
                needed.update(step.inputs)
        made = {tensor for step in self.steps for tensor in step.outputs}
        self.sources = unique(tensor for step in self.steps for tensor in step.inputs if tensor not in made)
        self.inputs = [tensor for tensor in self.sources if not tensor.is_constant]

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(
            [step.node for step in self.steps],
            "random",
            [tensor.declaration(shaped=True) for tensor in self.inputs],
            [tensor.declaration() for tensor in self.outputs],
            [numpy_helper.from_array(tensor.values[0], tensor.name) for tensor in self.sources if tensor.is_constant],
        )
        return as_model(graph)

    def tolerance(self) -> Tolerance:
        return Tolerance(rtol=0) if all(y.is_exact for y in self.outputs) else Tolerance()

    def data_sets(self) -> list[DataSet]:
        return [
            DataSet([tensor.values[i] for tensor in self.inputs], [tensor.values[i] for tensor in self.outputs])
            for i in range(len(self.outputs[0].values))
        ]
