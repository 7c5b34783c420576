"""Scene synthesis against Scaper's own, on the same scenes. Each side draws, renders and writes them.

Scaper 1.6 is much faster than the 1.5.1 that installs without a compiler. To measure it, name an interpreter that has
it in SCAPER_PYTHON.
"""

import os
import subprocess
import sys

from benchmarks.timing import timed
from rawsed.scenes import mixer
from rawsed.scenes.bank import BankSplit
from rawsed.scenes.recipe import Recipe
from rawsed.scenes.synthesis import synthesise

SCENES, PEERS_SCENES = 1000, 40
# Rendering alone, which flatters the peer.
PEER = """import scaper, sys, time
started = time.perf_counter()
for path in sys.argv[1:]:
    scaper.generate_from_jams(path, path + ".wav")
print(scaper.__version__, time.perf_counter() - started)"""


def run(data, scratch):
    bank, peer = BankSplit.open(data / "soundbank", "train"), os.environ.get("SCAPER_PYTHON", sys.executable)
    for title, effects in (("without effects", {"pitch_semitones": 0, "reverb": 0}), ("with pitch and reverb", {})):
        mixer._whole.cache_clear()
        folder, recipe = scratch / title, Recipe(24_000, **effects)
        ours = SCENES / timed(lambda folder=folder, recipe=recipe: synthesise(bank, recipe, SCENES, folder))[0]
        scenes = sorted(folder.glob("jams/*.jams"))[:PEERS_SCENES]
        version, seconds = subprocess.check_output([peer, "-W", "ignore", "-c", PEER, *scenes], text=True).split()
        theirs = PEERS_SCENES / float(seconds)
        print(f"Synthesis {title}: {ours:.1f} scenes/s, Scaper {version} {theirs:.1f} ({ours / theirs:.1f}x)")
