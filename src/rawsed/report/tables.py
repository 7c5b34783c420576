"""The thesis's Tables 5.1 to 5.10 and the multi-scale paper's Table 2, as seed means beside published values."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rawsed.report.results import SETTING, Run

_OVERVIEW = [
    "psds_thesis",
    "psds1",
    "psds2",
    "segment_f1_micro",
    "segment_error_rate",
    "event_f1_micro",
    "class_f1_mean",
]
_FILTERED = ["psds_thesis", "class_f1_mean"]
_FALSE = [f"false_detections{kind}{unit}" for unit in ("", "_per_hour") for kind in ("", "_long", "_short")]
_MACRO = ["segment_f1_macro", "event_f1_macro"]
_VARIANTS = ["FixThr", "FixGap", "VarThr", "VarGap", "FixGapAug", "VarGapAug"]
_PUBLISHED = Path(__file__).with_name("published.csv")
PUBLISHED_SUFFIX = "_published"


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    rows: pd.DataFrame
    note: str = ""


def wide(results: pd.DataFrame, condition: str) -> pd.DataFrame:
    """One row per setting and one column per metric."""
    return results[results.condition == condition].pivot_table("value", SETTING, "metric", sort=False)


def _beside(ours: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    theirs = published.reindex(ours.index).dropna(axis=1, how="all")
    columns = {}
    for metric in ours:
        columns[metric] = ours[metric]
        if metric in theirs:
            columns[metric + PUBLISHED_SUFFIX] = theirs[metric]
    return pd.DataFrame(columns).reset_index()


def _thesis_tables(
    results: pd.DataFrame, curves: pd.DataFrame, published: pd.DataFrame, epochs: int, others: set[tuple[object, ...]]
) -> list[Table]:
    tables = []
    published = published.dropna().astype({"frame": int, "epochs": int})

    def add(number: str, title: str, rows: pd.DataFrame, condition: str = "unfiltered", note: str = "") -> None:
        if len(rows):
            beside = _beside(rows, wide(published, condition))
            tables.append(Table(f"table_{number}", f"Table {number}: {title}", beside, note))

    minutes = curves.groupby(SETTING, sort=False).train_seconds.mean().div(60).to_frame("minutes_per_epoch")
    add("5.1", "Training time", minutes, "training", "The published times are for full-size epochs on a Tesla P40.")
    if len(plain := wide(results, "unfiltered")):
        runs = plain.index.to_frame()
        overview_columns = [*_OVERVIEW, *plain.filter(regex=r"^psds._exact$")]
        by_class = [*plain.filter(like="class_f1/"), "class_f1_mean", "class_f1_std"]
        for frame, overview, classes in ((64, "5.2", "5.3"), (256, "5.4", "5.5")):
            chosen = plain[(runs.frame == frame) & (runs.epochs == epochs) & ~plain.index.isin(others)]
            add(overview, f"Frame {frame}, {epochs} epochs", chosen[overview_columns])
            add(classes, f"Class F1 at frame {frame}", chosen[by_class])
        add("5.6", "Continued training", plain[runs.duplicated(["model", "frame"], keep=False)][overview_columns])
        tuned = plain[["class_f1_mean", "tuned_f1_macro", "tuned_f1_upper_bound"]]
        note = "Tuned F1 has thresholds chosen on validation; the upper bound and the thesis, on the test set. "
        note += "These criteria are loose: a weak model can score well at a threshold that keeps it always on."
        add("5.10", "Tuned thresholds", tuned, note=note)
        if len(own := plain[plain.index.isin(others)][overview_columns]):
            note = "Models with the augmented recipe are scored with the post-processing that they tuned on validation."
            tables.append(Table("own_models", "Runs outside the thesis's tables", own.reset_index(), note))
    for number, condition, title in (("5.7", "lowpass", "Low-passed audio"), ("5.8", "highpass", "High-passed audio")):
        if len(filtered := wide(results, condition)):
            changes = [(filtered[_FILTERED] - plain[_FILTERED]).add_suffix("_change")] if len(plain) else []
            add(number, title, pd.concat([filtered[_FILTERED], *changes], axis=1), condition)
    if len(false := wide(results, "non_target")):
        note = "The published counts name no frame or epochs, and stand beside frame 256 at 40 epochs."
        add("5.9", "False detections on non-target audio", false[_FALSE], "non_target", note)
    return sorted(tables, key=lambda table: int(table.name[8:]) if table.name.startswith("table_5.") else 99)


def _multiscale_tables(model: str, results: pd.DataFrame, published: pd.DataFrame) -> list[Table]:
    ours = results[results.model == model].pivot_table("value", "condition", "metric")
    theirs = published.pivot_table("value", "condition", "metric")
    variants = _beside(ours.reindex(index=_VARIANTS, columns=_MACRO).dropna(), theirs)
    stages = ours[ours.index.str.startswith("stage_")].reindex(columns=[*_MACRO, "activity_f1"]).reset_index()
    name = model.lower()
    return [
        Table(f"{name}_table_2", f"{model}: Table 2", variants, "Published values are on DCASE 2019's validation set."),
        Table(f"{name}_stages", f"{model} after each stage", stages, "Stages 1 to 3 use VarGap's post-processing."),
    ]


def study_tables(runs: list[Run], results: pd.DataFrame, curves: pd.DataFrame, epochs: int) -> list[Table]:
    """The tables that these results can fill. `epochs` is the length of the thesis's runs that were not continued."""
    published = pd.read_csv(_PUBLISHED)
    thesis = {(run.model, run.frame) for run in runs if run.family == "thesis" and run.epochs == epochs}
    tabled = {(model, frame) for model, frame in thesis if frame in (64, 256)}
    others: set[tuple[object, ...]] = {
        (run.model, run.frame, run.epochs) for run in runs if (run.model, run.frame) not in tabled
    }
    tables = _thesis_tables(results, curves, published, epochs, others)
    for model in dict.fromkeys(run.model for run in runs if run.stage is not None):
        tables += _multiscale_tables(model, results, published)
    return tables
