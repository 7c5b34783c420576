"""Write the study's results, tables, figures and page to reports/."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from tabulate import tabulate

from rawsed.audio.reading import read_audio
from rawsed.files import visible_files, write_json, write_text
from rawsed.labels.recordings import Recordings
from rawsed.labels.writing import format_rows
from rawsed.mlflow_runs import Experiment, code_versions
from rawsed.models.spec import DEFAULT_RATE
from rawsed.report.comparisons import ALL_PAIRS, QUESTIONS, compare
from rawsed.report.drawing import STYLE, Picture, colours
from rawsed.report.examples import example_pictures
from rawsed.report.figures import class_distribution, run_summary, study_figures
from rawsed.report.front_ends import front_end_figures
from rawsed.report.page import write_page
from rawsed.report.results import Run, gather_curves, gather_results, headline_metrics, setup_differences
from rawsed.report.tables import Table, study_tables
from rawsed.report.wording import readable
from rawsed.study.tracking import EXPERIMENT

_FOLDERS = ("tables", "figures", "filters")


def _caution(settings: dict[str, Any]) -> str:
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


def _files_in_folders(reports: Path) -> dict[str, int]:
    """The files among the report's tables, figures and filters, with the time of their last change."""
    files = (path for folder in _FOLDERS for path in visible_files(reports / folder))
    return {path.relative_to(reports).as_posix(): path.stat().st_mtime_ns for path in files}


def _written_since(reports: Path, before: dict[str, int]) -> list[str]:
    return [name for name, changed in _files_in_folders(reports).items() if before.get(name) != changed]


def _remove_last_report(reports: Path) -> None:
    """Its stamp lists what it wrote. Any other file in its folders is the user's."""
    for folder in ("stamp", *_FOLDERS):
        (reports / folder).mkdir(exist_ok=True)
    for stamp in visible_files(reports / "stamp"):
        for name in _files_in_folders(reports).keys() & stamp.read_text("utf-8").splitlines():
            (reports / name).unlink()
        stamp.unlink()


def run(output: Path, runs: list[dict[str, Any]], settings: dict[str, Any], data: dict[str, str], run_ids: str) -> None:
    reports = output.parents[1]
    palette = colours(one["model"] for one in runs)
    described = [Run(**one, colour=palette[one["model"]]) for one in runs]
    ids = json.loads(Path(run_ids).read_text())
    _remove_last_report(reports)
    others = _files_in_folders(reports)
    results = gather_results(described)
    curves = gather_curves(described)
    comparisons = compare(described)
    sounds = "synthetic" if settings["synthetic"] else "recorded"
    _write_csv(results.assign(sounds=sounds), reports / "results.csv")
    _write_csv(curves, reports / "curves.csv")
    write_json(reports / "metrics.json", {"sounds": sounds} | headline_metrics(described))
    write_json(reports / "settings.json", settings)
    tables = study_tables(described, results, curves, settings["training"]["epochs"])
    tables += [Table("comparisons", "Paired differences", comparisons)] if len(comparisons) else []
    for table in tables:
        headings, cells = readable(table.rows)
        _write_csv(table.rows.assign(sounds=sounds), reports / "tables" / f"{table.name}.csv")
        latex = tabulate(cells, headings, "latex_booktabs", floatfmt=".3f")
        write_text(reports / "tables" / f"{table.name}.tex", f"% {table.title} ({sounds} sounds)\n{latex}\n")
    sets = {name: Recordings.open(Path(data[name])) for name in ("train", "validation", "test")}
    pictures = _draw(described, sets, reports)
    write_page(
        reports / "report.html",
        settings=settings,
        runs=described,
        sets=sets,
        classes=sets["train"].classes,
        caution=_caution(settings),
        differences=setup_differences(described),
        questions=QUESTIONS,
        means=comparisons[comparisons.pair == ALL_PAIRS],
        tables=tables,
        provenance=_provenance(described, ids),
        versions=code_versions() | {name: version(name) for name in ("scaper", "sed_eval", "psds_eval")} | data,
        **pictures,
    )
    experiment = Experiment(EXPERIMENT)
    for picture in (picture for group in pictures.values() for picture in group):
        if picture.run:
            experiment.run(Path(picture.run.folder).name, **picture.run.tracking).attach(picture.path)
    write_text(output, "".join(f"{name}\n" for name in _written_since(reports, others)))
    print(f"{_caution(settings)}\nThe report is {reports / 'report.html'}")
