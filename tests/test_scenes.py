import shutil

import numpy as np
import pytest
import soundfile

from rawsed import InputError
from rawsed.audio.loudness import loudness
from rawsed.scenes.bank import BankSplit, open_splits
from rawsed.scenes.class_draw import draw_classes
from rawsed.scenes.cleanup import clean_events
from rawsed.scenes.drawing import draw_scene, scaper
from rawsed.scenes.mixer import render
from rawsed.scenes.recipe import SceneRecipe
from rawsed.scenes.synthesis import synthesise

RATE = 24_000
needs_sox = pytest.mark.skipif(
    not (shutil.which("sox") and shutil.which("ffmpeg")), reason="Scaper renders with SoX and FFmpeg"
)


def both_renderings(bank, tmp_path, seed, **recipe):
    jam = draw_scene(BankSplit.open(bank, "train"), SceneRecipe(RATE, **recipe), np.random.default_rng(seed))
    (tmp_path / "scene.jams").write_text(jam.dumps())
    return render(jam), scaper.generate_from_jams(str(tmp_path / "scene.jams"))[0][:, 0]


@needs_sox
@pytest.mark.parametrize(("seed", "reverb"), [(0, 0.0), (1, 0.1), (2, 0.6)])
def test_mixer_matches_scaper_sample_by_sample(bank, tmp_path, seed, reverb):
    ours, theirs = both_renderings(bank, tmp_path, seed, pitch_semitones=0, reverb=reverb)
    # FFmpeg, which measures loudness for Scaper, prints it to 0.1 dB: about 1 % in amplitude.
    assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs)


@needs_sox
def test_pitch_shifted_scene_has_scapers_spectrogram(bank, tmp_path):
    ours, theirs = (
        np.sqrt(np.square(np.abs(np.fft.rfft(audio.reshape(20, -1))[:, 1:])).reshape(20, 120, -1).sum(2))
        for audio in both_renderings(bank, tmp_path, 3)
    )
    assert np.linalg.norm(ours - theirs) < 0.25 * np.linalg.norm(theirs)


def test_levels_and_no_clipping(bank):
    split = BankSplit.open(bank, "train")
    random = np.random.default_rng(0)
    quiet = render(draw_scene(split, SceneRecipe(RATE, snr_db=(-60, -60), reverb=0), random))
    assert loudness(quiet, RATE) == pytest.approx(-50, abs=0.05)
    assert np.abs(render(draw_scene(split, SceneRecipe(RATE, background_lufs=-10), random))).max() == pytest.approx(
        0.999
    )


def test_scenes_do_not_depend_on_the_workers_or_the_count(bank, tmp_path):
    split = BankSplit.open(bank, "train")
    one, two = (
        synthesise(split, SceneRecipe(RATE), 1 + workers, tmp_path / str(workers), workers) for workers in (1, 2)
    )
    assert one.events.to_dict() == two.subset(one.paths).events.to_dict()
    assert set(one.classes) <= set(split.targets)
    for name, path in one.paths.items():
        assert path.read_bytes() == two.paths[name].read_bytes()
        assert (tmp_path / "1/jams" / name).with_suffix(".jams").exists()


def test_sounds_without_onset_or_offset_touch_the_scenes_ends(bank, tmp_path):
    shutil.copytree(bank / "train/background", tmp_path / "train/background")
    for folder, seconds in (("Start_nOn", 3), ("End_nOff", 3), ("Fill_nOn_nOff", 12)):
        (tmp_path / "train/foreground" / folder).mkdir(parents=True)
        soundfile.write(tmp_path / "train/foreground" / folder / "a.wav", np.sin(np.arange(seconds * 8000)), 8000)
    events = synthesise(
        BankSplit.open(tmp_path, "train"), SceneRecipe(RATE, pitch_semitones=0), 3, tmp_path / "out"
    ).events
    spans = events.groupby("event_label").agg({"onset": "max", "offset": "min"})
    assert (spans.onset.Start, spans.offset.End, spans.onset.Fill, spans.offset.Fill) == (0, 10, 0, 10)


def test_desed_co_occurrence(tmp_path):
    split = BankSplit(tmp_path, "train", dict.fromkeys(["Speech", "Vacuum_cleaner", "Dog"], ()), {"tick": ()}, {})
    random = np.random.default_rng(0)
    scenes = [labels for labels in (draw_classes(split, "desed", random) for _ in range(3000)) if labels[0][0] == "V"]
    rest = [label for labels in scenes for label in labels[1:]]
    assert len(scenes) == pytest.approx(1000, rel=0.1)
    assert set(map(len, scenes)) == set(range(2, 8))
    assert [rest.count(label) / len(rest) for label in ("Speech", "tick", "Dog")] == pytest.approx(
        [0.642, 0.336, 0], abs=0.03
    )


def test_label_cleanup():
    events = [
        (1, 1.1, "a"),
        (1.39, 2, "a"),
        (1.5, 1.6, "a"),
        (2.15, 3, "a"),
        (1.2, 1.3, "b"),
        (9.8, 9.9, "b"),
        (-1, 0.5, "c"),
    ]
    assert clean_events(events, 10) == [(0, 0.5, "c"), (1, 2, "a"), (1.2, 1.45, "b"), (2.15, 3, "a")]


def test_splits_that_share_a_recording_are_refused(bank, tmp_path):
    assert len(open_splits(bank, ["train", "validation", "eval"])["eval"].targets) == 10
    shutil.copytree(bank, tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "train/foreground/Bell/000.flac", tmp_path / "validation/foreground/Bell/copy.flac")
    with pytest.raises(InputError, match=r"copy\.flac: is the same recording as .*000\.flac"):
        open_splits(tmp_path, ["train", "validation"])
