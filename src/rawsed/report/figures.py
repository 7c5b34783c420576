"""Figures of the study's results. Each function is given the runs that it can show, and there is at least one."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rawsed.report.drawing import Picture, legend, line_style, panels, save
from rawsed.report.results import Run, interval
from rawsed.report.wording import heading

_MOST_CELLS_WITH_NUMBERS = 400


def _grid(figure: Figure, axes: Any, table: pd.DataFrame, unit: str, layout: str, **limits: float) -> None:
    image = axes.imshow(
        table.to_numpy(float), "Blues", aspect="auto", vmin=0, **(limits or {"vmax": max(table.max(axis=None), 1)})
    )
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=35, ha="right")
    axes.set_yticks(range(len(table)), table.index)
    figure.colorbar(image, ax=axes, label=unit)
    for (row, column), value in np.ndenumerate(table.to_numpy()) if table.size <= _MOST_CELLS_WITH_NUMBERS else []:
        ink = "white" if image.norm(value) > 0.6 else "black"
        axes.text(column, row, format(value, layout), ha="center", va="center", color=ink, fontsize=8)


def _per_class(runs: list[Run], condition: str, prefix: str, unit: str, layout: str, **limits: float) -> Figure:
    table = pd.DataFrame([run.metrics[condition] for run in runs], [run.label for run in runs]).filter(like=prefix)
    figure, axes = panels(height=1.8 + 0.27 * len(runs))
    _grid(figure, axes, table.rename(columns=heading), unit, layout, **limits)
    return figure


def overview(runs: list[Run]) -> Figure:
    figure, row = panels(1, 3, 1.2 + 0.26 * len(runs), sharey=True)
    for axes, metric in zip(row, ("psds_thesis", "segment_f1_micro", "event_f1_micro"), strict=True):
        values = [run.metrics["unfiltered"][metric] for run in runs]
        axes.barh([run.label for run in runs], values, color=[run.colour for run in runs])
        axes.hlines(
            range(len(runs)), *zip(*(interval(run.details["bootstrap"][metric]) for run in runs), strict=True), "black"
        )
        axes.set(xlabel=f"{heading(metric)} (0 to 1)", xlim=(0, 1), ylim=(len(runs) - 0.4, -0.6))
    return figure


def learning_curves(runs: list[Run]) -> Figure:
    figure, row = panels(1, 2, 4.6, sharey=True)
    for axes, split in zip(row, ("train", "validation"), strict=True):
        for run in runs:
            axes.plot(run.history.epoch, run.history[f"{split}_loss"], **line_style(run, runs))
        axes.set(xlabel="Epoch", ylabel=f"{split.capitalize()} cross-entropy (nats)")
        axes.locator_params("x", integer=True)
    legend(figure, row[0])
    return figure


def continued_training(runs: list[Run]) -> Figure:
    figure, row = panels(1, 3, 3.2)
    for axes, metric in zip(row, ("psds_thesis", "segment_f1_micro", "event_f1_micro"), strict=True):
        for first in (run for run in runs if run.epochs == min(one.epochs for one in runs)):
            pair = [run for run in runs if (run.model, run.frame) == (first.model, first.frame)]
            style = line_style(first, runs) | {"label": f"{first.model}-f{first.frame}", "marker": "o"}
            axes.plot([run.epochs for run in pair], [run.metrics["unfiltered"][metric] for run in pair], **style)
        axes.set(xlabel="Epochs", ylabel=f"{heading(metric)} (0 to 1)", xticks=sorted({run.epochs for run in runs}))
    legend(figure, row[0])
    return figure


def _curves(runs: list[Run], key: str, drawstyle: str, **labels: Any) -> Figure:
    figure, axes = panels()
    for run in runs:
        x, y = run.details[key]
        axes.plot([*x, max(x[-1], labels["xlim"][1])], [*y, y[-1]], drawstyle=drawstyle, **line_style(run, runs))
    axes.set(ylim=(0, 1), **labels)
    legend(figure, axes)
    return figure


def filtered_audio(runs: list[Run]) -> Figure:
    bands = [band for band in ("lowpass", "highpass") if band in runs[0].metrics]
    figure, (row,) = panels(1, len(bands), 1.2 + 0.26 * len(runs), sharex=True, sharey=True, squeeze=False)
    for axes, band in zip(row, bands, strict=True):
        changes = [run.metrics[band]["psds_thesis"] - run.metrics["unfiltered"]["psds_thesis"] for run in runs]
        axes.barh([run.label for run in runs], changes, color=[run.colour for run in runs])
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(xlabel=f"Change in PSDS (thesis) after the {band} filter", ylim=(len(runs) - 0.4, -0.6))
    return figure


def cost(runs: list[Run]) -> Figure:
    figure, axes = panels()
    for run in runs:
        style = line_style(run, runs)
        marker = {"-": "o", "--": "s"}.get(style["linestyle"], "^")
        minutes = run.history.train_seconds.sum() / 60
        axes.plot(minutes, run.metrics["unfiltered"]["psds_thesis"], **style | {"linestyle": "", "marker": marker})
    axes.set(xlabel="Training time (minutes)", ylabel="PSDS (thesis) (0 to 1)", xlim=(0, None), ylim=(-0.02, 1))
    legend(figure, axes)
    return figure


def class_distribution(events: dict[str, pd.DataFrame], folder: Path) -> Picture:
    counts = (
        pd.DataFrame({split: table.event_label.value_counts() for split, table in events.items()})
        .fillna(0)
        .sort_index()
    )
    figure, row = panels(1, len(events), 1.2 + 0.26 * min(len(counts), 60), sharey=True)
    for axes, split in zip(row, events, strict=True):
        axes.barh(range(len(counts)), counts[split], color="slategrey", tick_label=counts.index)
        axes.set(xlabel=f"Events in the {split} set", ylim=(len(counts) - 0.4, -0.6))
    return save(figure, folder / "class_distribution.png", "The classes in each split.")


def run_summary(run: Run, folder: Path) -> Picture:
    figure, (row,) = panels(1, 1 + bool(run.details), 4 if run.details else 2.8, squeeze=False)
    for split, dashes in (("train", "-"), ("validation", "--")):
        row[0].plot(run.history.epoch, run.history[f"{split}_loss"], dashes, color=run.colour, marker=".", label=split)
    row[0].set(xlabel="Epoch", ylabel="Loss (nats)")
    row[0].locator_params("x", integer=True)
    row[0].legend(frameon=False)
    caption = f"{run.name}: its learning curve."
    if run.details:
        classes = run.details["classes"]
        _grid(figure, row[1], pd.DataFrame(run.details["confusions"], classes, classes), "Events", ".0f")
        row[1].set(xlabel="Reference class", ylabel="Detected class")
        caption += " The matrix has hits on its diagonal, and elsewhere false alarms during another class."
    return save(figure, folder / f"{run.name}.png", caption, run)


def study_figures(runs: list[Run], folder: Path) -> Iterator[Picture]:
    """The figures that these runs, which share a seed, can fill."""
    scored = [run for run in runs if run.details]
    heard = [run for run in runs if "non_target" in run.metrics]
    twice = [run for run in scored if sum((one.model, one.frame) == (run.model, run.frame) for one in scored) > 1]
    filtered = [run for run in scored if {"lowpass", "highpass"} & set(run.metrics)]
    roc_axes = {"xlim": (0, 100), "xlabel": "False alarms per hour and class", "ylabel": "Share of events found"}
    f1_axes = {"xlim": (0, 1), "xlabel": "Threshold", "ylabel": "Mean class F1 (0 to 1)"}
    figures: list[tuple[str, str, list[Run], Callable[[list[Run]], Figure]]] = [
        ("overview", "Test scores, with 95 % bootstrap intervals over the clips.", scored, overview),
        ("learning_curves", "Learning curves.", [run for run in runs if run.stage is None], learning_curves),
        (
            "class_f1",
            "Intersection-based F1 by class.",
            scored,
            lambda own: _per_class(own, "unfiltered", "class_f1/", "F1", ".2f", vmax=1),
        ),
        ("continued_training", "What further epochs change.", twice, continued_training),
        (
            "psd_roc",
            "PSD-ROC curves by the thesis's criteria.",
            scored,
            lambda own: _curves(own, "roc", "steps-post", **roc_axes),
        ),
        (
            "f1_by_threshold",
            "F1 against the threshold.",
            scored,
            lambda own: _curves(own, "f1_by_threshold", "default", **f1_axes),
        ),
        ("filtered_audio", "What filtering the test audio costs.", filtered, filtered_audio),
        (
            "non_target",
            "False alarms on audio with no target class.",
            heard,
            lambda own: _per_class(own, "non_target", "false_detections/", "False alarms", ".0f"),
        ),
        ("cost", "Accuracy against training cost.", scored, cost),
    ]
    for name, caption, shown, draw in figures:
        if shown:
            yield save(draw(shown), folder / f"{name}.png", caption)
