"""The jobs that make the study's data sets."""

from pathlib import Path
from typing import Any

from rawsed.models.spec import DEFAULT_RATE
from rawsed.scenes.bank_layout import role_folder, split_folder
from rawsed.study.job_graph import Input, Job, JobGraph, users_files
from rawsed.study.settings import Settings

_BANK_SPLITS = ["train", "validation", "eval"]
_COUNTS = {"train", "validation", "test", "weak", "unlabelled", "demo_sounds_per_class"}


def _files(path: str | None) -> Input | None:
    return users_files(Path(path).expanduser()) if path else None


def _plan_downloads(graph: JobGraph, settings: Settings) -> dict[str, Job]:
    """Those of DESED's sets that the thesis preset needs and `sources` does not name."""
    sources = settings.sources
    names = []
    if not (sources.bank or sources.train_audio):
        names.append("bank" if settings.desed.scenes == "synthesised" else "scenes")
        names += ["non_targets"] if "non_target" in settings.evaluation.conditions and not sources.non_target else []
    names += [] if sources.test_audio else ["public_evaluation"]
    if settings.preset != "thesis" or not names:
        return {}
    archives = Path(settings.desed.archives).expanduser().as_posix()
    listing = graph.add("list_downloads", "desed", sets=names, server=settings.desed.server, archives=archives)
    # A published record never changes, so it does not matter where it came from or where it is kept.
    places: dict[str, Any] = {
        "listing": Input(listing.output, "published", listing),
        "archives": Input(archives, "published"),
    }
    return {name: graph.add("fetch", name, name=name, **places) for name in names}


class DataPlan:
    """`sets` has train, validation and test, and those of non_target, weak and unlabelled that are used."""

    def __init__(self, graph: JobGraph, settings: Settings, with_clips: bool) -> None:
        self.graph = graph
        self.sources = settings.sources
        self.scenes = settings.scenes
        self.fetched = _plan_downloads(graph, settings)
        self.own_bank = Path(self.sources.bank).expanduser() if self.sources.bank else None
        self.made_bank = self.fetched.get("bank")
        if settings.synthetic:
            count = self.scenes.demo_sounds_per_class
            self.made_bank = graph.add("demo_bank", "demo", sounds_per_class=count, seed=self.scenes.seed)
        self.training_bank = self._bank(["train"])
        sets = {"train": self._labelled("train"), "validation": self._labelled("validation"), "test": self._test()}
        others = {"non_target": self._non_target()} if "non_target" in settings.evaluation.conditions else {}
        if with_clips:
            others["weak"] = self._clips("weak", self.sources.weak_audio, self.sources.weak_labels)
            others["unlabelled"] = self._clips(
                "unlabelled", self.sources.unlabelled_audio, self.sources.unlabelled_list
            )
        self.sets = sets | {name: job for name, job in others.items() if job}

    def _bank(self, splits: list[str]) -> Input | Job | None:
        if self.own_bank:
            return users_files(self.own_bank, *(split_folder(self.own_bank, split) for split in splits))
        return self.made_bank

    def _synthesised(self, name: str, split: str, labels: str = "strong") -> Job:
        splits = _BANK_SPLITS[: _BANK_SPLITS.index(split) + 1]
        recipe = self.scenes.model_dump(mode="json", exclude=_COUNTS) | {"sample_rate": DEFAULT_RATE}
        options = {"splits": splits, "count": getattr(self.scenes, name), "recipe": recipe, "labels": labels}
        return self.graph.add("synthesise", name, bank=self._bank(splits), **options)

    def _prepared(self, name: str, audio: Input | None, labels: Input | None = None, **options: Any) -> Job:
        return self.graph.add("prepare", name, audio=audio, labels=labels, sample_rate=DEFAULT_RATE, **options)

    def _labelled(self, name: str) -> Job:
        if audio := _files(self.sources.train_audio):
            return self._prepared(name, audio, _files(self.sources.train_labels), part=name, seed=self.scenes.seed)
        if official := self.fetched.get("scenes"):
            return self._prepared(name, official.part(f"{name}/audio"), official.part(f"{name}/labels.tsv"))
        return self._synthesised(name, name)

    def _test(self) -> Job:
        trained_on = _files(self.sources.train_audio)
        if public := self.fetched.get("public_evaluation"):
            return self._prepared("test", public.part("audio"), public.part("labels.tsv"), apart_from=trained_on)
        if audio := _files(self.sources.test_audio):
            return self._prepared("test", audio, _files(self.sources.test_labels), apart_from=trained_on)
        return self._synthesised("test", "eval")

    def _non_target(self) -> Job | None:
        in_bank = role_folder(self.own_bank, "eval", "non_target") if self.own_bank else None
        if self.sources.non_target or (in_bank and in_bank.is_dir()):
            return self._prepared("non_target", _files(self.sources.non_target or str(in_bank)))
        if others := self.fetched.get("non_targets"):
            return self._prepared("non_target", others.part("audio"))
        return self._prepared("non_target", self.made_bank.part("non_target")) if self.made_bank else None

    def _clips(self, name: str, audio: str | None, listing: str | None) -> Job | None:
        if audio:
            return self._prepared(name, _files(audio), _files(listing), part=name)
        return self._synthesised(name, "train", name) if self.training_bank and getattr(self.scenes, name) else None
