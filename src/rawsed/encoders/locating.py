"""From the user's name for an encoder to its files."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from rawsed.encoders.choosing import CONFIG, GRAPH_ENDINGS, NO_PICKLES, PICKLE_ENDINGS, choose_files, notes_name
from rawsed.encoders.hub import fetch
from rawsed.encoders.onnx_files import data_locations
from rawsed.errors import InputError
from rawsed.files import content_hash, visible_files

HASH_PREFIX = "sha256:"
_HUB_NAME = re.compile(r"(?P<name>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>\w[\w./-]*))?", re.ASCII)
_FILE_ENDINGS = (*GRAPH_ENDINGS, *PICKLE_ENDINGS, ".zip", ".safetensors", ".json", ".h5", ".pb")


@dataclass(frozen=True)
class Located:
    source: str  # without a revision
    revision: str
    files: list[Path]  # the first is a config.json or a graph


def _in_folder(folder: Path) -> list[Path]:
    names = [file.relative_to(folder).as_posix() for file in visible_files(folder)]
    return [folder / name for name in choose_files(names)]


def _local_files(path: Path) -> list[Path]:
    if path.is_dir():
        return _in_folder(path)
    if not path.is_file():
        raise InputError("no such file or folder")
    if path.name in (CONFIG, "model.safetensors"):
        return _in_folder(path.parent)
    if path.suffix.lower() in PICKLE_ENDINGS:
        raise InputError(NO_PICKLES)
    if path.suffix.lower() not in (".onnx", ".zip", ".tflite"):
        raise InputError("should be an .onnx or .tflite file, a .zip of an .onnx file, or a folder")
    return list(filter(Path.is_file, [path, path.with_name(notes_name(path.name))]))


def _hash_of(files: list[Path]) -> str:
    """One file's own hash, or the hash of the files' hashes."""
    hashes = [content_hash(file) for file in files]
    return HASH_PREFIX + (hashes[0] if len(files) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest())


def locate_locally(source: str) -> Located:
    if not source:
        raise InputError("its name is empty")
    files = _local_files(Path(source).expanduser())
    if files[0].suffix.lower() == ".onnx":
        files += [files[0].parent / location for location in data_locations(files[0])]
    return Located(source, _hash_of(files), files)


def locate_on_hub(name: str, revision: str) -> Located:
    folder = fetch(name, revision)
    return Located(name, folder.name, _in_folder(folder))


def locate(source: str) -> Located:
    """Only OWNER/NAME[@REVISION] is fetched, and not if it ends like a file or OWNER is a folder here."""
    match = _HUB_NAME.fullmatch(source)
    if match is None or match["name"].lower().endswith(_FILE_ENDINGS):
        return locate_locally(source)
    if not match["revision"] and os.path.lexists(match["owner"]):
        if not Path(source).exists():
            raise InputError(f"no such file or folder in {match['owner']}; for a Hugging Face name, add @main")
        return locate_locally(source)
    return (
        locate_locally(source) if Path(source).exists() else locate_on_hub(match["name"], match["revision"] or "main")
    )
