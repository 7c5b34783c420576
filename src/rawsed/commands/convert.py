"""Converting label files."""

from pathlib import Path

from rawsed.audio.reading import audio_by_name
from rawsed.audio.suffixes import AUDIO_SUFFIXES
from rawsed.errors import OptionError, Say
from rawsed.files import relative_name, visible_files
from rawsed.labels.names import without_audio_suffix, without_common_folders
from rawsed.labels.options import ReadOptions
from rawsed.labels.reading import label_files, read_labels
from rawsed.labels.recordings import labels_for
from rawsed.labels.table import Labels
from rawsed.labels.writing import label_contents, label_paths
from rawsed.outputs import Outputs


def _named_by_audio_beside(source: Path, options: ReadOptions, say: Say) -> Labels:
    """A recording that is known only by its label file's name gets the suffix of the audio beside that file."""
    folder = source if source.is_dir() else source.parent
    files = visible_files(source) if source.is_dir() else sorted(folder.iterdir())
    beside = {relative_name(path, folder): path for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    labels = read_labels(source, options, beside)
    for note in labels.notes:
        say(note)
    names = {without_audio_suffix(name): name for name in beside} | without_common_folders(labels.foreign_paths)
    return labels.renamed({name: names.get(name, name) for name in labels.files})


def named_labels(source: Path, audio: Path | None, options: ReadOptions, say: Say) -> Labels:
    """With `audio`, the labels take the names of the recordings in that folder."""
    if audio:
        return labels_for(audio, audio_by_name(audio), source, options, say)
    if options.unlisted_are_empty:
        raise OptionError("--unlisted empty needs the recordings, in --audio.")
    return _named_by_audio_beside(source, options, say)


def _say_what_is_dropped(labels: Labels, file_format: str, say: Say) -> None:
    events = labels.events
    if len(labels.ignored):
        say(f"Ignored stretches, which are not written: {len(labels.ignored)}")
    if file_format == "audacity" and "confidence" in events:
        say("Audacity's labels have no place for the confidence")
    if file_format == "audacity" and "channel" in events and (events.channel > 1).any():
        say("Audacity's labels have no place for the channel")


def convert(
    source: Path, out: Path, file_format: str, options: ReadOptions, audio: Path | None, overwrite: bool, say: Say
) -> None:
    labels = named_labels(source, audio, options, say)
    paths = label_paths(labels.files, out, file_format)
    outputs = Outputs(overwrite, label_files(source))
    outputs.claim(dict.fromkeys(paths.values()))
    _say_what_is_dropped(labels, file_format, say)
    for path, content in label_contents(labels, paths, file_format):
        outputs.write(path, content)
    say(f"Wrote {len(labels.events)} events in {len(labels.files)} recordings to {out}")
