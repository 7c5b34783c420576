"""The `rawsed` command."""

import json
import time
from pathlib import Path
from typing import Any

import click

from rawsed.cli import options as shared
from rawsed.cli.options import ANY_PATH, FILE, FILE_OR_FOLDER, FOLDER, POSITIVE, PROBABILITY, Number
from rawsed.commands.formats import events_format
from rawsed.errors import InputError, handling_warnings
from rawsed.labels.options import ReadOptions
from rawsed.models.names import MODELS
from rawsed.startup import before_imports


def _say(message: object) -> None:
    click.echo(str(message).encode(errors="backslashreplace").decode(), err=True)  # a file's name need not be UTF-8


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with handling_warnings(_say):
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
@shared.overwrite
def init(folder: Path, overwrite: bool) -> None:
    """Make a study folder for Snakemake and DVC."""
    from rawsed.commands.init import init_study

    init_study(folder, overwrite)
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
@click.option("--audio", type=FOLDER, help="A folder of recordings.")
@click.option("--labels", type=FILE_OR_FOLDER, help="Their label table, or a folder of label files.")
@click.option("--bank", type=FOLDER, help="A bank of isolated sounds, instead of recordings.")
@click.option("--weak", type=FILE, help="MULTISCALE: a table of clips and their tags.")
@click.option("--unlabelled", type=FILE_OR_FOLDER, help="MULTISCALE: a folder or list of clips without labels.")
@shared.output("MODEL", "The model file to write.")
@click.option(
    "--model", type=click.Choice(MODELS, case_sensitive=False), default="LOGX", metavar="NAME", help=", ".join(MODELS)
)
@click.option("--frame", type=click.IntRange(8, 100_000), help="Samples per frame.  [default: to suit the data]")
@click.option("--sample-rate", type=click.IntRange(1000, 1_000_000), help="In Hz.  [default: to suit the data]")
@click.option("--width", type=click.IntRange(8, 1024), help="Channels of the body.  [default: the model's own]")
@click.option("--epochs", type=click.IntRange(1), help="[default: enough for 4,000 steps]")
@click.option("--minutes", type=POSITIVE, help="Time for the whole command, instead of --epochs.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@shared.reading_labels
@shared.device
@shared.threads
def train(threads: int | None, **options: Any) -> None:
    """Train a detector on your own sounds."""
    started = time.monotonic()
    if [bool(options[name]) for name in ("audio", "labels", "bank")] not in ([True, True, False], [False, False, True]):
        raise click.UsageError("Give either --audio and --labels, or --bank.")
    if options["epochs"] and options["minutes"]:
        raise click.UsageError("Give --epochs or --minutes, not both.")
    if (options["weak"] or options["unlabelled"]) and options["model"] != "MULTISCALE":
        raise click.UsageError("Only --model MULTISCALE learns from --weak and --unlabelled.")
    if options["bank"] and options["label_options"] != ReadOptions():
        raise click.UsageError("A bank has no label files, so the options for reading them do not apply.")
    _prepare(threads)
    from rawsed.commands.train import Request, train

    train(Request(**options), started, _say)


def _prepare(threads: int | None) -> None:
    from rawsed.runtime import prepare_process

    prepare_process(threads)


@main.command()
@click.argument("model", type=FILE)
@click.argument("audio", nargs=-1, required=True, type=ANY_PATH)
@shared.output("EVENTS", "The event table; for audacity and raven, a file or a folder.")
@shared.events_format
@click.option("--scores", type=click.Path(file_okay=False, path_type=Path), help="Also write frame scores here.")
@click.option(
    "--plot",
    is_flag=False,
    flag_value="",
    metavar="[DIR]",
    help="Draw spectrograms with the detections.  [default: beside -o]",
)
@click.option("--threshold", type=PROBABILITY, help="For every class.  [default: the model's own]")
@click.option(
    "--channel",
    type=shared.Channel(),
    default="mix",
    metavar="mix|each|N",
    help="Listen to the channels' mix, to each by itself, or to one, counted from 1.",
)
@click.option("--mixed-precision", is_flag=True, help="Use bfloat16 where the hardware has it: faster, less exact.")
@shared.device
@shared.threads
def detect(
    audio: tuple[Path, ...], out: Path, file_format: str | None, plot: str | None, threads: int | None, **options: Any
) -> None:
    """Find events in audio files and folders."""
    file_format = events_format(out, file_format)
    _prepare(threads)
    from rawsed.commands.detect import Detection
    from rawsed.outputs import is_stream

    if plot == "" and is_stream(out):
        raise click.UsageError("With this -o, --plot needs its own folder.")
    if plot == "-" or options["scores"] == Path("-"):
        raise click.UsageError("--scores and --plot write folders, so they cannot go to standard output.")
    plots = None if plot is None else Path(plot or out.absolute().with_name(f"{out.absolute().stem}_plots"))
    if unread := Detection(inputs=audio, out=out, file_format=file_format, plots=plots, **options).run(_say):
        raise click.ClickException(f"{unread} of the recordings could not be read, in whole or in part")


@main.command()
@click.argument("reference", type=FILE_OR_FOLDER)
@click.argument("estimate", type=FILE_OR_FOLDER)
@click.option("--durations", type=FILE, help="A table of filename and duration, for PSDS.")
@click.option("--audio", type=FOLDER, help="The recordings, instead of --durations.")
@click.option("--collar", type=POSITIVE, default=0.2, help="Onset and offset tolerance in seconds.")
@click.option("--offset-share", type=Number(0, 1), default=0.2, help="Offset tolerance as a share of the event.")
@click.option("--segment", type=Number(0.001), default=1.0, help="Segment length in seconds.")
@click.option("--threshold", type=PROBABILITY, help="The lowest confidence or score that counts for F1.")
@shared.reading_labels
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(
    collar: float, offset_share: float, segment: float, as_json: bool, label_options: ReadOptions, **options: Any
) -> None:
    """Score detections against reference labels.

    ESTIMATE is a label file or folder, a --scores folder, or a folder of event tables named by threshold.
    """
    if options["durations"] and options["audio"]:
        raise click.UsageError("Give --durations or --audio, not both.")
    from rawsed.commands.evaluate import Evaluation, as_text
    from rawsed.evaluation.tolerances import Tolerances

    tolerances = Tolerances(collar, offset_share, segment)
    results = Evaluation(tolerances=tolerances, options=label_options, **options).run(_say)
    click.echo(json.dumps(results, indent=1) if as_json else as_text(results))


@main.command()
@click.argument("labels", type=FILE_OR_FOLDER)
@shared.output("OUT", "The file to write; for audacity and raven, a file or a folder.")
@shared.events_format
@shared.reading_labels
@click.option("--audio", type=FOLDER, help="The recordings, to give the labels their names.")
def convert(
    labels: Path, out: Path, file_format: str | None, label_options: ReadOptions, audio: Path | None, overwrite: bool
) -> None:
    """Convert label files of any format that rawsed reads."""
    if label_options.unlisted_are_empty and not audio:
        raise click.UsageError("--unlisted empty needs the recordings, in --audio.")
    file_format = events_format(out, file_format)
    from rawsed.commands.convert import convert

    convert(labels, out, file_format, label_options, audio, overwrite, _say)


@main.command()
@click.argument("model", type=FILE)
@shared.output("FILE.onnx", "The file to write.")
def export(model: Path, out: Path, overwrite: bool) -> None:
    """Write a model as ONNX."""
    from rawsed.detection.model_file import load
    from rawsed.detection.onnx_export import onnx_bytes
    from rawsed.outputs import Outputs

    outputs = Outputs(overwrite, [model])
    outputs.claim([out])
    outputs.write(out, onnx_bytes(load(model, "cpu")))
    _say(f"Wrote {out}")
