"""Run one job for Snakemake: `python -m rawsed.study.jobs ARGUMENTS_FILE`."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from rawsed.errors import InputError
from rawsed.files import naming_write_faults
from rawsed.startup import before_imports
from rawsed.study.keys import WORK, digest
from rawsed.study.safekeeping import keep


def main(arguments_file: str) -> None:
    before_imports()
    arguments = json.loads(Path(arguments_file).read_text())
    module, output = arguments.pop("module"), arguments.pop("output")
    # Snakemake's own variables would give each of a job's worker processes all of the job's threads.
    os.environ["RAWSED_THREADS"] = os.environ.get("OMP_NUM_THREADS", "1")
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    try:
        # A job can outlive a killed Snakemake, and must not meet its successor.
        with naming_write_faults(Path(output)), FileLock(WORK / "locks" / digest(output)):
            if not Path(output).exists():
                import_module(f"rawsed.study.jobs.{module}").run(Path(output), **arguments)
            keep(Path(output))
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
