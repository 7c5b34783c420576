"""Download the archives of one of DESED's sets, or check those that are there, and unpack it."""

import json
from pathlib import Path

from rawsed.desed.archives import RECORDS
from rawsed.desed.layout import lay_out
from rawsed.desed.zenodo import RemoteFile, download
from rawsed.files import write_text


def run(output: Path, name: str, listing: str, archives: str) -> None:
    for file in (RemoteFile(**entry) for entry in json.loads(Path(listing).read_text())):
        if file.name in RECORDS[name]:
            download(file, Path(archives))
    lay_out(name, Path(archives), output.parent)
    write_text(output, "".join(f"{file}\n" for file in RECORDS[name]))
