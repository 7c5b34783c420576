"""Check the user's recordings and convert them to the study's rate."""

from dataclasses import replace
from pathlib import Path

from rawsed.audio.reading import audio_by_name
from rawsed.errors import InputError
from rawsed.files import content_hash
from rawsed.labels.clips import listed_recordings
from rawsed.labels.hold_out import hold_out
from rawsed.labels.recordings import Recordings, labelled_recordings, recordings_in


def _with_hint(message: str) -> str:
    """The label readers' advice names the commands' options, which the study does not have."""
    if " --" not in message:
        return message
    return f"{message}. For the study, give that to `rawsed convert LABELS --audio FOLDER`, and use the table it writes"


def _labelled(audio: Path, labels: Path) -> Recordings:
    try:
        recordings = labelled_recordings(audio, labels, lambda message: print(_with_hint(message)))
    except InputError as error:
        raise InputError(_with_hint(str(error))) from error
    if recordings.events.empty:
        raise InputError(f"{labels}: holds no events")
    events = recordings.events[recordings.events.offset > recordings.events.onset]
    if events.empty:
        raise InputError(f"{labels}: its events were read as points; the study's PSDS needs events with lengths")
    if points := len(recordings.events) - len(events):
        print(f"Points, left out because the study's PSDS needs events with lengths: {points}")
    return replace(recordings, events=events)


def _read(audio: Path, labels: Path | None, part: str | None) -> Recordings:
    if part not in ("weak", "unlabelled"):
        return _labelled(audio, labels) if labels else recordings_in(audio)
    clips = listed_recordings(labels or audio, part == "weak", [audio], print)
    if not clips.paths:
        raise InputError(f"{audio}: holds none of the clips in {labels}")
    return clips


def run(
    output: Path,
    audio: str,
    labels: str | None,
    sample_rate: int,
    part: str | None = None,
    seed: int = 0,
    apart_from: str | None = None,
) -> None:
    """`part` takes the train or validation share, or says that the audio is weak or unlabelled clips.

    `apart_from` is a folder that must hold none of these files.
    """
    recordings = _read(Path(audio), Path(labels) if labels else None, part)
    if apart_from:
        trained_on = {content_hash(path): path for path in audio_by_name(Path(apart_from)).values()}
        for path in recordings.paths.values():
            if twin := trained_on.get(content_hash(path)):
                raise InputError(f"{path}: is the same recording as {twin}; splits must not share one")
    if part in ("train", "validation"):
        recordings = hold_out(recordings, output.parent / "parts", seed, print)[part == "validation"]
    recordings.converted(output.parent, sample_rate).save_tables(output.parent)
