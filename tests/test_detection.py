import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import rawsed
from rawsed.audio.reading import resample
from rawsed.commands.detect import Detection
from rawsed.detection.boxes import BoxStream, as_boxes
from rawsed.detection.decoding import Decoder, Rule, Timeline, found_table, stream_runs
from rawsed.detection.detector import Detector
from rawsed.detection.onnx_export import onnx_bytes
from rawsed.detection.scores import Scores
from rawsed.detection.smoothing import Box, Smoothing, block_smoothing
from rawsed.labels.reading import read_labels
from rawsed.mlflow_runs import Experiment
from rawsed.models.registry import BUILT_IN
from tests.conftest import RATE, ROOT, peak_memory, rawsed_cli, tones, write_recordings
from tests.plain import calibrated, small


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder in which the README's three commands have been run, with a short training."""
    folder = tmp_path_factory.mktemp("project")
    write_recordings(folder)
    new_audio, new_labels = write_recordings(folder / "more", 3, seed=1)
    new_audio.rename(folder / "new_recordings"), new_labels.rename(folder / "new_labels.tsv")
    commands = [
        shlex.split(line, comments=True)[1:]
        for line in (ROOT / "README.md").read_text().splitlines()
        if line.startswith("rawsed ")
    ]
    assert [command[0] for command in commands[:3]] == ["train", "detect", "evaluate"]
    with chdir(folder):
        rawsed_cli(*commands[0], "--epochs", 15, "--width", 16)
        rawsed_cli(*commands[1])
        (folder / "scores.txt").write_text(rawsed_cli(*commands[2]).stdout)
    return folder


@pytest.fixture(scope="module")
def model(project):
    return project / "my.model"


def test_the_readme_commands_give_a_working_detector(project):
    totals = dict(line.split() for line in (project / "scores.txt").read_text().split("\n\n")[1].splitlines())
    assert float(totals["event_f1_macro"]) > 0.9
    with chdir(project):
        experiment = Experiment("rawsed-train")
        (run,) = experiment.client.search_runs([experiment.id])
    assert (run.info.status, run.data.metrics["epoch"], run.data.params["model"]) == ("FINISHED", 15, "LOGX")


def test_events_cross_window_joins_and_reach_the_end(model):
    detector = rawsed.load(model)
    segment = detector.network.spec.segment / RATE
    joins = [segment * (7 / 8 + 0.75 * index) for index in range(12)]
    length = joins[-1] + 3.0123
    truth = [*((join - 0.4, join + 0.4, "low") for join in joins), (length - 0.6, length, "NA")]
    events = detector.detect(np.stack([tones(length, truth, 44_100)] * 2, 1), 44_100)
    assert events.event_label.tolist() == [label for *_, label in truth]
    np.testing.assert_allclose(events[["onset", "offset"]], [event[:2] for event in truth], atol=0.1)
    assert length - 0.05 < events.offset.max() <= length and events.confidence.between(0.2, 1).all()


def test_scores_do_not_depend_on_the_block_size(model):
    detector, samples = rawsed.load(model), tones(30, [(3, 4, "low")])
    whole, pieces = (np.concatenate(list(detector.raw_scores(np.array_split(samples, parts)))) for parts in (1, 37))
    assert np.array_equal(whole, pieces)


def test_silence_short_input_and_bad_arrays(model):
    detector = rawsed.load(model)
    for seconds in (0.001, 0.1, 20):
        scores = detector.scores(np.zeros(round(seconds * RATE), np.int16), RATE)
        assert scores.notna().all(axis=None) and scores.offset.iloc[-1] == seconds
    assert detector.detect(np.zeros(RATE), RATE).empty
    for array, rate, cause in (
        (np.zeros(99), None, "sample_rate"),
        (np.zeros((2, 9999)), RATE, "channels"),
        (np.full(99, np.nan), RATE, "NaN"),
    ):
        with pytest.raises(rawsed.InputError, match=cause):
            detector.detect(array, rate)


def test_memory_does_not_grow_with_the_recording(model, tmp_path):
    detector = rawsed.load(model)
    peaks = []
    for minutes in (2, 20):
        soundfile.write(tmp_path / "long.wav", np.tile(tones(60, [(1, 2, "low")]), minutes), RATE)
        assert len(detector.detect(tmp_path / "long.wav")) == minutes
        peaks.append(peak_memory(lambda: detector.detect(tmp_path / "long.wav")))
    assert peaks[1] < 1.2 * peaks[0]


@pytest.fixture
def folder(tmp_path):
    for name, label in (("a/take.wav", "low"), ("b/take.wav", "NA"), ("b/take.flac", "low")):
        (tmp_path / "audio" / name).parent.mkdir(exist_ok=True, parents=True)
        soundfile.write(tmp_path / "audio" / name, tones(3, [(1, 1.8, label)]), RATE)
    return tmp_path / "audio"


EXPECTED = [["a/take.wav", "low"], ["b/take.flac", "low"], ["b/take.wav", "NA"]]


def found(path):
    return read_labels(path).events[["filename", "event_label"]].to_numpy().tolist()


def test_broken_files_are_named_and_the_rest_finished(model, folder, tmp_path):
    (folder / "a/broken.wav").write_text("not audio")
    (folder / "b/cut.flac").write_bytes((folder / "b/take.flac").read_bytes()[:15_000])
    said = rawsed_cli("detect", model, folder / "a", folder / "b", "-o", tmp_path / "events.csv", status=1).stderr
    assert "broken.wav: cannot be read" in said and "cut.flac: its header says 3.00 s" in said
    assert found(tmp_path / "events.csv") == EXPECTED


def test_an_interrupted_folder_resumes(model, folder, tmp_path, monkeypatch):
    detect, done, stop_at = Detection._detect, [], [2]

    def watched(self, name):
        if len(done) in stop_at:
            raise KeyboardInterrupt
        done.append(name)
        return detect(self, name)

    monkeypatch.setattr(Detection, "_detect", watched)
    rawsed_cli("detect", model, folder, "-o", tmp_path / "events.tsv", status=1)
    stop_at.clear()
    soundfile.write(folder / "a/take.wav", tones(4, [(1, 1.8, "low")]), RATE)
    rawsed_cli("detect", model, folder, "-o", tmp_path / "events.tsv")
    assert done == ["a/take.wav", "b/take.flac", "a/take.wav", "b/take.wav"]
    assert found(tmp_path / "events.tsv") == EXPECTED and not list(tmp_path.glob(".*.resume"))


@pytest.mark.parametrize("file_format", ["audacity", "raven"])
def test_per_recording_outputs_scores_and_plots(model, folder, tmp_path, file_format):
    rawsed_cli("detect", model, folder, "-o", tmp_path / "events.tsv")
    rawsed_cli(
        "detect",
        model,
        folder,
        "-o",
        tmp_path / "out",
        "--format",
        file_format,
        "--scores",
        tmp_path / "scores",
        "--plot",
    )
    assert len(list((tmp_path / "out_plots").rglob("*.png"))) == 3
    for estimate in ("out", "scores"):
        results = json.loads(
            rawsed_cli("evaluate", tmp_path / "events.tsv", tmp_path / estimate, "--json", "--collar", 1e-4).stdout
        )
        assert results["event_f1_micro"] == 1
    assert results["psds1"] == 1


def test_nothing_of_the_users_is_overwritten(model, folder):
    (folder / "a/take.txt").write_text("1\t2\tmine\n")
    assert (
        "your own labels" in rawsed_cli("detect", model, folder, "-o", folder, "--format", "audacity", status=1).stderr
    )
    assert "one of the inputs" in rawsed_cli("detect", model, folder, "-o", model, status=1).stderr
    assert (
        "not a rawsed model"
        in rawsed_cli("detect", folder / "a/take.txt", folder, "-o", folder / "x.tsv", status=1).stderr
    )


def test_plot_does_not_swallow_a_folder_of_recordings(model, folder):
    said = rawsed_cli("detect", model, "--plot", folder / "a", folder / "b", "-o", folder / "x.tsv", status=1).stderr
    assert "holds recordings" in said


def test_every_field_format(model, shared, tmp_path):
    folder = shared / "field/audio_formats"
    rawsed_cli("detect", model, folder, "-o", tmp_path / "events.tsv", "--scores", tmp_path)
    assert set(read_labels(tmp_path / "events.tsv").files) == {path.name for path in folder.iterdir()}
    for path in folder.iterdir():
        scores = pd.read_csv(tmp_path / f"{path.stem}.tsv", sep="\t")
        assert scores.notna().all(axis=None)
        assert scores.offset.max() == pytest.approx(
            soundfile.info(path).duration, abs=0.01 if path.suffix == ".mp3" else 1e-4
        )


def test_train_reports_what_it_finds_and_takes_one_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audio, labels = write_recordings(tmp_path, 4, labels=["low"])
    (audio / "spare.wav").write_bytes((audio / "0.wav").read_bytes())
    labels.write_text(labels.read_text() + "gone.wav\t1\t2\tlow\n0.wav\t5.9\t7\tlow\n")
    said = rawsed_cli(
        "train",
        "--audio",
        audio,
        "--labels",
        labels,
        "-o",
        "model",
        "--minutes",
        0.02,
        "--model",
        "RAW1D",
        "--width",
        16,
    ).stderr
    for finding in (
        "without audio, left out: 1 (gone.wav)",
        "without labels, left out: 1 (spare.wav)",
        "past the end, cut there: 1",
    ):
        assert finding in said
    assert rawsed.load("model").classes == ["low"]


def test_a_silent_sound_in_a_bank_is_named_before_training(bank, tmp_path):
    shutil.copytree(bank, tmp_path / "bank")
    soundfile.write(tmp_path / "bank/train/foreground/Bell/mute.wav", np.zeros(999), RATE)
    assert (
        "mute.wav: is silent"
        in rawsed_cli("train", "--bank", tmp_path / "bank", "-o", tmp_path / "model", status=1).stderr
    )


def test_train_on_a_bank_never_opens_its_eval_split(bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rawsed.datasets.dataset._MOST_SCENES", 6)
    monkeypatch.setattr("rawsed.datasets.mixing._SCENES_PER_EPOCH", 2)
    (tmp_path / "bank/eval/foreground/Bell").mkdir(parents=True)
    (tmp_path / "bank/eval/foreground/Bell/broken.wav").write_text("not audio")
    for split in ("train", "validation"):
        (tmp_path / "bank" / split).symlink_to(bank / split)
    rawsed_cli("train", "--bank", "bank", "-o", "model", "--epochs", 1, "--width", 16, "--model", "RAWX")
    detector = rawsed.load("model")
    assert len(detector.classes) == 10 and detector.network.front_end.log_widths.abs().min() > 0


@pytest.mark.parametrize("name", BUILT_IN)
def test_onnx_gives_the_same_scores(name, tmp_path):
    torch.manual_seed(0)
    network = rawsed.build_model(name, classes=2, **small(name, bands=32, channels=16, units=16))
    batch = 8 * np.stack([tones(1.234, [(0.2, 0.7, label)], 24_000) for label in ("low", "NA")])
    detector = Detector.untuned(calibrated(network, torch.from_numpy(batch[:, :19_200])), ["a", "b"])
    session = onnxruntime.InferenceSession(onnx_bytes(detector))
    metadata = session.get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["classes"]), metadata["sample_rate"]) == (["a", "b"], "24000")
    expected = [detector.scores(samples, 24_000)[["a", "b"]] for samples in batch]
    assert np.abs(np.subtract(*expected)).max(axis=None) > 2e-4  # the input matters
    np.testing.assert_allclose(session.run(None, {"waveform": batch})[0], expected, atol=2e-5)


def test_export_command(model, tmp_path):
    rawsed_cli("export", model, "-o", tmp_path / "model.onnx")
    samples = tones(2, [(0.5, 1, "low")])
    (scores,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"waveform": samples[None]})[0]
    np.testing.assert_allclose(scores, rawsed.load(model).scores(samples, RATE, smooth=False).iloc[:, 2:], atol=1e-4)


def test_double_threshold_then_gaps_then_length():
    values = np.array([0.3, 0.8, 0.3, 0, 0.3, 0, 0.9, 0, 0, 0, 0, 0.6, 0, 0.3, 0.7], np.float32)[:, None]
    decoder = Decoder(Scores(["x"], 1.0, {"a": values[:12], "b": values[12:]}, {"a": 12.0, "b": 2.5}))
    assert decoder.spans(0, Rule(0.5, 0.2))[:, :3].tolist() == [[0, 0, 3], [0, 6, 7], [0, 11, 12], [1, 1, 2.5]]
    np.testing.assert_allclose(decoder.spans(0, Rule(0.5, 0.2, 4, 1.5)), [[0, 0, 7, 0.9], [1, 1, 2.5, 0.7]])


def test_boxes_bridge_shallow_dips_and_keep_their_edges():
    scores = np.array([0.6, 0.6, 0, 0, 0.1, 0.9, 0.9, 0.6, 0.9, 0.7, 0.1, 0, 0.3, 0.3], np.float32)
    np.testing.assert_allclose(
        as_boxes(scores, 1, 0.1, 0.0), [0.6, 0.6, 0, 0, 0, *[0.8] * 5, 0, 0, 0.3, 0.3], atol=1e-6
    )
    np.testing.assert_allclose(as_boxes(scores, 1, 0.7, 0.0)[5:10], [0.9, 0.9, 0, 0.8, 0.8], atol=1e-6)
    assert as_boxes(scores, 1, 0.1, 4.0)[[0, 5]] == pytest.approx([0.6, 0.8])
    for level in (0, 0.7):
        np.testing.assert_allclose(as_boxes(np.full(9, level, np.float32), 4, 0.2, 0.0), level, atol=1e-6)


@given(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=30), st.integers(1, 8))
def test_boxes_stay_within_the_scores(scores, step):
    boxed = as_boxes(np.array(scores, np.float32), step, 0.2, 3.0)
    assert len(boxed) == len(scores) and boxed.min() >= -1e-6 and boxed.max() <= max(scores) + 1e-6


def test_block_smoothing_keeps_the_last_partial_block():
    assert [block_smoothing(0.15, frame / 24_000).block for frame in (256, 64)] == [14, 56]
    assert next(Smoothing(block=2).stream([np.arange(5, dtype=np.float32)[:, None]])).ravel().tolist() == [0.5, 2.5, 4]


def test_only_doubtful_short_events_are_lowered():
    def confidence(level, before):
        return as_boxes(np.array([0] * before + [level] * 10 + [0] * 9, np.float32), 1, 0.2, 1000.0).max()

    assert [confidence(0.5, 9), confidence(0.95, 9), confidence(0.5, 0)] == pytest.approx([0.5 * 0.01**0.7, 0.95, 0.5])


def plateaus(seed, frames):
    """Scores that stay near a level for a few frames or for thousands."""
    random = np.random.default_rng(seed)
    lengths = np.exp(random.uniform(0, np.log(20_000), 60)).astype(int)
    levels = np.repeat(random.choice([0, 0.001, 0.004, 0.012, 0.05, 0.2, 0.6, 0.9], 60), lengths)
    return (np.resize(levels, frames) * random.uniform(0.7, 1.1, frames)).astype(np.float32)


@given(st.integers(1, 60_000), st.integers(1, 9), st.integers(1, 2), st.sampled_from([1, 4]), st.floats(0.3, 0.7))
def test_streamed_post_processing_equals_that_of_the_whole_array(frames, parts, block, step, threshold):
    values = np.column_stack([plateaus(frames, frames), plateaus(parts, frames)])
    smoothing = Smoothing(block, (Box(step, 0.3, 3.0), Box(step, 0.7, 300.0)))
    means = Smoothing(block).whole(values).astype(np.float32)
    expected = np.column_stack([as_boxes(means[:, index].copy(), *box) for index, box in enumerate(smoothing.boxes)])
    blocks = list(smoothing.stream(np.array_split(values, parts)))
    assert np.array_equal(np.concatenate(blocks), expected)
    rules, durations = [Rule(threshold, threshold - 0.1, 0.25, 0.15)] * 2, {"a": frames / 10}
    whole = Decoder(Scores(["x", "y"], 0.1 * block, {"a": expected}, durations)).events(rules)
    streamed = Timeline(["x", "y"], 0.1 * block, durations, [0]).found(stream_runs(blocks, rules), rules)
    pd.testing.assert_frame_equal(found_table(streamed), whole)


@given(
    st.lists(st.sampled_from([0, 0.005, 0.1, 0.3, 0.5, 1]), min_size=1, max_size=80),
    st.integers(1, 30),
    st.integers(1, 5),
)
def test_boxes_are_the_same_wherever_the_scores_are_cut(levels, parts, step):
    scores, stream = np.array(levels, np.float32), BoxStream(step, 0.3, 6.0)
    pushed = [stream.push(part, last=False) for part in np.array_split(scores, parts)]
    assert np.array_equal(
        np.concatenate([*pushed, stream.push(scores[:0], last=True)]), as_boxes(scores, step, 0.3, 6.0)
    )


def test_a_steady_faint_background_is_not_held_in_memory():
    stream = BoxStream(5, 0.2, 10.0)
    for _ in range(20):
        stream.push(np.full(8192, 0.011, np.float32), last=False)
    assert len(stream.scores) < 2 * 8192


def test_long_hums_with_the_released_model(shared):
    detector, folder = rawsed.load(shared / "released/57b95d0/hum.model"), shared / "hard_files/long_events"
    samples, rate = soundfile.read(folder / "hum_68_108.flac", dtype="float32")
    short_hum = np.concatenate([samples[: 20 * rate], samples[70 * rate : 72 * rate], samples[20 * rate : 30 * rate]])
    for audio, times in (
        (folder / "hum_68_108.flac", [68, 108]),
        (folder / "hum_cut_10s.flac", [0, 10]),
        (short_hum, [20, 22]),
    ):
        (event,) = detector.detect(audio, rate).itertuples()
        assert event.event_label == "hum" and [event.onset, event.offset] == pytest.approx(times, abs=0.1)


def test_channels_are_mixed_without_cancelling_or_heard_apart(model, tmp_path):
    low, high = tones(4, [(1, 1.8, "low")]), tones(4, [(2.5, 3.2, "NA")], seed=1)
    soundfile.write(tmp_path / "inverted.wav", np.c_[low, -low], RATE)
    soundfile.write(tmp_path / "two.wav", np.c_[low, high], RATE)
    detector = rawsed.load(model)
    assert detector.detect(tmp_path / "inverted.wav").event_label.tolist() == ["low"]
    assert detector.detect(np.c_[low, high], RATE, channel=2).event_label.tolist() == ["NA"]
    command = ["detect", model, tmp_path / "two.wav", "-o", tmp_path / "two.selections.txt", "--channel"]
    rawsed_cli(*command, "each", "--scores", tmp_path / "scores")
    events = read_labels(tmp_path / "two.selections.txt").events
    assert events[["event_label", "channel"]].to_numpy().tolist() == [["low", 1], ["NA", 2]]
    assert sorted(path.name for path in (tmp_path / "scores").iterdir()) == ["two.channel1.tsv", "two.channel2.tsv"]
    assert "two.wav: has no channel 3, only 2" in rawsed_cli(*command, 3, status=1).stderr


def test_a_recording_that_lacks_a_class_s_band_is_named(model, tmp_path):
    narrow = resample(tones(4, [(1, 1.8, "low")]), RATE, 4000)
    soundfile.write(tmp_path / "slow.wav", narrow, 4000)
    soundfile.write(tmp_path / "upsampled.wav", resample(narrow, 4000, 48_000), 48_000)
    soundfile.write(tmp_path / "wide.wav", resample(tones(4, [(1, 1.8, "low")]), RATE, 8000), 8000)
    said = rawsed_cli("detect", model, tmp_path, "-o", tmp_path / "events.tsv").stderr
    assert "slow.wav: has no sound above 2 kHz, so events may be missed of NA (2.9" in said
    assert "upsampled.wav" in said and "wide.wav" not in said and "low (" not in said
    with pytest.warns(rawsed.InputWarning, match="the model hears up to 8 kHz"):
        replace(rawsed.load(model), bands={}).detect(narrow, 4000)


def test_damaged_audio_keeps_its_events_and_fails_the_run(model, tmp_path):
    soundfile.write(tmp_path / "a.flac", tones(12, [(1, 1.8, "low"), (10, 10.8, "NA")]), RATE)
    content = (tmp_path / "a.flac").read_bytes()
    (tmp_path / "a.flac").write_bytes(content[:90_000] + bytes(5000) + content[95_000:])
    said = rawsed_cli("detect", model, tmp_path / "a.flac", "-o", tmp_path / "events.tsv", status=1).stderr
    assert "a.flac: is damaged at" in said
    assert read_labels(tmp_path / "events.tsv").events.onset.iloc[[0, -1]].tolist() == pytest.approx([1, 10], abs=0.1)


def test_names_that_are_not_utf8(model, folder, tmp_path):
    (folder / "a/take.wav").rename(folder / os.fsdecode(b"a/caf\xe9.wav"))
    (folder / os.fsdecode(b"\xff.wav")).write_text("not audio")
    out = tmp_path / os.fsdecode(b"r\xe9sultat.tsv")
    said = rawsed_cli("detect", model, folder, "-o", out, "--scores", tmp_path / "scores", "--plot", status=1).stderr
    assert "cannot be read as audio" in said and found(out) == [["a/café.wav", "low"], *EXPECTED[1:]]


def test_help_imports_nothing_heavy():
    code = "import sys, rawsed.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numpy", "pandas"} & set(loaded)
