"""The settings of a synthesised scene. The defaults are those of DCASE 2021 Task 4."""

from dataclasses import dataclass
from typing import Literal

ClassDraw = Literal["uniform", "desed", "desed_weighted"]
SCENE_SECONDS = 10.0


@dataclass(frozen=True)
class SceneRecipe:
    sample_rate: int
    seed: int = 2021
    background_lufs: float = -50.0
    snr_db: tuple[float, float] = (6.0, 30.0)
    pitch_semitones: float = 3.0  # either way
    reverb: float = 0.1
    class_draw: ClassDraw = "uniform"
