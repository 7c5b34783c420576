import numpy as np
import pyloudnorm
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import freqz

from rawsed import InputError
from rawsed.audio.effects import shift_pitch
from rawsed.audio.filters import apply_taps, filter_taps
from rawsed.audio.loudness import at_loudness, loudness
from rawsed.audio.noise import gain_to, noise_level
from rawsed.audio.reading import read_audio, read_blocks
from rawsed.datasets.variation import vary
from rawsed.streams import overlapping_windows

NOISE = np.random.default_rng(0).normal(0, 0.05, 100_000).astype(np.float32)


def test_loudness_of_the_standards_tone():
    assert loudness(np.sin(2 * np.pi * 997 * np.arange(96_000) / 48_000), 48_000) == pytest.approx(-3.01, abs=0.01)


@pytest.mark.parametrize("rate", [16_000, 24_000, 44_100])
def test_gated_loudness_matches_pyloudnorm(rate):
    sound = np.concatenate([NOISE[: 2 * rate], 0.01 * NOISE[: 2 * rate]])
    assert loudness(sound, rate) == pytest.approx(pyloudnorm.Meter(rate, "DeMan").integrated_loudness(sound), abs=0.1)


@given(st.integers(100, 30_000), st.floats(1e-5, 1), st.floats(-60, -10))
def test_any_sound_can_be_set_to_a_loudness(length, gain, target):
    assert loudness(at_loudness(gain * NOISE[:length], 24_000, target), 24_000) == pytest.approx(target, abs=0.01)


def test_high_pass_has_the_specified_gains_and_no_delay():
    taps = filter_taps("highpass", 500, 24_000)
    gains = 20 * np.log10(np.abs(freqz(taps, worN=[0, 100, 250, 500], fs=24_000)[1]))
    assert gains == pytest.approx([-48.1, -53.4, -22.8, -6.0], abs=0.1)
    assert apply_taps(np.eye(20)[7], taps).argmax() == 7


@pytest.mark.parametrize("semitones", [-3, 2.5])
def test_pitch_shift_keeps_length_and_timing(semitones):
    time = np.arange(24_000) / 24_000
    shifted = shift_pitch((np.sin(2 * np.pi * 1000 * time) * (time > 0.5)).astype(np.float32), 24_000, semitones)
    assert len(shifted) == 24_000
    assert np.abs(np.fft.rfft(shifted)).argmax() == pytest.approx(1000 * 2 ** (semitones / 12), rel=0.01)
    assert np.argmax(np.abs(shifted) > 0.4) / 24_000 == pytest.approx(0.5, abs=0.015)


def test_variants_are_near_zero_lufs():
    random = np.random.default_rng(0)
    assert np.abs([loudness(vary(NOISE, 24_000, random, 1), 24_000) for _ in range(10)]).max() < 1.5


def test_blocks_equal_the_whole_file(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.tile(NOISE, 14).reshape(-1, 2), 44_100, "FLOAT")
    blocks = list(read_blocks(tmp_path / "long.wav", 24_000))
    assert len(blocks) > 2
    np.testing.assert_allclose(np.concatenate(blocks), read_audio(tmp_path / "long.wav", 24_000), atol=1e-6)


@pytest.mark.parametrize(
    ("samples", "cause"), [(np.full(9, np.nan), "NaN"), (np.zeros(0), "no audio"), (None, "as audio")]
)
def test_unusable_audio_is_named(tmp_path, samples, cause):
    path = tmp_path / "bad.wav"
    path.write_text("text") if samples is None else soundfile.write(path, samples, 8000, "FLOAT")
    with pytest.raises(InputError, match=f"bad.wav.*{cause}"):
        read_audio(path, 8000)


@given(st.lists(st.integers(0, 40), max_size=12), st.integers(0, 5), st.integers(1, 20))
def test_windows_tile_the_stream_whatever_the_blocks(sizes, margin, step):
    stream = np.arange(sum(sizes))
    cut = [
        (list(one), kept)
        for one, kept in overlapping_windows(np.split(stream, np.cumsum(sizes)), step + 2 * margin, margin)
    ]
    assert [value for window, kept in cut for value in window[kept]] == list(stream)
    assert cut == [(list(one), kept) for one, kept in overlapping_windows([stream], step + 2 * margin, margin)]


def test_noise_level_ignores_events_and_digital_silence():
    level = noise_level([np.zeros(80_000, np.float32), NOISE, 10 * NOISE], 8000)
    assert level == pytest.approx(0.05, rel=0.05)
    assert [gain_to(0.1, one) for one in (0.05, 1e-6, 100, None)] == pytest.approx([2, 10, 0.1, 1])
    assert noise_level([np.zeros(8000, np.float32)], 8000) is None
