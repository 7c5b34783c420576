"""The `rawsed` command."""

import json
import math
import time
from pathlib import Path
from typing import Any

import click

from rawsed.errors import InputError
from rawsed.models.names import MODELS
from rawsed.startup import before_imports

_FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_ANY_PATH = click.Path(path_type=Path)
_FORMATS = ("tsv", "csv", "audacity", "raven")


class _Number(click.FloatRange):
    """A range that refuses NaN too."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not a finite number.", param, ctx)


_POSITIVE, _PROBABILITY = _Number(0, min_open=True), _Number(0, 1, min_open=True)
_threads = click.option("--threads", type=click.IntRange(1, 1024), help="CPU threads.  [default: all]")
_label_column = click.option("--label-column", metavar="NAME", help="The column that holds the class.")
_format = click.option(
    "--format", "file_format", type=click.Choice(_FORMATS, case_sensitive=False), help="[default: by the suffix of -o]"
)


def _output(metavar: str, text: str) -> Any:
    return click.option("-o", "--out", required=True, type=_ANY_PATH, metavar=metavar, help=text)


def _say(message: str) -> None:
    click.echo(message, err=True)


def _format_of(out: Path) -> str:
    if out.name.lower().endswith(".selections.txt"):
        return "raven"
    return {".csv": "csv", ".txt": "audacity"}.get(out.suffix.lower(), "tsv")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="rawsed")
def main() -> None:
    """Train sound event detectors, run them on recordings and score them."""
    before_imports()


@main.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make a study folder for Snakemake and DVC."""
    from rawsed.commands.init import init_study

    init_study(folder)
    _say(f"Made {folder}. Set its params.yaml, then run `snakemake --cores 4 all` there.")


@main.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
def prune(yes: bool) -> None:
    """Delete a study's results that its settings no longer need."""
    from rawsed.commands.prune import prune

    def confirm(folders: list[Path]) -> bool:
        _say("\n".join(map(str, folders)))
        return yes or click.confirm("Delete these folders?", err=True)

    _say(f"Deleted {prune(confirm)} folders")


@main.command()
@click.option("--audio", type=_FOLDER, help="A folder of recordings.")
@click.option("--labels", type=_FILE_OR_FOLDER, help="Their label table, or a folder of label files.")
@click.option("--bank", type=_FOLDER, help="A bank of isolated sounds, instead of recordings.")
@click.option("--weak", type=_FILE, help="MULTISCALE: a table of clips and their tags.")
@click.option("--unlabelled", type=_FILE_OR_FOLDER, help="MULTISCALE: a folder or list of clips without labels.")
@_output("MODEL", "The model file to write.")
@click.option(
    "--model", type=click.Choice(MODELS, case_sensitive=False), default="LOGX", metavar="NAME", help=", ".join(MODELS)
)
@click.option("--frame", type=click.IntRange(8, 100_000), help="Samples per frame.  [default: to suit the data]")
@click.option("--sample-rate", type=click.IntRange(1000, 1_000_000), help="In Hz.  [default: to suit the data]")
@click.option("--width", type=click.IntRange(8, 1024), help="Channels of the body.  [default: the model's own]")
@click.option("--epochs", type=click.IntRange(1), help="[default: enough for 4,000 steps]")
@click.option("--minutes", type=_POSITIVE, help="Time for the whole command, instead of --epochs.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@_label_column
@_threads
def train(threads: int | None, **options: Any) -> None:
    """Train a detector on your own sounds."""
    started = time.monotonic()
    if [bool(options[name]) for name in ("audio", "labels", "bank")] not in ([True, True, False], [False, False, True]):
        raise click.UsageError("Give either --audio and --labels, or --bank.")
    if options["epochs"] and options["minutes"]:
        raise click.UsageError("Give --epochs or --minutes, not both.")
    if (options["weak"] or options["unlabelled"]) and options["model"] != "MULTISCALE":
        raise click.UsageError("Only --model MULTISCALE learns from --weak and --unlabelled.")
    _prepare(threads)
    from rawsed.commands.train import Request, train

    train(Request(**options), started, _say)


def _prepare(threads: int | None) -> None:
    from rawsed.runtime import prepare_process

    prepare_process(threads)


@main.command()
@click.argument("model", type=_FILE)
@click.argument("audio", nargs=-1, required=True, type=_ANY_PATH)
@_output("EVENTS", "The event table; for audacity and raven, a file or a folder.")
@_format
@click.option("--scores", type=click.Path(file_okay=False, path_type=Path), help="Also write frame scores here.")
@click.option(
    "--plot",
    is_flag=False,
    flag_value="",
    metavar="[DIR]",
    help="Draw spectrograms with the detections.  [default: beside -o]",
)
@click.option("--threshold", type=_PROBABILITY, help="For every class.  [default: the model's own]")
@click.option("--mixed-precision", is_flag=True, help="Use bfloat16 where the hardware has it: faster, less exact.")
@_threads
def detect(
    model: Path,
    audio: tuple[Path, ...],
    out: Path,
    file_format: str | None,
    scores: Path | None,
    plot: str | None,
    threshold: float | None,
    mixed_precision: bool,
    threads: int | None,
) -> None:
    """Find events in audio files and folders."""
    _prepare(threads)
    from rawsed.commands.detect import Detection

    plots = None if plot is None else Path(plot or out.absolute().with_name(f"{out.absolute().stem}_plots"))
    detection = Detection(model, audio, out, file_format or _format_of(out), scores, plots, threshold, mixed_precision)
    if skipped := detection.run(_say):
        raise click.ClickException(f"{skipped} of the recordings could not be read")


@main.command()
@click.argument("reference", type=_FILE_OR_FOLDER)
@click.argument("estimate", type=_FILE_OR_FOLDER)
@click.option("--durations", type=_FILE, help="A table of filename and duration, for PSDS.")
@click.option("--audio", type=_FOLDER, help="The recordings, instead of --durations.")
@click.option("--collar", type=_POSITIVE, default=0.2, help="Onset and offset tolerance in seconds.")
@click.option("--offset-share", type=_Number(0, 1), default=0.2, help="Offset tolerance as a share of the event.")
@click.option("--segment", type=_Number(0.001), default=1.0, help="Segment length in seconds.")
@click.option("--threshold", type=_PROBABILITY, help="For a folder's F1.  [default: the model's own, else 0.5]")
@_label_column
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(collar: float, offset_share: float, segment: float, as_json: bool, **options: Any) -> None:
    """Score detections against reference labels.

    ESTIMATE is a label file or folder, a --scores folder, or a folder of event tables named by threshold.
    """
    if options["durations"] and options["audio"]:
        raise click.UsageError("Give --durations or --audio, not both.")
    from rawsed.commands.evaluate import Evaluation, as_text
    from rawsed.evaluation.tolerances import Tolerances

    results = Evaluation(tolerances=Tolerances(collar, offset_share, segment), **options).run(_say)
    click.echo(json.dumps(results, indent=1) if as_json else as_text(results))


@main.command()
@click.argument("labels", type=_FILE_OR_FOLDER)
@_output("OUT", "The file to write; for audacity and raven, a file or a folder.")
@_format
@_label_column
def convert(labels: Path, out: Path, file_format: str | None, label_column: str | None) -> None:
    """Convert DCASE, CSV, Audacity, Raven or JAMS labels."""
    from rawsed.commands.convert import convert

    converted = convert(labels, out, file_format or _format_of(out), label_column)
    _say(f"Wrote {len(converted.events)} events in {len(converted.files)} recordings to {out}")


@main.command()
@click.argument("model", type=_FILE)
@_output("FILE.onnx", "The file to write.")
def export(model: Path, out: Path) -> None:
    """Write a model as ONNX."""
    from rawsed.detection.model_file import load
    from rawsed.detection.onnx_export import export
    from rawsed.files import check_writable

    check_writable([out], [model])
    export(load(model, "cpu"), out)
    _say(f"Wrote {out}")
