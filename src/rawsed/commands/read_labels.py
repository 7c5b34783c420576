"""Reading label files from Python: `rawsed.read_labels`."""

from typing import Any

import pandas as pd

from rawsed.checking import checked_arguments, existing, existing_folder
from rawsed.commands.convert import named_labels
from rawsed.errors import Say, to_stderr
from rawsed.files import AnyPath
from rawsed.labels.data_frames import with_attrs
from rawsed.labels.options import read_options


@checked_arguments
def read_labels(
    path: AnyPath, *, audio: AnyPath | None = None, say: Say = to_stderr, **label_options: Any
) -> pd.DataFrame:
    """Read a label file of any format that rawsed knows, or all those below a folder.

    Args:
        path: The file or folder.
        audio: The folder of the recordings, to give the labels their names.
        say: A function that is given each message.
        **label_options: For files that do not explain themselves:
            `columns`, such as "onset=1,duration=2,label=3" or {"onset": "Start"}, with headings or positions from 1;
            `label_column`, the column or Praat tier that holds the class;
            `time_unit`, "s", "ms", "min" or "samples", for times whose heading gives none;
            `ignore_label`, one or several labels that are not classes;
            `unlisted`, "empty" if a recording without labels has no events, or "skip" to leave it out.

    Returns:
        One row per event: `filename`, `onset` and `offset` in seconds, `event_label`, and any of `confidence`,
        `channel`, `low_hz` and `high_hz` that the files have. `attrs` lists the "empty_recordings" and the "ignored"
        stretches, which `evaluate` follows.

    Example:
        events = rawsed.read_labels("selections.txt", label_column="Species")
    """
    labels = named_labels(existing(path), existing_folder(audio) if audio else None, read_options(**label_options), say)
    return with_attrs(labels.events, labels.files, labels.ignored)
