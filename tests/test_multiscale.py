import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

import rawsed
from rawsed.audio.reading import read_audio
from rawsed.datasets.dataset import Dataset
from rawsed.datasets.windows import Windows, labelled_clips, random_notch
from rawsed.detection.scores import Scores
from rawsed.evaluation.variants import variant_rules
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.labels.table import event_table
from rawsed.study.jobs import prepare, synthesise
from rawsed.training.observer import Observer
from rawsed.training.recipes.multiscale import MultiScaleRecipe, stage_clips
from tests.conftest import RATE, rawsed_cli, write_recordings


def stage_of(model, stage, data, epochs):
    (training,) = MultiScaleRecipe(stages={stage: epochs}, batch_size=4, steps_per_epoch=3).trainings(model, data, 0)
    return training


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_parameter_counts_and_lengths_at_full_width():
    model = rawsed.build_model("MULTISCALE", classes=10, sample_rate=44_100).eval()
    front_end, back_end = model.body.front_ends[0], model.body.back_ends[0]
    assert [count(part) for part in front_end.early] == [320, 12_416, 12_416, 82_688, 98_816, 4240]
    assert (count(front_end) + count(back_end), count(model.head), count(model)) == (820_954, 100_338, 3_384_154)
    assert [front_end(torch.zeros(1, 4410 * scale)).shape[1:] for scale in (1, 4)] == [(512, 1, 2), (512, 1, 8)]


@pytest.fixture
def model():
    torch.manual_seed(0)
    return rawsed.build_model("MULTISCALE", classes=2, sample_rate=RATE, channels=16).eval()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    recordings = labelled_recordings(*write_recordings(tmp_path_factory.mktemp("data"), 4, 3), print)
    strong, validation, weak, unlabelled = (recordings.subset([name]) for name in recordings.paths)
    strong = replace(strong, events=event_table([("0.wav", 0, 1, "low"), ("0.wav", 1, 2, "NA")]))
    clips = weak.with_only_tags({"2.wav": ["low"]}), unlabelled.without_labels()
    return Dataset(Recordings.join([strong, *clips]), validation)


def set_gate(model, probability):
    model.head.output.weight.data.zero_()
    model.head.output.bias.data = torch.tensor([1 - probability, probability]).log()


@torch.no_grad()
def test_output_is_the_gated_mean_of_four_networks(model):
    waveform = torch.randn(1, 5 * model.spec.frame)
    mean = model.body(model.front_end(waveform)[0]).sigmoid().mean(0)
    for probability, expected in ((0.41, mean), (0.39, 0 * mean)):
        set_gate(model, probability)
        torch.testing.assert_close(model(waveform)[0].sigmoid(), expected)


def test_training_windows_are_the_centred_ones_of_inference(model, data):
    windows = Windows(labelled_clips(data.validation, data.classes, model.spec), model.spec)
    expected = model.front_end(torch.from_numpy(read_audio(data.validation.paths["1.wav"], RATE))[None])[0].numpy()
    drawn = windows[windows.plans(np.random.default_rng(0), len(windows), 1)[0]].inputs
    assert sorted(map(bytes, drawn)) == sorted(map(bytes, expected))
    assert np.flatnonzero(expected[0])[0] == pytest.approx(1.5 * model.spec.frame, abs=2)


@pytest.mark.parametrize(("stage", "trained"), [(0, "head"), (1, "body"), (2, "body.back_ends"), (3, "body.back_ends")])
def test_each_stage_changes_only_its_part(model, data, stage, trained, tmp_path):
    before, current = copy.deepcopy(model.state_dict()), stage_of(model, stage, data, 2)
    current.objective.best_loss.fill_(torch.inf)  # so that the starting point cannot win
    current.run(tmp_path / "stage.pt", Observer(), True)
    changed = [name for name, value in model.state_dict().items() if not torch.equal(value, before[name])]
    assert changed and all(name.startswith(trained) for name in changed)


def test_a_stage_that_does_not_help_keeps_its_starting_point(model, data, tmp_path):
    before, current = copy.deepcopy(model.state_dict()), stage_of(model, 1, data, 1)
    assert current.objective.best_loss.isfinite()
    current.objective.best_loss.zero_()
    current.run(tmp_path / "stage.pt", Observer(), True)
    assert all(map(torch.equal, model.state_dict().values(), before.values()))


def test_the_teacher_is_the_moving_average_and_is_kept(model, data, tmp_path):
    students, name = [], "back_ends.0.output.weight"

    class Record(Observer):
        def step_done(self, share_done):
            students.append(model.body.get_parameter(name).detach().clone())

    current = stage_of(model, 2, data, 1)
    current.objective.best_loss.fill_(torch.inf)
    current.optimiser.param_groups[0]["lr"] = 1.0
    current.run(tmp_path / "stage.pt", Record(), True)
    average = torch.stack(students).mean(0)  # a decay of 1 - 1 / (step + 1) is a plain mean
    assert not torch.allclose(average, students[-1], atol=1e-5, rtol=0)
    torch.testing.assert_close(model.body.get_parameter(name).detach(), average, atol=1e-6, rtol=0)
    model.body.get_parameter(name).data += 1
    current.objective.after_step(5000)
    torch.testing.assert_close(current.objective.teacher.get_parameter(name), average + 0.001)


def test_weak_tags_are_on_where_the_gate_is_open(model, data):
    for probability, expected in ((0.41, [0, 30]), (0.39, [0, 0])):
        set_gate(model, probability)
        assert stage_clips(model, 1, data)[-1].targets.sum(0).tolist() == expected


def test_withheld_labels_are_never_read(bank, tmp_path, monkeypatch):
    monkeypatch.setenv("RAWSED_THREADS", "1")
    for labels in ("strong", "weak", "unlabelled"):
        synthesise.run(tmp_path / labels / "labels.tsv", str(bank), ["train"], 1, {"sample_rate": RATE}, labels)
        for description in (tmp_path / labels / "jams").iterdir():
            description.unlink()  # the only other place that holds the labels
    weak, unlabelled = (Recordings.open(tmp_path / labels) for labels in ("weak", "unlabelled"))
    assert weak.events.empty and unlabelled.events.empty and not unlabelled.tags
    assert weak.tags["weak_00000.wav"] == sorted(weak.unchecked.event_label) != []
    for clips in (weak, unlabelled):
        assert (set(clips.unchecked.onset), set(clips.unchecked.offset)) == ({0}, {10})


def test_the_study_reads_desed_lists_and_counts_what_is_gone(tmp_path, capsys):
    audio, _ = write_recordings(tmp_path, 3, 2)
    (audio / "2.wav").write_bytes(b"")
    (tmp_path / "weak.tsv").write_text("filename\tevent_labels\n1.wav\tDog,Speech\n2.wav\tDog\ngone.wav\tCat\n")
    for part, tags in (("weak", {"0.wav": ["Dog", "Speech"]}), ("unlabelled", {})):
        prepare.run(tmp_path / part / "labels.tsv", str(audio), str(tmp_path / "weak.tsv"), 24_000, part)
        clips = Recordings.open(tmp_path / part)
        assert (clips.tags, [len(read_audio(path, 24_000)) for path in clips.paths.values()]) == (tags, [48_000])
        assert "2 of 3 listed clips have no audio" in capsys.readouterr().out


def test_notch_removes_one_frequency_without_delay():
    response = random_notch(np.random.default_rng(1), RATE)(np.eye(1, 16_001, 8000)[0])
    gains = np.abs(np.fft.rfft(response))
    assert 100 <= gains.argmin() <= 0.45 * RATE and gains.min() < 1e-3 and gains[0] == pytest.approx(1)
    np.testing.assert_allclose(response, response[::-1], atol=1e-9)


def test_variant_rules():
    values = np.zeros((100, 2), np.float32)
    values[10:20], values[60:70] = 0.9, 0.58
    scores, events = (
        Scores(["x", "y"], 0.1, {"a": values}, {"a": 10.0}),
        event_table([("a", 1, 2, "x"), ("a", 1, 2, "y")]),
    )
    fixed, tuned = variant_rules(scores, events, False, [])[0], variant_rules(scores, events, True, ["y"])
    assert (fixed.threshold, fixed.low_threshold) == (0.5, pytest.approx(0.148))
    assert [(rule.threshold, rule.min_gap, rule.min_length) for rule in tuned] == [(0.6, 0, 0), (0.6, 1, 1)]


def test_train_with_weak_and_unlabelled_clips_of_which_some_are_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audio, labels = write_recordings(tmp_path / "strong", 4, 2)
    write_recordings(tmp_path / "more", 2, 2, seed=1)
    (tmp_path / "more/weak.tsv").write_text(
        "filename\tevent_labels\n0.wav\tlow,NA\ngone.wav\tlow\n".replace("0.wav", "recordings/0.wav")
    )
    (tmp_path / "more/list.tsv").write_text("filename\nrecordings/1.wav\ngone.wav\nlost.wav\n")
    extra = (
        "--weak",
        "more/weak.tsv",
        "--unlabelled",
        "more/list.tsv",
        "--model",
        "multiscale",
        "--width",
        16,
        "--epochs",
        1,
    )
    said = rawsed_cli("train", "--audio", audio, "--labels", labels, "-o", "model", *extra).stderr
    assert "1 of 2 listed clips have no audio" in said and "2 of 3 listed clips have no audio" in said
    assert all(f"stage {stage}" in said for stage in range(4))
    assert rawsed.load("model").noise_level == pytest.approx(0.003, rel=0.1)
    rawsed_cli("detect", "model", audio, "-o", "events.tsv")
