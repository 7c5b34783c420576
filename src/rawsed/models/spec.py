"""The model spec: everything needed to build a network again."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

DEFAULT_RATE = 24_000
SIZES = ("name", "frame", "classes", "sample_rate", "segment")


@dataclass(frozen=True)
class EncoderSpec:
    """A pretrained encoder: where its weights came from, and how to build it without them."""

    kind: str
    source: str  # a path, or a name on Hugging Face
    revision: str  # "sha256:" and the hash of the local files, or the commit on Hugging Face
    sizes: dict[str, Any] = field(hash=False)  # the keywords of that kind's class


@dataclass(frozen=True)
class ModelSpec:
    """A registered model's name, the sizes that every model has, and its own settings."""

    name: str
    frame: int  # samples between output frames
    classes: int
    sample_rate: int
    segment: int  # samples that the network sees at once
    context: int  # frames at either end of a segment that see too little to be used
    whole_segments: bool  # whether short input is padded to a segment, or only to a frame
    settings: Any  # an instance of the model's settings dataclass
    encoder: EncoderSpec | None = None

    @property
    def frames(self) -> int:
        """Frames in a segment."""
        return self.segment // self.frame

    def padded_length(self, samples: int) -> int:
        """The input length that a stretch of at most one segment is padded to."""
        return self.segment if self.whole_segments else -(-samples // self.frame) * self.frame

    def values(self) -> dict[str, Any]:
        """The keywords with which `model_spec` makes this spec again."""
        encoder = {"encoder": asdict(self.encoder)} if self.encoder else {}
        return {name: getattr(self, name) for name in SIZES} | asdict(self.settings) | encoder


@dataclass(frozen=True)
class Framing:
    """How a model cuts audio. The defaults are frames of 40 ms, 256 at a time."""

    frame: Callable[[int], int] = lambda sample_rate: round(sample_rate * 0.04 / 8) * 8
    frames_per_segment: Callable[[int], int] = lambda frame: 256
    context: Callable[[int], int] = lambda frames: frames // 8
    whole_segments: bool = False
    follows_events: bool = True  # whether `rawsed train` shortens the frame for short events


def width(default: int) -> Any:
    """A settings field for a number of bands, channels or units."""
    return field(default=default, metadata={"ge": 8, "le": 2048})


def share(default: float) -> Any:
    """A settings field for a value from 0 up to 1."""
    return field(default=default, metadata={"ge": 0, "lt": 1})
