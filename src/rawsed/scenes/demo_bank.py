"""Writing the demo's sound bank and non-target recordings."""

import zlib
from pathlib import Path

import numpy as np
import soundfile

from rawsed.audio.loudness import at_loudness
from rawsed.scenes.demo_sounds import BACKGROUNDS, NON_TARGETS, RATE, TARGETS, UNHEARD, Palette


def _write_palette(root: Path, part: str, palette: Palette, count: int, seed: int) -> None:
    for sound, seconds in palette.items():
        folder = Path(part, sound.__name__.capitalize())
        (root / folder).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            random = np.random.default_rng([seed, zlib.crc32(folder.as_posix().encode()), index])
            length = round(random.uniform(*seconds) * RATE)
            samples = sound(np.arange(length) / RATE, random)
            samples = at_loudness(samples, RATE, random.uniform(-44, -26)).clip(-1, 1)
            soundfile.write(root / folder / f"{index:03}.flac", samples, RATE, "PCM_24")


def write_demo_bank(folder: Path, sounds_per_class: int, seed: int) -> None:
    """Write a bank with that many training sounds per class, and `non_target/` recordings beside its splits."""
    held_out = max(sounds_per_class // 4, 1)
    for split, count in (("train", sounds_per_class), ("validation", held_out), ("eval", held_out)):
        _write_palette(folder, f"{split}/foreground", TARGETS, count, seed)
        _write_palette(folder, f"{split}/non_target", NON_TARGETS, count, seed)
        _write_palette(folder, f"{split}/background", BACKGROUNDS, max(count // 4, 1), seed)
    _write_palette(folder, "non_target", UNHEARD, held_out, seed)
