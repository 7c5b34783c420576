"""The `rawsed` command."""

import json
import time
from pathlib import Path
from typing import Any

import click

import rawsed
from rawsed.cli import options as shared
from rawsed.cli.options import ANY_PATH, FILE, FILE_OR_FOLDER, FOLDER, POSITIVE, PROBABILITY, Number
from rawsed.commands.formats import events_format
from rawsed.errors import InputError, OptionError, handling_warnings, to_stderr
from rawsed.labels.options import read_options
from rawsed.models.registry import BUILT_IN
from rawsed.models.user_code import import_code
from rawsed.startup import before_imports


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with handling_warnings(to_stderr):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OptionError as error:
            raise click.UsageError(str(error)) from error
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
    to_stderr(f"Made {folder}. Set its params.yaml, then run `snakemake --cores 4 all` there.")


@main.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
def prune(yes: bool) -> None:
    """Delete a study's results that its settings no longer need."""
    from rawsed.commands.prune import prune

    def confirm(folders: list[Path]) -> bool:
        to_stderr("\n".join(map(str, folders)))
        return yes or click.confirm("Delete these folders?", err=True)

    to_stderr(f"Deleted {prune(confirm)} folders")


@main.command()
@click.option("--audio", type=FOLDER, help="A folder of recordings.")
@click.option("--labels", type=FILE_OR_FOLDER, help="Their label table, or a folder of label files.")
@click.option("--bank", type=FOLDER, help="A bank of isolated sounds, instead of recordings.")
@click.option("--weak", type=FILE, help="MULTISCALE: a table of clips and their tags.")
@click.option("--unlabelled", type=FILE_OR_FOLDER, help="MULTISCALE: a folder or list of clips without labels.")
@shared.output("MODEL", "The model file to write.")
@click.option("--model", default="LOGX", metavar="NAME", help=f"{', '.join(BUILT_IN)}, or one from --code.")
@click.option(
    "--encoder",
    metavar="NAME_OR_PATH",
    help="LOGX and RAWX: a pretrained network to use, as a Hugging Face name, a folder or a file.",
)
@shared.code
@click.option("--recipe", metavar="augmented|thesis", help="[default: the model's own]")
@click.option("--frame", type=click.IntRange(8, 100_000), help="Samples per frame.  [default: to suit the data]")
@click.option("--sample-rate", type=click.IntRange(1000, 1_000_000), help="In Hz.  [default: to suit the data]")
@click.option("--width", type=click.IntRange(8, 1024), help="Channels of the body.  [default: the model's own]")
@click.option("--epochs", type=click.IntRange(1), help="[default: until more would not help]")
@click.option("--minutes", type=POSITIVE, help="Time for the whole command, instead of --epochs.")
@click.option(
    "--settings",
    multiple=True,
    callback=shared.settings_from,
    metavar="NAME=VALUE",
    help="Any other setting of the model or the recipe, such as batch_size=16. Can be repeated.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@shared.reading_labels
@shared.device
@shared.threads
def train(threads: int | None, **options: Any) -> None:
    """Train a detector on your own sounds. After an interruption, the same command goes on."""
    started = time.monotonic()
    _prepare(threads)
    rawsed.train(started=started, **options)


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
@click.option("--frequency-bounds", is_flag=True, help="Add low_hz and high_hz. Raven and Audacity always get them.")
@click.option("--mixed-precision", is_flag=True, help="Use bfloat16 where the hardware has it: faster, less exact.")
@shared.code
@shared.device
@shared.threads
def detect(
    audio: tuple[Path, ...],
    out: Path,
    file_format: str | None,
    plot: str | None,
    threads: int | None,
    code: str | None,
    **options: Any,
) -> None:
    """Find events in audio files and folders."""
    file_format = events_format(out, file_format)
    _prepare(threads)
    import_code(code)
    from rawsed.commands.detect import Detection
    from rawsed.outputs import is_stream

    if plot == "" and is_stream(out):
        raise click.UsageError("With this -o, --plot needs its own folder.")
    if plot == "-" or options["scores"] == Path("-"):
        raise click.UsageError("--scores and --plot write folders, so they cannot go to standard output.")
    plots = None if plot is None else Path(plot or out.absolute().with_name(f"{out.absolute().stem}_plots"))
    if unread := Detection(inputs=audio, out=out, file_format=file_format, plots=plots, **options).run(to_stderr):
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
def evaluate(as_json: bool, **options: Any) -> None:
    """Score detections against reference labels.

    ESTIMATE is a label file or folder, a --scores folder, or a folder of event tables named by threshold.
    """
    from rawsed.commands.evaluate import as_text, evaluate

    results = evaluate(**options)
    click.echo(json.dumps(results, indent=1) if as_json else as_text(results))


@main.command()
@click.argument("labels", type=FILE_OR_FOLDER)
@shared.output("OUT", "The file to write; for audacity and raven, a file or a folder.")
@shared.events_format
@shared.reading_labels
@click.option("--audio", type=FOLDER, help="The recordings, to give the labels their names.")
def convert(
    labels: Path, out: Path, file_format: str | None, audio: Path | None, overwrite: bool, **label_options: Any
) -> None:
    """Convert label files of any format that rawsed reads."""
    file_format = events_format(out, file_format)
    from rawsed.commands.convert import convert

    convert(labels, out, file_format, read_options(**label_options), audio, overwrite, to_stderr)


@main.command()
@click.argument("model", type=FILE)
@shared.output("FILE.onnx", "The file to write.")
@shared.code
def export(model: Path, out: Path, overwrite: bool, code: str | None) -> None:
    """Write a model as ONNX."""
    from rawsed.detection.model_file import load
    from rawsed.detection.onnx_export import onnx_bytes
    from rawsed.outputs import Outputs

    import_code(code)
    outputs = Outputs(overwrite, [model])
    outputs.claim([out])
    outputs.write(out, onnx_bytes(load(model, "cpu")))
    to_stderr(f"Wrote {out}")
