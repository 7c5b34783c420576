"""Copies of recordings as other recorders and codecs would give them."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.signal import correlate

from rawsed.audio.reading import read_audio

# Each copy's suffix and FFmpeg options. Both containers record the codec's delay, for the decoder to take off.
COPIES = {
    "32khz": (".flac", ["-ar", "32000"]),
    "mp3": (".mp3", ["-codec:a", "libmp3lame", "-b:a", "128k"]),
    "opus": (".opus", ["-codec:a", "libopus", "-b:a", "64k"]),
}
_CHECKED_RATE = 16_000
_MOST_DELAY = 0.001  # seconds


def _delay(original: Path, copy: Path) -> float:
    """How many seconds later a sound is in the copy, as rawsed reads both."""
    clean = read_audio(original, _CHECKED_RATE)
    changed = read_audio(copy, _CHECKED_RATE)
    lag = int(correlate(changed, clean).argmax()) - (len(clean) - 1)
    return lag / _CHECKED_RATE


def write_copies(originals: Sequence[Path], kind: str, folder: Path) -> list[Path]:
    suffix, options = COPIES[kind]
    folder.mkdir()
    copies = [folder / (original.stem + suffix) for original in originals]
    for original, copy in zip(originals, copies, strict=True):
        subprocess.run(["ffmpeg", "-nostdin", "-loglevel", "error", "-i", original, *options, copy], check=True)
    delay = np.median(list(map(_delay, originals, copies)))
    if abs(delay) > _MOST_DELAY:
        raise RuntimeError(f"the {kind} copies are {delay * 1000:.1f} ms late, so the labels do not fit them")
    return copies
