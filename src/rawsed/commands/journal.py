"""The results of finished recordings, so that an interrupted `rawsed detect` can go on."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rawsed.audio.bands import Band
from rawsed.detection.decoding import Found
from rawsed.errors import InputError
from rawsed.files import append_json_line, json_lines, naming_write_faults
from rawsed.outputs import is_stream


@dataclass
class Result:
    """What was found in one recording."""

    rows: list[Found] = field(default_factory=list)
    channels: list[int | None] = field(default_factory=list)  # of each row
    warnings: list[tuple[str, str]] = field(default_factory=list)  # each one's kind and message
    lost_audio: bool = False
    bounds: list[Band] = field(default_factory=list)  # of each row, if the output holds them


class Journal:
    """A hidden file beside the output, with a line for each recording. A stream has no place for one."""

    def __init__(self, out: Path, settings: Sequence[object]) -> None:
        whole = out.resolve()
        self.path = None if is_stream(out) else whole.parent / f".{whole.name[-200:]}.resume"
        if out.is_dir() and not os.access(whole.parent, os.W_OK):
            self.path = whole / ".resume"
        self.settings = settings
        entries = json_lines(self.path) if self.path else []
        self.finished = {key: Result(*values) for key, *values in entries}

    def key(self, name: str, audio: Path, outputs: Iterable[Path]) -> str:
        """Changes with anything that the recording's result depends on."""
        if not audio.is_file():
            raise InputError(f"{audio}: no such file")
        status = audio.stat()
        paths = [os.fspath(path) for path in (audio.resolve(), *outputs)]
        return json.dumps([self.settings, name, paths, status.st_size, status.st_mtime_ns])

    def add(self, key: str, result: Result) -> None:
        if self.path:
            values = [result.rows, result.channels, result.warnings, result.lost_audio, result.bounds]
            with naming_write_faults(self.path):
                append_json_line(self.path, [key, *values])

    def remove(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
