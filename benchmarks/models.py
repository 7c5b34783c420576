"""Time each model against the same one in stock layers, and check that the two agree. Needs only torch and NumPy.

    PYTHONPATH=src python -m benchmarks.models [RAW2D-256 MULTISCALE ...]

Uses CUDA if there is one, else one CPU core. Times are the fastest of several, in ms per 40,960 samples.
"""

import platform
import sys
from functools import partial

import torch
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

import rawsed
from benchmarks.timing import fastest, with_peak
from rawsed.models.devices import choose_device
from rawsed.models.dispatch import has_bfloat16, precision
from rawsed.models.registry import BUILT_IN, find_model
from rawsed.runtime import prepare_process
from tests.plain import calibrated, gradient_of, plain

THESIS_MODELS = [name for name in BUILT_IN if find_model(name).recipe == "thesis"]
RUNS = [f"{name}-{frame}" for frame in (256, 64) for name in THESIS_MODELS if frame == 256 or "LAR3" not in name]
RUNS += [name for name in BUILT_IN if name not in THESIS_MODELS]
SEGMENT = 40_960
# Examples in a training batch, and in all of the thesis preset's epochs. MULTISCALE's are stage 1's, as an upper bound.
BATCHES = {"MULTISCALE": 64, "LOGX": 8, "RAWX": 8}
EXAMPLES = {"MULTISCALE": 65 * 100 * (10_000 + 1578), "LOGX": 400_000, "RAWX": 400_000}
EXAMPLES |= dict.fromkeys(["LOG2D-256", "RAW2D-256"], 70 * 60_000)


def training_seconds(inputs, model, mixed):
    optimiser = torch.optim.Adam(model.train().parameters(), 1e-5, fused=True)

    def step():
        with precision(inputs.device, mixed):
            logits = model(inputs).float()
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, torch.zeros_like(logits)).backward()
        optimiser.step()

    return fastest(step, 1.0)


def inference_seconds(inputs, model, mixed):
    with torch.inference_mode(), precision(inputs.device, mixed):
        return fastest(lambda: model.eval()(inputs), 0.3)


def disagreement(fast, oracle, inputs):
    """The largest difference in the logits, and the relative one in the gradient, in float32 and without dropout."""
    # cuDNN's GRU has no gradient in evaluation mode.
    with torch.backends.cudnn.flags(enabled=False):
        ours, theirs = fast.eval()(inputs), oracle.eval()(inputs)
        ours.square().mean().backward(), theirs.square().mean().backward()
    pairs = [(values.grad.flatten(), gradient_of(oracle, name).flatten()) for name, values in fast.named_parameters()]
    actual, expected = map(torch.cat, zip(*pairs, strict=True))
    return (ours - theirs).abs().max().item(), ((actual - expected).norm() / expected.norm()).item()


def say_limit(oracle, segment, training, inference):
    """The time that the model's products would take at the rate of a large matrix product."""
    with (
        torch.no_grad(),
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        FlopCounterMode(display=False) as counter,
    ):
        oracle(segment)
    counts, square = counter.get_flop_counts(), torch.randn(2048, 2048, device=segment.device)
    forward = counter.get_total_flops()
    # Training adds a gradient for the weights and one for the inputs, which layers on the waveform do not need.
    spared = sum(sum(counts[name].values()) for name in counts if name.endswith(".stem"))
    with precision(segment.device, True):
        rate = 2 * len(square) ** 3 / fastest(lambda: square @ square, 1.0)
    for title, count, seconds in (("training", 3 * forward - spared, training), ("inference", forward, inference)):
        limit = f"{1000 * count / rate:.1f} ms at {rate / 1e9:.0f} GFLOP/s"
        print(f"  Its {title} has {count / 1e9:.2f} GFLOP, or {limit}: it takes {seconds * rate / count:.2f}x that")


def measure(run, device):
    """Print the run's row, and return the hours that the thesis preset would spend on its training steps."""
    name, _, frame = run.partition("-")
    torch.manual_seed(0)
    fast, batch = rawsed.build_model(name, **({"frame": int(frame)} if frame else {})).to(device), BATCHES.get(run, 10)
    samples = covered = fast.spec.segment
    if name == "MULTISCALE":  # its element networks train on one window for each frame
        fast, samples, covered = fast.body, 4 * fast.spec.frame, fast.spec.frame
    inputs = 0.02 * torch.randn(batch, samples, device=device)
    oracle = plain(calibrated(fast, inputs[:2])).to(device)
    logits, gradient = disagreement(fast, oracle, inputs[:1])
    assert logits < 1e-2 and gradient < 1e-2, f"{run} is {logits} and {gradient} from the plain form"
    forms = [(oracle, False), (fast, False), *[(fast, True)] * has_bfloat16(device)]
    steps, peaks = zip(*(with_peak(partial(training_seconds, inputs, *form)) for form in forms), strict=True)
    few, cells = inputs[: max(6 * SEGMENT // samples, 1)], [run]
    passes = [inference_seconds(few, *form) for form in forms]
    for seconds, count in ((steps, batch), (passes, len(few))):
        slow, *others = (1000 * one * SEGMENT / (count * covered) for one in seconds)
        cells += [f"{slow:.1f}", *(f"{one:.1f} ({slow / one:.1f}x)" for one in others)]
    cells += [f"{peaks[0]:.0f}, {peaks[-1]:.0f}", f"{logits:.0e}, {gradient:.0e}"]
    print("|", " | ".join(cells), "|", flush=True)
    if run in ("LOG2D-256", "RAW2D-256"):
        say_limit(oracle, inputs[:1], steps[-1] / batch, passes[-1] / len(few))
    return steps[-1] * EXAMPLES.get(run, 40 * 60_000) / batch / 3600


def main(runs):
    device = choose_device()
    prepare_process(1)
    print(torch.cuda.get_device_name() if device.type == "cuda" else platform.machine())
    forms = " | ".join(["plain", "float32", *["bfloat16"] * has_bfloat16(device)])
    print(f"| Model | Training, {forms} | Inference, {forms} | Training MB | Difference in logits and gradient |")
    hours = {run: measure(run, device) for run in runs or RUNS}
    in_thesis = sum(value for run, value in hours.items() if "-" in run)
    print(
        f"At full size, one after another: {sum(hours.values()):.1f} hours, {in_thesis:.1f} of them the thesis's runs"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
