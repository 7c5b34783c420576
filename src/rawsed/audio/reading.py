"""Reading all of an audio file as mono float32 at a chosen rate."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import soxr
from cachetools import LRUCache, cached

from rawsed.audio import libsndfile
from rawsed.audio.blocks import Block
from rawsed.audio.channels import to_mono
from rawsed.audio.pieces import Piece, find_pieces
from rawsed.audio.suffixes import AUDIO_SUFFIXES, COMPANION_SUFFIXES
from rawsed.errors import InputError, InputWarning, LostAudioWarning, name_some
from rawsed.files import relative_name, visible_files

_REMEMBERED_FILES = 100_000


@dataclass(frozen=True)
class AudioInfo:
    """A recording's format and length. The rate and channels are those that the file begins with."""

    sample_rate: int
    channels: int
    samples: int

    @property
    def duration(self) -> float:
        return self.samples / self.sample_rate


def find_audio(folder: Path) -> list[Path]:
    """The audio files below a folder. Warns of files that may be audio of another kind."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = visible_files(folder)
    suffixes = {path.suffix.lower() for path in files}
    if unknown := suffixes - AUDIO_SUFFIXES - COMPANION_SUFFIXES:
        names = name_some(path.name for path in files if path.suffix.lower() in unknown)
        warnings.warn(InputWarning(f"{folder}: passed over, since not named as audio: {names}"), stacklevel=1)
    return [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]


def audio_by_name(folder: Path, required: bool = True) -> dict[str, Path]:
    """The audio files below a folder, by their paths from it."""
    paths: dict[str, Path] = {}
    for path in find_audio(folder):
        if (twin := paths.setdefault(relative_name(path, folder), path)) != path:
            raise InputError(f"{path}: has the name of {twin} in another encoding; rename one of them")
    if required and not paths:
        raise InputError(f"{folder}: holds no audio files")
    return paths


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path}: cannot be read as audio ({error.strerror})")


def file_version(path: Path) -> Hashable:
    """A cache key that changes when the file does."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns


@cached(LRUCache(_REMEMBERED_FILES), file_version)
def _pieces(path: Path) -> list[Piece]:
    try:
        return find_pieces(path)
    except OSError as error:
        raise _unreadable(path, error) from error


def _decode(piece: Piece, start: float = 0.0, duration: float | None = None) -> Iterator[Block]:
    """A piece's blocks from `start`. FFmpeg takes over wherever soundfile gives up, and may go on past `duration`."""
    try:
        for block in libsndfile.decode(piece, start, duration):
            start += len(block.samples) / block.rate
            yield block
    except libsndfile.UnsuitedError:
        from rawsed.audio import ffmpeg  # slow to import, and most recordings do not need it

        yield from ffmpeg.decode(piece, start)


def _decode_file(path: Path, start: float = 0.0, duration: float | None = None) -> Iterator[Block]:
    pieces = _pieces(path)
    for piece in pieces:
        try:
            if start and piece != pieces[-1] and start >= (seconds := _measure(piece).duration):
                start -= seconds
                continue
            yield from _decode(piece, start, duration)
        except OSError as error:
            raise _unreadable(path, error) from error
        except InputError:
            if piece == pieces[0]:
                raise
            message = f"{path}: is joined from several files, and the one at byte {piece.start:,} cannot be read"
            warnings.warn(LostAudioWarning(message), stacklevel=1)
        start = 0.0


def _count(blocks: Iterable[Block], path: Path) -> AudioInfo:
    sizes = [(rate, samples.shape[1], len(samples)) for samples, rate in blocks]
    if not sizes:
        raise InputError(f"{path}: holds no audio")
    first_rate, channels, _ = sizes[0]
    samples_at_first_rate = sum(count * first_rate / rate for rate, _, count in sizes)
    return AudioInfo(first_rate, channels, round(samples_at_first_rate))


def _measure(piece: Piece) -> AudioInfo:
    try:
        with libsndfile.opened(piece) as file:
            return AudioInfo(file.samplerate, file.channels, file.frames)
    except libsndfile.UnsuitedError:
        return _count(_decode(piece), piece.path)


@cached(LRUCache(_REMEMBERED_FILES), file_version)
def audio_info(path: Path) -> AudioInfo:
    """What the file really holds. One whose header cannot be trusted is decoded to find out."""
    pieces = _pieces(path)
    return _measure(pieces[0]) if len(pieces) == 1 else _count(_decode_file(path), path)


def is_plain_wav(path: Path) -> bool:
    """Whether any excerpt of the file can be read quickly and exactly."""
    return path.suffix.lower() == ".wav" and [piece.length_in_header for piece in _pieces(path)] == ["right"]


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def resample_blocks(blocks: Iterable[np.ndarray], rate: int, new_rate: int) -> Iterator[np.ndarray]:
    if rate == new_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, new_rate, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def _mono_runs(blocks: Iterable[Block], channel: int | None, path: Path) -> Iterator[tuple[int, Iterator[np.ndarray]]]:
    """Each rate with its mono blocks. Files that were joined can differ in rate and channels."""
    for (rate, _), alike in groupby(blocks, lambda block: (block.rate, block.samples.shape[1])):
        yield rate, to_mono((block.samples for block in alike), rate, channel, path)


def _first_seconds(blocks: Iterable[Block], seconds: float) -> Iterator[Block]:
    for samples, rate in blocks:
        wanted = round(seconds * rate)
        yield Block(samples[:wanted], rate)
        if wanted <= len(samples):
            return
        seconds -= len(samples) / rate


def read_audio(path: Path, sample_rate: int, start: float = 0.0, duration: float | None = None) -> np.ndarray:
    """Read up to `duration` seconds from `start`."""
    blocks = _decode_file(path, start, duration)
    if duration is not None:
        blocks = _first_seconds(blocks, duration)
    runs = [resample(_joined(list(mono)), rate, sample_rate) for rate, mono in _mono_runs(blocks, None, path)]
    if not runs and not start and duration is None:
        raise InputError(f"{path}: holds no audio")
    return _joined(runs)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, np.float32), *parts])


class AudioStream:
    """A file as mono blocks at `sample_rate`, in constant memory. `channel` counts from 1, and None is the mix.

    As it is read, `duration` grows to the file's length and `lowest_rate` becomes the rate it was recorded at.
    """

    def __init__(self, path: Path, sample_rate: int, channel: int | None = None) -> None:
        self.path = path
        self.sample_rate = sample_rate
        self.channel = channel
        self._samples_by_rate: Counter[int] = Counter()

    @property
    def duration(self) -> float:
        return sum(samples / rate for rate, samples in self._samples_by_rate.items())

    @property
    def lowest_rate(self) -> int:
        return min(self._samples_by_rate)

    def _counted(self) -> Iterator[Block]:
        self._samples_by_rate.clear()
        for block in _decode_file(self.path):
            self._samples_by_rate[block.rate] += len(block.samples)
            yield block
        if not self.duration:
            raise InputError(f"{self.path}: holds no audio")

    def __iter__(self) -> Iterator[np.ndarray]:
        for rate, mono in _mono_runs(self._counted(), self.channel, self.path):
            yield from resample_blocks(mono, rate, self.sample_rate)


def read_blocks(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """Read a recording of any length in constant memory."""
    return iter(AudioStream(path, sample_rate))
