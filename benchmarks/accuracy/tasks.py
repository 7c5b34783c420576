"""The benchmark's tasks, and the figures that its table shows for each."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Figure:
    """A row of the table."""

    measure: str  # its name in a run's results
    title: str
    target: str = ""
    form: str = "{:.3f}"
    worst_seed: bool = False  # instead of the mean over seeds


@dataclass(frozen=True)
class Task:
    title: str
    folder: str | None  # below DATA, with train/, test/ and their tables. None is the household bank
    minutes: float
    seeds: int
    figures: tuple[Figure, ...]
    average: Literal["micro", "macro"] = "micro"
    collar: float = 0.2  # seconds
    encoder: str | None = None  # the option that names the encoder's file

    def shows(self, measure: str) -> bool:
        return any(figure.measure == measure for figure in self.figures)


def _household_figures(psds1: str, f1: str, false_alarms: str) -> tuple[Figure, ...]:
    return (
        Figure("psds1_exact", "PSDS1", psds1),
        Figure("event_f1", "Macro F1", f1),
        Figure("false_alarms_per_hour", "False alarms an hour", false_alarms, "{:.0f}"),
        Figure("event_f1_highpass", "F1 after the 500 Hz high-pass"),
        Figure("event_f1_lowpass", "F1 after the 500 Hz low-pass"),
        Figure("meetings_segment_f1", "Speech segment F1 on meetings"),
        Figure("meetings_event_f1", "Speech event F1 on meetings"),
    )


def _bird_figures(f1: str, clip_map: str, share: str) -> tuple[Figure, ...]:
    figures = [Figure("event_f1", "F1", f1), Figure("clip_map", "Clip-level mAP", clip_map)]
    for copy, wording in (("32khz", "at 32 kHz"), ("mp3", "as 128 kbit/s MP3"), ("opus", "as 64 kbit/s Opus")):
        figures.append(Figure(f"event_f1_{copy}", f"F1 {wording}"))
        figures.append(Figure(f"share_{copy}", f"Share of the clean F1 {wording}", share, "{:.0%}"))
    return tuple(figures)


_MOUSE_FIGURES = (
    Figure("event_f1", "F1 of the worst seed", "0.92", worst_seed=True),
    Figure("event_f1", "F1"),
    Figure("event_f1_20ms", "F1 at 20 ms"),
)
_HOUSEHOLD = Task("Household", None, 20, 3, _household_figures("0.43", "0.53", "120"), "macro")
_BIRDS = Task("Birds", "tasks/birds", 15, 1, _bird_figures("0.55", "0.75", "90%"))

TASKS = {
    "household": _HOUSEHOLD,
    "household_yamnet": replace(
        _HOUSEHOLD,
        title="Household, YAMNet",
        seeds=1,
        figures=_household_figures("0.50", "0.60", "60"),
        encoder="yamnet",
    ),
    "birds": _BIRDS,
    "birds_birdnet": replace(_BIRDS, title="Birds, BirdNET", figures=_bird_figures("", "0.85", ""), encoder="birdnet"),
    "coughs": Task("Coughs", "tasks/coughs", 5, 3, (Figure("event_f1", "F1", "0.80"),)),
    "mice": Task("Mice", "tasks/mice", 2, 5, _MOUSE_FIGURES),
    "drums": Task("Drums", "tasks/drums", 5, 3, (Figure("event_f1", "F1 of onsets at 50 ms", "0.87"),), collar=0.05),
    "finch": Task("Finch", "field/finch_song", 2, 3, (Figure("event_f1", "Macro F1 at 20 ms", "0.99"),), "macro", 0.02),
}
