"""The measures that only the household task has: PSDS, false alarms, filtered scenes and meetings."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
from filelock import FileLock

import rawsed
from benchmarks.accuracy.labelled_set import RESAMPLES, LabelledSet
from benchmarks.accuracy.run import Split
from benchmarks.accuracy.splits import Part
from rawsed.audio.filters import apply_taps, filter_taps
from rawsed.audio.reading import audio_info, find_audio, read_audio
from rawsed.commands.training_data import bank_dataset
from rawsed.detection.decoding import Decoder
from rawsed.detection.scores import Scores
from rawsed.errors import to_stderr
from rawsed.evaluation.bootstrap import psds_samples, resamples
from rawsed.evaluation.exact_psds import exact_psds
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.psds import Sweep
from rawsed.evaluation.tolerances import THRESHOLDS
from rawsed.labels.table import join_tables
from rawsed.models.registry import model_spec

_SCENES_SEED = 1000  # so that these are other scenes than those that set a model's thresholds
_CUTOFF_HZ = 500


def _write_validation_scenes(bank: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        dataset = bank_dataset(bank, to_stderr)
        scenes = dataset.ready_for(model_spec("LOGX"), Path(scratch), _SCENES_SEED, False).validation
        (folder / "audio").mkdir(parents=True, exist_ok=True)
        for name, path in scenes.paths.items():
            shutil.move(path, folder / "audio" / name)
        scenes.save_tables(folder)


def scenes_part(data: Path, split: Split, out: Path) -> Part:
    """Validation scenes are mixed once and kept in `out`, so that all its runs hear the same."""
    folder = data / "scenes/eval"
    if split == "validation":
        folder = out / "validation_scenes"
        with FileLock(out / ".validation_scenes.lock"):
            if not (folder / "labels.tsv").exists():
                _write_validation_scenes(data / "soundbank", folder)
    return Part(folder / "audio", folder / "labels.tsv")


def psds1(detector: rawsed.Detector, scenes: LabelledSet) -> tuple[dict[str, float], list[float]]:
    """PSDS1, both exact and at the usual 50 thresholds, and bootstrap samples of the second."""
    values = {name: detector.scores(path)[detector.classes].to_numpy("float32") for name, path in scenes.paths.items()}
    durations = {name: audio_info(path).duration for name, path in scenes.paths.items()}
    scores = Scores(detector.classes, detector.hop, values, durations)
    sweep = Sweep(Reference(scenes.events, durations), list(map(Decoder(scores).at, THRESHOLDS)))
    results = {"psds1_exact": exact_psds(scores, scenes.events)["psds1_exact"], "psds1": sweep.scores()["psds1"]}
    return results, psds_samples(sweep, "psds1", resamples(sweep.reference, RESAMPLES))


def filtered_detections(detector: rawsed.Detector, scenes: LabelledSet, band: str) -> pd.DataFrame:
    """The events found after a "highpass" or "lowpass" filter."""
    rate = detector.sample_rate
    taps = filter_taps(band, _CUTOFF_HZ, rate)
    return join_tables(
        detector.detect(apply_taps(read_audio(path, rate), taps), rate).assign(filename=name)
        for name, path in scenes.paths.items()
    )


def false_alarms_per_hour(detector: rawsed.Detector, data: Path, split: Split) -> float:
    folder = data / ("non_target" if split == "test" else "soundbank/validation/non_target")
    seconds = sum(audio_info(path).duration for path in find_audio(folder))
    return len(detector.detect(folder)) * 3600 / seconds


def on_meetings(detector: rawsed.Detector, data: Path) -> dict[str, float]:
    folder = data / "field/meeting_speech"
    speech = rawsed.evaluate(folder / "speech.tsv", detector.detect(folder / "audio"))["classes"]["Speech"]
    return {f"meetings_{name}": speech[name] for name in ("segment_f1", "event_f1")}
