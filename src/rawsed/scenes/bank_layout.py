"""Where a sound bank keeps its splits and roles: the project's own layout, or DESED's."""

from pathlib import Path

CO_OCCURRENCE_FILE = "event_cooc.tsv"  # DCASE 2021's name for it; optional, in a split's folder
_DCASE_2021_ROLES = {"foreground": "fg_target", "non_target": "non_target_fg"}


def split_folder(bank: Path, split: str) -> Path:
    official = bank / "audio" / split / "soundbank"
    return official if official.is_dir() else bank / split


def role_folder(bank: Path, split: str, role: str) -> Path:
    folder = split_folder(bank, split)
    official = folder / _DCASE_2021_ROLES.get(role, role)
    return official if official.is_dir() else folder / role
