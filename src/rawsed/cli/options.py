"""The argument types and options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rawsed.commands.formats import FORMATS
from rawsed.labels.options import TIME_UNITS

Command = Callable[..., None]


class Number(click.FloatRange):
    """A range that refuses NaN too."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not a finite number.", param, ctx)


class Channel(click.ParamType):
    name = "channel"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).lower()
        if text.isdecimal() and int(text) > 0:
            return int(text)
        return (
            text if text in ("mix", "each") else self.fail(f"{value} is not mix, each or a number from 1.", param, ctx)
        )


FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
ANY_PATH = click.Path(readable=False, path_type=Path)
POSITIVE = Number(0, min_open=True)
PROBABILITY = Number(0, 1, min_open=True)

threads = click.option("--threads", type=click.IntRange(1, 1024), help="CPU threads.  [default: all]")
device = click.option("--device", metavar="NAME", help="Such as cpu or cuda:1.  [default: a usable GPU, else cpu]")
code = click.option("--code", metavar="FILE_OR_MODULE", help="The Python code of a model of your own, which is run.")
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace files that rawsed did not write, or that were edited."
)
events_format = click.option(
    "--format", "file_format", type=click.Choice(FORMATS, case_sensitive=False), help="[default: by the suffix of -o]"
)


def output(metavar: str, text: str) -> Callable[[Command], Command]:
    """Adds `-o` and `--overwrite`."""
    out = click.option(
        "-o", "--out", required=True, type=ANY_PATH, metavar=metavar, help=f"{text} - is standard output."
    )
    return lambda command: out(overwrite(command))


def settings_from(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """The values are YAML, as in params.yaml."""
    from ruamel.yaml import YAML, YAMLError

    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or name in settings:
            raise click.BadParameter(f"{pair} should be NAME=VALUE, with each name once.")
        try:
            settings[name] = YAML(typ="safe", pure=True).load(value)
        except YAMLError as error:
            raise click.BadParameter(f"the value of {name} cannot be read.") from error
    return settings


_LABEL_OPTIONS = (
    click.option(
        "--columns",
        multiple=True,
        metavar="ROLE=COLUMN,...",
        help="Headings, or positions from 1, for any of onset, offset, duration, label and file, "
        "as in onset=1,duration=2,label=3. `none` says that there is no such column.",
    ),
    click.option("--label-column", metavar="NAME", help="The column, or Praat tier, that holds the class."),
    click.option(
        "--time-unit",
        type=click.Choice(list(TIME_UNITS), case_sensitive=False),
        help="Of times whose heading gives none.  [default: s]",
    ),
    click.option("--ignore-label", multiple=True, metavar="NAME", help="A label that is not a class. Can be repeated."),
    click.option(
        "--unlisted",
        type=click.Choice(["skip", "empty"], case_sensitive=False),
        default="skip",
        help="Whether a recording that has no label file or row is left out, or has no events.",
    ),
)


def reading_labels(command: Command) -> Command:
    """Adds the options for reading label files."""
    for option in reversed(_LABEL_OPTIONS):
        command = option(command)
    return command
