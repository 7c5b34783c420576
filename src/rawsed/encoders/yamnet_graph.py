"""Recognising YAMNet in an ONNX graph, and reading its weights."""

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from rawsed.encoders import yamnet
from rawsed.encoders.base import Pretrained
from rawsed.errors import InputError


class _Constants:
    """A graph's weights in float32. Of a quantised one, the unrounded weights if it still has them."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.stored = {tensor.name: tensor for tensor in graph.initializer}
        self.makers = {output: node for node in graph.node for output in node.output}

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.stored:
            return numpy_helper.to_array(self.stored[name]).astype(np.float32)
        node = self.makers[name]
        if node.op_type != "DequantizeLinear":
            raise InputError(f"has YAMNet's layers, but computes their weights with {node.op_type}")
        if rounding := self.makers.get(node.input[0]):
            return self[rounding.input[0]]
        integers = self[node.input[0]]
        shape = [1] * integers.ndim
        shape[_attribute(node, "axis", 1) % integers.ndim] = -1
        zero = self[node.input[2]].reshape(shape) if len(node.input) > 2 else 0
        return (integers - zero) * self[node.input[1]].reshape(shape)


def _attribute(node: onnx.NodeProto, name: str, default: int) -> int:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), default)


def _nodes(graph: onnx.GraphProto, operator: str) -> list[onnx.NodeProto]:
    return [node for node in graph.node if node.op_type == operator]


def is_yamnet(graph: onnx.GraphProto) -> bool:
    """Whether it has YAMNet's convolutions and takes its patches. Image models have the same convolutions."""
    groups = [_attribute(node, "group", 1) for node in _nodes(graph, "Conv")]
    shapes = [[size.dim_value for size in value.type.tensor_type.shape.dim] for value in graph.input]
    return groups == [layer.groups for layer in yamnet.LAYERS] and [1, 96, 64] in (shape[1:] for shape in shapes)


def read_yamnet(graph: onnx.GraphProto) -> Pretrained:
    convolutions = _nodes(graph, "Conv")[: yamnet.TAPS[-1]]
    if any(len(node.input) < 3 for node in convolutions):
        raise InputError("has YAMNet's layers without biases; export it with its batch norms folded in")
    constants = _Constants(graph)
    weights = {}
    for index, node in enumerate(convolutions):
        weights[f"convolutions.{index}.weight"] = torch.from_numpy(constants[node.input[1]])
        weights[f"convolutions.{index}.bias"] = torch.from_numpy(constants[node.input[2]])
    return Pretrained("yamnet", {}, weights)
