import re
import shutil
from pathlib import Path

import pytest

from rawsed import InputError
from rawsed.study.launching import plan_study
from rawsed.study.params import departures, load_settings
from rawsed.study.plan import Plan
from rawsed.study.settings import Settings
from tests.conftest import ROOT, write_recordings

SHIPPED = (ROOT / "params.yaml").read_text()


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, tmp_path_factory, monkeypatch):
    """The tests share what the planner remembers."""
    monkeypatch.chdir(tmp_path)
    (shared := tmp_path_factory.getbasetemp() / "planner").mkdir(exist_ok=True)
    Path(".work").symlink_to(shared)


def settings(text=SHIPPED, **overrides):
    Path("params.yaml").write_bytes(text.encode())
    return load_settings(Path("params.yaml"), overrides)


def test_the_shipped_file_lists_every_setting_and_changes_nothing():
    assert settings() == settings("") == settings("preset: demo\ntraining:\n")
    for name, field in Settings.model_fields.items():
        section = re.search(rf"^{name}:.*\n(  .*\n)*", SHIPPED, re.MULTILINE)[0]
        assert set(re.findall(r"^  (\w+):", section, re.MULTILINE)) == set(
            getattr(field.annotation, "model_fields", [])
        )


def test_the_thesis_preset(bank):
    audio, labels = write_recordings(Path("test"), 1)
    thesis = settings(
        preset="thesis", sources={"bank": str(bank), "test_audio": str(audio), "test_labels": str(labels)}
    )
    assert (thesis.scenes.train, thesis.scenes.validation, thesis.scenes.class_draw) == (10_000, 1000, "desed")
    assert list(thesis.model.model_dump().values()) == [128, 128, 64, 0.5, "corrected"]
    assert list(thesis.training.model_dump().values())[:5] == [40, 70, "all", 10, 0.001]
    assert not departures(thesis) and "model" in departures(settings())
    assert sum(run.family == "thesis" for run in Plan(thesis).runs.values()) == 14


@pytest.mark.parametrize(
    "text",
    [
        "preset: smoke\ntraining:\n  learning_rate: 1e-05\n",
        "\ufeff# mine\r\n\r\npreset: Smoke\r\ntraining: {learning_rate: 0.00001, epochs: AUTO}\r\n",
        "---\npreset: 'smoke'\ntraining:\n    learning_rate: '1.0e-5'\n    mixed_precision: yes\nmodel:\n",
    ],
)
def test_ordinary_variations_and_edits_win_over_the_preset(text):
    assert settings(text) == settings(preset="smoke", training={"learning_rate": 1e-5})
    assert settings(text).training.learning_rate == 1e-5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("training:\n  learning_rte: auto", "training.learning_rte is not a setting; did you mean learning_rate"),
        ("Preset: smoke", "Preset is not a setting; did you mean preset"),
        ("preset: tiny", "preset should be one of"),
        ("training:\n  learning_rate: 0,001", "training.learning_rate: .*'0,001'"),
        ("training:\n  epochs: true", "training.epochs: should be a number"),
        ("training:\n  epochs: 80", "continued_epochs .70. must be above"),
        ("model:\n  dropout: 0.1\n  dropout: 0.2", "duplicate key"),
        ("model: [", "line"),
        ("runs: [RAW3D-256]", "RAW3D-256"),
        ("runs: [PURE1D-128]", "run PURE1D-128: PURE1D has frames of 64 or 256"),
        ("runs: [LOGX]\ncontinued_runs: [LOGX]", "only runs with the thesis's recipe"),
        ("models: {LOGX: {setting: {}}}", "models.LOGX.setting is not a setting; did you mean settings"),
        ("models: {LOGX: {settings: {units: 0}}}", "run LOGX: LOGX: units"),
        ("models: {LOGX: {settings: {minutes: 1}}}", "run LOGX: a study sets its length by epochs"),
        ("models: {LOGY: {settings: {}}}", "models.LOGY: is not built in"),
        ("preset: custom", "needs sources.bank"),
        ("sources:\n  bank: nowhere", "sources.bank: nowhere does not exist"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError, match=f"(?s)params.yaml.*{message}"):
        Path("params.yaml").write_text(text)
        plan_study(Path("params.yaml"), {})


def redone(before, after):
    """The kinds of job that are new. Trainings count by their recipe."""
    families = {run.folder: run.family for run in after.runs.values()}
    new = [job for output, job in after.jobs.items() if output not in before.jobs]
    return {families[job.folder] if job.rule == "train" else job.module for job in new} - {"track", "report"}


SCORED = {"score", "post_process", "evaluate", "evaluate_variants"}
THESIS = {"thesis", "score", "post_process", "evaluate"}
OWN = {"augmented", "score", "evaluate"}
STAGES = {"multiscale", "score", "post_process", "evaluate_variants", "evaluate_activity"}
TRAINED = THESIS | OWN | STAGES
DRAWN = TRAINED | {"synthesise"}
# A new value for every setting but the preset and sources, and the jobs that it must redo.
CHANGES = {
    "runs": (["LOG2D-256"], set()),
    "continued_runs": (["LOG1D-64"], THESIS),
    "seeds": ([0, 1], TRAINED),
    "models": ({"rawx": {"settings": {"units": 16}}}, OWN),
    "desed.scenes": ("official", set()),
    "desed.archives": ("elsewhere", set()),
    "desed.server": ("http://127.0.0.1", set()),
    "scenes.train": (9, DRAWN - {"augmented"}),
    "scenes.validation": (9, DRAWN),
    "scenes.test": (9, SCORED | {"synthesise", "evaluate_activity"}),
    "scenes.weak": (9, STAGES - {"evaluate_activity"} | {"synthesise"}),
    "scenes.unlabelled": (9, STAGES - {"evaluate_activity"} | {"synthesise"}),
    "scenes.demo_sounds_per_class": (9, DRAWN | {"demo_bank", "prepare"}),
    "scenes.seed": (9, DRAWN | {"demo_bank", "prepare"}),
    "scenes.class_draw": ("desed", DRAWN),
    "scenes.background_lufs": (-40, DRAWN),
    "scenes.snr_db": ([0, 9], DRAWN),
    "scenes.pitch_semitones": (0, DRAWN),
    "scenes.reverb": (0, DRAWN),
    **{f"model.{name}": (48, THESIS) for name in ("bands", "channels", "units")},
    "model.dropout": (0.3, THESIS),
    "model.wiring": ("author", THESIS),
    **{f"training.{name}": (51, THESIS) for name in ("epochs", "continued_epochs", "steps_per_epoch", "batch_size")},
    "training.learning_rate": (0.1, THESIS),
    "training.mixed_precision": (False, TRAINED),
    "training.threads": (2, TRAINED),
    **{f"multiscale.{name}": (48, STAGES) for name in ("channels", "steps_per_epoch", "batch_size")},
    "multiscale.epochs": ([20, 30, 10, 6], STAGES - {"evaluate_activity"}),
    "multiscale.learning_rate": (0.1, STAGES),
    "multiscale.dropout": (0.1, STAGES),
    "multiscale.normalise_noise": (False, STAGES),
    **{f"own_models.{name}": (48, OWN) for name in ("channels", "epochs", "steps_per_epoch")},
    "evaluation.conditions": (["unfiltered"], {"score", "post_process", "evaluate"}),
    "evaluation.cutoff_hz": (900, {"score", "post_process", "evaluate"}),
    "evaluation.long_classes": (["Steam"], {"evaluate", "evaluate_variants", "post_process"}),
    "evaluation.bootstrap_samples": (99, {"evaluate"}),
    "evaluation.exact_psds": (True, {"evaluate"}),
    "evaluation.smoothing_seconds": (0.3, {"evaluate", "post_process"}),
    **{f"evaluation.{name}": (0.3, {"evaluate"}) for name in ("threshold", "collar_seconds")},
    **{f"evaluation.{name}": (0.3, {"evaluate"}) for name in ("offset_share", "segment_seconds")},
}


def test_every_setting_has_a_case():
    values = settings().model_dump(exclude={"preset", "sources"})
    names = [
        [f"{name}.{key}" for key in value] if value and isinstance(value, dict) else [name]
        for name, value in values.items()
    ]
    assert {name for group in names for name in group} == set(CHANGES)


@pytest.mark.parametrize("name", CHANGES)
def test_a_setting_redoes_exactly_what_depends_on_it(name, monkeypatch):
    monkeypatch.setattr("rawsed.study.params.find_spec", bool)
    (value, expected), (section, _, key) = CHANGES[name], name.partition(".")
    before, after = Plan(settings()), Plan(settings(**{section: {key: value} if key else value}))
    assert redone(before, after) == expected
    assert before.outputs("report")[-1] != after.outputs("report")[-1]


def test_where_desed_comes_from_changes_no_result():
    before, moved = (
        Plan(settings(preset="thesis", desed=one)) for one in ({}, {"archives": "a", "server": "http://b"})
    )
    assert redone(before, moved) == {"list_downloads"}
    assert redone(before, Plan(settings(preset="thesis", desed={"scenes": "official"}))) > TRAINED


def test_the_users_files_count_by_content(bank):
    shutil.copytree(bank, "bank")

    def plan():
        return Plan(settings(preset="custom", sources={"bank": "bank"}))

    before, sound = plan(), Path("bank/eval/foreground/Bell/000.flac")
    sound.touch()
    assert not redone(before, plan())
    sound.write_bytes(sound.read_bytes()[::-1])
    assert redone(before, plan()) == SCORED | {"synthesise", "evaluate_activity"}
