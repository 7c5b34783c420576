"""Finding the embedding in a TFLite model, and running it."""

from typing import Any

import numpy as np

from rawsed.encoders.embedding import Embed
from rawsed.encoders.embedding_graph import EmbeddingGraph, named_embedding, window_of
from rawsed.encoders.extra import import_extra
from rawsed.errors import InputError

_SCHEMA = "ai_edge_litert.schema_py_generated"
_IDENTIFIER = b"TFL3"


def _parse(content: bytes) -> Any:
    """A model that needs no other file or code."""
    if content[4:8] != _IDENTIFIER:
        raise InputError("is not a TFLite model")
    model = import_extra(_SCHEMA).ModelT.InitFromPackedBuf(content)
    if model.externalBuffers or model.externalBufferGroups:
        raise InputError("its TFLite graph refers to weights in another file")
    if custom := [code.customCode.decode() for code in model.operatorCodes if code.customCode]:
        raise InputError(f"its TFLite graph has the operator {custom[0]}, which needs code from elsewhere")
    return model


def _before_class_scores(model: Any, output: int) -> int:
    """The input of the dense layer that gives the output, or else the output itself."""
    builtin = import_extra(_SCHEMA).BuiltinOperator
    tensor = output
    for operator in reversed(model.subgraphs[0].operators):
        if tensor in operator.outputs:
            code = model.operatorCodes[operator.opcodeIndex]
            kind = max(code.builtinCode, code.deprecatedBuiltinCode)
            tensor = int(operator.inputs[0])
            if kind == builtin.FULLY_CONNECTED:
                return tensor
            if kind not in (builtin.LOGISTIC, builtin.SOFTMAX):
                break
    return output


def _keep_only(model: Any, output: int) -> None:
    """Make that tensor the only output, and drop the layers and weights that it does not need."""
    graph = model.subgraphs[0]
    needed = {output}
    for index in reversed(range(len(graph.operators))):
        if needed.isdisjoint(graph.operators[index].outputs):
            del graph.operators[index]
        else:
            needed.update(graph.operators[index].inputs)
    for index, tensor in enumerate(graph.tensors):
        if index not in needed:
            tensor.buffer = 0  # by convention the empty one
    used = {tensor.buffer for subgraph in model.subgraphs for tensor in subgraph.tensors}
    for index, buffer in enumerate(model.buffers):
        if index not in used:
            buffer.data = None
    graph.outputs = [output]
    model.metadata = None
    model.signatureDefs = None


def tflite_embedding(content: bytes, output: str | None) -> EmbeddingGraph:
    model = _parse(content)
    for buffer in model.buffers:
        if buffer.size:  # its data follow the graph, at a place that packing it again would change
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    graph = model.subgraphs[0]
    window = window_of([list(map(int, graph.tensors[index].shape)) for index in graph.inputs])
    indices = {(tensor.name or b"").decode(): index for index, tensor in enumerate(graph.tensors)}
    outputs = [
        entry for signature in model.signatureDefs or [] if not signature.subgraphIndex for entry in signature.outputs
    ]
    indices |= {entry.name.decode(): entry.tensorIndex for entry in outputs}
    output_names = {index: name for name, index in indices.items() if index in graph.outputs}
    output = output or named_embedding(list(output_names.values()))
    if output and output not in indices:
        raise InputError(f"has no tensor named {output!r}")
    _keep_only(model, indices[output] if output else _before_class_scores(model, int(graph.outputs[0])))
    builder = import_extra("flatbuffers").Builder(len(content))
    builder.Finish(model.Pack(builder), _IDENTIFIER)
    return EmbeddingGraph("tflite", bytes(builder.Output()), window)


def start_tflite(graph: bytes, threads: int) -> Embed:
    _parse(graph)
    interpreter = import_extra("ai_edge_litert.interpreter").Interpreter(model_content=graph, num_threads=threads)
    interpreter.allocate_tensors()
    waveform = interpreter.get_input_details()[0]
    embedding = interpreter.get_output_details()[0]

    def embed(window: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(waveform["index"], window.reshape(waveform["shape"]))
        interpreter.invoke()
        return interpreter.get_tensor(embedding["index"]).squeeze()

    return embed
