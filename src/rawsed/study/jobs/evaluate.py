"""Turn one model's stored scores into metrics."""

from pathlib import Path
from typing import Any

from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.model_header import describe_post_processing, post_processing_of, read_description
from rawsed.detection.scores import Scores
from rawsed.detection.smoothing import block_smoothing
from rawsed.errors import name_some
from rawsed.evaluation.exact_psds import exact_psds
from rawsed.evaluation.thesis import best_thresholds, count_false_detections, measure
from rawsed.evaluation.tolerances import Tolerances
from rawsed.evaluation.variants import chosen_long_classes
from rawsed.files import write_json
from rawsed.study.sets import events_of


def run(output: Path, scores: str, settings: dict[str, Any], block_means: dict[str, float] | None, **sets: str) -> None:
    """Without the settings of `block_means`, the post-processing is the model file's own."""
    events = events_of(sets)
    validation = Scores.load(Path(scores, "validation.npz"))
    if untaught := sorted(set(events["test"].event_label) - set(validation.classes)):
        print(f"Test classes with no training event, which score 0: {name_some(untaught)}")
    if block_means:
        smoothing = block_smoothing(block_means["smoothing_seconds"], validation.hop)
        rules = [Rule(block_means["threshold"])] * len(validation.classes)
    else:
        smoothing, rules = post_processing_of(read_description(Path(scores).with_name("model.safetensors")))
    tuned = best_thresholds(smoothing.of(validation), events["validation"])
    tolerances = Tolerances(settings["collar_seconds"], settings["offset_share"], settings["segment_seconds"])
    long = chosen_long_classes(settings["long_classes"], events["train"])
    metrics = {}
    details = {}
    for condition in Path(scores, "scored").read_text().split():
        frames = smoothing.of(Scores.load(Path(scores, f"{condition}.npz")))
        if condition == "non_target":
            metrics[condition] = count_false_detections(Decoder(frames).events(rules), frames, long)
            continue
        resamples = settings["bootstrap_samples"] if condition == "unfiltered" else 0
        metrics[condition], details[condition] = measure(frames, events["test"], rules, tuned, tolerances, resamples)
        if condition == "unfiltered" and settings["exact_psds"]:
            metrics[condition] |= exact_psds(frames, events["test"])
    results = {"metrics": metrics, "details": details, "thresholds": tuned, "long_classes": long}
    write_json(output, results | describe_post_processing(smoothing, rules))
