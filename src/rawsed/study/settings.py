"""The schema of params.yaml."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from rawsed.models.architecture import Wiring
from rawsed.models.names import MODELS, THESIS_MODELS
from rawsed.scenes.recipe import ClassDraw

Condition = Literal["unfiltered", "lowpass", "highpass", "non_target"]


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1, le=1_000_000)]
CountOrNone = Annotated[Whole, Field(ge=0, le=1_000_000)]
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
Width = Annotated[Whole, Field(ge=8, le=2048, multiple_of=2)]
BatchSize = Annotated[Count, Field(le=4096)]
LearningRate = Annotated[Number, Field(gt=0, le=1)]
Share = Annotated[Number, Field(ge=0, lt=1)]
Seconds = Annotated[Number, Field(gt=0, le=60)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Sources(Section):
    bank: str | None = None
    train_audio: str | None = None
    train_labels: str | None = None
    test_audio: str | None = None
    test_labels: str | None = None
    non_target: str | None = None
    weak_audio: str | None = None
    weak_labels: str | None = None
    unlabelled_audio: str | None = None
    unlabelled_list: str | None = None


class Desed(Section):
    scenes: Literal["synthesised", "official"] = "synthesised"
    archives: Annotated[str, Field(min_length=1)] = "data/desed/archives"
    server: Annotated[str, Field(pattern="^https?://")] = "https://zenodo.org"


class Scenes(Section):
    train: Count
    validation: Count
    test: Count
    weak: CountOrNone
    unlabelled: CountOrNone
    demo_sounds_per_class: Annotated[Count, Field(le=10_000)]
    class_draw: ClassDraw
    seed: Seed = 2021
    background_lufs: Annotated[Number, Field(ge=-70, le=0)] = -50.0
    snr_db: tuple[Number, Number] = (6.0, 30.0)
    pitch_semitones: Annotated[Number, Field(ge=0, le=12)] = 3.0
    reverb: Share = 0.1

    @field_validator("snr_db")
    @classmethod
    def _ascending(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if not -60 <= bounds[0] <= bounds[1] <= 60:
            raise ValueError("should be the lowest and then the highest, between -60 and 60")
        return bounds


class Model(Section):
    bands: Width
    channels: Width
    units: Width
    dropout: Share
    wiring: Wiring = "corrected"


class Training(Section):
    epochs: Count
    continued_epochs: Count
    steps_per_epoch: Count | Literal["all"]
    batch_size: BatchSize
    learning_rate: LearningRate
    mixed_precision: bool = True
    threads: Annotated[Count, Field(le=1024)] = 1


class MultiScale(Section):
    channels: Width
    dropout: Share
    epochs: tuple[Count, Count, Count, Count]
    steps_per_epoch: Count | Literal["all"]
    batch_size: BatchSize
    learning_rate: LearningRate
    normalise_noise: bool = True


class OwnModels(Section):
    channels: Width
    epochs: Count
    steps_per_epoch: Count


class Evaluation(Section):
    long_classes: list[str] | Literal["by_length"]
    bootstrap_samples: Annotated[Count, Field(ge=20, le=10_000)]
    conditions: list[Condition] = Field(default=list(get_args(Condition)), min_length=1)
    exact_psds: bool = False
    cutoff_hz: Annotated[Number, Field(gt=0, lt=12_000)] = 500.0
    smoothing_seconds: Annotated[Number, Field(ge=0, le=10)] = 0.15
    threshold: Annotated[Number, Field(gt=0, lt=1)] = 0.5
    collar_seconds: Seconds = 0.2
    offset_share: Annotated[Number, Field(ge=0, le=1)] = 0.5
    segment_seconds: Annotated[Seconds, Field(ge=0.01)] = 1.0


class Settings(Section):
    preset: Literal["demo", "smoke", "thesis", "custom"]
    runs: list[str] = Field(min_length=1)
    continued_runs: list[str]
    seeds: list[Seed] = Field(default=[0], min_length=1, max_length=100)
    sources: Sources = Sources()
    desed: Desed = Desed()
    scenes: Scenes
    model: Model
    training: Training
    multiscale: MultiScale
    own_models: OwnModels
    evaluation: Evaluation

    @property
    def synthetic(self) -> bool:
        """Whether the models learn from the generated bank."""
        return not (self.preset == "thesis" or self.sources.bank or self.sources.train_audio)

    @field_validator("runs", "continued_runs")
    @classmethod
    def _known_runs(cls, runs: list[str]) -> list[str]:
        others = [name for name in MODELS if name not in THESIS_MODELS]
        known = [*others, *(f"{name}-{frame}" for name in THESIS_MODELS for frame in (64, 256))]
        if unknown := [run for run in runs if run.upper() not in known]:
            raise ValueError(f"{unknown[0]!r} should be one of {', '.join(known)}")
        return list(dict.fromkeys(run.upper() for run in runs))
