"""Writing the results, tables, figures and page of a study."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from tabulate import tabulate

from rawsed.audio.reading import read_audio
from rawsed.files import write_json, write_text
from rawsed.labels.recordings import Recordings
from rawsed.labels.writing import format_rows
from rawsed.mlflow_runs import code_versions
from rawsed.models.spec import DEFAULT_RATE
from rawsed.report.comparisons import ALL_PAIRS, QUESTIONS, compare
from rawsed.report.drawing import STYLE, Picture
from rawsed.report.examples import example_pictures
from rawsed.report.figures import class_distribution, run_summary, study_figures
from rawsed.report.front_ends import front_end_figures
from rawsed.report.page import write_page
from rawsed.report.results import Run, gather_curves, gather_results, headline_metrics, setup_differences
from rawsed.report.tables import Table, study_tables
from rawsed.report.wording import readable


def caution(settings: dict[str, Any]) -> str:
    if settings["synthetic"]:
        return (
            "The sounds are synthetic: the project generated them. These scores say nothing about real recordings, "
            "and are not comparable with the published ones."
        )
    if settings["departures"]:
        changed = ", ".join(settings["departures"])
        return f"These scores are not comparable with the published ones, because the setup differs ({changed})."
    return (
        "The settings are the thesis's. Scores are comparable with the published ones only if the sources are DESED's, "
        "and the papers' own evaluation differs in details."
    )


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    cells = table.astype(object).where(table.notna(), "").itertuples(index=False)
    write_text(path, format_rows([table.columns, *cells], ","))


def _draw(runs: list[Run], sets: dict[str, Recordings], reports: Path) -> dict[str, list[Picture]]:
    shown = [run for run in runs if run.seed == runs[0].seed]
    folder = reports / "figures"
    test = sets["test"]
    busiest = read_audio(test.paths[test.events.filename.mode()[0]], DEFAULT_RATE, duration=10)
    best = sorted((run for run in shown if run.details), key=lambda run: run.metrics["unfiltered"]["psds_thesis"])[-1:]
    events = {name: recordings.events for name, recordings in sets.items()}
    with matplotlib.rc_context(STYLE):
        return {
            "figures": [*study_figures(shown, folder), class_distribution(events, folder)],
            "front_ends": list(front_end_figures(runs, busiest, folder, reports / "filters")),
            "examples": [picture for run in best for picture in example_pictures(run, test, folder)],
            "summaries": [run_summary(run, folder) for run in shown],
        }


def _provenance(runs: list[Run], ids: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"run": run.name, "training_minutes": run.history.train_seconds.sum() / 60}
        | run.facts
        | {key: run.tracking["tags"][key] for key in ("data_version", "code_version")}
        | {"MLflow run": ids[run.name]}
        for run in runs
    )


def write_report(
    reports: Path, runs: list[Run], settings: dict[str, Any], data: dict[str, str], ids: dict[str, str]
) -> list[Picture]:
    """`data` has the sets' folders and `ids` the MLflow runs, by name. Returns all the figures."""
    results = gather_results(runs)
    curves = gather_curves(runs)
    comparisons = compare(runs)
    sounds = "synthetic" if settings["synthetic"] else "recorded"
    _write_csv(results.assign(sounds=sounds), reports / "results.csv")
    _write_csv(curves, reports / "curves.csv")
    write_json(reports / "metrics.json", {"sounds": sounds} | headline_metrics(runs))
    write_json(reports / "settings.json", settings)
    tables = study_tables(runs, results, curves, settings["training"]["epochs"])
    tables += [Table("comparisons", "Paired differences", comparisons)] if len(comparisons) else []
    for table in tables:
        headings, cells = readable(table.rows)
        _write_csv(table.rows.assign(sounds=sounds), reports / "tables" / f"{table.name}.csv")
        latex = tabulate(cells, headings, "latex_booktabs", floatfmt=".3f")
        write_text(reports / "tables" / f"{table.name}.tex", f"% {table.title} ({sounds} sounds)\n{latex}\n")
    sets = {name: Recordings.open(Path(data[name])) for name in ("train", "validation", "test")}
    pictures = _draw(runs, sets, reports)
    write_page(
        reports / "report.html",
        settings=settings,
        runs=runs,
        sets=sets,
        classes=sets["train"].classes,
        caution=caution(settings),
        differences=setup_differences(runs),
        questions=QUESTIONS,
        means=comparisons[comparisons.pair == ALL_PAIRS],
        tables=tables,
        provenance=_provenance(runs, ids),
        versions=code_versions() | {name: version(name) for name in ("scaper", "sed_eval", "psds_eval")} | data,
        **pictures,
    )
    return [picture for group in pictures.values() for picture in group]
