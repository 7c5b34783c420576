"""Listing and downloading the files of Zenodo's records."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import requests
from filelock import FileLock
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

from rawsed.errors import InputError

_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 16
_MOST_STALLS = 5
_BACKOFF_SECONDS = 1.0  # each wait is twice the last


@dataclass(frozen=True)
class RemoteFile:
    """A file of a record, as its publisher lists it."""

    name: str
    url: str
    size: int
    checksum: str  # such as "md5:7144…"

    def partial(self, folder: Path) -> Path:
        return folder / f"{self.name}.part"

    def missing_bytes(self, folder: Path) -> int:
        held = (path.stat().st_size for path in (folder / self.name, self.partial(folder)) if path.exists())
        return max(self.size - next(held, 0), 0)

    def matches(self, path: Path) -> bool:
        algorithm, _, expected = self.checksum.partition(":")
        with path.open("rb") as file:
            return hashlib.file_digest(file, algorithm).hexdigest() == expected


def _get(url: str, headers: Mapping[str, str] | None = None) -> requests.Response:
    """A streamed response. If the server fails, is busy or limits the rate, it is asked again for two minutes."""
    retry = Retry(7, connect=1, backoff_factor=_BACKOFF_SECONDS, status_forcelist=(429, 500, 502, 503, 504))
    session = requests.Session()
    session.headers["User-Agent"] = f"rawsed/{version('rawsed')}"  # Zenodo has refused requests' own with 403
    session.mount(url, HTTPAdapter(max_retries=retry))
    response = session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
    response.raise_for_status()
    return response


def list_files(server: str, records: Mapping[str, int]) -> list[RemoteFile]:
    """The publisher's size and checksum for each file name in its record."""
    files = []
    for record in dict.fromkeys(records.values()):
        url = f"{server.rstrip('/')}/api/records/{record}/files"
        downloads = f"{server.rstrip('/')}/records/{record}/files"  # the API's own links are reported to ignore Range
        try:
            entries = {entry["key"]: entry for entry in _get(url).json()["entries"]}
            for name in records:
                if records[name] == record:
                    entry = entries[name]
                    link = f"{downloads}/{quote(name)}?download=1"
                    files.append(RemoteFile(name, link, entry["size"], entry["checksum"]))
        except requests.RequestException as error:
            raise InputError(f"{url}: gave no list of files ({error}); `sources` can name your own copy") from error
        except KeyError as error:
            raise InputError(f"{url}: its list of files lacks {error}") from error
    return files


def _extend(file: RemoteFile, partial: Path) -> None:
    """Fetch what `partial` lacks, or all of it if the server ignores the range."""
    held = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"}
    if held:
        headers["Range"] = f"bytes={held}-"
    with _get(file.url, headers) as response:
        start = held if response.status_code == requests.codes.partial_content else 0
        bar = tqdm(desc=file.name, total=file.size, initial=start, unit="B", unit_scale=True, mininterval=5)
        with bar, partial.open("ab" if start else "wb") as out:
            for chunk in response.iter_content(_CHUNK_BYTES):
                bar.update(out.write(chunk))
                if out.tell() > file.size:
                    return


def download(file: RemoteFile, folder: Path) -> None:
    """Download a file into `folder`, or check the copy that is there.

    An interrupted download continues. It gets the file's own name only once it has the publisher's checksum.
    """
    path = folder / file.name
    partial = file.partial(folder)
    if not path.exists():
        with FileLock(folder / f".{file.name}.lock"):
            if not path.exists():
                _complete(file, partial)
                partial.replace(path)
                return
    if not file.matches(path):
        raise InputError(f"{path}: does not have the publisher's checksum; delete it to download it again")


def _complete(file: RemoteFile, partial: Path) -> None:
    """Extend `partial` until it is whole, then check it. Several tries in a row that add nothing are an error."""
    partial.touch()
    stalls = 0
    furthest = 0
    cause = "it ended early"
    while (held := partial.stat().st_size) < file.size:
        stalls = 0 if held > furthest else stalls + 1
        furthest = max(held, furthest)
        if stalls > _MOST_STALLS:
            raise InputError(f"{file.url}: stopped at {held} of {file.size} bytes ({cause}); run again to continue")
        if stalls > 1:
            time.sleep(_BACKOFF_SECONDS * 2 ** (stalls - 1))
        try:
            _extend(file, partial)
        except requests.RequestException as error:
            cause = str(error)
    if not file.matches(partial):
        partial.unlink()
        raise InputError(f"{file.url}: the download did not have the publisher's checksum and was deleted")
