"""Finding the audio of tagged and unlabelled clips."""

from collections.abc import Sequence
from pathlib import Path

from rawsed.audio.reading import audio_by_name, audio_info
from rawsed.errors import InputError, Say, name_some
from rawsed.labels.names import match_names
from rawsed.labels.recordings import Recordings, recordings_in
from rawsed.labels.tags import read_clip_list, read_tags


def _stem(name: str) -> str:
    return Path(name).stem.casefold()


def listed_recordings(listing: Path, tagged: bool, folders: Sequence[Path], say: Say) -> Recordings:
    """The listed clips from the one of `folders` that has most of them. A folder lists all of its own audio."""
    if listing.is_dir() and not tagged:
        return recordings_in(listing).without_labels()
    tags = read_tags(listing) if tagged else read_clip_list(listing)
    searched = [audio_by_name(folder, required=False) for folder in folders]
    found = max(
        searched, key=lambda names: (len(names.keys() & tags.keys()), len({*map(_stem, names)} & {*map(_stem, tags)}))
    )
    paths = {name: found[match] for name, match in match_names(tags, found, listing).items()}
    durations = {}
    for name, path in paths.items():
        try:
            durations[name] = audio_info(path).duration
        except InputError as error:  # a failed download leaves an empty file
            say(str(error))
    if gone := [name for name in tags if name not in durations]:
        say(f"{listing}: {len(gone)} of {len(tags)} listed clips have no audio and are left out ({name_some(gone)})")
    clips = Recordings({name: paths[name] for name in durations}, durations)
    clips = clips.with_only_tags(tags) if tagged else clips.without_labels()
    # Named by position: a listed name may hold folders, and these names become the paths of working copies.
    return clips.renamed({name: f"{index}.wav" for index, name in enumerate(durations)})
