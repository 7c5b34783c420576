"""Time and peak memory for ten times the scenes, the audio and the events. Each figure is of a whole process."""

import numpy as np
import pandas as pd

from benchmarks.detection import detect, record, save_untrained
from benchmarks.timing import python

SYNTHESISE = """import sys
from pathlib import Path
from rawsed.scenes.bank import BankSplit
from rawsed.scenes.recipe import SceneRecipe
from rawsed.scenes.synthesis import synthesise
synthesise(BankSplit.open(Path(sys.argv[1]), "train"), SceneRecipe(24_000), int(sys.argv[2]), Path(sys.argv[3]))"""


def evaluate(count, scratch, spacing=1):
    """All the events are in one recording, which is the hardest case."""
    random = np.random.default_rng(0)
    onsets, labels = spacing * (1 + np.arange(count)) + random.random(count) / 2, random.choice(list("abc"), count)
    for name in ("reference", "estimate"):
        moved = onsets + random.uniform(-0.2, 0.2, count)
        table = pd.DataFrame({"filename": "a.wav", "onset": moved, "offset": moved + 0.4, "event_label": labels})
        table.to_csv(scratch / f"{name}.csv", index=False)
    return python("-m", "rawsed", "evaluate", scratch / "reference.csv", scratch / "estimate.csv")


def run(data, scratch):
    save_untrained(scratch / "model")
    tasks = {
        ("scenes", 100): lambda count: python("-c", SYNTHESISE, data / "soundbank", str(count), scratch / str(count)),
        ("minutes of audio", 30): lambda minutes: detect(record(scratch / "long.wav", minutes), scratch),
        ("events", 100_000): lambda count: evaluate(count, scratch),
    }
    print(f"100 events over a day: {min(evaluate(100, scratch, 864)[0] for _ in range(3)):.1f} s")
    print(f"One event at 9,999,999 s: {evaluate(1, scratch, 9_999_998)[0]:.1f} s")
    for (unit, size), task in tasks.items():
        small, large = task(size), task(10 * size)
        print(
            f"{size} and {10 * size} {unit}: {small[0]:.1f} and {large[0]:.1f} s ({large[0] / small[0]:.1f}x), "
            f"{small[1]:.0f} and {large[1]:.0f} MB"
        )
