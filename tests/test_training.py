import warnings
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import rawsed
from rawsed.datasets.batch import Batch
from rawsed.datasets.dataset import Dataset
from rawsed.datasets.mixing import FreshScenes
from rawsed.datasets.segments import Segments
from rawsed.datasets.sizing import Example, choose_frame, choose_sample_rate
from rawsed.labels.hold_out import hold_out
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.labels.table import event_table, join_tables
from rawsed.models.registry import model_spec
from rawsed.scenes.bank import BankSplit
from rawsed.training.event_objective import rivalry, short_event_weights
from rawsed.training.fit import FitOptions, fit
from rawsed.training.length import STEADY_SHARE, steps_that_help
from rawsed.training.loop import batch_loader
from rawsed.training.objectives import cross_entropy
from rawsed.training.observer import Observer
from rawsed.training.recipes.thesis import ThesisRecipe
from tests.conftest import RATE, peak_memory, write_recordings


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    return labelled_recordings(*write_recordings(tmp_path_factory.mktemp("data")), print)


def trained(recordings, folder, epochs, observer=None, continues=None):
    spec = model_spec("RAW2D", 2, RATE, segment=4096, bands=16, channels=16, units=16)
    recipe = ThesisRecipe(epochs=epochs, batch_size=3, steps_per_epoch=3, post_processing="none")
    options = FitOptions(0, folder, torch.device("cpu"), continues=continues)
    return fit(spec, Dataset(recordings, recordings), recipe, options, observer or Observer())


def same_weights(first, second):
    return all(map(torch.equal, *(one.detector.network.state_dict().values() for one in (first, second))))


class Crash(Observer):
    def step_done(self, share_done):
        if share_done > 0.6:
            raise KeyboardInterrupt


def test_continued_and_interrupted_runs_equal_a_straight_one(recordings, tmp_path):
    straight = trained(recordings, tmp_path / "straight", 4)
    short = trained(recordings, tmp_path / "short", 2)
    continued = trained(recordings, tmp_path / "long", 4, continues=short.checkpoint)
    with pytest.raises(KeyboardInterrupt):
        trained(recordings, tmp_path / "crashed", 4, Crash())
    resumed = trained(recordings, tmp_path / "crashed", 4)
    assert same_weights(straight, continued) and same_weights(straight, resumed) and not same_weights(straight, short)
    assert [one["validation_loss"] for one in continued.history] == [one["validation_loss"] for one in straight.history]


def test_a_run_that_resumes_in_another_precision_records_both(recordings, tmp_path, monkeypatch):
    for module in ("runtime", "models.dispatch"):
        monkeypatch.setattr(f"rawsed.{module}.has_bfloat16", lambda device: False)
    assert trained(recordings, tmp_path, 1).setup["precision"] == "float32"
    monkeypatch.setattr("rawsed.runtime.has_bfloat16", lambda device: True)
    assert trained(recordings, tmp_path, 2).setup["precision"] == "float32, then bfloat16"


def test_a_timed_run_resumes_with_the_time_that_was_left(recordings, tmp_path, monkeypatch):
    seconds = count()  # each look at the clock takes one
    monkeypatch.setattr("rawsed.training.loop.time", SimpleNamespace(monotonic=lambda: next(seconds)))

    class Shares(Observer, list):
        def step_done(self, share_done):
            self.append(share_done)

    def run(observer):
        network = rawsed.build_model("LOG1D", classes=2, sample_rate=RATE, bands=16, channels=16, units=16)
        (training,) = ThesisRecipe(steps_per_epoch=1, batch_size=1).trainings(
            network, Dataset(recordings, recordings), 0
        )
        return training.run(tmp_path / "run.pt", observer, False, seconds=100)

    with pytest.raises(KeyboardInterrupt):
        run(Crash())
    stored = torch.load(tmp_path / "run.pt")["progress"]["share_done"]
    run(shares := Shares())
    assert 0.5 < stored < shares[0] < stored + 0.1 and shares[-1] > 0.9


def test_a_nan_loss_stops_and_keeps_the_checkpoint(recordings, tmp_path):
    class Poison(Observer):
        def epoch_done(self, history):
            self.saved = (tmp_path / "run.pt").read_bytes()
            next(network.head.dense.parameters()).data.fill_(torch.nan)

    network = rawsed.build_model("LOG1D", classes=2, sample_rate=RATE, channels=8)
    (training,) = ThesisRecipe(epochs=3, steps_per_epoch=1).trainings(network, Dataset(recordings, recordings), 0)
    with pytest.raises(rawsed.InputError, match="loss became nan in epoch 2"):
        training.run(tmp_path / "run.pt", poison := Poison(), False)
    assert (tmp_path / "run.pt").read_bytes() == poison.saved


def test_a_truncated_checkpoint_is_named(recordings, tmp_path):
    checkpoint = trained(recordings, tmp_path, 1).checkpoint
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(rawsed.InputError, match=r"checkpoint\.pt: the checkpoint is damaged"):
        trained(recordings, tmp_path, 2)


def test_an_epoch_is_one_pass_even_when_the_last_batch_is_short(recordings):
    segments = Segments(recordings, recordings.classes, model_spec("LOG1D", 2, RATE))
    plans = segments.shuffled(np.random.default_rng(0), 10, None)
    assert [len(segments[plan].inputs) for plan in plans] == [10, 10, 4]
    assert len(np.unique(np.concatenate(plans), axis=0)) == 24


def test_frames_that_nobody_checked_add_no_loss(recordings):
    unchecked = event_table([("0.wav", 0.0, 1.0, "low"), ("0.wav", 2.0, 3.0, "")])
    partly = replace(recordings, events=event_table([("0.wav", 2.5, 4.0, "NA")]), unchecked=unchecked)
    batch = Segments(partly, ["NA", "low"], model_spec("LOGX", 2, RATE, frame=8000, segment=64_000))[[(0, 0)]]
    logits = torch.zeros(1, 8, 2, requires_grad=True)
    cross_entropy(logits, Batch(*map(torch.from_numpy, batch))).backward()
    assert logits.grad[0].sign().T.tolist() == [[1, 1, 1, 1, 0, -1, -1, -1], [0, 0, 1, 1, 0, 0, 1, 1]]


def test_a_short_events_frames_count_more_than_a_long_ones():
    targets = torch.zeros(1, 200, 1)
    targets[0, 20:23] = targets[0, 80:180] = 1
    weights = short_event_weights(targets)[0, :, 0]
    assert weights[[0, 19, 21, 130]].tolist() == pytest.approx([1, 1, (31 / 3) ** 0.5, 1])


def test_a_present_class_competes_only_with_those_known_to_be_absent():
    logits = torch.tensor([[[1.0, 2.0, 3.0, 0.5]]], requires_grad=True)
    targets = torch.tensor([[[1.0, 0, 0, 0]]])
    loss = rivalry(logits, Batch(None, targets, torch.tensor([[[1.0, 1, 0, 1]]])))
    loss.backward()
    assert 4 * loss.item() == pytest.approx(-logits[0, 0, [0, 1, 3]].log_softmax(0)[0].item())
    assert logits.grad.sign().flatten().tolist() == [-1, 1, 0, 1]
    assert rivalry(logits[..., :1], Batch(None, targets[..., :1], targets[..., :1])) == 0


def test_timed_tagged_and_unlabelled_recordings_stay_apart_when_joined_and_stored(recordings, tmp_path):
    tagged = recordings.subset(["1.wav", "2.wav"]).with_only_tags({"1.wav": ["low"], "2.wav": []})
    joined = Recordings.join([recordings.subset(["0.wav"]), tagged, recordings.subset(["0.wav"]).without_labels()])
    joined.save_tables(tmp_path)
    for one in (joined, Recordings.open(tmp_path)):
        assert one.tagged().tags == {"1/1.wav": ["low"], "1/2.wav": []}
        assert [list(part.paths) for part in (one.timed(), one.unlabelled())] == [["0/0.wav"], ["2/0.wav"]]


def test_a_worker_process_mixes_the_same_batches(bank):
    """As on a GPU, where the loader has one."""
    split = BankSplit.open(bank, "train")
    spec = model_spec("LOGX", frame=64)
    here, there = (FreshScenes(split, list(split.targets), spec) for _ in range(2))
    plans = []
    with warnings.catch_warnings(action="ignore"):  # that there is no GPU to pin memory for
        loader = batch_loader(there, plans, for_gpu=True)
        for epoch in range(2):
            plans[:] = [here.plan(np.random.default_rng([epoch, step]), 8) for step in range(6)]
            assert all(
                np.array_equal(batch.inputs, here[plan].inputs) for batch, plan in zip(loader, plans, strict=True)
            )


def test_memory_does_not_grow_with_the_audio(recordings):
    def peak(count):
        names = list(map(str, range(count)))
        many = Recordings(
            dict.fromkeys(names, recordings.paths["0.wav"]),
            dict.fromkeys(names, 10.0),
            event_table((name, 1, 2, "x") for name in names),
        )
        sizes = model_spec("LOG2D", classes=1)
        random = np.random.default_rng(0)
        return peak_memory(lambda: (one := Segments(many, ["x"], sizes))[one.shuffled(random, 10, None)[0]])

    assert peak(10_000) - peak(100) < 10e6  # the audio of 10,000 scenes is 9.6 GB


def test_validation_is_held_out_by_recording(tmp_path):
    recordings = labelled_recordings(*write_recordings(tmp_path, 10), print)
    copied = Recordings(
        recordings.paths | {"copy": recordings.paths["0.wav"]}, recordings.durations | {"copy": 6.0}, recordings.events
    )
    for seed in range(10):
        train, validation = hold_out(copied, tmp_path, seed, print)
        assert not set(train.paths.values()) & set(validation.paths.values())
        assert train.classes == validation.classes == recordings.classes
        assert len(train.paths) + len(validation.paths) == 11 and len(validation.paths) <= 3


def test_a_single_recording_is_split_in_time(recordings, tmp_path):
    one = Recordings({"a": recordings.paths["0.wav"]}, {"a": 6.0}, event_table([("a", 4.0, 5.0, "x")]))
    train, validation = hold_out(one, tmp_path, 0, print)
    assert [soundfile.info(part.paths["a"]).duration for part in (train, validation)] == [4.8, 1.2]
    assert [*train.events.iloc[0, 1:3], *validation.events.iloc[0, 1:3]] == pytest.approx([4, 4.8, 0, 0.2])


def test_each_of_a_few_recordings_is_trained_on_unless_that_loses_a_class(recordings, tmp_path):
    train, validation = hold_out(recordings, tmp_path, 0, print)
    assert train.paths.keys() == validation.paths.keys() == recordings.paths.keys()
    late = replace(recordings, events=join_tables([recordings.events, event_table([("0.wav", 5.5, 5.9, "late")])]))
    train, validation = hold_out(late, tmp_path, 0, print)
    assert "late" in train.classes and not train.paths.keys() & validation.paths.keys()


@pytest.mark.parametrize(
    ("native", "hertz", "seconds", "rate", "frame"),
    [
        (48_000, 500, 10, 24_000, 960),
        (32_000, 4000, 0.056, 24_000, 192),
        (384_000, 60_000, 0.006, 192_000, 160),
        (8000, 500, 1, 8000, 320),
    ],
)
def test_rate_and_frame_suit_the_sounds(tmp_path, native, hertz, seconds, rate, frame):
    time = np.arange(round(2 * seconds * native)) / native
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    soundfile.write(tmp_path / "a.wav", noise + 0.3 * np.sin(2 * np.pi * hertz * time) * (time >= seconds), native)
    examples = [[Example(tmp_path / "a.wav", seconds, 2 * seconds)]]
    assert (choose_sample_rate(examples), choose_frame(examples, rate)) == (rate, frame)


@pytest.mark.parametrize(
    ("lengths", "milliseconds"), [([0.14, 0.14, 0.042], 6), ([2.56, 0.03], 10), ([60, 0.03], 20), ([0, 0], 10)]
)
def test_the_frame_fits_the_shortest_class_and_gives_the_longest_its_context(lengths, milliseconds):
    assert choose_frame([[Example(Path(), 1.0, 1.0 + seconds)] for seconds in lengths], 32_000) == 32 * milliseconds


def test_the_seed_does_not_choose_the_sample_rate(tmp_path):
    time = np.arange(96_000) / 96_000
    for number, hertz in enumerate([2000] * 5 + [40_000]):
        soundfile.write(tmp_path / f"{number}.wav", 0.3 * np.sin(2 * np.pi * hertz * time) * (time > 0.5), 96_000)
    paths = {path.name: path for path in tmp_path.iterdir()}
    whole = Recordings(paths, dict.fromkeys(paths, 1.0), event_table((name, 0.5, 1.0, "x") for name in paths))
    for held_out in paths:
        dataset = Dataset(whole.subset(paths.keys() - {held_out}), whole.subset([held_out]))
        assert choose_sample_rate(dataset.examples.values()) == 96_000


@pytest.mark.parametrize(
    ("losses", "fewest", "most"),
    [
        ([0.5] * 50, 1200, 1200),
        ([0.5 * 0.9 ** min(epoch, 10) for epoch in range(200)], 3000, 9000),
        ([0.5 * 0.1**epoch for epoch in range(30)], 1200, 1500),  # gains below 0.0001 are not worth waiting for
        ([0.5 * 0.975**epoch for epoch in range(200)], 20_000, 20_000),
    ],
)
def test_an_open_training_lasts_a_few_times_as_long_as_it_gains(losses, fewest, most):
    assert fewest <= steps_that_help(losses, 100) <= most


def test_one_lucky_epoch_does_not_end_a_training_that_still_gains():
    losses = [0.5 * 0.95**epoch for epoch in range(200)]
    losses[5] *= 0.7
    assert steps_that_help(losses, 100) == 20_000


@given(st.lists(st.floats(0, 1), max_size=80), st.integers(1, 2000))
def test_an_open_length_only_grows_and_not_once_the_rate_has_begun_to_fall(losses, per_epoch):
    lengths = [steps_that_help(losses[:epochs], per_epoch) for epochs in range(len(losses) + 1)]
    for epochs, (before, after) in enumerate(pairwise(lengths), 1):
        assert after == before or (after > before and epochs * per_epoch <= STEADY_SHARE * before)


def test_an_open_training_stops_by_itself_and_resumes_to_the_same_end(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr("rawsed.training.length._FEWEST_STEPS", 12)
    monkeypatch.setattr("rawsed.training.length._SMALLEST_GAIN", 0.9)
    straight = trained(recordings, tmp_path / "straight", None)
    with pytest.raises(KeyboardInterrupt):
        trained(recordings, tmp_path / "crashed", None, Crash())
    assert straight.history[-1]["steps"] == 12
    assert same_weights(straight, trained(recordings, tmp_path / "crashed", None))
