"""Making a new study folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from rawsed.errors import InputError, name_some

_STUDY_FILES: tuple[str, ...] = (
    "Snakefile",
    "dvc.yaml",
    "params.yaml",
    "profiles/default/config.yaml",
    "profiles/slurm/config.yaml",
    "profiles/curves.vega.json",
)
_STUDY_FILES += (".gitignore", ".dvcignore", "data/.gitignore", "reports/.gitignore")


def _template() -> Path:
    """A wheel holds copies of the repository's own study files; an editable install uses the originals."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def init_study(folder: Path, overwrite: bool = False) -> None:
    present = [name for name in _STUDY_FILES if (folder / name).exists()]
    if present and not overwrite:
        raise InputError(f"{folder}: already has {name_some(present)}; nothing was written. --overwrite replaces them")
    for name in _STUDY_FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_template() / name, folder / name)
    if (folder / ".dvc").exists():
        return
    has_git = shutil.which("git") is not None
    dvc = [sys.executable, "-m", "dvc"]
    commands = [["git", "init", "--quiet"]] if has_git else []
    commands.append([*dvc, "init", "--quiet", *([] if has_git else ["--no-scm"])])
    commands += [[*dvc, "config", f"core.{option}", "false"] for option in ("analytics", "check_update")]
    for command in commands:
        subprocess.run(command, cwd=folder, env=os.environ | {"DVC_NO_ANALYTICS": "1"}, check=True)
