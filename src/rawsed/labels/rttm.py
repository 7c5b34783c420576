"""NIST's RTTM files, which list speaker turns."""

import re
from pathlib import Path

from rawsed.labels.cells import Cells

_FIELDS = {"file": 1, "channel": 2, "onset": 3, "duration": 4, "event_label": 7, "confidence": 8}


def is_rttm(text: str) -> bool:
    return bool(re.search(r"^SPEAKER[ \t]+\S+[ \t]+\S+[ \t]+[\d.]", text[:100_000], re.MULTILINE))


def rttm_cells(path: Path, text: str) -> Cells:
    """The SPEAKER lines. The others describe speakers or words."""
    rows = []
    for line, content in enumerate(text.split("\n"), 1):
        fields = content.split()
        if fields[:1] == ["SPEAKER"]:
            cells = [fields[index] if index < len(fields) else "" for index in _FIELDS.values()]
            rows.append((line, ["" if cell == "<NA>" else cell for cell in cells]))
    return Cells(path, "\t", list(_FIELDS), rows)
