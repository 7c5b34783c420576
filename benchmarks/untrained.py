"""Score each of a finished study's runs beside the same network untrained. Run it in the study's folder.

python -m benchmarks.untrained
"""

from dataclasses import asdict
from pathlib import Path

from rawsed.detection.detector import Detector
from rawsed.detection.model_file import load
from rawsed.detection.model_header import post_processing_of
from rawsed.evaluation.thesis import measure
from rawsed.evaluation.tolerances import Tolerances
from rawsed.labels.recordings import Recordings
from rawsed.models.starting import untrained
from rawsed.report.results import Run
from rawsed.runtime import prepare_process
from rawsed.study.params import load_settings
from rawsed.study.plan import Plan

METRICS = ("psds_thesis", "segment_f1_micro", "event_f1_micro")


def main():
    prepare_process(None)
    plan = Plan(load_settings(Path("params.yaml")))
    test, rules = Recordings.open(Path(plan.data["test"].folder)), plan.settings.evaluation
    tolerances = Tolerances(rules.collar_seconds, rules.offset_share, rules.segment_seconds)
    print(f"| Run | {' | '.join(METRICS)} |   trained (untrained)")
    for run in (run for run in (Run(**asdict(one)) for one in plan.runs.values()) if run.details):
        trained = load(Path(run.folder, "model.safetensors"))
        scores = Detector.untuned(untrained(trained.network.spec, run.seed), trained.classes).score_recordings(
            test, overlap=False
        )
        smoothing, thresholds = post_processing_of(run.evaluated)
        smoothed = smoothing.of(scores)
        before, after = measure(smoothed, test.events, thresholds, {}, tolerances, 0)[0], run.metrics["unfiltered"]
        print(f"| {run.label} |", *(f"{after[name]:.2f} ({before[name]:.2f}) |" for name in METRICS), flush=True)


if __name__ == "__main__":
    main()
