"""Reading a bank's sounds through a cache. Scenes share them, and decoding one costs more than mixing it."""

from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from rawsed.audio.reading import audio_info, file_version, read_audio

_CACHE_BYTES = 400_000_000
_LONGEST_CACHED_SECONDS = 60


@cached(LRUCache(_CACHE_BYTES, lambda samples: samples.nbytes), lambda path, rate: (file_version(path), rate))
def _whole(path: Path, rate: int) -> np.ndarray:
    return read_audio(path, rate)


def excerpt(path: Path, rate: int, start: float, duration: float) -> np.ndarray:
    """`duration` seconds of a sound from `start`. They may be a view of the cache, so they must not be changed."""
    if audio_info(path).duration > _LONGEST_CACHED_SECONDS:
        return read_audio(path, rate, start, duration)
    return _whole(path, rate)[round(start * rate) :][: round(duration * rate)]
