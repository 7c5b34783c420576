"""What all of the report's figures share."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from rawsed.files import atomic
from rawsed.models.registry import BUILT_IN
from rawsed.report.results import Run

# Class and file names are text, never mathematics.
STYLE = {"text.parse_math": False, "font.size": 10, "axes.spines.top": False, "axes.spines.right": False}


@dataclass(frozen=True)
class Picture:
    path: Path
    caption: str
    run: Run | None = None  # the run it belongs to
    sound: bytes = b""  # MP3


def colours(models: Iterable[str]) -> dict[str, Any]:
    """The built-in models keep theirs from study to study. Others get the lighter shades."""
    shades = list(map(tuple, matplotlib.colormaps["tab20"](range(20))))
    names = dict.fromkeys([*BUILT_IN, *models])
    return dict(zip(names, cycle([*shades[::2], *shades[1::2]]), strict=False))


def line_style(run: Run, runs: list[Run]) -> dict[str, Any]:
    """The model's colour: dashed at frame 64, and dotted for a continued run or a later stage."""
    earlier = sum((one.model, one.frame) == (run.model, run.frame) and one.epochs < run.epochs for one in runs)
    dashes = (0, (1, earlier)) if earlier else "--" if run.frame == 64 else "-"
    return {"color": run.colour, "linestyle": dashes, "label": run.label}


def panels(rows: int = 1, columns: int = 1, height: float = 4.2, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((11, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def legend(figure: Figure, axes: Any) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", fontsize=8, frameon=False)


def save(figure: Figure, path: Path, caption: str, run: Run | None = None, sound: bytes = b"") -> Picture:
    with atomic(path) as partial:
        figure.savefig(partial, format="png", dpi=110)
    return Picture(path, caption, run, sound)
