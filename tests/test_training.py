import numpy as np
import pytest
import soundfile
import torch

import rawsed
from rawsed.labels.hold_out import hold_out
from rawsed.labels.recordings import Recordings, labelled_recordings
from rawsed.labels.table import event_table
from rawsed.models.catalogue import default_architecture
from rawsed.training.observer import Observer
from rawsed.training.segments import Segments
from rawsed.training.sizing import choose_frame, choose_sample_rate
from rawsed.training.thesis import ThesisRecipe
from tests.conftest import RATE, peak_memory, write_recordings


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    return labelled_recordings(*write_recordings(tmp_path_factory.mktemp("data")), print)


def training(recordings, epochs, **recipe):
    torch.manual_seed(0)
    model = rawsed.build_model("RAW2D", classes=2, sample_rate=RATE, segment=4096, bands=16, channels=16, units=16)
    return ThesisRecipe(batch_size=3, steps_per_epoch=3, **recipe).training(
        model, recordings.classes, recordings, recordings, epochs, 0
    )


def same_weights(first, second):
    return all(map(torch.equal, first.objective.state_dict().values(), second.objective.state_dict().values()))


def test_continued_and_interrupted_runs_equal_a_straight_one(recordings, tmp_path):
    class Crash(Observer):
        def step_done(self, share_done):
            if share_done > 0.6:
                raise KeyboardInterrupt

    straight, short, continued, resumed = (training(recordings, epochs) for epochs in (4, 2, 4, 4))
    history = straight.run(Observer())
    short.run(Observer(), tmp_path / "short.pt")
    carried = continued.run(Observer(), tmp_path / "long.pt", parent=tmp_path / "short.pt")
    with pytest.raises(KeyboardInterrupt):
        training(recordings, 4).run(Crash(), tmp_path / "crashed.pt")
    resumed.run(Observer(), tmp_path / "crashed.pt")
    assert same_weights(straight, continued) and same_weights(straight, resumed) and not same_weights(straight, short)
    assert [one["validation_loss"] for one in carried] == [one["validation_loss"] for one in history]


def test_a_nan_loss_stops_and_keeps_the_checkpoint(recordings, tmp_path):
    class Poison(Observer):
        def epoch_done(self, history):
            self.saved = (tmp_path / "run.pt").read_bytes()
            next(run.objective.model.head.dense.parameters()).data.fill_(torch.nan)

    run, poison = training(recordings, 3), Poison()
    with pytest.raises(rawsed.InputError, match="loss became nan in epoch 2"):
        run.run(poison, tmp_path / "run.pt")
    assert (tmp_path / "run.pt").read_bytes() == poison.saved


def test_a_truncated_checkpoint_is_named(recordings, tmp_path):
    training(recordings, 1).run(Observer(), tmp_path / "run.pt")
    (tmp_path / "run.pt").write_bytes((tmp_path / "run.pt").read_bytes()[:5000])
    with pytest.raises(rawsed.InputError, match=r"run\.pt: the checkpoint is damaged"):
        training(recordings, 2).run(Observer(), tmp_path / "run.pt")


def test_an_epoch_is_one_pass_even_when_the_last_batch_is_short(recordings):
    model = rawsed.build_model("LOG1D", classes=2, sample_rate=RATE, channels=8)
    run = ThesisRecipe(batch_size=10).training(model, recordings.classes, recordings, recordings, 1, 0)
    assert [len(inputs) for inputs, _ in run.batches(np.random.default_rng(0))] == [10, 10, 4]


def test_memory_does_not_grow_with_the_audio(recordings):
    def peak(count):
        names = list(map(str, range(count)))
        many = Recordings(
            dict.fromkeys(names, recordings.paths["0.wav"]),
            dict.fromkeys(names, 10.0),
            event_table((name, 1, 2, "x") for name in names),
        )
        sizes = default_architecture("LOG2D", classes=1)
        random = np.random.default_rng(0)
        return peak_memory(lambda: next(Segments(many, ["x"], sizes).shuffled(random, 10, 6 * count // 10)))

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
