"""`rawsed detect` with LOGX, against decoding and the network alone."""

import numpy as np
import soundfile
import torch

import rawsed
from benchmarks.timing import python, timed
from rawsed.audio.reading import read_blocks
from rawsed.detection.detector import Detector
from rawsed.detection.model_file import write_model
from rawsed.detection.smoothing import Box, Smoothing


def record(path, minutes, rate=24_000, channels=1):
    minute = np.random.default_rng(0).normal(0, 0.01, (round(60 * min(minutes, 1) * rate), channels))
    path.parent.mkdir(exist_ok=True)
    with soundfile.SoundFile(path, "w", rate, channels) as file:
        for _ in range(max(round(minutes), 1)):
            file.write(minute)
    return path


def save_untrained(path):
    torch.manual_seed(0)
    detector = Detector.untuned(rawsed.build_model("LOGX").eval(), list("abcdefghij"))
    detector.smoothing = Smoothing(boxes=(Box(5, 0.2, 10.0),) * 10)
    write_model(detector, path)
    return detector.network


def detect(audio, scratch):
    return python("-m", "rawsed", "detect", scratch / "model", audio, "-o", scratch / "events.tsv", "--threads", "1")


@torch.inference_mode()
def bare(network, paths):
    for path in paths:
        samples = torch.from_numpy(np.concatenate(list(read_blocks(path, network.spec.sample_rate))))
        for segment in samples[: len(samples) // network.spec.frame * network.spec.frame].split(network.spec.segment):
            network(segment[None])


def run(data, scratch):
    network, tiny = save_untrained(scratch / "model"), record(scratch / "tiny.wav", 0.01)
    start_up = min(detect(tiny, scratch)[0] for _ in range(2))
    print(f"rawsed --help: {min(python('-m', 'rawsed', '--help')[0] for _ in range(5)):.2f} s")
    print(f"Detection start-up: {start_up:.1f} s")
    bare(network, [tiny])
    hour = record(scratch / "hour.wav", 60, 48_000, 2)
    short = [record(scratch / f"short/{number}.wav", 0.05) for number in range(2000)]
    cases = ("an hour of 48 kHz stereo", hour, [hour]), ("2,000 files of 3 s", scratch / "short", short)
    for title, given, paths in cases:
        floor, seconds = timed(lambda paths=paths: bare(network, paths))[0], detect(given, scratch)[0]
        ratios = f"{seconds / floor:.2f}x, or {(seconds - start_up) / floor:.2f}x after start-up"
        print(f"Detection on {title}: {seconds:.1f} s; decoding and the network alone {floor:.1f} s ({ratios})")
