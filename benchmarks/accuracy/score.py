"""Scoring a run's model, in a process of its own: python -m benchmarks.accuracy.score DATA OUT RUN_AS_JSON"""

import sys
import tempfile
import warnings
from pathlib import Path

import rawsed
from benchmarks.accuracy import household
from benchmarks.accuracy.copies import COPIES, write_copies
from benchmarks.accuracy.labelled_set import LabelledSet
from benchmarks.accuracy.run import Outcome, Run
from benchmarks.accuracy.splits import scored_part
from benchmarks.accuracy.tasks import TASKS, Task
from rawsed.errors import MissingBandWarning
from rawsed.files import write_json
from rawsed.mlflow_runs import Experiment
from rawsed.runtime import prepare_process


def _training_metrics(run: Run, out: Path) -> dict[str, float]:
    """What `rawsed train` logged last. A model that was copied into `out` has no log there."""
    experiment = Experiment("rawsed-train", out)
    has_its_name = f"attributes.run_name = '{run.model_path(out).name}'"
    newest = experiment.client.search_runs([experiment.id], has_its_name, max_results=1)
    return dict(newest[0].data.metrics) if newest else {}


def _on_copies(
    detector: rawsed.Detector, recordings: LabelledSet, task: Task, clean_f1: float, scratch: Path
) -> dict[str, float]:
    results = {}
    for kind in COPIES:
        if task.shows(f"event_f1_{kind}"):
            copies = write_copies(list(recordings.paths.values()), kind, scratch / kind)
            f1 = recordings.f1(recordings.detections(detector, copies), task.average, task.collar)
            results[f"event_f1_{kind}"] = f1
            if clean_f1:
                results[f"share_{kind}"] = f1 / clean_f1
    return results


def _on_other_household_sounds(
    detector: rawsed.Detector, scenes: LabelledSet, run: Run, data: Path
) -> dict[str, float]:
    task = TASKS[run.task]
    results = {"false_alarms_per_hour": household.false_alarms_per_hour(detector, data, run.split)}
    for band in ("highpass", "lowpass"):
        detections = household.filtered_detections(detector, scenes, band)
        results[f"event_f1_{band}"] = scenes.f1(detections, task.average, task.collar)
    if run.split == "test":
        results |= household.on_meetings(detector, data)
    return results


def score(run: Run, data: Path, out: Path, scratch: Path) -> Outcome:
    task = TASKS[run.task]
    detector = rawsed.load(run.model_path(out), "cpu")
    if task.folder:
        recordings = LabelledSet.read(scored_part(data / task.folder, run.split, out))
    else:
        recordings = LabelledSet.read(household.scenes_part(data, run.split, out))
    detections = recordings.detections(detector)
    results = {"event_f1": recordings.f1(detections, task.average, task.collar)}
    samples = {"event_f1": recordings.f1_samples(detections, task.average, task.collar)}
    if task.shows("event_f1_20ms"):
        results["event_f1_20ms"] = recordings.f1(detections, task.average, 0.02)
    if task.shows("clip_map"):
        results["clip_map"] = recordings.clip_map(detector)
    results |= _on_copies(detector, recordings, task, results["event_f1"], scratch)
    if not task.folder:
        psds1, samples["psds1"] = household.psds1(detector, recordings)
        results |= psds1 | _on_other_household_sounds(detector, recordings, run, data)
    return Outcome(run=run, results=results, samples=samples, training=_training_metrics(run, out))


def main(data: str, out: str, run_as_json: str) -> None:
    prepare_process(1)
    warnings.simplefilter("ignore", MissingBandWarning)  # the copies and filters take bands away on purpose
    run = Run.model_validate_json(run_as_json)
    with tempfile.TemporaryDirectory() as scratch:
        outcome = score(run, Path(data), Path(out), Path(scratch))
    write_json(run.outcome_path(Path(out)), outcome.model_dump())


if __name__ == "__main__":
    main(*sys.argv[1:])
