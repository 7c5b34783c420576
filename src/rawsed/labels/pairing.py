"""Pairing labels with recordings, also when their names differ in a regular way."""

import re
from collections.abc import Collection, Iterator
from itertools import combinations
from pathlib import PureWindowsPath
from typing import NamedTuple

from rawsed.errors import InputError, Say, name_some
from rawsed.labels.names import match_names, shared_start, without_audio_suffix, without_common_folders
from rawsed.labels.table import Labels

_TOKEN = re.compile(r"\d+|[^\W\d_]+|.")
_NAMES_TRIED = 3  # as the starting point of a rule
_MOST_TOKENS = 40


class _Affixes(NamedTuple):
    prefix: str
    suffix: str

    def core_of(self, stem: str) -> str | None:
        fits = stem.startswith(self.prefix) and stem.endswith(self.suffix)
        return (stem[len(self.prefix) : len(stem) - len(self.suffix)] or None) if fits else None

    def around(self, core: str) -> str:
        return self.prefix + core + self.suffix


def _stem(name: str) -> str:
    return without_audio_suffix(name.replace("\\", "/").rpartition("/")[2]).casefold()


def _splits(stem: str) -> Iterator[tuple[str, _Affixes]]:
    """Each run of whole words and numbers in a name, with what lies around it."""
    edges = [0, *(token.end() for token in _TOKEN.finditer(stem))]
    for first, end in combinations(edges if len(edges) <= _MOST_TOKENS else [], 2):
        if stem[first].isalnum() and stem[end - 1].isalnum():
            yield stem[first:end], _Affixes(stem[:first], stem[end:])


def _is_plausible(core: str, old: _Affixes, new: _Affixes, label_count: int) -> bool:
    """Whether two names that share `core` may be of one recording.

    Numbers in the affixes of both mean another day or site. One label file alone shows no pattern, so if both names
    have affixes, its core must hold a number.
    """
    if all(re.search(r"\d", "".join(affixes)) for affixes in (old, new)):
        return False
    return label_count > 1 or not any(old) or not any(new) or bool(re.search(r"\d", core))


def _rules(stems: list[str], recordings: list[str]) -> Iterator[tuple[_Affixes, _Affixes]]:
    """Ways to turn a label file's name into a recording's, by swapping affixes that all the label files have."""
    longest_prefix = shared_start(stems)
    longest_suffix = shared_start(stem[::-1] for stem in stems)
    for stem in stems[:_NAMES_TRIED]:
        for core, old in _splits(stem):
            if len(old.prefix) <= longest_prefix and len(old.suffix) <= longest_suffix:
                for recording in (one for one in recordings if core in one):
                    news = (new for same, new in _splits(recording) if same == core)
                    yield from ((old, new) for new in news if _is_plausible(core, old, new, len(stems)))


def _by_affixes(names: Collection[str], recordings: Collection[str], source: object) -> dict[str, str]:
    """The one pairing that accounts for every label file, or for every recording."""
    stems = sorted({_stem(name) for name in names})
    known = {_stem(name) for name in recordings}
    pairings: dict[int, list[dict[str, str]]] = {}  # by the length of the affixes that are dropped
    for old, new in set(_rules(stems, sorted(known))):
        renamed = {stem: new.around(core) for stem in stems if (core := old.core_of(stem))}
        paired = {stem: other for stem, other in renamed.items() if other in known}
        if len(paired) == min(len(stems), len(known)):
            pairings.setdefault(len("".join(old)), []).append(paired)
    if not pairings:
        return {}
    paired, *rivals = pairings[min(pairings)]
    if rival := next((one for one in rivals if one != paired), None):
        examples = name_some(sorted({*paired.values()} ^ {*rival.values()}))
        raise InputError(f"{source}: its files could belong to more than one set of recordings ({examples})")
    guessed = {name: "".join(name.rpartition("/")[:2]) + paired[_stem(name)] for name in names if _stem(name) in paired}
    matches = match_names(guessed.values(), recordings, source)
    return {name: matches[guess] for name, guess in guessed.items() if guess in matches}


def _root(name: str) -> tuple[str, ...]:
    """The drive and first folder of an absolute path, and nothing for a relative one."""
    path = PureWindowsPath(name)
    return path.parts[:2] if path.anchor else ()


def _by_last_folders(paths: Collection[str], recordings: Collection[str], source: object) -> dict[str, str]:
    """Match another machine's paths to recordings, without the folders that all the paths share.

    A path below the same root as its match is left out: both are on one machine, so they are different files.
    """
    short = without_common_folders(paths)
    matches = match_names(short.values(), recordings, source)
    fits = {path: matches[name] for path, name in short.items() if name in matches}
    return {path: recording for path, recording in fits.items() if _root(path) != _root(recording)}


def pair_names(
    labels: Labels, recordings: Collection[str], source: object, say: Say, implied: bool = False
) -> dict[str, str]:
    """Map each of the labels' names to its recording, and leave out those that have none.

    Only if no name matches, paths from another machine lose the folders that they share, and label files' own names
    may differ by a fixed prefix or suffix. `implied` says that the `recordings` are such names.
    """
    matches = match_names(labels.files, recordings, source)
    if matches or not labels.files:
        return matches
    if absolute := [name for name in labels.files if _root(name)]:
        matches = _by_last_folders(absolute, recordings, source)
    elif names := labels.files if implied else labels.implied_names:
        matches = _by_affixes(names, recordings, source)
    if matches:
        name = min(matches)
        say(f"{source}: no name matches exactly, so {len(matches)} were paired as {name} is with {matches[name]}")
    return matches
