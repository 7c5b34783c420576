"""Choosing the format of an output from its name."""

from pathlib import Path

from rawsed.audio.suffixes import AUDIO_SUFFIXES
from rawsed.errors import InputError

FORMATS = ("tsv", "csv", "xlsx", "audacity", "raven")
FORMATS_WITH_BOUNDS = ("audacity", "raven")  # they draw each event as a box, so its frequencies are measured
_BY_SUFFIX = {".csv": "csv", ".xlsx": "xlsx", ".txt": "audacity"}
# Names that promise a format which rawsed does not write events in.
_OTHER_SUFFIXES = (
    AUDIO_SUFFIXES
    | {".xls", ".xlsm", ".ods", ".json", ".jsonl", ".jams", ".textgrid", ".rttm", ".eaf", ".xml", ".html", ".yaml"}
    | {".parquet", ".feather", ".h5", ".mat", ".npy", ".npz", ".pkl", ".rds", ".db", ".sqlite", ".gz", ".zip"}
    | {".png", ".pdf", ".docx", ".onnx"}
)


def events_format(out: Path, chosen: str | None) -> str:
    """The `chosen` format, or else the one that the suffix stands for. A suffix never gets another kind's content."""
    suffix = "" if out.is_dir() else out.suffix.lower()
    by_name = "raven" if out.name.lower().endswith(".selections.txt") else _BY_SUFFIX.get(suffix, "tsv")
    if suffix in _OTHER_SUFFIXES or (suffix == ".xlsx" and chosen not in (None, "xlsx")):
        raise InputError(
            f"{out}: {chosen or 'events'} cannot be written as {suffix}; name it .tsv, .csv, .xlsx or .txt"
        )
    return chosen or by_name
