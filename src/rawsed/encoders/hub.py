"""Fetching an encoder's files from Hugging Face, or from its cache."""

import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from rawsed.encoders.choosing import choose_files
from rawsed.encoders.extra import import_extra
from rawsed.encoders.onnx_files import data_locations
from rawsed.errors import InputError


def _cached(name: str, revision: str) -> Path | None:
    """The cache's folder of that revision."""
    hub = import_extra("huggingface_hub")
    with suppress(hub.CacheNotFound):
        for repository in hub.scan_cache_dir().repos:
            for cached in repository.revisions if repository.repo_id == name else []:
                if revision == cached.commit_hash or revision in cached.refs:
                    return cached.snapshot_path
    return None


def _download(name: str, revision: str) -> Path:
    hub = import_extra("huggingface_hub")
    chosen = choose_files([file.rfilename for file in hub.model_info(name, revision=revision).siblings])
    folder = Path(hub.snapshot_download(name, revision=revision, allow_patterns=chosen))
    if chosen[0].lower().endswith(".onnx"):
        for location in data_locations(folder / chosen[0]):
            hub.hf_hub_download(name, str(PurePosixPath(chosen[0]).parent / location), revision=folder.name)
    return folder


def _is_complete(folder: Path) -> bool:
    try:
        return bool(choose_files([file.relative_to(folder).as_posix() for file in folder.rglob("*")]))
    except InputError:
        return False


def fetch(name: str, revision: str) -> Path:
    """A folder that is named after the commit. The cache serves for a commit, and when the hub does not answer."""
    cached = _cached(name, revision)
    if cached and not _is_complete(cached):
        cached = None
    if cached and re.fullmatch(r"[0-9a-f]{40}", revision):
        return cached
    try:
        return _download(name, revision)
    except InputError:
        raise
    except Exception as error:  # the hub's HTTP client, and so its errors, differ between releases
        if cached:
            return cached
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"is no file or folder, and cannot be fetched from Hugging Face ({cause})") from error
