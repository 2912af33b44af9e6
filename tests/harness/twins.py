"""The float16 and float64 twins of a float32 model."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def in_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    return _twin(model, TensorProto.FLOAT16)


def in_float64(model: onnx.ModelProto) -> onnx.ModelProto:
    return _twin(model, TensorProto.DOUBLE)


def _twin(model: onnx.ModelProto, to: int) -> onnx.ModelProto:
    twin = onnx.ModelProto()
    twin.CopyFrom(model)
    _convert_graph(twin.graph, to)
    return twin


def _convert_graph(graph: onnx.GraphProto, to: int) -> None:
    dtype = helper.tensor_dtype_to_np_dtype(to)
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT:
            value.type.tensor_type.elem_type = to
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(dtype), tensor.name))
    for node in graph.node:
        if node.op_type == "ConstantOfShape" and not node.attribute:
            node.attribute.append(helper.make_attribute("value", numpy_helper.from_array(np.zeros(1, dtype))))
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _convert_graph(attribute.g, to)
            elif (node.op_type, attribute.name, attribute.i) == ("Cast", "to", TensorProto.FLOAT):
                attribute.i = to
