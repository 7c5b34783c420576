"""Sound banks: `<split>/{foreground,non_target,background}/<label>/<file>`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rawsed.audio.reading import find_audio
from rawsed.errors import InputError, name_some
from rawsed.files import content_hash
from rawsed.scenes.bank_layout import role_folder, split_folder

_OPEN_ENDS = re.compile(r"(_nOn)?(_nOff)?$")
SoundFiles = dict[str, list[Path]]


def class_of(folder_name: str) -> str:
    """DESED marks folders of sounds that lack a natural onset or offset with `_nOn` and `_nOff`."""
    return _OPEN_ENDS.sub("", folder_name)


def open_ends(source: Path) -> tuple[bool, bool]:
    """Whether the sound lacks its onset, and its offset."""
    marks = [match.groups() for name in (source.parent.name, source.stem) for match in _OPEN_ENDS.finditer(name)]
    return any(mark[0] for mark in marks), any(mark[1] for mark in marks)


def _sources(folder: Path, required: bool) -> SoundFiles:
    sources = defaultdict(list)
    for path in find_audio(folder) if folder.is_dir() else []:
        if path.parent.parent != folder:
            raise InputError(f"{path}: a bank's sounds belong directly in {folder}/<label>/")
        sources[class_of(path.parent.name)].append(path)
    if required and not sources:
        raise InputError(f"{folder}: holds no audio; a sound bank needs it in {folder}/<label>/")
    return dict(sorted(sources.items()))


@dataclass(frozen=True)
class BankSplit:
    root: Path
    name: str
    targets: SoundFiles
    non_targets: SoundFiles
    backgrounds: SoundFiles

    @classmethod
    def open(cls, bank: Path, split: str) -> "BankSplit":
        roles = (("foreground", True), ("non_target", False), ("background", True))
        opened = cls(bank, split, *(_sources(role_folder(bank, split, role), required) for role, required in roles))
        if both := sorted(set(opened.targets) & set(opened.non_targets)):
            raise InputError(f"{opened.folder}: {name_some(both)} cannot be in both foreground and non_target")
        return opened

    @property
    def folder(self) -> Path:
        return split_folder(self.root, self.name)

    def files(self) -> list[Path]:
        return [
            path for role in (self.targets, self.non_targets, self.backgrounds) for one in role.values() for path in one
        ]


def open_splits(bank: Path, names: Iterable[str]) -> dict[str, BankSplit]:
    """Open splits, the training one first, and check that no other has a file in common or a class it lacks."""
    splits = {name: BankSplit.open(bank, name) for name in names}
    training = next(iter(splits.values()))
    owners: dict[str, tuple[str, Path]] = {}
    for name, split in splits.items():
        if unknown := sorted(set(split.targets) - set(training.targets)):
            raise InputError(f"{split.folder}: has classes that {training.folder} lacks: {name_some(unknown)}")
        for path in split.files():
            owner, twin = owners.setdefault(content_hash(path), (name, path))
            if owner != name:
                raise InputError(f"{path}: is the same recording as {twin}; splits must not share one")
    return splits
