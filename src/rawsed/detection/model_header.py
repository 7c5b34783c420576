"""The JSON header of a model file, which can be read and changed without torch."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from rawsed.detection.decoding import Rule
from rawsed.detection.smoothing import Box, Smoothing
from rawsed.files import atomic

METADATA_KEY = "rawsed"
_LARGEST_HEADER_BYTES = 100_000_000


def _read_header(file: BinaryIO) -> Any:
    length = int.from_bytes(file.read(8), "little")
    return json.loads(file.read(min(length, _LARGEST_HEADER_BYTES)))


def read_description(path: Path) -> Any:
    """safetensors itself reads metadata only from a file whose name is UTF-8."""
    with path.open("rb") as file:
        return json.loads(_read_header(file)["__metadata__"][METADATA_KEY])


def describe_post_processing(smoothing: Smoothing, rules: Sequence[Rule]) -> dict[str, Any]:
    return {"smoothing": asdict(smoothing), "rules": [asdict(rule) for rule in rules]}


def post_processing_of(description: Any) -> tuple[Smoothing, list[Rule]]:
    boxes = tuple(Box(*box) for box in description["smoothing"]["boxes"])
    return Smoothing(description["smoothing"]["block"], boxes), [Rule(**rule) for rule in description["rules"]]


def replace_post_processing(path: Path, smoothing: Smoothing, rules: Sequence[Rule]) -> None:
    """The file is left alone if it has this post-processing already."""
    description = read_description(path)
    if post_processing_of(description) == (smoothing, list(rules)):
        return
    with path.open("rb") as file:
        header = _read_header(file)
        weights = file.read()
    header["__metadata__"][METADATA_KEY] = json.dumps(description | describe_post_processing(smoothing, rules))
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # keeps the weights aligned
    with atomic(path) as partial:
        partial.write_bytes(len(text).to_bytes(8, "little") + text + weights)
