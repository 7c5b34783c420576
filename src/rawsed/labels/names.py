"""Matching the names in a label file to recordings."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from rawsed.audio.suffixes import AUDIO_SUFFIXES
from rawsed.errors import InputError, name_some


def without_audio_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and f".{suffix.lower()}" in AUDIO_SUFFIXES else name


def is_audio_name(name: str) -> bool:
    return without_audio_suffix(name) != name


def shared_start(sequences: Iterable[Sequence[str]]) -> int:
    """How many leading items, or letters, all the sequences have in common."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))


def without_common_folders(paths: Iterable[str]) -> dict[str, str]:
    """Each path without the leading folders that all of them share."""
    steps = {path: path.replace("\\", "/").split("/") for path in paths}
    shared = shared_start([parts[:-1] for parts in steps.values()])
    return {path: "/".join(parts[shared:]) for path, parts in steps.items()}


def _parts(name: str) -> tuple[str, ...]:
    folded = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return PurePosixPath(without_audio_suffix(folded)).parts


def match_names(names: Iterable[str], recordings: Iterable[str], source: object) -> dict[str, str]:
    """Map each name to its recording, and leave out those that have none.

    Short of an exact match, letter case and the audio suffix are ignored, and either side may lack leading
    folders. A name that then fits several recordings is an error, as are two folders' files that fit one.
    """
    known = dict.fromkeys(recordings)
    whole = defaultdict(list)
    endings = defaultdict(list)
    for recording in known:
        parts = _parts(recording)
        whole[parts].append(recording)
        for first in range(1, len(parts)):
            endings[parts[first:]].append(recording)
    matches: dict[str, str] = {}
    claimed: dict[str, tuple[str, ...]] = {}
    for name in names:
        parts = _parts(name)
        shortened = (whole[parts[first:]] for first in range(1, len(parts)) if parts[first:] in whole)
        fits = [name] if name in known else whole.get(parts) or endings.get(parts) or next(shortened, [])
        if len(fits) > 1:
            raise InputError(f"{source}: {name!r} could be any of {name_some(fits)}; give its folder and suffix")
        if fits:
            other = claimed.setdefault(fits[0], parts)
            if other[-len(parts) :] != parts[-len(other) :]:
                raise InputError(f"{source}: both {name!r} and {'/'.join(other)!r} could be {fits[0]}")
            matches[name] = fits[0]
    return matches
