"""Reading a bank's sounds through a cache. Scenes share them, and decoding one costs more than mixing it."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from rawsed.audio.reading import audio_info, read_audio

_CACHE_BYTES, _LONGEST_CACHED_SECONDS = 400_000_000, 60


def _version(path: Path, *rest: Hashable) -> Hashable:
    return path, path.stat().st_mtime_ns, *rest


@cached(LRUCache(100_000), _version)
def source_seconds(path: Path) -> float:
    return audio_info(path).duration


_whole = cached(LRUCache(_CACHE_BYTES, lambda samples: samples.nbytes), _version)(read_audio)


def excerpt(path: Path, rate: int, start: float, duration: float) -> np.ndarray:
    """The caller must not change it."""
    if source_seconds(path) > _LONGEST_CACHED_SECONDS:
        return read_audio(path, rate, start, duration)
    return _whole(path, rate)[round(start * rate) :][: round(duration * rate)]
