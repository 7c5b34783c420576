"""Reading any file that soundfile reads as mono float32 at a chosen rate."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from rawsed.errors import InputError
from rawsed.files import visible_files

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".mp2"}
    | {".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".sph", ".nist", ".voc"}
)
LONGEST_HOURS = 200
_VALUES_PER_BLOCK = 1 << 19


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    samples: int

    @property
    def duration(self) -> float:
        return self.samples / self.sample_rate


def find_audio(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    return visible_files(folder, AUDIO_SUFFIXES)


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames == 0:
                raise InputError(f"{path}: holds no audio")
            if file.frames > LONGEST_HOURS * 3600 * file.samplerate:
                raise InputError(f"{path}: its length is unknown or over {LONGEST_HOURS} hours; re-encode or split it")
            yield file
    except soundfile.LibsndfileError as error:
        cause = error.error_string.strip() if os.access(path, os.R_OK) else "Permission denied"
        raise InputError(f"{path}: cannot be read as audio ({cause})") from error


def audio_info(path: Path) -> AudioInfo:
    with _opened(path) as file:
        return AudioInfo(file.samplerate, file.frames)


def to_mono(samples: np.ndarray, source: object) -> np.ndarray:
    """Average (samples, channels), refusing NaN and infinity, which would spread through a network."""
    channels = samples.shape[1]
    mono = samples[:, 0] if channels == 1 else samples @ np.full(channels, 1 / channels, np.float32)
    if not np.isfinite(mono).all():
        raise InputError(f"{source}: holds samples that are NaN or infinite")
    return mono


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def read_audio(path: Path, sample_rate: int, start: float = 0.0, duration: float | None = None) -> np.ndarray:
    """Read up to `duration` seconds from `start`."""
    with _opened(path) as file:
        if start:
            file.seek(min(round(start * file.samplerate), file.frames))
        count = -1 if duration is None else round(duration * file.samplerate)
        return resample(to_mono(file.read(count, "float32", always_2d=True), path), file.samplerate, sample_rate)


def read_blocks(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """Read a recording of any length in constant memory."""
    with _opened(path) as file:

        def blocks() -> Iterator[np.ndarray]:
            while len(block := file.read(max(_VALUES_PER_BLOCK // file.channels, 1), "float32", always_2d=True)):
                yield to_mono(block, path)

        yield from resample_blocks(blocks(), file.samplerate, sample_rate)


def resample_blocks(blocks: Iterable[np.ndarray], rate: int, new_rate: int) -> Iterator[np.ndarray]:
    if rate == new_rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(rate, new_rate, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)
