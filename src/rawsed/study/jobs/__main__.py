"""Run one job for Snakemake: `python -m rawsed.study.jobs ARGUMENTS_FILE`."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock

from rawsed.errors import InputError, handling_warnings, name_some
from rawsed.files import digest, naming_write_faults
from rawsed.source_code.key import key_of
from rawsed.startup import before_imports
from rawsed.study.keys import WORK, content_key
from rawsed.study.safekeeping import keep


def _check_unchanged(code: list[dict[str, Any]], files: dict[str, str]) -> None:
    """A job can start hours after its key was made, and its result must be what the key says."""
    changed = [path for path, key in files.items() if content_key(Path(path)) != key]
    if any(key_of(part["files"]) != part["key"] for part in code):
        changed.append("the code")
    if changed:
        raise InputError(f"{name_some(changed)}: changed after the study began; give the same command again")


def main(arguments_file: str) -> None:
    before_imports()
    job = json.loads(Path(arguments_file).read_text())
    module = f"rawsed.study.jobs.{job['module']}"
    output = Path(job["output"])
    # Snakemake's own variables would give each of a job's worker processes all of the job's threads.
    os.environ["RAWSED_THREADS"] = os.environ.get("OMP_NUM_THREADS", "1")
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    try:
        # A job can outlive a killed Snakemake, and must not meet its successor.
        with handling_warnings(print), naming_write_faults(output), FileLock(WORK / "locks" / digest(job["output"])):
            if not output.exists():
                _check_unchanged(job["code"], job["files"])
                import_module(module).run(output, **job["arguments"])
            keep(output)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
