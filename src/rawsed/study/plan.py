"""The study's jobs, from its settings."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rawsed.models.architecture import THESIS_RATE
from rawsed.models.names import OWN_MODELS
from rawsed.study.data_plan import plan_data
from rawsed.study.job_graph import Job, JobGraph
from rawsed.study.keys import code_key, digest
from rawsed.study.params import departures
from rawsed.study.settings import Settings

_OWN_FRAME, _MULTISCALE_FRAME = THESIS_RATE // 25, THESIS_RATE // 10
_EXTRA_CLIPS: tuple[list[str], ...] = ([], ["weak"], ["unlabelled"], ["weak"])  # by stage
_VARIANTS = {name: name for name in ("FixThr", "FixGap", "VarThr", "VarGap")}
_AUGMENTED_VARIANTS = {"FixGapAug": "FixGap", "VarGapAug": "VarGap"}


def _recipe(values: dict[str, Any]) -> dict[str, Any]:
    return values | {"steps_per_epoch": None} if values["steps_per_epoch"] == "all" else values


class Plan(JobGraph):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings, self.data = settings, plan_data(self, settings)
        self.runs: list[dict[str, Any]] = []  # what the report and MLflow are told of each run
        for seed in dict.fromkeys(settings.seeds):
            for run in settings.runs:
                if run == "MULTISCALE":
                    self._plan_stages(run, seed)
                elif run in OWN_MODELS:
                    self._plan_own(run, seed)
                else:
                    self._plan_thesis(run, seed)
        # A study is tracked again on another server, and after a move, since MLflow stores absolute paths.
        tracked = self.add(
            "track",
            f"runs-{digest(str(Path.cwd()), os.environ.get('MLFLOW_TRACKING_URI'))}",
            runs=self.runs,
            needs=[self.jobs[run["evaluation"]] for run in self.runs],
        )
        self.add(
            "report",
            "report",
            runs=self.runs,
            settings=settings.model_dump(mode="json")
            | {"synthetic": settings.synthetic, "departures": departures(settings)},
            data={name: job.folder for name, job in self.data.items()},
            run_ids=tracked.output,
            needs=[tracked],
        )

    def _sets(self, *names: str) -> dict[str, Job]:
        return {name: self.data[name] for name in names if name in self.data}

    def _train(self, module: str, name: str, identity: dict[str, Any], /, **arguments: Any) -> Job:
        """Add a training job. `identity` is the run's model, frame, epochs and seed."""
        settings, name = self.settings, f"{name}-s{identity['seed']}"
        scenes = {f"scenes.{key}": str(value) for key, value in settings.scenes if key != "test"}
        sizes = {key: value for key, value in arguments["architecture"].items() if key != "name"}
        tags = {
            "preset": settings.preset,
            "sounds": "synthetic" if settings.synthetic else "recorded",
            "data_version": digest(self.data["train"].output, self.data["validation"].output),
            "code_version": code_key(f"rawsed.study.jobs.{module}"),
        }
        tracking = {"name": name, "params": identity | sizes | arguments["recipe"] | scenes, "tags": tags}
        common = {"threads": settings.training.threads, "seed": identity["seed"], "tracking": tracking}
        trained = self.add(module, name, **arguments, **common, **self._sets("train", "validation"))
        self.runs.append(identity | {"name": name, "folder": trained.folder, "tracking": tracking})
        return trained

    def _evaluate(self, module: str, trained: Job, /, **arguments: Any) -> None:
        self.runs[-1]["evaluation"] = self.add(module, f"{Path(trained.folder).name}/evaluation", **arguments).output

    def _score(self, trained: Job, conditions: Sequence[str]) -> Job:
        cutoff = self.settings.evaluation.cutoff_hz if {"lowpass", "highpass"} & set(conditions) else None
        sets = self._sets("validation", "test", *conditions)
        options = {
            "conditions": conditions,
            "cutoff": cutoff,
            "mixed_precision": self.settings.training.mixed_precision,
        }
        scores = self.add("score", f"{Path(trained.folder).name}/scores", run=trained, **options, **sets)
        self.runs[-1]["scores"] = scores.folder
        return scores

    def _evaluate_as_in_thesis(self, trained: Job) -> None:
        evaluation = self.settings.evaluation
        conditions = sorted({name for name in evaluation.conditions if name != "non_target" or name in self.data})
        rules, scores = evaluation.model_dump(exclude={"conditions", "cutoff_hz"}), self._score(trained, conditions)
        self._evaluate("evaluate", trained, scores=scores, settings=rules, **self._sets("train", "validation", "test"))

    def _plan_thesis(self, run: str, seed: int) -> None:
        training, (model, frame), trained = self.settings.training, run.split("-"), None
        recipe = _recipe(training.model_dump(exclude={"epochs", "continued_epochs", "threads"}))
        architecture = {"name": model, "frame": int(frame), **self.settings.model.model_dump()}
        for epochs in [training.epochs, training.continued_epochs][: 1 + (run in self.settings.continued_runs)]:
            identity = {"model": model, "frame": int(frame), "epochs": epochs, "seed": seed}
            arguments = {"architecture": architecture, "recipe": recipe, "epochs": epochs, "parent": trained}
            trained = self._train("train", f"{model}-f{frame}-e{epochs}", identity, **arguments)
            self._evaluate_as_in_thesis(trained)

    def _plan_own(self, model: str, seed: int) -> None:
        own = self.settings.own_models
        identity = {"model": model, "frame": _OWN_FRAME, "epochs": own.epochs, "seed": seed}
        architecture = {"name": model, "frame": _OWN_FRAME, "channels": own.channels}
        recipe = {"steps_per_epoch": own.steps_per_epoch, "mixed_precision": self.settings.training.mixed_precision}
        name = f"{model}-f{_OWN_FRAME}-e{own.epochs}"
        trained = self._train("train_own", name, identity, architecture=architecture, recipe=recipe, epochs=own.epochs)
        self._evaluate_as_in_thesis(trained)

    def _plan_stages(self, model: str, seed: int) -> None:
        """Each stage is a run of its own. Its `epochs` count those of the stages before it too."""
        options, total, trained = self.settings.multiscale, 0, None
        recipe = _recipe(options.model_dump(include={"steps_per_epoch", "batch_size", "learning_rate"}))
        common = {
            "architecture": {
                "name": model,
                "frame": _MULTISCALE_FRAME,
                **options.model_dump(include={"channels", "dropout"}),
            },
            "recipe": recipe | {"mixed_precision": self.settings.training.mixed_precision},
            "normalise_noise": options.normalise_noise,
        }
        stages = [stage for stage in range(len(options.epochs)) if stage != 2 or "unlabelled" in self.data]
        for stage in stages:
            total += options.epochs[stage]
            identity = {"model": model, "frame": _MULTISCALE_FRAME, "epochs": total, "seed": seed, "stage": stage}
            clips = self._sets(*_EXTRA_CLIPS[stage])
            arguments = {"stage": stage, "epochs": options.epochs[stage], "parent": trained, **common, **clips}
            trained = self._train("train_stage", f"{model}-stage{stage}", identity, **arguments)
            if stage == 0:
                self._evaluate("evaluate_activity", trained, run=trained, test=self.data["test"])
                continue
            variants = {f"stage_{stage}": "VarGap"}
            variants |= _AUGMENTED_VARIANTS if stage == stages[-1] else _VARIANTS if stage == stages[-2] else {}
            long, scores = self.settings.evaluation.long_classes, self._score(trained, ["unfiltered"])
            sets = self._sets("train", "validation", "test")
            self._evaluate("evaluate_variants", trained, scores=scores, variants=variants, long=long, **sets)
