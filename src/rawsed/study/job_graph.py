"""Jobs whose output paths hold a hash of all they read, so that an output that exists is up to date."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rawsed.study.keys import code_key, content_key, digest

# Each Snakemake rule's output, which is the last file that its jobs write.
OUTPUTS = {
    "list_downloads": "data/desed/list-{job}/files.json",
    "fetch": "data/desed/set-{job}/complete",
    "demo_bank": "data/study/bank-{job}/complete",
    "synthesise": "data/study/scenes-{job}/labels.tsv",
    "prepare": "data/study/recordings-{job}/labels.tsv",
    "train": "runs/{job}/model.safetensors",
    "score": "runs/{job}/scored",
    "evaluate": "runs/{job}/evaluation.json",
    "track": "mlruns/tracked/{job}",
    "report": "reports/stamp/{job}",
}
# Downloads belong to no stage, so DVC does not store them and they run only when a missing result needs them.
DOWNLOADS = ("list_downloads", "fetch")
STAGES = {
    "data": ("demo_bank", "synthesise", "prepare"),
    "experiments": ("train", "score", "evaluate"),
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

    @property
    def folder(self) -> str:
        return Path(self.output).parent.as_posix()

    def part(self, name: str) -> "Source":
        return Source(f"{self.folder}/{name}", maker=self)


@dataclass(frozen=True)
class Source:
    """A path that a job reads, with the job that makes it or else a hash of what the user keeps there."""

    path: str
    version: str = ""
    maker: Job | None = None
    files: dict[str, str] = field(default_factory=dict)


def users_files(root: Path, *parts: Path) -> Source:
    """The user's file or folder, of which only the listed parts count if any are given."""
    files = {part.as_posix(): content_key(part) for part in parts or [root] if part.exists()}
    return Source(root.as_posix(), digest(list(files.values())), files=files)


class JobGraph:
    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}

    def outputs(self, stage: str) -> list[str]:
        return [output for output, job in self.jobs.items() if job.rule in STAGES[stage]]

    def add(self, module: str, name: str, /, **arguments: Any) -> Job:
        """Add a job, whose arguments are all that it may read.

        An argument that is a job or a source is passed as its path. `needs` lists further jobs to wait for.
        `tracking` only labels the run in MLflow, so it is no part of the key.
        """
        needs, keyed, passed = list(arguments.pop("needs", [])), {}, {}
        files: dict[str, str] = {}
        for key, value in arguments.items():
            source = Source(value.folder, maker=value) if isinstance(value, Job) else value
            if isinstance(source, Source):
                needs += [source.maker] if source.maker else []
                files |= source.files
                keyed[key], passed[key] = source.version or source.path, source.path
            else:
                keyed[key] = passed[key] = value
        keyed.pop("tracking", None)
        rule = next(rule for rule in OUTPUTS if module.startswith(rule))
        output = OUTPUTS[rule].format(job=f"{name}-{digest(keyed, code_key(f'rawsed.study.jobs.{module}'))}")
        return self.jobs.setdefault(output, Job(module, rule, output, passed, [job.output for job in needs], files))
