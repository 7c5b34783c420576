"""The jobs that make the study's data sets."""

from pathlib import Path
from typing import Any

from rawsed.models.architecture import THESIS_RATE
from rawsed.scenes.bank_layout import role_folder, split_folder
from rawsed.study.job_graph import Job, JobGraph, Source, users_files
from rawsed.study.settings import Settings

_BANK_SPLITS = ["train", "validation", "eval"]
_NOT_OF_THE_RECIPE = {"train", "validation", "test", "weak", "unlabelled", "demo_sounds_per_class"}


def _files(path: str | None) -> Source | None:
    return users_files(Path(path).expanduser()) if path else None


def _plan_downloads(graph: JobGraph, settings: Settings) -> dict[str, Job]:
    """Those of DESED's sets that the thesis preset needs and `sources` does not name."""
    sources, desed, names = settings.sources, settings.desed, []
    if not (sources.bank or sources.train_audio):
        names.append("bank" if desed.scenes == "synthesised" else "scenes")
        names += ["non_targets"] if "non_target" in settings.evaluation.conditions and not sources.non_target else []
    names += [] if sources.test_audio else ["public_evaluation"]
    if settings.preset != "thesis" or not names:
        return {}
    archives = Path(desed.archives).expanduser().as_posix()
    listing = graph.add("list_downloads", "desed", sets=names, server=desed.server, archives=archives)
    # A published record never changes, so it does not matter where it came from or where it is kept.
    places = {"listing": Source(listing.output, "published", listing), "archives": Source(archives, "published")}
    return {name: graph.add("fetch", name, name=name, **places) for name in names}


def plan_data(graph: JobGraph, settings: Settings) -> dict[str, Job]:
    """By name: train, validation and test, and those of non_target, weak and unlabelled that are used."""
    sources, scenes, fetched = settings.sources, settings.scenes, _plan_downloads(graph, settings)
    recipe = scenes.model_dump(mode="json", exclude=_NOT_OF_THE_RECIPE) | {"sample_rate": THESIS_RATE}
    own_bank, made_bank = Path(sources.bank).expanduser() if sources.bank else None, fetched.get("bank")
    if settings.synthetic:
        made_bank = graph.add("demo_bank", "demo", sounds_per_class=scenes.demo_sounds_per_class, seed=scenes.seed)

    def synthesised(name: str, split: str, labels: str = "strong") -> Job:
        splits, count = _BANK_SPLITS[: _BANK_SPLITS.index(split) + 1], getattr(scenes, name)
        bank = users_files(own_bank, *(split_folder(own_bank, one) for one in splits)) if own_bank else made_bank
        return graph.add("synthesise", name, bank=bank, splits=splits, count=count, recipe=recipe, labels=labels)

    def prepared(name: str, audio: Source | None, labels: Source | None = None, **options: Any) -> Job:
        return graph.add("prepare", name, audio=audio, labels=labels, sample_rate=THESIS_RATE, **options)

    data, trained_on = {}, _files(sources.train_audio)
    for name in ("train", "validation"):
        if trained_on:
            data[name] = prepared(name, trained_on, _files(sources.train_labels), part=name, seed=scenes.seed)
        elif official := fetched.get("scenes"):
            data[name] = prepared(name, official.part(f"{name}/audio"), official.part(f"{name}/labels.tsv"))
        else:
            data[name] = synthesised(name, name)
    if public := fetched.get("public_evaluation"):
        data["test"] = prepared("test", public.part("audio"), public.part("labels.tsv"), apart_from=trained_on)
    elif sources.test_audio:
        data["test"] = prepared("test", _files(sources.test_audio), _files(sources.test_labels), apart_from=trained_on)
    else:
        data["test"] = synthesised("test", "eval")
    if "non_target" in settings.evaluation.conditions:
        held_out = role_folder(own_bank, "eval", "non_target") if own_bank else None
        if sources.non_target or (held_out and held_out.is_dir()):
            data["non_target"] = prepared("non_target", _files(sources.non_target or str(held_out)))
        elif others := fetched.get("non_targets"):
            data["non_target"] = prepared("non_target", others.part("audio"))
        elif made_bank:
            data["non_target"] = prepared("non_target", made_bank.part("non_target"))
    extra = {
        "weak": (sources.weak_audio, sources.weak_labels),
        "unlabelled": (sources.unlabelled_audio, sources.unlabelled_list),
    }
    for name, (audio, listing) in extra.items() if "MULTISCALE" in settings.runs else []:
        if audio:
            options = {"listing": _files(listing), "tagged": name == "weak", "sample_rate": THESIS_RATE}
            data[name] = graph.add("prepare_listed", name, audio=_files(audio), **options)
        elif (own_bank or made_bank) and getattr(scenes, name):
            data[name] = synthesised(name, "train", labels=name)
    return data
