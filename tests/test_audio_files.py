"""Audio files as recorders, phones and editors leave them: all of each is read, or the user is told."""

import io
import os
import warnings

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rawsed.audio.bands import BandMeter
from rawsed.audio.channels import to_mono
from rawsed.audio.reading import audio_by_name, audio_info, read_audio, read_blocks, resample
from rawsed.errors import InputError, InputWarning, LostAudioWarning

pytestmark = pytest.mark.filterwarnings("error::rawsed.errors.InputWarning")
RATE = 16_000


def sweep(seconds=4.0, rate=RATE):
    """Its frequency tells the time: 500 Hz, and 100 more each second."""
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * (500 * time + 50 * time**2))).astype(np.float32)


def time_heard(samples):
    """The time in `sweep` of the middle of these samples."""
    return (np.abs(np.fft.rfft(samples * np.hanning(len(samples)), 10 * RATE)).argmax() / 10 - 500) / 100


def saved(samples, kind="WAV", subtype=None, rate=RATE, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind, **options)
    return file.getvalue()


def encoded(samples, container, codec, rate=RATE, **options):
    file = io.BytesIO()
    with av.open(file, "w", container, container_options=options) as out:
        stream = out.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = rate
        frame.pts = 0
        out.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def stored(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


def whole(path):
    return np.concatenate(list(read_blocks(path, RATE)))


def patched(content, marker, distance, value):
    position = content.index(marker) + distance
    return content[:position] + value + content[position + len(value) :]


def flac_that_says(samples):
    content = saved(sweep(), "FLAC")
    return content[:22] + samples.to_bytes(4) + content[26:]


def test_every_hard_file_is_read_whole(shared):
    for name, seconds in pd.read_table(shared / "hard_files/audio_seconds.tsv").itertuples(index=False):
        path = shared / "hard_files/audio" / name
        with warnings.catch_warnings(action="ignore"):
            lengths = [audio_info(path).duration, len(whole(path)) / RATE, len(read_audio(path, RATE)) / RATE]
        assert lengths == pytest.approx([seconds] * 3, abs=0.1), name


ENCODED = {
    "a.m4a": ("ipod", "aac"),
    "a.mp4": ("mp4", "aac"),
    "a.aac": ("adts", "aac"),
    "a.webm": ("webm", "libopus"),
    "a.wv": ("wv", "wavpack"),
    "a.mp3": ("mp3", "libmp3lame"),
    "mp3_named.wav": ("mp3", "libmp3lame"),
}


@pytest.mark.parametrize("name", ENCODED)
def test_other_containers_are_found_read_and_sought_in(tmp_path, name):
    path = stored(tmp_path, name, encoded(sweep(), *ENCODED[name]))
    assert audio_by_name(tmp_path) == {name: path}
    assert audio_info(path).duration == pytest.approx(4, abs=0.1)
    assert time_heard(whole(path)[3 * RATE :][:3200]) == pytest.approx(3.1, abs=0.08)
    excerpt = read_audio(path, RATE, 2.5, 0.5)
    assert len(excerpt) == 8000 and time_heard(excerpt) == pytest.approx(
        time_heard(whole(path)[40_000:48_000]), abs=0.02
    )


PARTS = {
    "wav": lambda samples, rate: saved(samples, "WAV", "PCM_24", rate),
    "aiff": lambda samples, rate: saved(samples, "AIFF", None, rate),
    "flac": lambda samples, rate: saved(samples, "FLAC", None, rate),
    "ogg": lambda samples, rate: saved(samples, "OGG", "VORBIS", rate),
    "opus": lambda samples, rate: saved(samples, "OGG", "OPUS", rate),
    "mp3": lambda samples, rate: encoded(samples, "mp3", "libmp3lame", rate),
    "m4a": lambda samples, rate: encoded(samples, "ipod", "alac", rate),
    "webm": lambda samples, rate: encoded(samples, "matroska", "flac", rate),
    "caf": lambda samples, rate: saved(samples, "CAF", None, rate),
    "tagged.wav": lambda samples, rate: saved(samples, "WAV", None, rate) + b"TAG" + bytes(125),
    "piped.wav": lambda samples, rate: patched(saved(samples, "WAV", None, rate), b"data", 4, b"\xff" * 4),
    "untagged.mp3": lambda samples, rate: saved(samples, "MP3", None, rate) + b"TAG" + bytes(125),
}


@pytest.mark.parametrize("second_rate", [RATE, 24_000])
@pytest.mark.parametrize("suffix", PARTS)
def test_joined_files_are_read_one_after_the_other(tmp_path, suffix, second_rate):
    path = stored(
        tmp_path, f"a.{suffix}", PARTS[suffix](sweep(), RATE) + PARTS[suffix](sweep(4, second_rate), second_rate)
    )
    slack = 0.2 if suffix.endswith("mp3") else 0.01  # nothing says where the encoder's padding lies
    assert [audio_info(path).duration, len(whole(path)) / RATE] == pytest.approx([8, 8], abs=slack)
    assert time_heard(whole(path)[7 * RATE :][:3200]) == pytest.approx(3.1, abs=slack)
    assert time_heard(read_audio(path, RATE, 7, 0.2)) == pytest.approx(3.1, abs=slack)


UNFINISHED = {
    "zero.wav": patched(saved(sweep()), b"data", 4, bytes(4)),
    "stale.wav": patched(saved(sweep()), b"data", 4, (6000).to_bytes(4, "little")),
    "stale_24_bit.wav": patched(saved(np.c_[sweep(), sweep()], "WAVEX", "PCM_24"), b"data", 4, bytes([0, 6, 0, 0])),
    "stale_float.wav": patched(saved(sweep(), "WAV", "FLOAT"), b"data", 4, bytes([0, 4, 0, 0])),
    "stale.rf64": patched(saved(sweep(), "RF64"), b"ds64", 16, (6000).to_bytes(8, "little")),
    "stale.aiff": patched(
        patched(saved(sweep(), "AIFF"), b"SSND", 4, (6008).to_bytes(4)), b"COMM", 10, (3000).to_bytes(4)
    ),
    "cut.wav": saved(sweep(6))[: 44 + 8 * RATE],
    "doubled.flac": flac_that_says(8 * RATE),
}


@pytest.mark.parametrize("name", UNFINISHED)
def test_a_wrong_length_in_the_header_loses_nothing_and_is_mentioned(tmp_path, name):
    path = stored(tmp_path, name, UNFINISHED[name])
    with pytest.warns(InputWarning, match=f"{name}: .*the 4.00 s that it holds were read"):
        np.testing.assert_allclose(whole(path), sweep(), atol=1e-4)
        assert audio_info(path).duration == 4
        np.testing.assert_allclose(read_audio(path, RATE, 3, 0.5), sweep()[48_000:56_000], atol=1e-4)


SOUND = {
    "unknown_length.flac": flac_that_says(0),
    "too_short.flac": flac_that_says(RATE),
    "one_frame_short.flac": flac_that_says(4 * RATE - 4096),
    "streamed.wav": patched(saved(sweep()), b"data", 4, b"\xff" * 4),
    "list.wav": saved(sweep()) + b"LIST" + (400).to_bytes(4, "little") + b"INFO" * 100,
    "odd_chunks.wav": saved(sweep()) + b"guan" + (99).to_bytes(4, "little") + b"x" * 99 + b"id3 \2\0\0\0ab",
    "id3.wav": saved(sweep()) + b"ID3\4" + b"x" * 5000,
    "padded.wav": saved(sweep()) + bytes(50_000),
    "caf\udce9.wav": saved(sweep()),
}


@pytest.mark.parametrize("name", SOUND, ids=ascii)
def test_tags_and_padding_are_not_audio_and_flac_needs_no_length(tmp_path, name):
    path = stored(tmp_path, name, SOUND[name])
    np.testing.assert_allclose(whole(path), sweep(), atol=1e-4)
    assert audio_info(path).duration == 4


def test_samples_that_look_like_a_chunk_are_still_samples(tmp_path):
    content = patched(saved(sweep()), b"data", 4, (6000).to_bytes(4, "little"))
    path = stored(tmp_path, "a.wav", patched(content, b"data", 6008, b"a1b2" + (500).to_bytes(4, "little")))
    assert audio_info(path).duration == 4


def test_a_tonal_vbr_mp3_has_no_glitch_between_blocks(tmp_path):
    tone = (0.3 * np.sin(2 * np.pi * 1000 * np.arange(70 * RATE) / RATE)).astype(np.float32)
    path = stored(tmp_path, "tone.mp3", saved(tone, "MP3", bitrate_mode="VARIABLE", compression_level=0.5))
    assert np.abs(whole(path) - tone)[RATE:-RATE].max() < 0.03


@pytest.mark.parametrize(("suffix", "keeps_time"), [("flac", True), ("ogg", False), ("mp3", False)])
@pytest.mark.parametrize("filler", [b"\x55", b"\0"])
def test_damage_in_the_middle_is_reported_and_the_rest_is_read(tmp_path, suffix, keeps_time, filler):
    noisy = sweep(20) + np.random.default_rng(0).normal(0, 0.01, 20 * RATE).astype(np.float32)
    content = PARTS[suffix](noisy, RATE)
    middle = len(content) // 2
    path = stored(tmp_path, f"a.{suffix}", content[:middle] + filler * 3000 + content[middle + 3000 :])
    with pytest.warns(LostAudioWarning, match=f"a.{suffix}: is damaged"):
        samples = whole(path)
    assert time_heard(samples[-RATE:][:3200]) == pytest.approx(19.1, abs=0.02)
    assert len(samples) == 20 * RATE or not keeps_time


def test_what_cannot_be_read_is_named(tmp_path):
    stored(tmp_path, "night.wac", b"?")
    with pytest.warns(InputWarning, match="passed over.*night.wac"):
        assert audio_by_name(tmp_path, required=False) == {}
    other = stored(tmp_path, "other.wav", saved(sweep()))
    playlist = stored(tmp_path, "list.m4a", f"ffconcat version 1.0\nfile {other.name}\n".encode())
    with pytest.raises(InputError, match=r"list\.m4a: cannot be read as audio"):
        whole(playlist)
    with pytest.warns(LostAudioWarning, match="bytes beyond those were not read"):
        whole(stored(tmp_path, "stale.au", patched(saved(sweep(), "AU"), b".snd", 8, (6000).to_bytes(4))))
    with pytest.raises(InputError, match="over the limit of 200 hours"):
        whole(stored(tmp_path, "slow.wav", saved(np.zeros(800_000), rate=1)))


def test_a_name_that_is_not_utf8_becomes_text(tmp_path):
    path = stored(tmp_path, os.fsdecode(b"caf\xe9 \x83.wav"), b"")
    assert audio_by_name(tmp_path) == {"café %83.wav": path}


def mixed(channels, cuts=1):
    return np.concatenate(list(to_mono(np.array_split(channels.astype(np.float32), cuts), RATE, None, "test")))


def noise(level, channels=2, seconds=4):
    return np.random.default_rng(0).normal(0, level, (seconds * RATE, channels))


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.5), (0, 1, -1), (1, 1, -1, -1)])
def test_an_inverted_channel_adds_to_the_mix(gains):
    call = sweep() * (np.arange(4 * RATE) >= 1.7 * RATE)
    mono = mixed(np.outer(call, gains) + noise(0.003, len(gains)))
    np.testing.assert_allclose(np.abs(mono), np.abs(call) * np.abs(gains).mean(), atol=0.015)


def test_a_faint_inverted_call_is_heard_through_wind():
    wind = np.cumsum(noise(1), 0)
    wind = 0.2 * (wind - wind.mean(0)) / wind.std(0)
    call = 0.05 * np.sin(2 * np.pi * 4000 * np.arange(4 * RATE) / RATE + 1)
    for sign in (1, -1):
        assert abs(mixed(wind + np.outer(call, [1, sign])) @ call) / (call @ call) == pytest.approx(1, abs=0.05)


def test_a_loud_opposed_hum_outweighs_shared_hiss():
    hum = 0.1 * np.sin(2 * np.pi * 120 * np.arange(4 * RATE) / RATE)
    assert mixed(np.outer(hum, [1, -1]) + noise(0.02, 1)) @ hum / (hum @ hum) == pytest.approx(1, abs=0.05)


def test_ordinary_stereo_is_the_plain_mean():
    for channels in (noise(0.1), noise(0.01) + np.outer(sweep(), [1, 0.3]), np.zeros((RATE, 2))):
        np.testing.assert_allclose(mixed(channels), channels.mean(1), atol=1e-7)


@given(st.integers(1, 300), st.integers(0, 4 * RATE))
def test_the_mix_does_not_depend_on_the_blocks(cuts, flip):
    channels = np.c_[sweep(), np.where(np.arange(4 * RATE) < flip, sweep(), -sweep())]
    assert np.array_equal(mixed(channels, cuts), mixed(channels))


def test_the_meter_finds_where_a_spectrum_ends():
    def highest(samples):
        meter = BandMeter(250_000)
        list(meter.watch([np.round(samples * 2**15).astype(np.float32) / 2**15]))
        return meter.highest_frequency(250_000)

    hiss = noise(0.01, 1)[:, 0]
    assert highest(resample(hiss, 48_000, 250_000)) == pytest.approx(24_000, rel=0.1)
    assert highest(hiss) == highest(np.cumsum(hiss) / 20) == highest(hiss / 100 + sweep(4)) == 125_000
