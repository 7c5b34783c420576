"""Give a run's model file the thesis's block means, or the multi-scale paper's VarGap rules."""

from pathlib import Path

from rawsed.detection.decoding import Rule
from rawsed.detection.model_header import replace_post_processing
from rawsed.detection.scores import Scores
from rawsed.detection.smoothing import block_smoothing
from rawsed.evaluation.variants import chosen_long_classes, variant_rules
from rawsed.files import write_text
from rawsed.study.sets import events_of


def run(output: Path, scores: str, smoothing_seconds: float = 0, long: list[str] | str = "", **sets: str) -> None:
    """The output says which settings the model file follows, so a run has only one."""
    for earlier in output.parent.glob(f".settings-*{output.suffix}"):
        earlier.unlink()
    validation = Scores.load(Path(scores, "validation.npz"))
    rules = [Rule()] * len(validation.classes)
    if events := events_of(sets):
        rules = variant_rules(validation, events["validation"], True, chosen_long_classes(long, events["train"]))
    smoothing = block_smoothing(smoothing_seconds, validation.hop)
    replace_post_processing(output.with_name("model.safetensors"), smoothing, rules)
    write_text(output, "")
