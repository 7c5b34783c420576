"""No command replaces a file that rawsed did not write, or that was edited since."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch

import rawsed
from rawsed.detection.detector import Detector
from rawsed.detection.model_file import write_model
from rawsed.errors import WriteError
from rawsed.labels.reading import read_labels
from rawsed.outputs import Outputs
from tests.conftest import rawsed_cli, write_recordings
from tests.studies import needs_namespaces, shell

MINE = "1\t2\tmy own label\n"
DETECT = "detect my.model recordings --threshold 0.01"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recordings(tmp_path, 2, seconds=3)
    torch.manual_seed(0)
    write_model(
        Detector.untuned(rawsed.build_model("LOGX", classes=2, channels=16).eval(), ["a", "b"]), Path("my.model")
    )


def run(command, status=0):
    return rawsed_cli(*command.split(), status=status)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


# Each command, and one of the files that it writes.
WRITERS = {
    f"{DETECT} -o events.tsv": "events.tsv",
    f"{DETECT} -o tables --format raven": "tables/1.Table.1.selections.txt",
    "detect my.model recordings/0.wav -o recordings/0.txt": "recordings/0.txt",
    f"{DETECT} -o events.tsv --scores scores": "scores/1.tsv",
    f"{DETECT} -o events.csv --scores scores": "scores.rules.json",
    f"{DETECT} -o events.tsv --plot": "events_plots/0.png",
    "convert labels.tsv -o tracks --format audacity": "tracks/0.txt",
    "export my.model -o my.onnx": "my.onnx",
}


@pytest.mark.parametrize("command", WRITERS)
def test_only_untouched_results_are_replaced_unasked(command):
    path = Path(WRITERS[command])
    path.parent.mkdir(exist_ok=True)
    path.write_text(MINE)
    before = files()
    assert f"{path}: exists and rawsed has no record" in run(command, status=1).stderr and files() == before
    run(f"{command} --overwrite")
    result = path.read_bytes()
    assert result != MINE.encode()
    run(command)
    path.write_bytes(result + b"\n")
    before = files()
    assert f"{path}: has been changed" in run(command, status=1).stderr and files() == before


def test_results_are_known_after_their_folder_moves():
    run(f"{DETECT} -o a/tables --format raven --scores a/scores")
    shutil.move("a", "b")
    run("detect my.model recordings --threshold 1 -o b/tables --format raven --scores b/scores")
    assert read_labels(Path("b/tables")).events.empty


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train --audio recordings --labels tracks -o tracks/0.txt --overwrite", "is one of the inputs"),
        ("train --audio recordings --labels labels.tsv -o recordings/1.wav --overwrite", "is one of the inputs"),
        ("train --audio recordings --labels tracks -o labels.tsv", "no record of writing it"),
        ("convert labels.tsv -o link.tsv --overwrite", "is one of the inputs"),
        ("detect my.model recordings/0.wav -o recordings/1.wav --overwrite", "cannot be written as .wav"),
        (f"{DETECT} -o events.json", "cannot be written as .json"),
        (f"{DETECT} -o events.xlsx --format csv", "cannot be written as .xlsx"),
        (f"{DETECT} -o tracks/0.tsv --scores tracks", "two different results"),
        ("detect my.model recordings/0.wav -o tracks/empty.txt", "no record of writing it"),
    ],
)
def test_harmful_outputs_are_refused_before_any_work(command, cause):
    Path("tracks").mkdir()
    Path("tracks/0.txt").write_text(MINE)
    Path("tracks/empty.txt").touch()
    Path("link.tsv").symlink_to("labels.tsv")
    before = files()
    assert cause in run(command, status=1).stderr and files() == before


def test_links_pipes_and_standard_output_are_written_through():
    Path("placeholder").touch()
    Path("link.tsv").symlink_to("placeholder")
    run(f"{DETECT} -o link.tsv")
    expected = Path("placeholder").read_text()
    assert Path("link.tsv").is_symlink() and expected.count("\n") > 2
    assert run(f"{DETECT} -o -").stdout == expected and not Path("-").exists()
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    run(f"{DETECT} -o pipe")
    reader.join(10)
    assert received == [expected] and Path("pipe").is_fifo()
    Path("log").write_text("earlier\n")
    subprocess.run(f"{sys.executable} -m rawsed convert link.tsv -o /dev/stdout >> log", shell=True, check=True)
    assert Path("log").read_text() == "earlier\n" + expected


def test_a_file_that_is_edited_during_the_work_is_kept_and_so_is_the_result():
    outputs, path = Outputs(), Path("events.tsv")
    outputs.claim([path])
    path.write_text(MINE)
    with pytest.raises(WriteError, match="the new result is in"):
        outputs.write(path, b"hours of work")
    assert path.read_text() == MINE and [spare.read_bytes() for spare in Path().glob("events.*.tsv")] == [
        b"hours of work"
    ]


def test_a_full_disk_is_named_and_the_old_table_stays():
    needs_namespaces("-rm")
    Path("disk").mkdir()
    detect = f"rawsed {DETECT} -o disk/events.tsv --threads 1"
    steps = ["mount -t tmpfs -o size=64k small disk", detect, "cp disk/events.tsv before", "(! cp /dev/zero disk/fill)"]
    steps += [f"! {detect} --scores disk/scores", f"! {detect} --threshold 0.9", "cmp before disk/events.tsv"]
    said = shell(Path(), f"unshare -rm sh -c '{' && '.join(steps)}'")
    assert said.count("cannot be written (No space left on device)") == 2 and "read" not in said


def test_sed_scores_eval_opens_the_scores_folder():
    io = pytest.importorskip("sed_scores_eval.base_modules.io")
    Path("scores").mkdir()
    Path("scores/.partial-77-1.tsv").write_text("left by a killed run")
    run(f"{DETECT} -o events.tsv --scores scores")
    scores, names = io.parse_scores("scores")
    assert names == ["0", "1"] and scores["0"].columns.tolist() == ["onset", "offset", "a", "b"]


def test_rules_inside_a_released_scores_folder_still_apply():
    run(f"{DETECT} -o events.tsv --scores scores")
    Path("scores.rules.json").rename("scores/rules.json")
    assert "event_f1_micro      1.000" in run("evaluate events.tsv scores").stdout
    run(f"{DETECT} -o events.tsv --scores scores --overwrite")
    assert sorted(path.name for path in Path("scores").iterdir()) == ["0.tsv", "1.tsv"]


TRAIN = "train --audio {0}/recordings --labels {0}/labels.tsv -o {0}/new.model --epochs 1 --width 16"


def test_training_in_a_folder_whose_name_looks_like_an_address(tmp_path, monkeypatch):
    from rawsed.mlflow_runs import Experiment

    folder = tmp_path / "odd" / "a?b#c%20d"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    for _ in range(2):
        run(TRAIN.format(tmp_path))
    experiment = Experiment("rawsed-train")
    for logged in experiment.client.search_runs([experiment.id]):
        assert [file.path for file in experiment.client.list_artifacts(logged.info.run_id)] == ["new.model"]
    assert list(folder.parent.iterdir()) == [folder] and len(list(folder.rglob("new.model"))) == 2


def test_training_and_detecting_with_names_that_are_not_utf8(tmp_path, monkeypatch):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    monkeypatch.chdir(odd)
    run(f"{TRAIN.format(tmp_path)} -o {odd}.model")
    assert rawsed.load(f"{odd}.model").classes == ["NA", "low"]


def test_training_in_a_read_only_folder(tmp_path):
    needs_namespaces("-rm")
    Path("disk").mkdir()
    command = f"mount -t tmpfs -o ro disk disk && cd disk && rawsed {TRAIN.format(tmp_path)} --threads 1"
    assert "not kept in mlflow.db" in shell(tmp_path, f"unshare -rm sh -c '{command}'")
    assert rawsed.load("new.model").classes == ["NA", "low"]
