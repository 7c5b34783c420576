"""The schema of params.yaml."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator

from rawsed.checking import BatchSize, Count, LearningRate, Number, Positive, Seed, Threads, Whole
from rawsed.scenes.recipe import ClassDraw

Condition = Literal["unfiltered", "lowpass", "highpass", "non_target"]
CountOrNone = Annotated[Whole, Field(ge=0, le=1_000_000)]
Width = Annotated[Whole, Field(ge=8, le=2048, multiple_of=2)]
Share = Annotated[Number, Field(ge=0, lt=1)]
Seconds = Annotated[Positive, Field(le=60)]


def split_run(run: str) -> tuple[str, int | None]:
    """The model and the frame of a run such as RAW2D-64 or LOGX."""
    model, _, frame = run.partition("-")
    return model, int(frame) if frame else None


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class SourcesSection(Section):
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


class DesedSection(Section):
    scenes: Literal["synthesised", "official"] = "synthesised"
    archives: Annotated[str, Field(min_length=1)] = "data/desed/archives"
    server: Annotated[str, Field(pattern="^https?://")] = "https://zenodo.org"


class ScenesSection(Section):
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


class ModelSection(Section):
    bands: Width
    channels: Width
    units: Width
    dropout: Share
    wiring: Literal["corrected", "author"] = "corrected"


class TrainingSection(Section):
    epochs: Count
    continued_epochs: Count
    steps_per_epoch: Count | Literal["all"]
    batch_size: BatchSize
    learning_rate: LearningRate
    mixed_precision: bool = True
    threads: Threads = 1


class MultiScaleSection(Section):
    channels: Width
    dropout: Share
    epochs: tuple[Count, Count, Count, Count]
    steps_per_epoch: Count | Literal["all"]
    batch_size: BatchSize
    learning_rate: LearningRate
    normalise_noise: bool = True


class OwnModelsSection(Section):
    channels: Width
    epochs: Count
    steps_per_epoch: Count | Literal["all"]


class ModelEntry(Section):
    code: str | None = None  # the file or module that registers it
    recipe: str | None = None  # instead of its own
    encoder: str | None = None  # a Hugging Face name, a folder or a file
    settings: dict[str, Any] = {}  # of the model and its recipe


class EvaluationSection(Section):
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
    models: dict[str, ModelEntry] = {}
    sources: SourcesSection = SourcesSection()
    desed: DesedSection = DesedSection()
    scenes: ScenesSection
    model: ModelSection
    training: TrainingSection
    multiscale: MultiScaleSection
    own_models: OwnModelsSection
    evaluation: EvaluationSection

    @property
    def synthetic(self) -> bool:
        """Whether the models learn from the generated bank."""
        return not (self.preset == "thesis" or self.sources.bank or self.sources.train_audio)

    def entry(self, model: str) -> ModelEntry:
        return self.models.get(model, ModelEntry())

    @field_validator("runs", "continued_runs")
    @classmethod
    def _run_names(cls, runs: list[str]) -> list[str]:
        if malformed := [run for run in runs if not re.fullmatch(r"\w+(-[1-9]\d{0,5})?", run, re.ASCII)]:
            raise ValueError(f"{malformed[0]!r} should be a model, or a model and a frame as in RAW2D-256")
        return list(dict.fromkeys(run.upper() for run in runs))

    @field_validator("models", mode="before")
    @classmethod
    def _in_upper_case(cls, models: Any) -> Any:
        return {str(name).upper(): entry for name, entry in models.items()} if isinstance(models, dict) else models
