import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import rawsed
from rawsed.audio.reading import audio_info, read_blocks
from rawsed.commands.detect import Detection
from rawsed.detection import frequency_bounds
from rawsed.detection.frequency_bounds import Span, measure_bounds
from tests.conftest import RATE, peak_memory, rawsed_cli

BIN_HZ = RATE / 512


def quiet(seconds, rate=RATE, seed=0):
    return np.random.default_rng(seed).normal(0, 0.001, round(seconds * rate)).astype(np.float32)


def add_band(samples, onset, offset, low_hz, high_hz, rate=RATE, level=0.03):
    """Add noise that fills a band. A band with no width is a tone."""
    part = samples[round(onset * rate) : round(offset * rate)]
    frequencies = np.fft.rfftfreq(len(part), 1 / rate)
    inside = (low_hz <= frequencies) & (frequencies <= max(high_hz, low_hz + frequencies[1]))
    phases = np.random.default_rng(1).uniform(0, 2 * np.pi, len(inside))
    sound = np.fft.irfft(inside * np.exp(1j * phases), len(part))
    part += level * sound / sound.std()
    return samples


def measured(samples, *spans, rate=RATE):
    return np.array(measure_bounds([samples], rate, len(samples) / rate, [Span(*span) for span in spans]))


def near(*bands, rate=RATE):
    """To within four bins, and the share of a band that the bounds leave out."""
    return pytest.approx(np.array(bands), abs=4 * rate / 512 + 0.01 * np.ptp(bands))


@given(
    rate=st.sampled_from([8000, 44_100, 250_000]),
    low=st.floats(0.02, 0.45),
    width=st.floats(0, 0.5),
    onset=st.integers(0, 280_000),
    length=st.integers(8000, 100_000),
    blocks=st.integers(2, 40),
)
def test_a_band_is_found_anywhere_at_any_rate_however_the_blocks_are_cut(rate, low, width, onset, length, blocks):
    band = (low * rate / 2, (low + width) * rate / 2)
    span = Span(onset / rate, (onset + length) / rate, "a")
    samples = add_band(quiet(380_000 / rate, rate), *span[:2], *band, rate)
    whole = measured(samples, span, rate=rate)
    assert whole == near(band, rate=rate)
    assert np.array_equal(whole, measure_bounds(np.array_split(samples, blocks), rate, len(samples) / rate, [span]))


def test_a_louder_steady_sound_is_left_out():
    samples = add_band(quiet(3), 0, 3, 50, 600, level=0.3)
    assert measured(add_band(samples, 1, 1.5, 3000, 4000), (1, 1.5, "a")) == near((3000, 4000))


def test_the_background_is_that_near_the_event_and_lasts_through_a_long_one():
    samples = add_band(quiet(70), 8, 70, 6000, 7000, level=0.3)
    assert measured(add_band(samples, 10, 68, 1000, 2000), (10, 68, "a")) == near((1000, 2000))


def test_a_call_inside_another_classes_song_has_its_own_band_and_the_order_is_kept():
    samples = add_band(add_band(quiet(6), 1, 5, 500, 1500), 3, 3.3, 5000, 6000)
    bounds = measured(add_band(samples, 0.2, 0.5, 2000, 3000), (3, 3.3, "call"), (1, 5, "song"), (0.2, 0.5, "call"))
    assert bounds[[0, 2]] == near((5000, 6000), (2000, 3000))


def test_close_events_of_one_class_are_not_each_others_background():
    samples = quiet(6)
    spans = [(onset, onset + 0.4, "a") for onset in np.arange(1, 5, 0.42)]
    for onset, offset, _ in spans:
        add_band(samples, onset, offset, 2000, 3000)
    assert measured(samples, *spans) == near(*[(2000, 3000)] * len(spans))


def test_a_point_is_measured_just_after_its_onset():
    samples = add_band(add_band(quiet(2), 1, 1.1, 4000, 4000), 1.2, 1.5, 500, 500)
    assert measured(samples, (1, 1, "a")) == pytest.approx(np.array([(4000, 4000)]), abs=8 * BIN_HZ)


@pytest.mark.parametrize("seconds", [0.03, 1, 40])
def test_an_event_that_fills_its_recording(seconds):
    assert measured(add_band(quiet(seconds), 0, seconds, 2000, 2000), (0, seconds, "a")) == near((2000, 2000))


def test_an_event_in_digital_silence_and_a_point_at_the_very_end():
    samples = add_band(np.zeros(2 * RATE, np.float32), 1.5, 2, 1000, 3000)
    assert measured(samples, (1.5, 2, "a"), (2, 2, "a")) == near((1000, 3000), (1000, 3000))


@pytest.mark.parametrize("gain", [0, 1])
def test_bounds_are_unknown_where_nothing_stands_out(gain):
    assert np.isnan(measured(gain * quiet(3), (1, 1.2, "a"), (2, 2, "a"))).all()


def test_memory_does_not_follow_the_length_of_the_recording_or_of_an_event():
    block = add_band(quiet(10), 0, 10, 1000, 2000)

    def peak(count):
        spans = [Span(0, 10 * count, "a")]
        return peak_memory(lambda: measure_bounds([block] * count, RATE, 10 * count, spans))

    assert peak(24) < 1.2 * peak(6)


def test_reading_ends_with_the_last_event():
    blocks = iter([quiet(1)] * 100)
    measure_bounds(blocks, RATE, 100, [Span(1, 2, "a")])
    assert len(list(blocks)) > 80


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It hears one event that fills each recording."""
    path = tmp_path_factory.mktemp("model") / "always.model"
    network = rawsed.build_model("LOG1D", frame=256, classes=1, sample_rate=RATE, channels=8)
    rawsed.Detector.untuned(network, ["sound"]).at_threshold(1e-6).save(path)
    return path


CHANNEL_BANDS = [(1000, 2000), (4000, 6000)]


def stereo(rate):
    return np.column_stack([add_band(quiet(2, rate), 0, 2, *band, rate) for band in CHANNEL_BANDS])


def bands_in(path):
    return rawsed.read_labels(path)[["low_hz", "high_hz"]].to_numpy()


@pytest.mark.parametrize(("out", "suffix"), [("a.txt", "flac"), ("a.selections.txt", "mp3")])
def test_audacity_and_raven_get_each_channels_bounds(model, tmp_path, out, suffix):
    soundfile.write(tmp_path / f"a.{suffix}", stereo(44_100), 44_100)
    rawsed_cli("detect", model, tmp_path / f"a.{suffix}", "-o", tmp_path / out, "--channel", "each")
    assert bands_in(tmp_path / out) == near(*CHANNEL_BANDS)


def test_bounds_outlast_an_interruption(model, tmp_path):
    soundfile.write(tmp_path / "a.wav", stereo(RATE), RATE)
    (tmp_path / "b.wav").write_text("not audio")
    command = ["detect", model, tmp_path / "a.wav", tmp_path / "b.wav", "-o", tmp_path / "out", "--format", "raven"]
    rawsed_cli(*command, "--channel", 2, status=1)
    assert "1 from an earlier run" in rawsed_cli(*command, "--channel", 2, status=1).stderr
    assert bands_in(tmp_path / "out") == near(CHANNEL_BANDS[1])


def test_tables_have_bounds_only_when_asked(model, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", stereo(RATE), RATE)
    detector = rawsed.load(model)
    events = detector.detect(stereo(RATE), RATE, channel="each", frequency_bounds=True)
    assert events[["low_hz", "high_hz"]].to_numpy() == near(*CHANNEL_BANDS)
    Detection(model, [tmp_path / "a.wav"], tmp_path / "asked.tsv", "tsv", channel=1, frequency_bounds=True).run(print)
    assert bands_in(tmp_path / "asked.tsv") == near(CHANNEL_BANDS[0])

    monkeypatch.delattr(frequency_bounds, "_stretches")  # so that any measuring fails
    rawsed_cli("detect", model, tmp_path / "a.wav", "-o", tmp_path / "plain.tsv")
    for plain in (detector.detect(tmp_path / "a.wav"), rawsed.read_labels(tmp_path / "plain.tsv")):
        assert list(plain) == ["filename", "onset", "offset", "event_label", "confidence"]


def overlaps(first, second):
    """Each pair of bands' intersection over their union."""
    lows, highs = np.stack([first, second]).T
    return np.maximum(highs.min(1) - lows.max(1), 0) / (highs.max(1) - lows.min(1))


@pytest.mark.parametrize(
    ("labels", "least"), [("audacity/spinetail.txt", 0.6), ("raven/LBH multiple selection table warbleR.txt", 0.75)]
)
def test_bounds_overlap_those_that_people_drew(shared, labels, least):
    path = shared / "field" / labels
    shares = []
    for name, events in rawsed.read_labels(path).groupby("filename"):
        audio = (path.parent / name.rpartition("/")[2]).with_suffix(".wav")
        info = audio_info(audio)
        spans = list(map(Span, events.onset, events.offset, events.event_label))
        bounds = measure_bounds(read_blocks(audio, info.sample_rate), info.sample_rate, info.duration, spans)
        shares += list(overlaps(bounds, events[["low_hz", "high_hz"]].to_numpy()))
    assert np.mean(shares) > least
