"""Train and score the runs that OUT lacks, then print all that it holds as Markdown.

Each run is `rawsed train` on one core, and leaves a model, a log and a JSON file in OUT. The full benchmark is scored
on the test sets. A part or a variant of it needs --test or --validation. Exact PSDS needs the `exact` extra, and the
birds' copies need FFmpeg.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy.run import DEFAULT_MODEL, Run, read_outcomes
from benchmarks.accuracy.runner import Runner
from benchmarks.accuracy.tables import markdown
from benchmarks.accuracy.tasks import TASKS
from rawsed.errors import to_stderr

_ENCODERS = [task.encoder for task in TASKS.values() if task.encoder]
_VARYING_OPTIONS = ("tasks", "seeds", "model", "settings", "minutes", "share", "epochs")


def _whole_path(text: str) -> Path:
    return Path(text).resolve()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=_whole_path, help="holds soundbank/, scenes/, non_target/, tasks/ and field/")
    parser.add_argument("out", type=_whole_path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, metavar="TASK", help=f"of {', '.join(TASKS)}")
    parser.add_argument("--seeds", nargs="+", type=int, help="instead of each task's own")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--print-only", action="store_true", help="train and score nothing")
    parser.add_argument("--model", help=f"instead of {DEFAULT_MODEL}, with which it is compared")
    parser.add_argument("--settings", nargs="+", action="extend", metavar="NAME=VALUE", help="for `rawsed train`")
    for name in _ENCODERS:
        parser.add_argument(f"--{name}", type=_whole_path, metavar="FILE", help="the encoder of the task named for it")
    split = parser.add_mutually_exclusive_group()
    split.add_argument("--test", dest="split", action="store_const", const="test", help="score on the test sets")
    split.add_argument(
        "--validation",
        dest="split",
        action="store_const",
        const="validation",
        help="hold out every fourth training recording, or use the bank's validation split, and open no test data",
    )
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, help="for every run, instead of its task's")
    length.add_argument("--share", type=float, help="of each task's minutes, such as 0.25")
    length.add_argument("--epochs", type=int, help="for every run, instead of minutes")
    return parser


def _planned_runs(options: argparse.Namespace, tasks: list[str]) -> Iterator[Run]:
    for name in tasks:
        task = TASKS[name]
        minutes = options.minutes or round(task.minutes * (options.share or 1), 3)
        for seed in dict.fromkeys(options.seeds or range(task.seeds)):
            yield Run(
                task=name,
                split=options.split or "test",
                model=options.model or DEFAULT_MODEL,
                settings=tuple(sorted(options.settings or ())),
                length=options.epochs or minutes,
                unit="epochs" if options.epochs else "minutes",
                seed=seed,
            )


def _complete(parser: argparse.ArgumentParser, options: argparse.Namespace) -> bool:
    """Whether every run that the options ask for is done."""
    if not options.split and any(getattr(options, name) for name in _VARYING_OPTIONS):
        parser.error("a part or a variant of the benchmark needs --validation or --test")
    encoders = {name: path for name in _ENCODERS if (path := getattr(options, name))}
    for path in (options.data, *encoders.values()):
        if not path.exists():
            parser.error(f"{path}: no such file or folder")
    tasks = []
    for name in dict.fromkeys(options.tasks or TASKS):
        encoder = TASKS[name].encoder
        if encoder is None or encoder in encoders:
            tasks.append(name)
        elif options.tasks:
            parser.error(f"{name} needs --{encoder}")
        else:
            to_stderr(f"Left out {name}, which needs --{encoder}")
    runs = list(_planned_runs(options, tasks))
    return Runner(options.data, options.out, encoders).complete_all(runs, options.jobs)


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    succeeded = options.print_only or _complete(parser, options)
    outcomes = [one for one in read_outcomes(options.out) if options.split in (None, one.run.split)]
    print(markdown(outcomes) or f"{options.out} holds no results")
    sys.exit(0 if succeeded else 1)


if __name__ == "__main__":
    main()
