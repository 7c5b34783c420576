"""Reading an ONNX file, with any external data, into a model that needs no other file."""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message

from rawsed.errors import InputError

_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
_LOADS_FILES = "EPContext"  # an operator that stands for a compiled model


def parts_of(message: Any, kind: type) -> Iterator[Any]:
    """Every message of that kind at any depth, which includes branches, functions and attributes."""
    if isinstance(message, kind):
        yield message
    for field, value in message.ListFields():
        if field.type == field.TYPE_MESSAGE:
            for part in [value] if isinstance(value, Message) else value:
                yield from parts_of(part, kind)


def parse(content: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_from_string(content)
    except DecodeError as error:
        raise InputError("is not an ONNX model, or is damaged") from error
    if not model.graph.node:
        raise InputError("is not an ONNX model, or has no layers")
    return model


def _external_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    return [tensor for tensor in parts_of(model, onnx.TensorProto) if tensor.data_location == tensor.EXTERNAL]


def _placement(tensor: onnx.TensorProto) -> dict[str, str]:
    placement = {entry.key: entry.value for entry in tensor.external_data}
    location = PureWindowsPath(placement.get("location", ""))  # which takes either kind of slash
    if location.anchor or ".." in location.parts or not location.parts:
        raise InputError(f"keeps weights outside its own folder, in {placement.get('location')!r}")
    return placement


def _locations(model: onnx.ModelProto) -> list[str]:
    return sorted({_placement(tensor)["location"] for tensor in _external_tensors(model)})


def data_locations(file: Path) -> list[str]:
    """The files of external data, relative to the model's folder."""
    return _locations(parse(file.read_bytes()))


def _with_data(content: bytes, read_beside: Callable[[str], bytes]) -> onnx.ModelProto:
    """onnx's own loader takes neither an archive nor the links that Hugging Face's cache is made of."""
    model = parse(content)
    files = {location: read_beside(location) for location in _locations(model)}
    for tensor in _external_tensors(model):
        placement = _placement(tensor)
        data = files[placement["location"]]
        start = int(placement.get("offset", 0))
        end = start + int(placement["length"]) if "length" in placement else len(data)
        if end > len(data):
            raise InputError(f"its {placement['location']} is cut short")
        tensor.raw_data = data[start:end]
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
    return model


def read_onnx(file: Path) -> onnx.ModelProto:
    """From an .onnx file, or a .zip that holds one."""
    if file.suffix.lower() != ".zip":
        return _with_data(file.read_bytes(), lambda location: (file.parent / location).read_bytes())
    with zipfile.ZipFile(file) as archive:
        members = map(PurePosixPath, (member.filename for member in archive.infolist() if not member.is_dir()))
        graphs = [member for member in members if member.suffix == ".onnx" and not member.name.startswith(".")]
        if len(graphs) != 1:
            raise InputError(f"should hold one .onnx file, not {len(graphs)}")
        return _with_data(archive.read(str(graphs[0])), lambda location: archive.read(str(graphs[0].parent / location)))


def check_self_contained(model: onnx.ModelProto) -> None:
    """Refuse a model that would make the runtime open a file."""
    if _external_tensors(model):
        raise InputError("its ONNX graph refers to weights in another file")
    domains = _DOMAINS | {function.domain for function in model.functions}
    for node in parts_of(model, onnx.NodeProto):
        if node.domain not in domains or node.op_type == _LOADS_FILES:
            raise InputError(f"its ONNX graph has the operator {node.op_type}, which needs code from elsewhere")
