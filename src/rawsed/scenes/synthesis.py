"""Synthesising a split's scenes to disk."""

import math
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from tqdm import tqdm

from rawsed.files import atomic, write_text
from rawsed.labels.json_labels import jams_events
from rawsed.labels.recordings import Recordings
from rawsed.labels.table import Event, event_table
from rawsed.scenes.bank import BankSplit, class_of
from rawsed.scenes.cleanup import clean_events
from rawsed.scenes.drawing import draw_scene
from rawsed.scenes.mixer import render
from rawsed.scenes.recipe import SCENE_SECONDS, SceneRecipe

_SCENES_PER_TASK = 16


def _make_scene(bank: BankSplit, recipe: SceneRecipe, folder: Path, name: str) -> list[Event]:
    """Write one scene, unless an interrupted run already did. Its seed depends on its split and name alone."""
    description = folder / "jams" / Path(name).with_suffix(".jams")
    if description.exists():
        text = description.read_text("utf-8")
    else:
        seeds = [recipe.seed, *(zlib.crc32(part.encode()) for part in (bank.name, name))]
        jam = draw_scene(bank, recipe, np.random.default_rng(seeds))
        with atomic(folder / "audio" / name) as partial_audio:
            soundfile.write(partial_audio, render(jam), recipe.sample_rate, "PCM_24")
        text = jam.dumps()
        write_text(description, text)
    drawn = jams_events(description, text, name)
    spans = ((onset, offset, class_of(label)) for _, onset, offset, label in drawn)
    return [(name, *span) for span in clean_events(spans, SCENE_SECONDS) if span[2] in bank.targets]


def synthesise(
    bank: BankSplit, recipe: SceneRecipe, count: int, folder: Path, workers: int = 1, prefix: str = "scene"
) -> Recordings:
    """Scenes with another `prefix` to their names are different scenes."""
    names = [f"{prefix}_{index:05}.wav" for index in range(count)]
    make = partial(_make_scene, bank, recipe, folder)
    workers = min(workers, math.ceil(count / _SCENES_PER_TASK))
    with ExitStack() as stack:
        scenes = (
            map(make, names)
            if workers <= 1
            else stack.enter_context(ProcessPoolExecutor(workers)).map(make, names, chunksize=_SCENES_PER_TASK)
        )
        progress = tqdm(scenes, f"{bank.name} scenes ({prefix})", count, unit="scene", mininterval=2, leave=False)
        events = event_table(event for scene in progress for event in scene)
    return Recordings({name: folder / "audio" / name for name in names}, dict.fromkeys(names, SCENE_SECONDS), events)
