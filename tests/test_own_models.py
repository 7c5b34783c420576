"""Users' own models, in the study, the commands and Python."""

import json
import re
import sys
from dataclasses import dataclass

import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import rawsed
from rawsed.study.launching import plan_study
from tests.conftest import ROOT, write_recordings
from tests.studies import SNAKEMAKE, contents, mlflow_runs, new_study, opened, shell, with_released_study

MANUAL = (ROOT / "docs/own-models.md").read_text()
PLAIN = """import torch
from torch import nn

import rawsed
from rawsed.training.recipes.augmented import AugmentedRecipe


class Gentle(AugmentedRecipe):
    learning_rate: float = 1e-4
    mixed_precision: bool = False


@rawsed.register_model("RAW_PLAIN", recipe=Gentle, baseline="LOG2D")
class Plain(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.frame = spec.frame
        self.body = nn.Sequential(nn.Linear(spec.frame, 8).requires_grad_(False), nn.Linear(8, spec.classes))

    def forward(self, waveforms):
        return self.body(waveforms.unflatten(1, (-1, self.frame)))
"""


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The manual's example at the smoke preset's size, and a plain model from a package, in an old study's folder."""
    params = example("yaml").replace("preset: demo", "preset: smoke").replace("runs: [L", "runs: [RAW_PLAIN, L")
    folder = new_study(
        with_released_study(tmp_path_factory.mktemp("own")), f"{params}  raw_plain: {{code: my_package.plain}}\n"
    )
    (folder / "sinc.py").write_text(example("python"))
    (folder / "my_package").mkdir()
    (folder / "my_package/plain.py").write_text(PLAIN)
    with (folder / "params.yaml").open("a") as file:
        file.write("evaluation: {conditions: [unfiltered]}\n")
    shell(folder, SNAKEMAKE.replace("all", "experiments"))
    (facts,) = folder.glob("runs/SINC2D-*/facts.json")
    facts.write_text(json.dumps(json.loads(facts.read_text()) | {"numpy": "0.1"}))  # as if from another machine
    shell(folder, SNAKEMAKE)
    return folder


def test_the_runs_of_an_earlier_release_are_kept(study, tmp_path):
    assert contents(with_released_study(tmp_path), "runs/**/*.*").items() < contents(study, "runs/**/*.*").items()
    assert {"LOG1D-f256-e3-s0", "SINC2D-f256-e2-s0"} < set(mlflow_runs(study)[1])


def test_the_manuals_model_is_trained_compared_and_drawn(study):
    pairs = pd.read_csv(study / "reports/tables/comparisons.csv")
    assert {
        ("Raw against log-mel", "SINC2D-f256-e2 minus LOG2D-f256-e2"),
        ("Against its baseline", "RAW_PLAIN-f960-e2 minus LOG2D-f256-e2"),
    } < set(zip(pairs.question, pairs.pair, strict=True))
    assert pd.read_csv(study / "reports/tables/table_5.4.csv").model.tolist() == ["LOG2D", "SINC2D"]
    assert pd.read_csv(study / "reports/tables/own_models.csv").model.tolist() == ["RAW_PLAIN"]
    assert pd.read_csv(study / "reports/filters/SINC2D-f256-e2-s0_sinc.tsv", sep="\t", header=None).shape == (16, 101)
    with opened(study / "reports/report.html") as page:
        assert page.locator(".verdict").count() == 1
        assert "SINC2D-f256-e2-s0: frequency responses" in page.inner_text("body")


def test_a_users_recipe_keeps_what_it_declares_and_inherits_the_rest(study):
    run = mlflow_runs(study)[1]["RAW_PLAIN-f960-e2-s0"].data
    assert (run.params["learning_rate"], run.params["steps_per_epoch"]) == ("0.0001", "1")
    assert (run.tags["precision"], run.tags["torch"].split("+")[0]) == ("float32", torch.__version__.split("+")[0])


def test_the_report_says_when_runs_were_not_trained_alike(study):
    with opened(study / "reports/report.html") as page:
        said = page.inner_text("#differences")
    assert "0.1 for SINC2D-f256-e2-s0" in said and "torch" not in said


def test_the_manuals_commands_work_and_a_model_file_imports_nothing_by_itself(study):
    write_recordings(study, 3)
    train, detect, export = example("sh").replace("new_recordings", "recordings").splitlines()
    assert "by the thesis recipe" in shell(study, f"{train} --epochs 1 --width 16 --settings bands=16")
    assert "in 3 recordings" in shell(study, detect)
    assert "Wrote sinc.onnx" in shell(study, export)
    (study / "SINC2D.py").write_text("raise SystemExit('imported')")
    said = shell(study, detect.replace("--code sinc.py", ""), status=1)
    assert "sinc.model: unknown model 'SINC2D'" in said and "--code" in said


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("taps: 101", "tap: 101"), "tap is no setting of SINC2D or its recipe, which have .*taps"),
        (("import torch\n", "import torch\nimport absent\n"), r"sinc.py: ModuleNotFoundError.*sinc.py, line 4"),
        (("bands.abs(), self.frame", "bands.abs(), 2 * self.frame"), r"should map .* to \(2, 160, 10\) logits"),
    ],
)
def test_a_mistake_in_a_model_stops_the_study_before_any_job(change, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sinc.py").write_text(example("python").replace(*change))
    (tmp_path / "params.yaml").write_text(example("yaml").replace(*change))
    with pytest.raises(rawsed.InputError, match=f"params.yaml: run SINC2D-256: .*{message}"):
        plan_study(tmp_path / "params.yaml", {})


@dataclass
class Width:
    hidden: int = 4


class Tied(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.frame = spec.frame
        self.body = nn.Linear(spec.frame, spec.settings.hidden).requires_grad_(False)
        self.again = self.body
        self.head = nn.Linear(spec.settings.hidden, spec.classes)

    def forward(self, waveforms):
        return self.head(self.again(waveforms.unflatten(1, (-1, self.frame))))


def test_frozen_starting_weights_stay_and_the_model_file_needs_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audio, labels = write_recordings(tmp_path, 3)
    start = torch.full((6, 320), 0.25)
    save_file({"body.weight": start}, "start.safetensors")
    rawsed.register_model("tied", settings=Width, weights=tmp_path / "start.safetensors")(Tied)
    rawsed.train(audio=audio, labels=labels, model="TIED", frame=320, epochs=1, settings={"hidden": 6}, out="a.model")
    (tmp_path / "start.safetensors").unlink()
    assert torch.equal(rawsed.load("a.model").network.body.weight, start)


def test_names_are_checked_and_never_imported():
    for name, cause in (("LOGX", "is built in"), ("a-b", "letters, digits and underscores")):
        with pytest.raises(rawsed.InputError, match=cause):
            rawsed.register_model(name)(Tied)
    with pytest.raises(rawsed.InputError, match="unknown model"):
        rawsed.build_model("this")
    assert "this" not in sys.modules
