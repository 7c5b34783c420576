"""Reading the study's data sets."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from rawsed.labels.reading import read_labels


def events_of(folders: Mapping[str, str]) -> dict[str, pd.DataFrame]:
    return {name: read_labels(Path(folder, "labels.tsv")).events for name, folder in folders.items()}
