"""Inside the learned front ends."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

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


@torch.no_grad()
def _output_pictures(run: Run, network: Network, sound: np.ndarray, folder: Path) -> Iterator[Picture]:
    rate = network.spec.sample_rate
    first = next(iter(fir_coefficients(network).values()))
    sound = np.pad(sound, (0, -len(sound) % network.spec.frame))
    time = np.arange(len(sound)) / rate
    order = _by_centre(first)
    figure, column = panels(1 + _FILTERS_SHOWN, 1, 6, sharex=True)
    column[0].plot(time, sound, color="slategrey", linewidth=0.4)
    column[0].set_title("Input", loc="left", fontsize=9)
    for axes, index in zip(column[1:], order[np.linspace(0, len(order) - 1, _FILTERS_SHOWN).astype(int)], strict=True):
        response = _responses(first[[index]])[0]
        axes.plot(time, apply_taps(sound, first[index]), color=run.colour, linewidth=0.4)
        axes.set_title(
            f"Filter {index}, peak at {response.argmax() / len(response) * rate / 2:.0f} Hz", loc="left", fontsize=9
        )
    column[-1].set_xlabel("Time (s)")
    figure.supylabel("Amplitude (full scale is 1)", fontsize=10)
    yield save(
        figure, folder / f"{run.name}_outputs.png", f"{run.name}: single first-layer filters on a test clip.", run
    )
    waveform = torch.from_numpy(sound)[None]
    views = [
        (network.get_submodule("front_end"), "Learned channel", "Activation"),
        (LogMel(rate, 256, len(first)), "Mel band", "Level (dB)"),
    ]
    figure, row = panels(1, 2, 3.6)
    for axes, (front_end, band, unit) in zip(row, views, strict=True):
        values = front_end(waveform)[0, -1].T.numpy()
        low, high = np.quantile(values, [0.02, 0.998])
        image = axes.imshow(
            values, "magma", origin="lower", aspect="auto", extent=(0, time[-1], 0, len(values)), vmin=low, vmax=high
        )
        axes.set(xlabel="Time (s)", ylabel=band)
        figure.colorbar(image, ax=axes, label=unit)
    caption = f"{run.name}: the learned representation of that clip beside its log-mel spectrogram."
    yield save(figure, folder / f"{run.name}_representation.png", caption, run)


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
            yield from _output_pictures(run, networks[run.name], sound, folder)
