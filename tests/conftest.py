import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from click.testing import CliRunner
from hypothesis import settings

from rawsed.cli.main import main
from rawsed.scenes.demo_bank import write_demo_bank

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.update(DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")
os.environ.pop("MLFLOW_TRACKING_URI", None)
torch.set_num_threads(1)

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
TONES = {"low": 700, "NA": 3000}
RATE = 16_000


@pytest.fixture(autouse=True)
def whole_floats():
    """A command that ran in this process leaves the smallest floats flushed to zero, which Hypothesis refuses."""
    torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED


@pytest.fixture(scope="session")
def bank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    write_demo_bank(folder, sounds_per_class=2, seed=0)
    return folder


def rawsed_cli(*arguments, status=0):
    """Run a command in this process. Commands that run networks get one thread."""
    threads = ["--threads", "1"] if arguments[0] in ("train", "detect") else []
    result = CliRunner().invoke(main, [*map(str, arguments), *threads], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def peak_memory(work):
    """The bytes that `work` holds at most, as the lower of two calls.

    Now and then Python rebuilds its table of interned strings. That takes megabytes, in whichever call makes a path.
    """
    peaks = []
    for _ in range(2):
        tracemalloc.start()
        work()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return min(peaks)


def tones(seconds, events, rate=RATE, seed=0):
    """Faint noise with a tone for each (onset, offset, label)."""
    time = np.arange(round(seconds * rate)) / rate
    samples = np.random.default_rng(seed).normal(0, 0.003, len(time))
    for onset, offset, label in events:
        samples += 0.1 * np.sin(2 * np.pi * TONES[label] * time) * ((onset <= time) & (time < offset))
    return samples.astype(np.float32)


def write_recordings(folder, count=8, seconds=6, labels=tuple(TONES), seed=0):
    """`folder/recordings/*.wav` and `folder/labels.tsv`."""
    (folder / "recordings").mkdir(parents=True)
    random, rows = np.random.default_rng(seed), ["filename\tonset\toffset\tevent_label"]
    for number in range(count):
        starts = np.arange(0, seconds - 1, 1.5) + random.uniform(0.05, 0.4)
        events = [(start, start + random.uniform(0.3, 0.9), random.choice(labels)) for start in starts]
        soundfile.write(folder / "recordings" / f"{number}.wav", tones(seconds, events, seed=(seed, number)), RATE)
        rows += [f"{number}.wav\t{onset:.3f}\t{offset:.3f}\t{label}" for onset, offset, label in events]
    (folder / "labels.tsv").write_text("\n".join(rows) + "\n")
    return folder / "recordings", folder / "labels.tsv"
