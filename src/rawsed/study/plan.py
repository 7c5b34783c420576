"""The study's jobs, from its settings."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rawsed.errors import InputError
from rawsed.files import digest
from rawsed.report.planned_run import PlannedRun
from rawsed.source_code import versions
from rawsed.source_code.key import Code
from rawsed.study.checked_runs import CheckedRun, check_run
from rawsed.study.data_plan import DataPlan
from rawsed.study.job_graph import Job, JobGraph, Unkeyed
from rawsed.study.keys import mixing_code
from rawsed.study.params import departures
from rawsed.study.settings import Settings

_CLIPS_BY_STAGE: dict[int, list[str]] = {0: [], 1: ["weak"], 2: ["unlabelled"], 3: ["weak"]}
_VARIANTS = {name: name for name in ("FixThr", "FixGap", "VarThr", "VarGap")}
_AUGMENTED_VARIANTS = {"FixGapAug": "FixGap", "VarGapAug": "VarGap"}


class Plan(JobGraph):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        checked_runs = {run: check_run(run, settings) for run in settings.runs}
        data = DataPlan(self, settings, with_clips=any(checked.takes_clips for checked in checked_runs.values()))
        self.data = data.sets
        self.bank = data.training_bank
        self.runs: dict[str, PlannedRun] = {}
        for seed in settings.seeds:
            for run, checked in checked_runs.items():
                if checked.family == "multiscale":
                    self._plan_stages(checked, seed)
                else:
                    self._plan_detector(checked, seed, continued=self._is_continued(run, checked))
        self._plan_report()

    def _is_continued(self, run: str, checked: CheckedRun) -> bool:
        names = {run, f"{checked.spec['name']}-{checked.spec['frame']}"}
        if names.isdisjoint(self.settings.continued_runs):
            return False
        if checked.family != "thesis":
            raise InputError(f"continued_runs: only runs with the thesis's recipe can be continued, not {run}")
        if (longer := self.settings.training.continued_epochs) <= (epochs := checked.recipe["epochs"]):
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

    def _tracking(self, run: PlannedRun, checked: CheckedRun, data_version: str, code: list[Code]) -> dict[str, Any]:
        """The run's name, parameters and tags in MLflow."""
        identity = {name: getattr(run, name) for name in ("model", "frame", "epochs", "seed", "stage")}
        sizes = {name: value for name, value in checked.spec.items() if name != "name"}
        scenes = {f"scenes.{name}": str(value) for name, value in self.settings.scenes if name != "test"}
        tags = {
            "preset": self.settings.preset,
            "sounds": "synthetic" if self.settings.synthetic else "recorded",
            "data_version": data_version,
            "code_version": digest(versions.FIT, [part.key for part in code]),
        }
        params = sizes | checked.recipe | {"recipe": checked.family} | identity | scenes
        return {"name": run.name, "params": params, "tags": tags}

    def _train(
        self, checked: CheckedRun, seed: int, epochs: int, stage: int | None, **inputs: Any
    ) -> tuple[PlannedRun, Job]:
        """`inputs` are the further sets that it learns from, and the run that it `continues` or has as its `start`."""
        model = checked.spec["name"]
        frame = checked.spec["frame"]
        entry = self.settings.entry(model)
        name = f"{model}-f{frame}-e{epochs}-s{seed}" if stage is None else f"{model}-stage{stage}-s{seed}"
        run = PlannedRun(name, model, frame, epochs, seed, stage, checked.family, checked.partners, entry.code)
        code = [checked.code]
        data = self._sets("train", "validation")
        if checked.mixes_scenes and self.bank:
            code.append(mixing_code())
            data = {"bank": self.bank, **self._sets("validation")}
        run.tracking = self._tracking(run, checked, self.version_of(*data.values()), code)
        job = self.add(
            "train",
            name,
            uses=code,
            code=Unkeyed(entry.code),
            spec=checked.spec,
            recipe_name=entry.recipe,
            recipe=checked.recipe,
            seed=seed,
            threads=self.settings.training.threads,
            tracking=Unkeyed(run.tracking),
            **data,
            **inputs,
        )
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
            mixed_precision=trained.arguments["recipe"]["mixed_precision"],
            **self._sets("validation", "test", *conditions),
        )
        run.scores = scores.folder
        return scores

    def _evaluate(self, module: str, planned: PlannedRun, /, **arguments: Any) -> None:
        planned.evaluation = self.add(module, f"{Path(planned.folder).name}/evaluation", **arguments).output

    def _post_process(self, trained: Job, **arguments: Any) -> None:
        """Give the model file the post-processing that `evaluation` sets, without training again."""
        self.add("post_process", f"{trained.name}/.settings", **arguments)

    def _plan_detector(self, checked: CheckedRun, seed: int, continued: bool) -> None:
        evaluation = self.settings.evaluation
        conditions = sorted({name for name in evaluation.conditions if name != "non_target" or name in self.data})
        scoring = evaluation.model_dump(exclude={"conditions", "cutoff_hz", "smoothing_seconds", "threshold"})
        as_in_thesis = checked.family == "thesis"
        block_means = evaluation.model_dump(include={"smoothing_seconds", "threshold"}) if as_in_thesis else None
        lengths = [checked.recipe["epochs"], *([self.settings.training.continued_epochs] if continued else [])]
        earlier: dict[str, Job] = {}
        for epochs in lengths:
            recipe = checked.recipe | {"epochs": epochs} | ({"post_processing": "none"} if as_in_thesis else {})
            run, trained = self._train(replace(checked, recipe=recipe), seed, epochs, None, **earlier)
            earlier = {"continues": trained}
            scores = self._score(run, trained, conditions)
            sets = self._sets("train", "validation", "test")
            self._evaluate("evaluate", run, scores=scores, settings=scoring, block_means=block_means, **sets)
            if as_in_thesis:
                self._post_process(trained, scores=scores, smoothing_seconds=evaluation.smoothing_seconds)

    def _plan_stages(self, checked: CheckedRun, seed: int) -> None:
        """Each stage is a run of its own."""
        long = self.settings.evaluation.long_classes
        lengths = {int(stage): epochs for stage, epochs in checked.recipe["stages"].items()}
        stages = [stage for stage in sorted(lengths) if stage != 2 or "unlabelled" in self.data]
        earlier: dict[str, Job] = {}
        for count, stage in enumerate(stages, 1):
            recipe = checked.recipe | {"stages": {str(stage): lengths[stage]}, "post_processing": "none"}
            total = sum(lengths[done] for done in stages[:count])
            clips = self._sets(*_CLIPS_BY_STAGE[stage])
            run, trained = self._train(replace(checked, recipe=recipe), seed, total, stage, **clips, **earlier)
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
