"""Score the multi-scale system's activity detector, as a detector of one class: any event."""

from pathlib import Path

import numpy as np

from rawsed.detection.decoding import Decoder
from rawsed.detection.model_file import load
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.tolerances import Tolerances
from rawsed.files import write_json
from rawsed.labels.recordings import Recordings
from rawsed.labels.table import merge_overlaps
from rawsed.models.multiscale import GATE_THRESHOLD, MultiScale
from rawsed.models.user_code import import_code
from rawsed.runtime import prepare_process


def run(output: Path, code: str | None, run: str, test: str) -> None:
    prepare_process(1)
    import_code(code)
    detector = load(Path(run, "model.safetensors"), "cpu")
    recordings = Recordings.open(Path(test))
    assert isinstance(detector.network, MultiScale)
    detector.network = detector.network.activity_network()
    detector.classes = ["active"]
    scores = detector.score_recordings(recordings)
    reference = merge_overlaps(recordings.events.assign(event_label="active"))
    cells = FScores(reference, Decoder(scores).at(GATE_THRESHOLD), Tolerances(segment=scores.hop)).segments
    metrics = {f"activity_{name}": float(getattr(cells, name)[0]) for name in ("f1", "precision", "recall")}
    share_open = float((np.concatenate(list(scores.values.values())) >= GATE_THRESHOLD).mean())
    write_json(output, {"metrics": {"stage_0": metrics | {"activity_share_open": share_open}}})
