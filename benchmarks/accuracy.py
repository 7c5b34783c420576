"""Train with `rawsed train --bank` and score the model, into OUT/RUN.json. `benchmarks.accuracy_tables` prints those.

    python -m benchmarks.accuracy DATA OUT [--model LOGX] [--minutes 20|--epochs N] [--seed 0] [--ablate NAME] [--test]

DATA holds soundbank/, and for --test also scenes/eval/, non_target/ and field/meeting_speech/. Without --test
only scenes from the bank's validation split are scored. A model that is already in OUT is not trained again.
Exact PSDS needs the `exact` extra.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import numpy as np

from rawsed.audio.filters import filter_taps
from rawsed.cli.main import main as rawsed_command
from rawsed.commands.training_data import bank_dataset
from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.model_file import load
from rawsed.detection.smoothing import Smoothing
from rawsed.evaluation.bootstrap import f1_samples, psds_samples, resamples
from rawsed.evaluation.exact_psds import exact_psds
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.intersection import Reference
from rawsed.evaluation.psds import Sweep
from rawsed.evaluation.tolerances import THRESHOLDS, Tolerances
from rawsed.files import write_json
from rawsed.labels.recordings import labelled_recordings, recordings_in
from rawsed.models.dispatch import has_bfloat16
from rawsed.models.gabor import GaborBank
from rawsed.models.registry import model_spec
from rawsed.runtime import prepare_process

RESAMPLES = 400
# Each replaces attributes of modules.
ABLATIONS = {
    "no_speed_or_tone": {
        "rawsed.datasets.variation:_SPEED_OCTAVES": 0.0,
        "rawsed.datasets.variation:_equaliser": lambda random, strength: np.ones(512),
    },
    "no_model_equaliser": {"rawsed.models.contrast:_EQUALISER_DB": 0.0},
    "no_muffling": {"rawsed.models.contrast:_SHARE_MUFFLED": 0.0},
    "no_blends": {"rawsed.datasets.mixing:_SHARE_BLENDED": 0.0},
    "no_decoys": {"rawsed.datasets.mixing:_SHARE_OF_DECOYS": 0.0},
    "no_muon": {"rawsed.training.recipes.augmented:_is_hidden_matrix": lambda name, values: False},
    # float32 where there is bfloat16, and emulated bfloat16 elsewhere
    "other_precision": {"rawsed.models.dispatch:has_bfloat16": lambda device: not has_bfloat16(device)},
    "frozen_filters": {
        "rawsed.models.catalogue.rawx:GaborBank": lambda *sizes: GaborBank(*sizes).requires_grad_(False)
    },
}


def say(message):
    print(message, file=sys.stderr)


def f1_of(events, detections):
    return FScores(events, detections, Tolerances()).summary()["event_f1_macro"]


def heard(detector, recordings, taps=None):
    return Decoder(detector.smoothing.of(detector.score_recordings(recordings, taps))).events(detector.rules)


def filtered_f1(detector, scenes):
    taps = {band: filter_taps(band, 500, detector.sample_rate) for band in ("highpass", "lowpass")}
    return {f"event_f1_{band}": f1_of(scenes.events, heard(detector, scenes, taps[band])) for band in taps}


def false_alarms(detector, folder):
    others = recordings_in(folder)
    return {"false_alarms_per_hour": len(heard(detector, others)) * 3600 / sum(others.durations.values())}


def measure(scores, rules, events):
    """The scores, and bootstrap samples of them. PSDS1 is resampled at the usual 50 thresholds."""
    decoder = Decoder(scores)
    detections, sweep = (
        decoder.events(rules),
        Sweep(Reference(events, scores.durations), list(map(decoder.at, THRESHOLDS))),
    )
    weights = resamples(sweep.reference, RESAMPLES)
    by_class = [
        FScores(own, detections[detections.event_label == name], Tolerances())
        for name, own in events.groupby("event_label")
    ]
    samples = {
        "event_f1": np.mean([f1_samples(one.events_by_recording, weights) for one in by_class], 0).tolist(),
        "psds1": psds_samples(sweep, "psds1", weights),
    }
    values = {"psds1_exact": exact_psds(scores, events)["psds1_exact"], "psds1": sweep.scores()["psds1"]}
    return values | {"event_f1": f1_of(events, detections), "samples": samples}


def on_validation(detector, bank):
    """Other scenes than those that set the thresholds, but from the same recordings."""
    with tempfile.TemporaryDirectory() as scratch:
        scenes = bank_dataset(bank, say).ready_for(model_spec("LOGX"), Path(scratch), 1000, False).validation
        scores, filtered = detector.score_recordings(scenes), filtered_f1(detector, scenes)
    decoder = Decoder(Smoothing(block=4).of(scores))  # the thesis's way, at its threshold
    plain = {"psds1_exact_without_boxes": exact_psds(Smoothing(block=4).of(scores), scenes.events)["psds1_exact"]}
    plain["event_f1_without_boxes"] = f1_of(scenes.events, decoder.events([Rule()] * len(scores.classes)))
    alarms = false_alarms(detector, bank / "validation/non_target")
    return measure(detector.smoothing.of(scores), detector.rules, scenes.events) | plain | filtered | alarms


def on_test_sets(detector, data):
    scenes = labelled_recordings(data / "scenes/eval/audio", data / "scenes/eval/labels.tsv", say)
    results = measure(detector.smoothing.of(detector.score_recordings(scenes)), detector.rules, scenes.events)
    results |= filtered_f1(detector, scenes) | false_alarms(detector, data / "non_target")
    meetings = labelled_recordings(data / "field/meeting_speech/audio", data / "field/meeting_speech/speech.tsv", say)
    speech = FScores(meetings.events, heard(detector, meetings), Tolerances()).by_class()["Speech"]
    return results | {f"meetings_{name}": speech[name] for name in ("segment_f1", "event_f1")}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("out", type=lambda text: Path(text).resolve())
    for name, default in (("model", "LOGX"), ("minutes", "20"), ("epochs", None), ("seed", "0")):
        parser.add_argument(f"--{name}", default=default)
    parser.add_argument("--ablate", choices=ABLATIONS)
    parser.add_argument("--test", action="store_true")
    options = parser.parse_args()
    for place, value in ABLATIONS.get(options.ablate, {}).items():
        module, name = place.split(":")
        getattr(import_module(module), name)  # a renamed attribute must not pass silently
        setattr(import_module(module), name, value)
    unit = "epochs" if options.epochs else "minutes"
    system = {"model": options.model, "length": f"{getattr(options, unit)}_{unit}", "ablation": options.ablate}
    model = options.out / f"{'-'.join(filter(None, system.values()))}-s{options.seed}.model"
    options.out.mkdir(parents=True, exist_ok=True)
    if not model.exists():
        settings = [f"--{key}={getattr(options, key)}" for key in ("model", unit, "seed")]
        with chdir(options.out):
            arguments = ["train", f"--bank={options.data / 'soundbank'}", f"--out={model}", "--threads=1", *settings]
            rawsed_command(arguments, standalone_mode=False)
    prepare_process(1)
    detector = load(model)
    results = (
        on_test_sets(detector, options.data) if options.test else on_validation(detector, options.data / "soundbank")
    )
    split = "test" if options.test else "validation"
    write_json(model.with_suffix(f".{split}.json"), system | {"seed": options.seed, "split": split, "results": results})


if __name__ == "__main__":
    main()
