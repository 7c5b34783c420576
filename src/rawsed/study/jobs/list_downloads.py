"""Ask for the sizes and checksums of DESED's archives, and say how much will be downloaded."""

import shutil
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from rawsed.desed.archives import RECORDS
from rawsed.desed.zenodo import list_files
from rawsed.errors import InputError
from rawsed.files import write_json


def run(output: Path, sets: list[str], server: str, archives: str) -> None:
    folder = Path(archives)
    records = {archive: record for name in sets for archive, record in RECORDS[name].items()}
    files = list_files(server, records)
    folder.mkdir(parents=True, exist_ok=True)
    missing = sum(file.missing_bytes(folder) for file in files)
    free = shutil.disk_usage(folder).free
    total, left, room = (tqdm.format_sizeof(size, "B") for size in (sum(file.size for file in files), missing, free))
    print(f"DESED: {len(files)} files of {total} in all. {left} to download from {server} into {folder}", flush=True)
    if missing > free:
        raise InputError(f"{folder}: has only {room} free; set desed.archives to a folder on a larger disk")
    write_json(output, [asdict(file) for file in files])
