"""What the code with declared versions gives. After raising a version, `python -m tests.golden` stores its outputs."""

import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch import nn

import rawsed
from rawsed.audio.reading import read_audio
from rawsed.datasets.dataset import Dataset
from rawsed.labels.hold_out import hold_out
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.models.registry import model_spec
from rawsed.scenes.bank import BankSplit
from rawsed.scenes.demo_bank import write_demo_bank
from rawsed.scenes.recipe import SceneRecipe
from rawsed.scenes.synthesis import synthesise
from rawsed.source_code import versions
from rawsed.training.fit import FitOptions, fit
from rawsed.training.observer import Observer
from rawsed.training.recipes.thesis import ThesisRecipe
from tests.conftest import RATE, ROOT, tones, write_recordings

STORED = ROOT / "tests/stored/golden.json"
LABEL_FILES = {
    "table.csv": "Filename;Start;End;Class\na.wav;0,5;1,25;low\nb.wav;;;\n",
    "c.txt": "0.25\t0.75\tNA\n\\\t100\t900\n1.5\t2\tlow\n",
    "d.selections.txt": "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation\n1\t1\t1\t3\tx\n",
    "e.csv": "Audiofilename,Starttime,Endtime,Q\ne.wav,1,2,POS\ne.wav,3,4,UNK\ne.wav,5,6,NEG\n",
}


def rows(table):
    return [cell for row in table.astype(object).where(table.notna(), None).to_numpy().tolist() for cell in row]


def data_outputs(folder):
    """Audio that is mixed down, resampled and cut, and a set of scenes that is stored and opened again."""
    stereo = np.stack([tones(1, [(0.2, 0.8, label)], 44_100) for label in ("low", "NA")], 1)
    soundfile.write(folder / "stereo.flac", stereo, 44_100)
    converted = Recordings({"a": folder / "stereo.flac"}, {"a": 1.0}).converted(folder, RATE)
    samples = read_audio(converted.paths["a.wav"], RATE, 0.19, 0.1)
    write_demo_bank(folder / "bank", 1, 0)
    synthesise(BankSplit.open(folder / "bank", "train"), SceneRecipe(RATE), 2, folder / "set").save_tables(
        folder / "set"
    )
    return [len(samples), *samples[::97].tolist(), *rows(Recordings.open(folder / "set").events)]


def labels_outputs(folder):
    outputs = []
    for name, text in LABEL_FILES.items():
        (folder / name).write_text(text)
        events = rawsed.read_labels(folder / name)
        outputs += [*rows(events), str(events.attrs)]
    recordings = labelled_recordings(*write_recordings(folder / "set", 14), print)
    return outputs + list(hold_out(recordings, folder, 0, print)[1].paths)


class Plain(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.frame = spec.frame
        self.dense = nn.Linear(spec.frame // 2 + 1, spec.classes)

    def forward(self, waveforms):
        return self.dense(torch.fft.rfft(waveforms.unflatten(1, (-1, self.frame))).abs().log1p())


def fit_outputs(folder):
    """The losses, weights and post-processing of a model that has none of rawsed's layers."""
    rawsed.register_model("GOLDEN")(Plain)
    recordings = labelled_recordings(*write_recordings(folder), print)
    dataset = Dataset(*hold_out(recordings, folder, 0, print))
    recipe = ThesisRecipe(epochs=4, steps_per_epoch=10, batch_size=2, learning_rate=0.1, mixed_precision=False)
    options = FitOptions(3, folder / "checkpoints", torch.device("cpu"), 1)
    fitted = fit(model_spec("GOLDEN", 2, RATE, 320), dataset, recipe, options, Observer())
    detector = fitted.detector
    losses = [record[name] for record in fitted.history for name in ("train_loss", "validation_loss")]
    tuned = [
        value
        for box, rule in zip(detector.smoothing.boxes, detector.rules, strict=True)
        for value in (*box, rule.threshold)
    ]
    bands = [hertz for band in detector.bands.values() for hertz in band]
    return [*losses, *detector.network.dense.weight[:, ::20].flatten().tolist(), *tuned, *bands]


OUTPUTS = {"DATA": data_outputs, "LABELS": labels_outputs, "FIT": fit_outputs}


def version_name(part):
    return f"{part} {getattr(versions, part)}"


if __name__ == "__main__":
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    current = {}
    for part, outputs in OUTPUTS.items():
        with tempfile.TemporaryDirectory() as scratch:  # a version's outputs are never replaced
            current[version_name(part)] = stored.get(version_name(part)) or outputs(Path(scratch))
    STORED.write_text(json.dumps(current, indent=1) + "\n")
