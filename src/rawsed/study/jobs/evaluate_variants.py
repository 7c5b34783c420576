"""Score one stage of the multi-scale system, and the paper's variants that are built on it."""

from pathlib import Path

from rawsed.detection.decoding import Decoder
from rawsed.detection.scores import Scores
from rawsed.evaluation.f_scores import FScores
from rawsed.evaluation.tolerances import Tolerances
from rawsed.evaluation.variants import chosen_long_classes, variant_rules
from rawsed.files import write_json
from rawsed.study.sets import events_of


def run(output: Path, scores: str, variants: dict[str, str], long: list[str] | str, **sets: str) -> None:
    """`variants` maps each condition's name to its post-processing: FixThr, FixGap, VarThr or VarGap."""
    events = events_of(sets)
    validation, test = (Scores.load(Path(scores, f"{name}.npz")) for name in ("validation", "unfiltered"))
    gap_classes = chosen_long_classes(long, events["train"])
    decoder = Decoder(test)
    metrics = {}
    for condition, variant in variants.items():
        with_gaps = gap_classes if "Gap" in variant else []
        rules = variant_rules(validation, events["validation"], "Var" in variant, with_gaps)
        metrics[condition] = FScores(events["test"], decoder.events(rules), Tolerances()).summary()
    write_json(output, {"metrics": metrics})
