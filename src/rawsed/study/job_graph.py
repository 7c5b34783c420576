"""Jobs whose output paths hold a hash of all they read, so that an output that exists is up to date."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rawsed.files import digest
from rawsed.source_code.key import Code
from rawsed.study.keys import VERSIONS, content_key, job_code

# Each Snakemake rule's output, which is the last file that its jobs write.
OUTPUTS = {
    "list_downloads": "data/desed/list-{job}/files.json",
    "fetch": "data/desed/set-{job}/complete",
    "demo_bank": "data/study/bank-{job}/complete",
    "synthesise": "data/study/scenes-{job}/labels.tsv",
    "prepare": "data/study/recordings-{job}/labels.tsv",
    "train": "runs/{job}/model.safetensors",
    "score": "runs/{job}/scored",
    "post_process": "runs/{job}.applied",
    "evaluate": "runs/{job}/evaluation.json",
    "track": "mlruns/tracked/{job}",
    "report": "reports/stamp/{job}",
}
# Downloads belong to no stage, so DVC does not store them and they run only when a missing result needs them.
DOWNLOADS = ("list_downloads", "fetch")
STAGES = {
    "data": ("demo_bank", "synthesise", "prepare"),
    "experiments": ("train", "score", "post_process", "evaluate"),
    "report": ("track", "report"),
}


@dataclass(frozen=True)
class Job:
    module: str  # in `rawsed.study.jobs`; its name starts with that of its rule
    rule: str
    output: str
    arguments: dict[str, Any]  # of the module's `run` function
    needs: list[str]
    files: dict[str, str]  # the content keys of the user's files that it reads
    code: list[Code]

    @property
    def folder(self) -> str:
        return Path(self.output).parent.as_posix()

    @property
    def name(self) -> str:
        return Path(self.folder).name

    def part(self, name: str) -> "Input":
        return Input(f"{self.folder}/{name}", maker=self)


@dataclass(frozen=True)
class Input:
    """A path that a job reads, with the job that makes it or else a hash of what the user keeps there."""

    path: str
    version: str = ""
    maker: Job | None = None
    files: dict[str, str] = field(default_factory=dict)


def users_files(root: Path, *parts: Path) -> Input:
    """The user's file or folder, of which only the listed parts count if any are given."""
    files = {part.as_posix(): content_key(part) for part in parts or [root] if part.exists()}
    return Input(root.as_posix(), digest(list(files.values())), files=files)


@dataclass(frozen=True)
class Unkeyed:
    """An argument that cannot change the job's result, such as a label for MLflow."""

    value: Any


class JobGraph:
    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}

    def outputs(self, stage: str) -> list[str]:
        return [output for output, job in self.jobs.items() if job.rule in STAGES[stage]]

    @staticmethod
    def version_of(*inputs: Job | Input) -> str:
        return digest([one.folder if isinstance(one, Job) else one.version or one.path for one in inputs])

    def add(
        self, module: str, name: str, /, *, after: Iterable[Job] = (), uses: Iterable[Code] = (), **arguments: Any
    ) -> Job:
        """Add a job, whose arguments are all that it may read. One that is a job or a source is passed as its path.

        `after` lists further jobs to wait for, and `uses` the code that it runs beside its module's.
        """
        rule = next(rule for rule in OUTPUTS if module.startswith(rule))
        code = [job_code(module), *uses]
        needs = list(after)
        keyed = {}
        passed = {}
        files: dict[str, str] = {}
        for key, value in arguments.items():
            if isinstance(value, Job | Input):
                source = Input(value.folder, maker=value) if isinstance(value, Job) else value
                needs += [source.maker] if source.maker else []
                files |= source.files
                keyed[key] = self.version_of(value)
                passed[key] = source.path
            elif isinstance(value, Unkeyed):
                passed[key] = value.value
            else:
                keyed[key] = passed[key] = value
        key = digest(keyed, [part.key for part in code], VERSIONS.get(rule))
        output = OUTPUTS[rule].format(job=f"{name}-{key}")
        job = Job(module, rule, output, passed, [job.output for job in needs], files, code)
        return self.jobs.setdefault(output, job)
