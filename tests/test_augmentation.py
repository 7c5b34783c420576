import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from rawsed.datasets.decoys import decoy
from rawsed.datasets.variation import blend
from rawsed.models.contrast import _random_tone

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
