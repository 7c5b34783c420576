from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter1d

from rawsed.audio.bands import Band
from rawsed.datasets.decoys import decoy
from rawsed.datasets.excerpts import Excerpts
from rawsed.datasets.recorders import Rerecorded, rerecord
from rawsed.datasets.variation import blend
from rawsed.labels.recordings import labelled_recordings
from rawsed.labels.table import event_table
from rawsed.models.contrast import _random_tone
from rawsed.models.registry import model_spec
from tests.conftest import RATE, TONES, write_recordings

LENGTHS, SEEDS = st.integers(1, 5000), st.integers(0, 2**32 - 1)


@given(LENGTHS, LENGTHS, st.floats(-80, 0), SEEDS)
def test_a_blend_fills_the_longer_sound_and_holds_both_within_6_db(first, second, decibels, seed):
    sounds = np.ones(first, np.float32), np.full(second, 10 ** (decibels / 20), np.float32)
    mix = blend(*sounds, np.random.default_rng(seed))
    added = mix[mix > 1.01] - 1
    assert (mix.dtype, len(mix), len(added)) == (np.float32, max(first, second), min(first, second))
    assert mix.min() > 0.99 and np.abs(20 * np.log10(added)).max() < 6.01
    assert (sounds[0] == 1).all(), "the sources are cached, so they must not change"


def test_a_blend_of_silence_is_silent():
    assert not blend(np.zeros(9, np.float32), np.zeros(4, np.float32), np.random.default_rng(0)).any()


@given(st.integers(100, 50_000), st.sampled_from([8000, 24_000, 192_000]), SEEDS)
def test_a_decoy_is_a_finite_sound_of_the_length_asked(length, rate, seed):
    sound = decoy(length, rate, np.random.default_rng(seed))
    assert len(sound) == length and np.isfinite(sound).all() and sound.any()


def test_a_few_examples_lose_their_high_bands_and_none_its_low_ones():
    torch.manual_seed(0)
    gains = _random_tone(4000, 64, torch.device("cpu"))[:, 0]
    assert 0.04 < (gains[:, -1] < -15).float().mean() < 0.08
    assert gains[:, :6].min() > -15


def rerecorded(samples, seed):
    copy = samples.copy()
    rerecord(copy, np.random.default_rng(seed))
    return copy


def band_levels(samples):
    """In dB, for the lowest third of the band and for its top hundredth."""
    power = np.abs(np.fft.rfft(samples)) ** 2
    return 10 * np.log10([power[: len(power) // 3].mean(), power[-len(power) // 100 :].mean()])


def test_some_examples_lose_their_top_band_and_none_the_rest():
    noise = np.random.default_rng(0).standard_normal(8191, np.float32)
    copies = [rerecorded(noise, seed) for seed in range(400)]
    low, top = np.transpose([band_levels(copy) - band_levels(noise) for copy in copies])
    assert np.abs(low).max() < 1.5
    assert 0.3 < (top < -15).mean() < 0.5 and top.min() < -80


def test_rerecorded_silence_is_silent():
    assert not any(rerecorded(np.zeros(64, np.float32), seed).any() for seed in range(30))


@pytest.mark.parametrize("seconds", [2, 12])  # shorter and longer than a segment
def test_an_excerpts_targets_lie_on_its_sounds_at_any_speed_and_in_any_mix(tmp_path, monkeypatch, seconds):
    monkeypatch.setattr("rawsed.datasets.excerpts._SHARE_WITH_DECOY", 0)
    recordings = labelled_recordings(*write_recordings(tmp_path, 4, seconds), print)
    spec = model_spec("LOGX", 2, RATE, frame=320)
    excerpts = Excerpts(recordings, list(TONES), spec)
    batch = excerpts[excerpts.plan(np.random.default_rng(0), 30)]
    spectra = np.abs(np.fft.rfft(batch.inputs.reshape(30, -1, 320) * np.hanning(320)))
    bins = np.fft.rfftfreq(320, 1 / RATE)
    for index, hertz in enumerate(TONES.values()):
        level = spectra[:, :, np.abs(bins / hertz - 1) < 0.15].max(2) / spectra.max((1, 2))[:, None]
        is_on = batch.targets[:, :, index] > 0
        away_from_events = ~maximum_filter1d(is_on, 5, axis=1, mode="constant", cval=1)
        assert level[is_on].min() > 0.01
        assert np.quantile(level[away_from_events], 0.999) < 0.2 < np.median(level[is_on])


def test_an_unchecked_stretch_stays_masked_in_excerpts(tmp_path):
    recordings = labelled_recordings(*write_recordings(tmp_path, 1, 2), print)
    partly = replace(recordings, unchecked=event_table([("0.wav", 0.0, 2.0, "NA")]))
    excerpts = Excerpts(partly, list(TONES), model_spec("LOGX", 2, RATE, frame=320, segment=16_000))
    batch = excerpts[excerpts.plan(np.random.default_rng(0), 20)]
    assert batch.mask[:, :, 0].all() and (batch.mask[:, :, 1] == batch.targets[:, :, 1]).all()


def test_events_whose_band_is_cut_away_add_no_loss(tmp_path):
    recordings = labelled_recordings(*write_recordings(tmp_path, 2), print)
    excerpts = Excerpts(recordings, list(TONES), model_spec("LOGX", 2, RATE, frame=320))
    examples = Rerecorded(excerpts, [Band(500, 900), Band(7900, 8000)], RATE)
    batch = examples[examples.plan(np.random.default_rng(0), 40)]
    is_masked = batch.mask == 0
    assert batch.mask.dtype == np.float32 and batch.targets[is_masked].all() and not is_masked[:, :, 0].any()
    assert 0.2 < is_masked.any((1, 2)).mean() < 0.6


def test_silent_and_tiny_recordings_give_no_events_that_cannot_be_heard(tmp_path):
    audio, labels = write_recordings(tmp_path, 1)
    soundfile.write(audio / "silent.wav", np.zeros(20 * RATE), RATE)
    soundfile.write(audio / "tiny.wav", np.zeros(1), RATE)
    labels.write_text(labels.read_text() + "silent.wav\t\t\t\ntiny.wav\t\t\t\n")
    excerpts = Excerpts(labelled_recordings(audio, labels, print), list(TONES), model_spec("LOGX", 2, RATE, frame=320))
    batch = excerpts[excerpts.plan(np.random.default_rng(0), 40)]
    has_events = batch.targets.any((1, 2))
    assert not has_events.all() and batch.inputs[has_events].std(1).min() > 1e-3
