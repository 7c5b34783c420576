"""Finding the embedding in an ONNX model, and running it."""

import numpy as np
import onnx

from rawsed.encoders.embedding import Embed
from rawsed.encoders.embedding_graph import EmbeddingGraph, named_embedding, window_of
from rawsed.encoders.extra import import_extra
from rawsed.encoders.onnx_files import check_self_contained, parse, parts_of
from rawsed.errors import InputError

_AFTER_DENSE = ("Add", "Identity", "Sigmoid", "Softmax")
_DENSE = ("Gemm", "MatMul")
_ERRORS_ONLY = 3


def _before_class_scores(graph: onnx.GraphProto, output: str) -> str:
    """The input of the dense layer that gives the output, or else the output itself."""
    makers = {name: node for node in graph.node for name in node.output}
    node = makers.pop(output, None)
    while node and node.op_type in _AFTER_DENSE:
        node = makers.pop(node.input[0], None)
    return node.input[0] if node and node.op_type in _DENSE else output


def _keep_only(graph: onnx.GraphProto, output: str) -> None:
    """Make that tensor the only output, and drop the layers and weights that it does not need."""
    if not any(output in node.output for node in graph.node):
        raise InputError(f"has no tensor named {output!r}")
    needed = {output}
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            needed.update(name for node in parts_of(graph.node[index], onnx.NodeProto) for name in node.input)
    for values in (graph.initializer, graph.input):
        for index in reversed(range(len(values))):
            if values[index].name not in needed:
                del values[index]
    graph.ClearField("output")
    graph.output.append(onnx.helper.make_empty_tensor_value_info(output))


def onnx_embedding(model: onnx.ModelProto, output: str | None) -> EmbeddingGraph:
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value.type.tensor_type for value in graph.input if value.name not in weights]
    window = window_of([[size.dim_value for size in tensor.shape.dim] for tensor in inputs])
    outputs = [value.name for value in graph.output]
    _keep_only(graph, output or named_embedding(outputs) or _before_class_scores(graph, outputs[0]))
    return EmbeddingGraph("onnx", model.SerializeToString(), window)


def start_onnx(graph: bytes, threads: int) -> Embed:
    check_self_contained(parse(graph))
    runtime = import_extra("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that was checked
    session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    waveform = session.get_inputs()[0]
    shape = (1,) * (len(waveform.shape) - 1) + (-1,)

    def embed(window: np.ndarray) -> np.ndarray:
        return session.run(None, {waveform.name: window.reshape(shape)})[0].squeeze()

    return embed
