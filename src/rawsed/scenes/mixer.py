"""Rendering a scene that Scaper drew."""

from pathlib import Path
from typing import Any

import numpy as np

from rawsed.audio.effects import add_at, add_reverb, fade, shift_pitch
from rawsed.audio.loudness import at_loudness
from rawsed.errors import InputError
from rawsed.scenes.sources import excerpt

_HIGHEST_PEAK = 0.999


def render(jam: Any) -> np.ndarray:
    """The scene's samples, mixed as by Scaper, except that a scene that would clip is turned down as a whole."""
    annotation = jam.annotations[0]
    settings = annotation.sandbox.scaper
    rate = settings["sr"]
    scene = np.zeros(int(settings["duration"] * rate), np.float32)
    for event in (observation.value for observation in annotation.data):
        sound = excerpt(Path(event["source_file"]), rate, event["source_time"], event["event_duration"])
        if event["role"] == "background":
            scene += at_loudness(np.resize(sound, len(scene)), rate, settings["ref_db"])
            continue
        if not sound.any():
            raise InputError(f"{event['source_file']}: is silent, so it cannot be an event")
        if event["pitch_shift"]:
            sound = shift_pitch(sound, rate, event["pitch_shift"])
        sound = at_loudness(sound, rate, settings["ref_db"] + event["snr"])
        sound = fade(sound, int(settings["fade_in_len"] * rate))
        add_at(scene, sound, int(event["event_time"] * rate))
    if settings["reverb"] is not None:
        scene = add_reverb(scene, rate, settings["reverb"])
    peak = float(np.abs(scene).max())  # so that NumPy 1 and 2 divide with the same precision
    return scene * np.float32(_HIGHEST_PEAK / max(peak, _HIGHEST_PEAK))
