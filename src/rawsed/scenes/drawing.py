"""Drawing a scene with Scaper, which describes it as JAMS. No audio is rendered here."""

from pathlib import Path
from typing import Any

import numpy as np

from rawsed.audio.reading import audio_info
from rawsed.compatibility import import_scaper
from rawsed.scenes.bank import BankSplit, open_ends
from rawsed.scenes.bank_layout import role_folder
from rawsed.scenes.class_draw import draw_classes, truncated_normal
from rawsed.scenes.recipe import SCENE_SECONDS, SceneRecipe

scaper = import_scaper()

_ONSET = 5.0, 2.0, 0.25, SCENE_SECONDS  # mean, deviation and bounds
_SHORTEST_EVENT = 0.25


def _placement(source: Path, random: np.random.Generator) -> dict[str, Any]:
    """Where in the source an event starts, how long it lasts and where it lies in the scene."""
    length = audio_info(source).duration
    no_onset, no_offset = open_ends(source)
    start = 0.0
    if no_onset:
        start = random.uniform(0, max(length - (SCENE_SECONDS if no_offset else _SHORTEST_EVENT), 0))
    duration = min(length - start, SCENE_SECONDS)
    onset = 0.0 if no_onset else SCENE_SECONDS - duration if no_offset else truncated_normal(*_ONSET, random)
    return {"source_time": ("const", start), "event_duration": ("const", duration), "event_time": ("const", onset)}


def draw_scene(bank: BankSplit, recipe: SceneRecipe, random: np.random.Generator) -> Any:
    """Return the scene's `jams.JAMS`."""

    def pick(sources: list[Path]) -> Path:
        return sources[random.integers(len(sources))]

    folders = (str(role_folder(bank.root, bank.name, role)) for role in ("foreground", "background"))
    scene = scaper.Scaper(SCENE_SECONDS, *folders, random_state=int(random.integers(2**32)))
    scene.sr = recipe.sample_rate
    scene.ref_db = recipe.background_lufs
    background = pick(list(bank.backgrounds.values())[random.integers(len(bank.backgrounds))])
    latest = max(audio_info(background).duration - SCENE_SECONDS, 0)
    scene.add_background(("const", background.parent.name), ("const", str(background)), ("uniform", 0, latest))
    for label in draw_classes(bank, recipe.class_draw, random):
        source = pick(bank.targets.get(label) or bank.non_targets[label])
        if source.parent.name not in scene.fg_labels:  # Scaper knows one foreground folder; non-targets have their own
            scene.fg_labels.append(source.parent.name)
        scene.add_event(
            label=("const", source.parent.name),
            source_file=("const", str(source)),
            snr=("uniform", *recipe.snr_db),
            pitch_shift=("uniform", -recipe.pitch_semitones, recipe.pitch_semitones)
            if recipe.pitch_semitones
            else None,
            time_stretch=None,
            **_placement(source, random),
        )
    return scene.generate(reverb=recipe.reverb or None, no_audio=True, disable_instantiation_warnings=True)[1]
