"""Frame scores with their times: what a model hands to evaluation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rawsed.files import atomic

FORMAT_VERSION = 1


def frame_edges(frames: int, hop: float, duration: float, first: int = 0) -> np.ndarray:
    """The times between frames, and at both ends, from frame `first` on. None passes the end of the audio."""
    return np.minimum(np.arange(first, first + frames + 1) * hop, duration)


@dataclass(frozen=True)
class Scores:
    """Each recording's (frames, classes) scores. Frame i starts at i * hop seconds; the last ends with the audio."""

    classes: list[str]
    hop: float
    values: dict[str, np.ndarray]
    durations: dict[str, float]

    def save(self, path: Path) -> None:
        with atomic(path) as partial, partial.open("wb") as file:
            np.savez(
                file,
                format_version=FORMAT_VERSION,
                classes=self.classes,
                hop=self.hop,
                names=list(self.values),
                durations=[self.durations[name] for name in self.values],
                frames=[len(values) for values in self.values.values()],
                values=np.concatenate(list(self.values.values()), dtype=np.float16),
            )

    @classmethod
    def load(cls, path: Path) -> "Scores":
        with np.load(path) as stored:
            names = stored["names"].tolist()
            values = np.split(stored["values"].astype(np.float32), np.cumsum(stored["frames"])[:-1])
            durations = dict(zip(names, stored["durations"].tolist(), strict=True))
            return cls(
                stored["classes"].tolist(), float(stored["hop"]), dict(zip(names, values, strict=True)), durations
            )
