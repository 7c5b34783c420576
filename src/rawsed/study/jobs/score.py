"""Run one model over the validation set and every test condition."""

from pathlib import Path
from typing import Any

from rawsed.audio.filters import filter_taps
from rawsed.detection.model_file import load
from rawsed.files import write_text
from rawsed.labels.recordings import Recordings
from rawsed.models.user_code import import_code
from rawsed.runtime import prepare_process
from rawsed.study.gpus import claim_device
from rawsed.study.keys import WORK


def run(
    output: Path, code: str | None, run: str, conditions: list[Any], cutoff: float, mixed_precision: bool, **sets: str
) -> None:
    prepare_process(1)
    import_code(code)
    with claim_device(WORK / "locks") as device:
        detector = load(Path(run, "model.safetensors"), device, mixed_precision)
        rate = detector.sample_rate
        for condition in ["validation", *conditions]:
            recordings = Recordings.open(Path(sets.get(condition, sets["test"])))
            taps = filter_taps(condition, cutoff, rate) if condition in ("lowpass", "highpass") else None
            # The thesis runs its models' segments end to end.
            scores = detector.score_recordings(recordings, taps, overlap=not detector.network.spec.whole_segments)
            scores.save(output.with_name(f"{condition}.npz"))
    write_text(output, "\n".join(conditions) + "\n")
