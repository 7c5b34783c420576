"""Rendering a scene that Scaper drew."""

from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from rawsed.audio.effects import add_reverb, fade, shift_pitch
from rawsed.audio.loudness import at_loudness
from rawsed.audio.reading import audio_info, read_audio
from rawsed.errors import InputError

_HIGHEST_PEAK = 0.999
_CACHE_BYTES, _LONGEST_CACHED_SECONDS = 300_000_000, 60


@cached(LRUCache(_CACHE_BYTES, lambda samples: 1 if samples is None else samples.nbytes))
def _whole(path: Path, changed: int, rate: int) -> np.ndarray | None:
    return read_audio(path, rate) if audio_info(path).duration <= _LONGEST_CACHED_SECONDS else None


def _excerpt(path: Path, rate: int, start: float, duration: float) -> np.ndarray:
    """Scenes share their sources, and decoding one costs more than mixing it."""
    whole = _whole(path, path.stat().st_mtime_ns, rate)
    return (
        read_audio(path, rate, start, duration)
        if whole is None
        else whole[round(start * rate) :][: round(duration * rate)]
    )


def add_at(scene: np.ndarray, sound: np.ndarray, start: int) -> None:
    """Add the part of `sound` that lies inside the scene when it begins at `start`, which may be negative."""
    inside = sound[max(-start, 0) : max(len(scene) - start, 0)]
    scene[max(start, 0) :][: len(inside)] += inside


def render(jam: Any) -> np.ndarray:
    """Mix as Scaper does, except that a scene that would clip is turned down as a whole."""
    annotation = jam.annotations[0]
    settings = annotation.sandbox.scaper
    rate = settings["sr"]
    scene = np.zeros(int(settings["duration"] * rate), np.float32)
    for event in (observation.value for observation in annotation.data):
        sound = _excerpt(Path(event["source_file"]), rate, event["source_time"], event["event_duration"])
        if event["role"] == "background":
            scene += at_loudness(np.resize(sound, len(scene)), rate, settings["ref_db"])
            continue
        if not sound.any():
            raise InputError(f"{event['source_file']}: is silent, so it cannot be an event")
        if event["pitch_shift"]:
            sound = shift_pitch(sound, rate, event["pitch_shift"])
        sound = at_loudness(sound, rate, settings["ref_db"] + event["snr"])
        add_at(scene, fade(sound, int(settings["fade_in_len"] * rate)), int(event["event_time"] * rate))
    if settings["reverb"] is not None:
        scene = add_reverb(scene, rate, settings["reverb"])
    return scene * np.float32(_HIGHEST_PEAK / max(np.abs(scene).max(), _HIGHEST_PEAK))
