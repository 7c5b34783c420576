"""What every recipe has. A recipe is checked settings, and the method that makes trainings of them."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from rawsed.checking import BatchSize, Count, LearningRate, Positive
from rawsed.datasets.dataset import Dataset
from rawsed.models.network import Network
from rawsed.training.loop import Training


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: ClassVar[str] = "own"
    mixes_scenes: ClassVar[bool] = False  # whether a bank gives it new scenes for every batch, or a fixed set
    takes_clips: ClassVar[bool] = False  # whether it learns from tagged and unlabelled clips

    epochs: Count | None = None  # None goes on while the validation loss falls
    minutes: Positive | None = None  # instead of the epochs
    steps_per_epoch: Count | None = None  # None is one pass over the data
    batch_size: BatchSize
    learning_rate: LearningRate
    mixed_precision: bool = True  # bfloat16 where the hardware has it
    post_processing: Literal["event_boxes", "double_threshold", "none"] = "event_boxes"  # tuned on validation data

    @abstractmethod
    def trainings(self, network: Network, dataset: Dataset, seed: int) -> Iterator[Training]:
        """The stages in order. Each is run before the next is asked for."""

    def noise_level(self, dataset: Dataset, sample_rate: int) -> float | None:
        """The RMS to which the detector is to scale each recording's noise, if any."""
        return None
