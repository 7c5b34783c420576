"""Write the study's results, tables, figures and page to reports/."""

import json
from pathlib import Path
from typing import Any

from rawsed.files import visible_files, write_text
from rawsed.mlflow_runs import STUDY_EXPERIMENT, Experiment
from rawsed.report.drawing import colours
from rawsed.report.results import Run
from rawsed.report.writing import caution, write_report

_FOLDERS = ("tables", "figures", "filters")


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
    pictures = write_report(reports, described, settings, data, ids)
    experiment = Experiment(STUDY_EXPERIMENT)
    for picture in pictures:
        if picture.run:
            experiment.run(Path(picture.run.folder).name, **picture.run.tracking).attach(picture.path)
    write_text(output, "".join(f"{name}\n" for name in _written_since(reports, others)))
    print(f"{caution(settings)}\nThe report is {reports / 'report.html'}")
