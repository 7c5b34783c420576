"""The Python API, and that it, the commands and the study are one library."""

import json
import os
import signal
import subprocess
import time
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import rawsed
from rawsed.mlflow_runs import Experiment
from tests.conftest import RATE, ROOT, rawsed_cli, tones, write_recordings
from tests.studies import ENVIRONMENT, new_study, shell

EXPERIMENTS = "snakemake --cores 2 experiments"
PARAMS = """preset: smoke
runs: [LOG1D-256, LOGX, MULTISCALE]
continued_runs: []
seeds: [3]
sources: {train_audio: recordings, train_labels: labels.csv, test_audio: test/recordings, test_labels: test/labels.tsv}
scenes: {seed: 3}
model: {dropout: 0.2}
own_models: {epochs: 8, steps_per_epoch: all}
training: {mixed_precision: false}
evaluation: {conditions: [unfiltered], offset_share: 0.2, smoothing_seconds: 0.3, long_classes: [low]}
"""
# What the smoke preset and PARAMS give each model.
SETTINGS = {
    "LOG1D": {"bands": 16, "units": 16, "dropout": 0.2, "epochs": 2, "steps_per_epoch": 2, "batch_size": 2},
    "LOGX": {"epochs": 8},
    "MULTISCALE": {"dropout": 0, "stages": {0: 1, 1: 1, 3: 1}, "steps_per_epoch": 2, "batch_size": 8},
}
SETTINGS["LOG1D"]["learning_rate"] = 0.003
SETTINGS["MULTISCALE"]["learning_rate"] = 0.002


def same_weights(first, second):
    return all(map(torch.equal, first.network.state_dict().values(), second.network.state_dict().values()))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """On recordings whose labels have an uncertain stretch in each."""
    folder = new_study(tmp_path_factory.mktemp("doors"), PARAMS)
    events = pd.read_csv(write_recordings(folder)[1], sep="\t", keep_default_na=False)
    table = events.iloc[:, :3].set_axis(["Audiofilename", "Starttime", "Endtime"], axis=1)
    marks = {name: np.where(events.event_label == name, "POS", "NEG") for name in ("low", "NA")}
    marks["low"][::4] = "UNK"
    table.assign(**marks).to_csv(folder / "labels.csv", index=False)
    write_recordings(folder / "test", 3, seed=1)
    shell(folder, EXPERIMENTS)
    return folder


def model_of(study, name):
    return rawsed.load(max(study.glob(f"runs/{name}-*/model.safetensors")))


@pytest.fixture(scope="module")
def detector(study):
    return model_of(study, "LOGX")


@pytest.mark.parametrize("name", SETTINGS)
def test_the_study_the_command_and_the_function_give_the_same_weights(study, name, monkeypatch):
    monkeypatch.chdir(study)
    assert list(study.glob("data/study/recordings-train-*/unchecked.tsv"))
    settings = SETTINGS[name] | {"mixed_precision": False}
    keywords = {"audio": study / "recordings", "labels": study / "labels.csv", "sample_rate": 24_000, "seed": 3}
    keywords |= {"model": name, "width": 16}
    options = [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]
    rawsed_cli("train", *options, *(f"--settings={key}={value}" for key, value in settings.items()), "-o", "a.model")
    of_the_study = model_of(study, name)
    assert same_weights(of_the_study, rawsed.load("a.model"))
    assert same_weights(of_the_study, rawsed.train(**keywords, settings=settings, threads=1))


def test_the_study_scores_logx_as_detect_and_evaluate_do(study, detector):
    results = rawsed.evaluate(study / "test/labels.tsv", detector.detect(study / "test/recordings"))
    in_study = json.loads(next(study.glob("runs/LOGX-*/evaluation-*/*.json")).read_text())["metrics"]["unfiltered"]
    assert detector.smoothing.boxes and results["event_f1_micro"] > 0.5
    for name in ("event_f1_micro", "segment_f1_micro"):
        assert in_study[name] == pytest.approx(results[name], abs=1e-4)


def test_model_files_follow_the_evaluation_settings_without_retraining(study):
    def saved():
        return model_of(study, "LOG1D").smoothing.block, [rule.min_gap for rule in model_of(study, "MULTISCALE").rules]

    trained = model_of(study, "LOG1D")
    assert saved() == (28, [0, 1])
    for change, expected in (
        (" --config 'evaluation={smoothing_seconds: 0.1, long_classes: [NA]}'", (9, [1, 0])),
        ("", (28, [0, 1])),
    ):
        said = shell(study, EXPERIMENTS + change)
        assert saved() == expected and "Rule: train" not in said and "Rule: score" not in said
    assert same_weights(trained, model_of(study, "LOG1D"))


def test_a_killed_training_on_a_bank_resumes_to_the_same_model_and_mlflow_run(bank, tmp_path):
    options = f"--bank {bank} --epochs 12 --width 16 --frame 64 --threads 1 --settings steps_per_epoch=3".split()
    killed = subprocess.Popen(["rawsed", "train", *options, "-o", "a.model"], cwd=tmp_path, env=ENVIRONMENT)
    while not any(tmp_path.glob(".a.model.checkpoints/*/checkpoint.pt")) and killed.poll() is None:
        time.sleep(0.01)
    os.kill(killed.pid, signal.SIGKILL)
    assert killed.wait() == -signal.SIGKILL and not (tmp_path / "a.model").exists()
    with chdir(tmp_path):
        assert "Going on from the checkpoint" in rawsed_cli("train", *options, "-o", "a.model").stderr
        experiment = Experiment("rawsed-train")
        (run,) = experiment.client.search_runs([experiment.id])
        epochs = [point.step for point in experiment.client.get_metric_history(run.info.run_id, "epoch")]
        rawsed_cli("train", *options, "-o", "straight.model")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "straight.model").read_bytes()
    assert epochs == list(range(1, 13)) and not (tmp_path / ".a.model.checkpoints").exists()


def test_a_checkpoint_of_other_labels_is_not_resumed(tmp_path, monkeypatch):
    def interrupt(self, history):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    audio, labels = write_recordings(tmp_path, 3)
    said = []
    keywords = {"audio": audio, "labels": labels, "epochs": 2, "width": 16, "out": "a.model", "say": said.append}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("rawsed.training_log._Log.epoch_done", interrupt)
        rawsed.train(**keywords)
    labels.write_text(labels.read_text().replace("low", "hum"))
    assert rawsed.train(**keywords).classes == ["NA", "hum"]
    assert any(message.startswith("Starting afresh") for message in said)


def test_the_manuals_python_example_runs_and_leaves_the_process_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recordings(tmp_path, 4)
    new_audio, new_labels = write_recordings(tmp_path / "more", 2, seed=1)
    new_audio.rename("new_recordings")
    new_labels.rename("new_labels.tsv")
    soundfile.write("night.flac", tones(3, [(1, 2, "low")]), RATE)
    example = (ROOT / "docs/python.md").read_text().split("```python\n")[1].split("```")[0]
    before = torch.get_num_threads(), torch.random.get_rng_state()
    names = {}
    exec(example.replace("minutes=5", "epochs=8, width=16, threads=2"), names)
    assert names["results"]["event_f1_macro"] > 0.5 and (tmp_path / "night.png").read_bytes()[1:4] == b"PNG"
    assert torch.get_num_threads() == before[0] and torch.equal(torch.random.get_rng_state(), before[1])
    assert same_weights(names["detector"], rawsed.load("my.model"))


def test_folders_and_lists_give_the_commands_events(study, detector, tmp_path):
    folder = study / "test/recordings"
    detector.save(tmp_path / "a.model")
    rawsed_cli("detect", tmp_path / "a.model", folder, "-o", tmp_path / "events.tsv")
    expected = rawsed.read_labels(tmp_path / "events.tsv")
    for audio in (str(folder), sorted(folder.iterdir())):
        pd.testing.assert_frame_equal(detector.detect(audio), expected, check_dtype=False, atol=1e-5)
    assert len(expected) > 6 and detector.detect([]).empty


def test_an_array_is_plotted_with_its_events(detector):
    spectrogram, lanes = detector.plot(tones(4, [(1, 2, "low")], 8000), 8000).axes
    assert spectrogram.images[0].get_extent() == [0, 4, 0, 4]
    assert "low" in [label.get_text() for label in lanes.get_yticklabels()]


def test_saving_spares_a_file_that_rawsed_did_not_write(detector, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(rawsed.InputError, match="no record of writing it"):
        detector.save(tmp_path / "notes")
    detector.save(tmp_path / "notes", overwrite=True)
    detector.save(tmp_path / "notes")


def test_tables_keep_empty_recordings_and_ignored_stretches(tmp_path):
    (tmp_path / "a.tsv").write_text("filename\tonset\toffset\tevent_label\na\t1\t2\tx\na\t4\t5\tunsure\nb\t\t\t\n")
    reference = rawsed.read_labels(tmp_path / "a.tsv", ignore_label="unsure")
    rows = [("a", 1, 2, "x"), ("a", 4, 5, "x"), ("b", 1, 2, "x"), ("b", 3, 4, "x")]
    estimate = pd.DataFrame(rows, columns=reference.columns)
    assert len(reference) == 1 and rawsed.evaluate(reference, estimate)["event_f1_micro"] == pytest.approx(0.5)


EVENTS = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 40), st.integers(1, 9), st.sampled_from("xy")),
    min_size=1,
    max_size=8,
)


@given(EVENTS, EVENTS)
def test_a_table_scores_as_its_file_does(tmp_path_factory, reference, estimate):
    folder = tmp_path_factory.mktemp("tables")
    tables = {}
    for name, events in (("reference.tsv", reference), ("estimate.tsv", estimate)):
        rows = [(file, onset / 8, (onset + length) / 8, label) for file, onset, length, label in events]
        tables[folder / name] = pd.DataFrame(rows, columns=["filename", "onset", "offset", "event_label"])
        tables[folder / name].to_csv(folder / name, sep="\t", index=False)
    of_files = json.loads(rawsed_cli("evaluate", *tables, "--json").stdout)
    assert rawsed.evaluate(*tables.values()) == of_files


def table(**changes):
    return pd.DataFrame({"filename": ["a"], "onset": [1.0], "offset": [2.0], "event_label": ["x"]} | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: rawsed.train(audio="."), "Give either --audio and --labels"),
        (lambda _: rawsed.train(audio="nowhere", labels="."), "nowhere: no such file"),
        (lambda _: rawsed.train(bank=".", epochs=0), "train: epochs: .*greater than or equal to 1"),
        (lambda _: rawsed.train(bank=".", epoch=1), "epoch is not an option"),
        (lambda _: rawsed.train(bank=".", epochs=1, minutes=1), "not both"),
        (lambda _: rawsed.train(bank=".", width=2), "LOGX: channels: .*8"),
        (lambda _: rawsed.train(bank=".", settings={"batch": 2}), "batch is no setting of LOGX"),
        (lambda _: rawsed.train(bank=".", recipe="multiscale"), "cannot be trained by"),
        (lambda _: rawsed.train(bank=".", model="nothing"), "unknown model"),
        (lambda _: rawsed.train(bank=3), "train: bank"),
        (lambda _: rawsed.evaluate(table(), "nowhere"), "nowhere: no such file"),
        (lambda _: rawsed.evaluate(table(), table(), collar=-1), "evaluate: collar"),
        (lambda _: rawsed.evaluate(table(), table(offset=[0.5])), "<estimate>: row 0 needs"),
        (lambda _: rawsed.evaluate(table(onset=["1,5"]), table()), "<reference>: its column onset"),
        (lambda _: rawsed.evaluate(table(), table().iloc[:, 1:]), "has no column filename"),
        (lambda _: rawsed.read_labels(".", time_unit="days"), "--time-unit should be"),
        (lambda _: rawsed.build_model("LOGX", frame=100), "multiple of 8"),
        (lambda _: rawsed.build_model("LOGX", wiring="author"), "LOGX has no setting wiring"),
        (lambda _: rawsed.load(None), "no such model file"),
        (lambda detector: detector.detect("nowhere.wav"), "nowhere.wav"),
        (lambda detector: detector.detect([0.0, 0.1], RATE), "not float"),
        (lambda detector: detector.detect(np.zeros(99), RATE, threshold=7), "a threshold is"),
        (lambda detector: detector.scores("."), "is a folder"),
        (lambda detector: detector.plot(["a.wav"]), "one recording is"),
    ],
)
def test_bad_input_raises_input_error(detector, call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rawsed.InputError, match=message):
        call(detector)
