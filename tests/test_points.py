"""Events that are an onset alone, such as drum hits."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile

import rawsed
from rawsed.datasets.targets import FrameLabels
from rawsed.labels.hold_out import hold_out
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.labels.table import event_table
from rawsed.models.registry import model_spec
from rawsed.study.jobs import prepare
from tests.conftest import RATE, TONES, rawsed_cli, tones


def write_hits(folder, seed, count):
    folder.mkdir()
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        onsets = np.arange(0.1, 3.6, 0.3) + random.uniform(0, 0.15, 12)
        hits = [(onset, onset + random.uniform(0.03, 0.12), random.choice(list(TONES))) for onset in onsets]
        soundfile.write(folder / f"{number}.wav", tones(4, hits, seed=(seed, number)), RATE)
        rows += [(f"{number}.wav", onset, onset, label) for onset, _, label in hits]
    event_table(rows).to_csv(folder.with_suffix(".tsv"), sep="\t", index=False)
    return folder, folder.with_suffix(".tsv")


def test_points_are_learned_stored_and_reported_as_points(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audio, labels = write_hits(tmp_path / "train", 0, 6)
    new_audio, new_labels = write_hits(tmp_path / "test", 1, 2)
    small = {"bands": 16, "channels": 16, "units": 16, "batch_size": 4, "learning_rate": 0.02, "steps_per_epoch": 150}
    rawsed.train(audio=audio, labels=labels, out="hits.model", epochs=1, settings=small, threads=1)
    rawsed_cli("detect", "hits.model", new_audio, "-o", "found.tsv", "--scores", "scores")
    found = pd.read_csv("found.tsv", sep="\t")
    assert (found.onset == found.offset).all()
    for estimate in (["found.tsv"], ["scores"], ["scores", "--threshold", "0.4"]):
        result = rawsed_cli("evaluate", new_labels, *estimate, "--collar", "0.012", "--json")
        assert json.loads(result.stdout)["event_f1_micro"] > 0.9


@pytest.mark.parametrize(("onset", "frames"), [(0.0, [0, 1]), (0.1, [8, 9, 10, 11]), (0.105, [9, 10, 11])])
def test_a_point_is_a_target_even_on_a_frames_edge(onset, frames):
    recordings = Recordings({"a": None}, {"a": 1.0}, event_table([("a", onset, onset, "x")]))
    targets, _ = FrameLabels(recordings, ["x"], model_spec("LOGX", 1, RATE, frame=160)).of(0, 0, 100)
    assert np.flatnonzero(targets).tolist() == frames


def test_a_class_is_of_points_or_of_lengths_by_its_majority(tmp_path):
    audio, labels = write_hits(tmp_path / "audio", 0, 1)
    spans = {"hit": [(1, 1), (2, 2), (3, 3.5), (4.1, 4.1)], "hum": [(0, 1), (2, 3), (3.5, 3.5)]}
    rows = [("0.wav", *span, label) for label, own in spans.items() for span in own]
    event_table(rows).to_csv(labels, sep="\t", index=False)
    recordings = labelled_recordings(audio, labels, print)
    kept = sorted(recordings.events[["event_label", "onset", "offset"]].to_numpy().tolist())
    assert kept == [["hit", 1, 1], ["hit", 2, 2], ["hit", 3, 3], ["hum", 0, 1], ["hum", 2, 3]]


def test_one_recordings_points_are_shared_out_between_its_parts(tmp_path):
    train, validation = hold_out(labelled_recordings(*write_hits(tmp_path / "audio", 0, 1), print), tmp_path, 0, print)
    assert len(train.events) + len(validation.events) == 12 and len(validation.events) in (1, 2)


def test_the_study_refuses_labels_that_are_all_points(tmp_path):
    audio, labels = write_hits(tmp_path / "audio", 0, 1)
    with pytest.raises(rawsed.InputError, match=r"audio\.tsv: its events were read as points"):
        prepare.run(tmp_path / "set/labels.tsv", str(audio), str(labels), RATE)
