"""Inside the learned front ends."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rawsed.audio.filters import apply_taps
from rawsed.detection.model_file import load
from rawsed.files import write_text
from rawsed.labels.writing import format_rows
from rawsed.models.log_mel import LogMel
from rawsed.models.network import Network
from rawsed.models.starting import untrained
from rawsed.models.user_code import import_code
from rawsed.report.drawing import Picture, panels, save
from rawsed.report.results import Run

_RESPONSE_BINS = 1024
_RANGE_DB = 40
_FILTERS_SHOWN = 4


def fir_coefficients(network: Network) -> dict[str, np.ndarray]:
    """Each layer's (filters, taps), if the front end tells them. Networks correlate, so they are reversed."""
    tell = getattr(getattr(network, "front_end", None), "learned_filters", dict)
    return {name: taps.detach().numpy()[:, ::-1] for name, taps in tell().items()}


def _responses(taps: np.ndarray) -> np.ndarray:
    """In dB below each filter's peak."""
    gains = np.abs(np.fft.rfft(taps, 2 * max(_RESPONSE_BINS, taps.shape[1])))
    return 20 * np.log10(gains / gains.max(1, keepdims=True) + 1e-6)


def _by_centre(taps: np.ndarray) -> np.ndarray:
    return np.argsort(_responses(taps).argmax(1), kind="stable")


def _response_picture(run: Run, trained: Network, folder: Path) -> Picture:
    before = untrained(trained.spec, run.seed)
    states = {"before training": fir_coefficients(before), "after": fir_coefficients(trained)}
    layers = [name for name in states["after"] if name != "sine"]
    figure, grid = panels(2, len(layers), 5.5, sharex=True, sharey=True, squeeze=False)
    for row, (when, filters) in zip(grid, states.items(), strict=True):
        for axes, layer in zip(row, layers, strict=True):
            taps = filters[layer]
            extent = (0, len(taps), 0, trained.spec.sample_rate / 2000)
            image = axes.imshow(
                _responses(taps[_by_centre(taps)]).T,
                origin="lower",
                aspect="auto",
                extent=extent,
                interpolation="nearest",
                vmin=-_RANGE_DB,
                vmax=0,
            )
            axes.set_title(f"{layer.replace('_2_', ' 2, ').replace('_', ' ')}, {when}", fontsize=9)
    figure.supxlabel("Filter, sorted by centre frequency", fontsize=10)
    figure.supylabel("Frequency (kHz)", fontsize=10)
    figure.colorbar(image, ax=grid, label="Gain (dB below the filter's peak)")
    return save(figure, folder / f"{run.name}_responses.png", f"{run.name}: frequency responses of its filters.", run)


def _outputs_picture(run: Run, taps: np.ndarray, sound: np.ndarray, rate: int, folder: Path) -> Picture:
    time = np.arange(len(sound)) / rate
    figure, column = panels(1 + _FILTERS_SHOWN, 1, 6, sharex=True)
    column[0].plot(time, sound, color="slategrey", linewidth=0.4)
    column[0].set_title("Input", loc="left", fontsize=9)
    shown = _by_centre(taps)[np.linspace(0, len(taps) - 1, _FILTERS_SHOWN).astype(int)]
    for axes, index in zip(column[1:], shown, strict=True):
        response = _responses(taps[[index]])[0]
        peak_hertz = response.argmax() / len(response) * rate / 2
        axes.plot(time, apply_taps(sound, taps[index]), color=run.colour, linewidth=0.4)
        axes.set_title(f"Filter {index}, peak at {peak_hertz:.0f} Hz", loc="left", fontsize=9)
    column[-1].set_xlabel("Time (s)")
    figure.supylabel("Amplitude (full scale is 1)", fontsize=10)
    caption = f"{run.name}: single first-layer filters on a test clip."
    return save(figure, folder / f"{run.name}_outputs.png", caption, run)


def _representation_picture(run: Run, learned: Tensor, log_mel: Tensor, seconds: float, folder: Path) -> Picture:
    """Both are (1, planes, frames, bands)."""
    views = [(learned, "Learned channel", "Activation"), (log_mel, "Mel band", "Level (dB)")]
    figure, row = panels(1, 2, 3.6)
    for axes, (planes, band, unit) in zip(row, views, strict=True):
        values = planes[0, -1].T.numpy()
        low, high = np.quantile(values, [0.02, 0.998])
        extent = (0, seconds, 0, len(values))
        image = axes.imshow(values, "magma", origin="lower", aspect="auto", extent=extent, vmin=low, vmax=high)
        axes.set(xlabel="Time (s)", ylabel=band)
        figure.colorbar(image, ax=axes, label=unit)
    caption = f"{run.name}: the learned representation of that clip beside its log-mel spectrogram."
    return save(figure, folder / f"{run.name}_representation.png", caption, run)


@torch.no_grad()
def _pictures_on_a_clip(run: Run, network: Network, sound: np.ndarray, folder: Path) -> Iterator[Picture]:
    rate = network.spec.sample_rate
    first_layer = next(iter(fir_coefficients(network).values()))
    sound = np.pad(sound, (0, -len(sound) % network.spec.frame))
    yield _outputs_picture(run, first_layer, sound, rate, folder)
    waveform = torch.from_numpy(sound)[None]
    learned = network.get_submodule("front_end")(waveform)
    if learned.ndim == 4:  # a user's front end may have a layout of its own
        log_mel = LogMel(rate, 256, learned.shape[3])(waveform)
        yield _representation_picture(run, learned, log_mel, len(sound) / rate, folder)


def front_end_figures(runs: list[Run], sound: np.ndarray, folder: Path, filters_folder: Path) -> Iterator[Picture]:
    """Export every learned front end's filters, draw each model's last, and look closely at the first of those."""
    networks = {}
    for run in runs:
        import_code(run.code)
        network = load(Path(run.folder, "model.safetensors"), "cpu").network
        if fir_coefficients(network):
            networks[run.name] = network
    for name, network in networks.items():
        for layer, taps in fir_coefficients(network).items():
            rows = ([f"{value:.9g}" for value in row] for row in taps)
            write_text(filters_folder / f"{name}_{layer}.tsv", format_rows(rows))
    latest = {run.model: run for run in runs if run.name in networks and run.seed == runs[0].seed}
    for number, run in enumerate(latest.values()):
        yield _response_picture(run, networks[run.name], folder)
        if number == 0:
            yield from _pictures_on_a_clip(run, networks[run.name], sound, folder)
