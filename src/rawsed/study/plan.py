"""The study's jobs, from its settings."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from rawsed.errors import InputError
from rawsed.files import digest
from rawsed.source_code import versions
from rawsed.study.data_plan import DataPlan
from rawsed.study.entrants import Entrant, entrant
from rawsed.study.job_graph import Job, JobGraph, Unkeyed
from rawsed.study.keys import mixing_code
from rawsed.study.params import departures
from rawsed.study.settings import Settings

_CLIPS_BY_STAGE: dict[int, list[str]] = {0: [], 1: ["weak"], 2: ["unlabelled"], 3: ["weak"]}
_VARIANTS = {name: name for name in ("FixThr", "FixGap", "VarThr", "VarGap")}
_AUGMENTED_VARIANTS = {"FixGapAug": "FixGap", "VarGapAug": "VarGap"}


@dataclass
class PlannedRun:
    """What the report and MLflow are told of a run. `report.results.Run` has the same fields."""

    name: str
    model: str
    frame: int
    epochs: int  # with those of the runs that it goes on from
    seed: int
    stage: int | None
    family: str
    partners: dict[str, str]
    code: str | None
    tracking: dict[str, Any]
    folder: str = ""
    scores: str | None = None
    evaluation: str = ""


class Plan(JobGraph):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        entrants = {run: entrant(run, settings) for run in settings.runs}
        data = DataPlan(self, settings, with_clips=any(one.takes_clips for one in entrants.values()))
        self.data = data.sets
        self.bank = data.training_bank
        self.runs: dict[str, PlannedRun] = {}
        for seed in settings.seeds:
            for run, one in entrants.items():
                if one.family == "multiscale":
                    self._plan_stages(one, seed)
                else:
                    self._plan_detector(one, seed, continued=self._is_continued(run, one))
        self._plan_report()

    def _is_continued(self, run: str, one: Entrant) -> bool:
        names = {run, f"{one.spec['name']}-{one.spec['frame']}"}
        if names.isdisjoint(self.settings.continued_runs):
            return False
        if one.family != "thesis":
            raise InputError(f"continued_runs: only runs with the thesis's recipe can be continued, not {run}")
        if (longer := self.settings.training.continued_epochs) <= (epochs := one.recipe["epochs"]):
            raise InputError(f"training.continued_epochs ({longer}) must be above the epochs of {run} ({epochs})")
        return True

    def _plan_report(self) -> None:
        settings = self.settings
        runs = [asdict(run) for run in self.runs.values()]
        # A study is tracked again on another server, and after a move, since MLflow stores absolute paths.
        store = digest(str(Path.cwd()), os.environ.get("MLFLOW_TRACKING_URI"))
        results = [job for job in self.jobs.values() if job.rule in ("evaluate", "post_process")]
        tracked = self.add("track", f"runs-{store}", runs=runs, after=results)
        shown = settings.model_dump(mode="json") | {"synthetic": settings.synthetic, "departures": departures(settings)}
        data = {name: job.folder for name, job in self.data.items()}
        self.add("report", "report", runs=runs, settings=shown, data=data, run_ids=tracked.output, after=[tracked])

    def _sets(self, *names: str) -> dict[str, Any]:
        return {name: self.data[name] for name in names if name in self.data}

    def _train(self, one: Entrant, seed: int, epochs: int, stage: int | None, **inputs: Any) -> tuple[PlannedRun, Job]:
        """`inputs` are the further sets that it learns from, and the run that it `continues` or has as its `start`."""
        model = one.spec["name"]
        identity = {"model": model, "frame": one.spec["frame"], "epochs": epochs, "seed": seed, "stage": stage}
        name = f"{model}-f{one.spec['frame']}-e{epochs}-s{seed}" if stage is None else f"{model}-stage{stage}-s{seed}"
        code = [one.code]
        data: dict[str, Any] = self._sets("train", "validation")
        if one.mixes_scenes and self.bank:
            data = {"bank": self.bank, **self._sets("validation")}
            code.append(mixing_code())
        tags = {
            "preset": self.settings.preset,
            "sounds": "synthetic" if self.settings.synthetic else "recorded",
            "data_version": self.version_of(*data.values()),
            "code_version": digest(versions.FIT, [part.key for part in code]),
        }
        scenes = {f"scenes.{key}": str(value) for key, value in self.settings.scenes if key != "test"}
        params = one.spec | one.recipe | {"recipe": one.family} | identity | scenes
        params = {key: value for key, value in params.items() if key != "name"}
        tracking = {"name": name, "params": params, "tags": tags}
        entry = self.settings.entry(model)
        job = self.add(
            "train",
            name,
            uses=code,
            code=Unkeyed(entry.code),
            spec=one.spec,
            recipe_name=entry.recipe,
            recipe=one.recipe,
            seed=seed,
            threads=self.settings.training.threads,
            tracking=Unkeyed(tracking),
            **data,
            **inputs,
        )
        run = PlannedRun(name, **identity, family=one.family, partners=one.partners, code=entry.code, tracking=tracking)
        run.folder = job.folder
        return self.runs.setdefault(name, run), job

    def _score(self, run: PlannedRun, trained: Job, conditions: Sequence[str]) -> Job:
        is_filtered = {"lowpass", "highpass"} & set(conditions)
        scores = self.add(
            "score",
            f"{trained.name}/scores",
            uses=trained.code,
            code=Unkeyed(run.code),
            run=trained,
            conditions=conditions,
            cutoff=self.settings.evaluation.cutoff_hz if is_filtered else None,
            mixed_precision=self.settings.training.mixed_precision,
            **self._sets("validation", "test", *conditions),
        )
        run.scores = scores.folder
        return scores

    def _evaluate(self, module: str, planned: PlannedRun, /, **arguments: Any) -> None:
        planned.evaluation = self.add(module, f"{Path(planned.folder).name}/evaluation", **arguments).output

    def _post_process(self, trained: Job, **arguments: Any) -> None:
        """Give the model file the post-processing that `evaluation` sets, without training again."""
        self.add("post_process", f"{trained.name}/.settings", **arguments)

    def _plan_detector(self, one: Entrant, seed: int, continued: bool) -> None:
        evaluation = self.settings.evaluation
        conditions = sorted({name for name in evaluation.conditions if name != "non_target" or name in self.data})
        scoring = evaluation.model_dump(exclude={"conditions", "cutoff_hz", "smoothing_seconds", "threshold"})
        as_in_thesis = one.family == "thesis"
        block_means = evaluation.model_dump(include={"smoothing_seconds", "threshold"}) if as_in_thesis else None
        lengths = [one.recipe["epochs"], *([self.settings.training.continued_epochs] if continued else [])]
        earlier: dict[str, Job] = {}
        for epochs in lengths:
            recipe = one.recipe | {"epochs": epochs} | ({"post_processing": "none"} if as_in_thesis else {})
            run, trained = self._train(replace(one, recipe=recipe), seed, epochs, None, **earlier)
            earlier = {"continues": trained}
            scores = self._score(run, trained, conditions)
            sets = self._sets("train", "validation", "test")
            self._evaluate("evaluate", run, scores=scores, settings=scoring, block_means=block_means, **sets)
            if as_in_thesis:
                self._post_process(trained, scores=scores, smoothing_seconds=evaluation.smoothing_seconds)

    def _plan_stages(self, one: Entrant, seed: int) -> None:
        """Each stage is a run of its own."""
        long = self.settings.evaluation.long_classes
        lengths = {int(stage): epochs for stage, epochs in one.recipe["stages"].items()}
        stages = [stage for stage in sorted(lengths) if stage != 2 or "unlabelled" in self.data]
        earlier: dict[str, Job] = {}
        for count, stage in enumerate(stages, 1):
            recipe = one.recipe | {"stages": {str(stage): lengths[stage]}, "post_processing": "none"}
            total = sum(lengths[done] for done in stages[:count])
            clips = self._sets(*_CLIPS_BY_STAGE[stage])
            run, trained = self._train(replace(one, recipe=recipe), seed, total, stage, **clips, **earlier)
            earlier = {"start": trained}
            if stage == 0:
                options = {"uses": trained.code, "code": Unkeyed(run.code), "test": self.data["test"]}
                self._evaluate("evaluate_activity", run, run=trained, **options)
                continue
            variants = {f"stage_{stage}": "VarGap"}
            variants |= {len(stages): _AUGMENTED_VARIANTS, len(stages) - 1: _VARIANTS}.get(count, {})
            scores = self._score(run, trained, ["unfiltered"])
            sets = self._sets("train", "validation", "test")
            self._evaluate("evaluate_variants", run, scores=scores, variants=variants, long=long, **sets)
            self._post_process(trained, scores=scores, long=long, **self._sets("train", "validation"))
