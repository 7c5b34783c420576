"""Fetching DESED, from a server on loopback."""

import shutil
import time
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rawsed import InputError
from rawsed.desed import archives
from rawsed.desed.layout import lay_out
from rawsed.desed.zenodo import download, list_files
from rawsed.files import visible_files
from rawsed.scenes.bank import BankSplit
from rawsed.scenes.class_draw import draw_classes
from rawsed.scenes.recipe import SceneRecipe
from rawsed.scenes.synthesis import synthesise
from rawsed.study.jobs import list_downloads
from tests.studies import SNAKEMAKE, new_study, shell
from tests.zenodo import official_files, packed, serving, wav

FILES = official_files()
TABLE = {"event_cooc.tsv"}
PARAMS = """preset: thesis
runs: [LOG1D-256]
continued_runs: []
scenes: {train: 6, validation: 2}
model: {bands: 16, channels: 16, units: 16}
training: {epochs: 1, steps_per_epoch: 1}
evaluation: {conditions: [unfiltered, non_target], bootstrap_samples: 20}
"""


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each pause, which is not made."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def server():
    with serving(dict(FILES)) as server:
        yield server


@pytest.fixture
def remote(server, waits):
    return list_files(server.url, archives.RECORDS["scenes"])[0]


def names(folder):
    return {path.relative_to(folder).as_posix() for path in visible_files(folder)}


def laid_out(name, folder, files=FILES):
    for file in archives.RECORDS[name]:
        (folder / file).write_bytes(files[file])
    lay_out(name, folder, folder / "a/out")
    return folder / "a/out"


@pytest.mark.parametrize("faults", [[], ["cut"], ["cut", "no ranges"], [429, "cut", 404]])
def test_a_download_continues_until_it_is_whole(server, remote, faults, tmp_path):
    server.faults = list(faults)
    download(remote, tmp_path)
    assert names(tmp_path) == {remote.name} and (tmp_path / remote.name).read_bytes() == FILES[remote.name]
    assert (server.downloads[-1][1] > 0) == ("cut" in faults and "no ranges" not in faults)


def test_a_failing_server_is_given_time(server, remote, waits, tmp_path):
    server.faults = [500] * 6
    download(remote, tmp_path)
    assert sum(waits) > 60 and (tmp_path / remote.name).read_bytes() == FILES[remote.name]


def test_a_partial_download_never_gets_the_files_name(server, remote, tmp_path):
    server.faults = ["cut", *[404] * 6]
    with pytest.raises(InputError, match=r"stopped at \d+ of \d+ bytes .*404"):
        download(remote, tmp_path)
    assert names(tmp_path) == {f"{remote.name}.part"}
    download(remote, tmp_path)
    assert server.downloads[-1][1] > 0 and (tmp_path / remote.name).read_bytes() == FILES[remote.name]


@pytest.mark.parametrize("fault", ["damaged", "longer"])
def test_a_wrong_download_is_refused(server, remote, fault, tmp_path):
    server.faults = [fault]
    with pytest.raises(InputError, match="publisher's checksum"):
        download(remote, tmp_path)
    assert not names(tmp_path)


def test_the_users_own_archive_is_checked_and_never_deleted(server, remote, tmp_path):
    path = tmp_path / remote.name
    path.write_bytes(FILES[remote.name])
    download(remote, tmp_path)
    path.write_bytes(FILES[remote.name][:-1])
    with pytest.raises(InputError, match=f"{remote.name}: does not have the publisher's checksum"):
        download(remote, tmp_path)
    assert path.exists() and not server.downloads


def test_a_missing_file_a_dead_server_and_a_small_disk_stop_before_any_download(server, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match=r"has only 1\.00kB free"):
        list_downloads.run(tmp_path / "list", ["scenes"], server.url, str(tmp_path))
    del server.files[archives.SCENES]
    with pytest.raises(InputError, match=r"lacks 'dcase_synth\.zip'"):
        list_files(server.url, archives.RECORDS["scenes"])
    with serving({}) as closed:
        pass
    with pytest.raises(InputError, match="gave no list of files"):
        list_files(closed.url, archives.RECORDS["scenes"])


def test_the_bank_follows_the_official_split_and_filters(tmp_path):
    held_out = {"foreground/Dog/1", "foreground/Frying_nOff/1", "background/sins/1", "background/tut-scenes-2017-dev/2"}
    folders = {path.rpartition("/")[0] for path in held_out}
    trained_on = {f"{folder}/{number}" for folder in folders for number in range(3)} - held_out
    bank = laid_out("bank", tmp_path)
    assert names(bank / "validation") == {f"{path}.wav" for path in (*held_out, "non_target/Tick/12")} | TABLE
    assert names(bank / "train") == {f"{path}.wav" for path in (*trained_on, "non_target/Tick/10")} | TABLE
    assert names(laid_out("non_targets", tmp_path)) == {"audio/13.wav"}


def test_non_targets_are_drawn_by_their_co_occurrence(tmp_path):
    bank = laid_out("bank", tmp_path)
    shutil.copytree(bank / "train/non_target/Tick", bank / "train/non_target/Wind")
    split = BankSplit.open(bank, "train")
    random = np.random.default_rng(0)
    scenes = [draw_classes(split, "desed", random) for _ in range(1000)]
    for first, expected in (("Dog", {"Dog": 0.2, "Tick": 0.6, "Wind": 0.2}), ("Frying", {"Frying": 0.5, "Tick": 0.5})):
        counts = Counter(label for scene in scenes if scene[0] == first for label in scene[1:])
        assert {label: count / counts.total() for label, count in counts.items()} == pytest.approx(expected, abs=0.03)


def test_nothing_is_unpacked_outside_the_folder(tmp_path):
    clips = "audio/eval/public"
    name = archives.PUBLIC_EVALUATION
    members = {f"{clips}/good.wav": wav(), "metadata/eval/public.tsv": b"", f"{clips}/link.wav": tmp_path / name}
    members |= {f"{clips}/../../../up.wav": b"x", f"../../{clips}/up.wav": b"x", f"{tmp_path}/{clips}/root.wav": b"x"}
    laid_out("public_evaluation", tmp_path, {name: packed(name, members)})
    inside = ("labels.tsv", "audio/good.wav", "audio/up.wav", "audio/root.wav")
    assert names(tmp_path) == {name, *(f"a/out/{path}" for path in inside)}
    with pytest.raises(InputError, match=f"{name}: has no file like audio/eval/public"):
        laid_out("public_evaluation", tmp_path, {name: packed(name, {"other.wav": b""})})


def test_a_bank_in_the_layout_of_the_2021_recipe_gives_the_same_scenes(tmp_path):
    bank = laid_out("bank", tmp_path)
    official = tmp_path / "copy/audio/train/soundbank"
    for ours, theirs in (("foreground", "fg_target"), ("non_target", "non_target_fg"), ("background", "background")):
        shutil.copytree(bank / "train" / ours, official / theirs)
    shutil.copy(bank / "train/event_cooc.tsv", official)
    recipe = SceneRecipe(24_000, pitch_semitones=0, class_draw="desed")
    ours, theirs = (
        synthesise(BankSplit.open(root, "train"), recipe, 3, root / "scenes") for root in (bank, tmp_path / "copy")
    )
    assert ours.events.equals(theirs.events) and len(ours.events)


def test_the_thesis_preset_fetches_what_it_needs_once(server, tmp_path):
    study = new_study(tmp_path, f"{PARAMS}desed: {{server: '{server.url}'}}\n")
    log = shell(study, f"{SNAKEMAKE} 2>&1")
    assert log.index("to download from") < log.index("DESED_public_eval.tar.gz:")
    assert sorted(name for name, _ in server.downloads) == sorted(set(FILES) - {archives.SCENES})
    results = pd.read_csv(study / "reports/results.csv")
    assert set(results.condition) == {"unfiltered", "non_target"} and set(results.sounds) == {"recorded"}
    shutil.rmtree(study / "data/desed")
    assert "Nothing to be done" in shell(study, SNAKEMAKE)
    server.downloads.clear()
    shell(study, "snakemake --cores 2 data --config 'desed={scenes: official}'")
    assert server.downloads == [(archives.SCENES, 0)]
    (scenes,) = study.glob("data/study/recordings-train-*/labels.tsv")
    assert pd.read_table(scenes).event_label.tolist() == ["Dog", "Frying"]
