"""Which edits retrain which runs."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from rawsed.source_code.imports import PACKAGE
from rawsed.source_code.key import code_used_by, key_of
from rawsed.source_code.meaning import meaning
from tests.conftest import write_recordings

PLAN = """import json, sys
from pathlib import Path
from rawsed.study.launching import plan_study
plans = [plan_study(Path(file), {}) for file in sys.argv[1:]]
print(json.dumps([{run.folder: run.model for run in plan.runs.values()} for plan in plans]))
"""
FEW = "runs: [LOG2D, RAW2D, PURE1D, MULTISCALE, LOGX, RAWX]\ncontinued_runs: [LOG2D]\n"
EVERY_MODEL = {"LOG2D", "RAW2D", "PURE1D", "MULTISCALE", "LOGX", "RAWX"}
RECORDINGS = "{train_audio: recordings, train_labels: labels.tsv, test_audio: recordings, test_labels: labels.tsv}"


def python(folder, code, *arguments):
    """With the folder's own copy of rawsed, if any. No bytecode is kept, since it can outlive a quick edit."""
    environment = os.environ | {"PYTHONPATH": str(folder / "packages"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", code, *arguments]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


class Planner:
    """Plans each of the folder's studies, and tells which models have new runs since the last time."""

    def __init__(self, folder):
        self.folder = folder
        self.studies = sorted(file.name for file in folder.glob("*.yaml"))
        self.plans = python(folder, PLAN, *self.studies)

    def retrained(self):
        before = self.plans
        self.plans = python(self.folder, PLAN, *self.studies)
        return [{new[run] for run in new.keys() - old.keys()} for old, new in zip(before, self.plans, strict=True)]


def copy_package(folder):
    return shutil.copytree(PACKAGE, folder / "packages/rawsed", ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """A copy of rawsed, and the planner of a study on a bank and of one on recordings."""
    folder = tmp_path_factory.mktemp("ours")
    write_recordings(folder, 2)
    (folder / "bank.yaml").write_text(f"preset: smoke\n{FEW}")
    (folder / "recordings.yaml").write_text(f"preset: smoke\n{FEW}sources: {RECORDINGS}\n")
    return copy_package(folder), Planner(folder)


def test_messages_hints_label_readers_the_report_and_new_models_retrain_nothing(ours):
    package, planner = ours
    edit(package / "scenes/mixer.py", "is silent, so it cannot be an event", "holds only silence")
    edit(package / "models/catalogue/pure1d.py", "PURE1D has frames of", "PURE1D needs frames of")
    edit(package / "models/lar.py", "taps: tuple[int, ...]", "taps: Sequence[int]")
    edit(package / "models/lar.py", "import torch\n", "from collections.abc import Sequence\n\nimport torch\n")
    edit(package / "datasets/segments.py", "self.spec = spec", "self.spec: ModelSpec = spec  # a comment")
    edit(package / "labels/praat.py", "\ndef ", "\nANOTHER_FORMAT = 1\n\n\ndef ")
    edit(package / "labels/reading.py", "\ndef ", "\nANOTHER_FORMAT = 1\n\n\ndef ")
    edit(package / "report/figures.py", "= 400", "= 500")
    edit(package / "report/page.html", "<h1>", "<h1>Well? ")
    newcomer = (package / "models/catalogue/raw2d.py").read_text().replace('"RAW2D"', '"RAW2D_NEW"')
    (package / "models/catalogue/raw2d_new.py").write_text(newcomer)
    edit(planner.folder / "bank.yaml", "runs: [", "runs: [RAW2D_NEW, ")
    assert planner.retrained() == [{"RAW2D_NEW"}, set()]
    edit(planner.folder / "bank.yaml", "runs: [RAW2D_NEW, ", "runs: [")


@pytest.mark.parametrize(
    ("file", "old", "new", "on_a_bank", "on_recordings"),
    [
        ("models/catalogue/logx.py", "= 512", "= 1024", {"LOGX"}, {"LOGX"}),
        ("kernels/filterbank.py", "\ndef ", "\nX = 1\n\n\ndef ", {"RAW2D"}, {"RAW2D"}),
        ("training/recipes/augmented.py", "= 0.03", "= 0.04", {"LOGX", "RAWX"}, {"LOGX", "RAWX"}),
        ("training/recipes/thesis.py", "steps // 5", "steps // 4", *[{"LOG2D", "RAW2D", "PURE1D"}] * 2),
        ("scenes/mixer.py", "= 0.999", "= 0.9", EVERY_MODEL, set()),
        ("datasets/decoys.py", "= 64", "= 32", {"LOGX", "RAWX"}, {"LOGX", "RAWX"}),
        ("source_code/versions.py", "LABELS = ", "LABELS = 1 + ", set(), EVERY_MODEL),
    ],
)
def test_code_retrains_the_runs_that_use_it(ours, file, old, new, on_a_bank, on_recordings):
    package, planner = ours
    edit(package / file, old, new)
    assert planner.retrained() == [on_a_bank, on_recordings]


MINE = """import importlib
from pathlib import Path

import numpy as np
import rawsed
from safetensors.torch import load_file
from torch import nn

from .front import GAIN


class Net(nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.frame = spec.frame
        self.dense = nn.Linear(spec.frame, spec.classes)
        self.offset = float(np.loadtxt(Path("tables", "offset")))
        self.offset += float(load_file(Path("tables") / "more.safetensors")["offset"])
        self.scale = importlib.import_module("by" + "_name").SCALE

    def forward(self, waveforms):
        if self.training:
            from toolbox.noise import noisy

            waveforms = noisy(waveforms)
        return self.dense(GAIN * self.scale * waveforms.unflatten(1, (-1, self.frame))) + self.offset


rawsed.register_model("MINE", weights="start.safetensors")(Net)
"""


def test_a_users_code_and_files_count_however_they_are_reached(tmp_path):
    files = {
        "models/mine.py": MINE,
        "models/front.py": "GAIN = 1",
        "models/unused.py": "UNUSED = 1",
        "packages/toolbox/__init__.py": "",
        "packages/toolbox/noise.py": "def noisy(x): return x + 1",
        "packages/by_name.py": "SCALE = 1",
        "tables/offset": "1",
        "params.yaml": "preset: smoke\nruns: [MINE]\nmodels: {MINE: {code: models/mine.py}}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    save_file({"dense.bias": torch.zeros(10)}, tmp_path / "models/start.safetensors")
    save_file({"offset": torch.zeros(1)}, tmp_path / "tables/more.safetensors")
    planner = Planner(tmp_path)
    edit(tmp_path / "models/unused.py", "1", "2")
    edit(tmp_path / "models/front.py", "GAIN = 1", '"""The gain."""\nGAIN: float = 1  # for now\nprint("loaded")')
    assert planner.retrained() == [set()]
    (code,) = (json.loads(file.read_text())["checked"]["code"] for file in tmp_path.glob(".work/models/*"))
    assert str(tmp_path / "tables/more.safetensors") in code["files"]
    for name in ("models/front.py", "packages/toolbox/noise.py", "packages/by_name.py", "tables/offset"):
        before = key_of(code["files"])
        edit(tmp_path / name, "1", "2")
        assert key_of(code["files"]) != before, name
    assert planner.retrained() == [{"MINE"}]
    save_file({"dense.bias": torch.ones(10)}, tmp_path / "models/start.safetensors")
    assert planner.retrained() == [{"MINE"}]


def test_a_key_does_not_depend_on_where_the_code_is_kept(tmp_path):
    for folder in (tmp_path / "here", tmp_path / "there"):
        folder.mkdir()
        (folder / "model.py").write_text("import numpy\nfrom . import part\nTABLE = 'table.csv'")
        (folder / "part.py").write_text("X = 1")
        (folder / "table.csv").write_text("1")
    here, there = (code_used_by([tmp_path / name / "model.py"]) for name in ("here", "there"))
    assert here.key == there.key and [Path(file).name for file in here.files] == ["model.py", "part.py", "table.csv"]


TEMPLATE = """{imports}
def gain(level{hint}, scale{hint}={value!r}){result}:
    {text!r}
    if level < 0:
        raise ValueError({text!r})
    warnings.warn({text!r})
    total{hint} = level * scale
    return total
"""


@given(st.text(), st.booleans(), st.integers(0, 3), st.integers(0, 3))
def test_only_what_the_code_computes_is_its_meaning(text, hinted, value, other):
    def meant(text, hinted, value):
        hints = ("from typing import Any", ": Any", " -> Any") if hinted else ("", "", "")
        source = TEMPLATE.format(imports=hints[0], hint=hints[1], result=hints[2], text=text, value=value)
        return ast.unparse(meaning(source.encode()))

    assert (meant(text, hinted, value) == meant("", False, other)) == (value == other)


RECTIFY = """import torch
from rawsed.kernels.pointwise import Rectify
print(Rectify.apply(torch.full((1, 1, 1, 16), 3.0), torch.tensor([[2.0] * 16, [1.0] * 16])).max().item())
"""


def test_numba_compiles_again_after_an_edit_to_a_file_that_kernels_inline(tmp_path):
    package = copy_package(tmp_path)
    assert python(tmp_path, RECTIFY) == 3 * 2 + 1
    assert list(package.glob("kernels/__pycache__/*.nbc")), "the machine code should be cached"
    with (package / "kernels/simd.py").open("a") as source:
        source.write('\n\n@njit(inline="always")\ndef fma(a, b, c):\n    return a * b\n')
    assert python(tmp_path, RECTIFY) == 3 * 2
