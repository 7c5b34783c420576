"""Hard links to finished results that DVC has not recorded, because `dvc exp run` begins by deleting those."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

from rawsed.files import atomic, visible_files
from rawsed.study.keys import WORK

_KEPT = WORK / "kept"
_DVC_OUTPUTS = ("data/study", "runs")


def keep(output: Path) -> None:
    """Link the files of the job that made `output`. A file system without hard links goes unprotected."""
    if any(output.is_relative_to(folder) for folder in _DVC_OUTPUTS):
        with suppress(OSError):
            for path in _output_last(visible_files(output.parent)):
                _link(path, _KEPT / path)


def restore() -> None:
    """Inside a DVC experiment, put back what its checkout removed or reverted."""
    if "DVC_EXP_BASELINE_REV" in os.environ:
        for kept in _output_last(visible_files(_KEPT)):
            path = kept.relative_to(_KEPT)
            if not (path.exists() and filecmp.cmp(kept, path)):
                _link(kept, path)
        release()


def release() -> None:
    """Free the files whose other name is gone: the user deleted it, or DVC recorded it and put a copy there."""
    for kept in visible_files(_KEPT):
        if kept.stat().st_nlink == 1:
            kept.unlink()


def _output_last(files: list[Path]) -> list[Path]:
    """In the order of writing, so that a folder which is cut short does not look complete."""
    return sorted(files, key=lambda path: path.stat().st_mtime_ns)


def _link(path: Path, name: Path) -> None:
    with atomic(name) as partial:
        partial.hardlink_to(path)
