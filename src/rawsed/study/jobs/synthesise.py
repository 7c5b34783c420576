"""Synthesise one split's scenes."""

import os
from pathlib import Path
from typing import Any

from rawsed.scenes.bank import open_splits
from rawsed.scenes.recipe import SceneRecipe
from rawsed.scenes.synthesis import synthesise


def run(output: Path, bank: str, splits: list[str], count: int, recipe: dict[str, Any], labels: str) -> None:
    """Use the last of `splits`, after checking that it shares nothing with those before it.

    `labels` is "strong", "weak" to withhold the times, or "unlabelled" to withhold everything.
    """
    split = open_splits(Path(bank), splits)[splits[-1]]
    workers = int(os.environ["RAWSED_THREADS"])
    scenes = synthesise(split, SceneRecipe(**recipe), count, output.parent, workers, prefix=labels)
    if labels == "weak":
        scenes = scenes.with_only_tags({name: scenes.subset([name]).classes for name in scenes.paths})
    (scenes.without_labels() if labels == "unlabelled" else scenes).save_tables(output.parent)
