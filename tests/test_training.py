import warnings
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import torch

import rawsed
from rawsed.datasets.batch import Batch
from rawsed.datasets.dataset import Dataset
from rawsed.datasets.mixing import FreshScenes
from rawsed.datasets.segments import Segments
from rawsed.datasets.sizing import choose_frame, choose_sample_rate
from rawsed.labels.hold_out import hold_out
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.labels.table import event_table
from rawsed.models.registry import model_spec
from rawsed.scenes.bank import BankSplit
from rawsed.training.fit import FitOptions, fit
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


def test_validation_is_held_out_by_recording(recordings, tmp_path):
    copied = Recordings(
        recordings.paths | {"copy": recordings.paths["0.wav"]}, recordings.durations | {"copy": 6.0}, recordings.events
    )
    for seed in range(10):
        train, validation = hold_out(copied, tmp_path, seed, print)
        assert not set(train.paths.values()) & set(validation.paths.values())
        assert train.classes == validation.classes == recordings.classes
        assert len(train.paths) + len(validation.paths) == 9 and len(validation.paths) <= 3


def test_a_single_recording_is_split_in_time(recordings, tmp_path):
    one = Recordings({"a": recordings.paths["0.wav"]}, {"a": 6.0}, event_table([("a", 4.0, 5.0, "x")]))
    train, validation = hold_out(one, tmp_path, 0, print)
    assert [soundfile.info(part.paths["a"]).duration for part in (train, validation)] == [4.8, 1.2]
    assert [*train.events.iloc[0, 1:3], *validation.events.iloc[0, 1:3]] == pytest.approx([4, 4.8, 0, 0.2])


@pytest.mark.parametrize(
    ("native", "hertz", "seconds", "rate", "frame"),
    [
        (48_000, 500, 10, 24_000, 960),
        (32_000, 4000, 0.048, 24_000, 192),
        (384_000, 60_000, 0.005, 192_000, 160),
        (8000, 500, 1, 8000, 320),
    ],
)
def test_rate_and_frame_suit_the_sounds(tmp_path, native, hertz, seconds, rate, frame):
    time = np.arange(round(2 * seconds * native)) / native
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    soundfile.write(tmp_path / "a.wav", noise + 0.3 * np.sin(2 * np.pi * hertz * time) * (time >= seconds), native)
    examples = [[(tmp_path / "a.wav", seconds, 2 * seconds)]]
    assert (choose_sample_rate(examples), choose_frame(examples, rate)) == (rate, frame)
