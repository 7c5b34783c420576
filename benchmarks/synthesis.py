"""Rendering and writing scenes, against Scaper on the same ones.

Scaper 1.6 is much faster than the 1.5.1 that installs without a compiler. To measure it, name an interpreter that has
it in SCAPER_PYTHON.
"""

import os
import subprocess
import sys

import numpy as np
import soundfile

from benchmarks.timing import timed
from rawsed.scenes import sources
from rawsed.scenes.bank import BankSplit
from rawsed.scenes.drawing import draw_scene
from rawsed.scenes.mixer import render
from rawsed.scenes.recipe import SceneRecipe
from rawsed.scenes.synthesis import synthesise

SCENES = 400
PEERS_SCENES = 40
PEER = """import scaper, sys, time
started = time.perf_counter()
for path in sys.argv[1:]:
    scaper.generate_from_jams(path, path + ".wav")
print(scaper.__version__, time.perf_counter() - started)"""


def compare(title, bank, recipe, folder):
    """Print both speeds. Rendering is timed on new scenes, with the cache as the scenes before them left it."""
    sources._whole.cache_clear()
    whole = SCENES / timed(lambda: synthesise(bank, recipe, SCENES, folder))[0]
    scenes = [folder / f"{seed}.jams" for seed in range(PEERS_SCENES)]
    seconds = 0.0
    for seed, path in enumerate(scenes):
        jam = draw_scene(bank, recipe, np.random.default_rng(seed))
        path.write_text(jam.dumps())
        seconds += timed(lambda jam=jam: soundfile.write(folder / "ours.wav", render(jam), 24_000, "PCM_24"))[0]
    peer = os.environ.get("SCAPER_PYTHON", sys.executable)
    version, printed = subprocess.check_output([peer, "-W", "ignore", "-c", PEER, *scenes], text=True).split()
    ours = PEERS_SCENES / seconds
    theirs = PEERS_SCENES / float(printed)
    print(f"Rendering {title}: {ours:.1f} scenes/s, Scaper {version} {theirs:.1f} ({ours / theirs:.1f}x);", end=" ")
    print(f"with drawing and labels, from an empty cache: {whole:.1f}")


def run(data, scratch):
    bank = BankSplit.open(data.resolve() / "soundbank", "train")
    compare("without effects", bank, SceneRecipe(24_000, pitch_semitones=0, reverb=0), scratch / "plain")
    compare("with pitch and reverb", bank, SceneRecipe(24_000), scratch / "effects")
