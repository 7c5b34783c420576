"""Checking one of the study's models, and finding its code: `python -m rawsed.study.probe ENTRY ANSWER_FILE`."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from rawsed.errors import InputError
from rawsed.models.registry import find_model, model_spec
from rawsed.models.spec import DEFAULT_RATE
from rawsed.models.starting import check_output, untrained
from rawsed.models.user_code import import_code
from rawsed.source_code.training_code import training_code
from rawsed.study.entrants import Entrant, Entry, keep_answer
from rawsed.training.configuration import configure, recipe_class

_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
_CACHES_AND_METADATA = re.compile(r"/__pycache__/|\.(pyc|nbi|nbc)(\.\w+)*$|\.(dist|egg)-info/")


@contextmanager
def _noting_files(used: set[Path]) -> Iterator[None]:
    """Add the modules that the block imports, by whatever means, and the files that it reads."""
    modules_before = set(sys.modules)
    opened: list[str] = []

    def note(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(details[0], int) and details[2] & os.O_ACCMODE == os.O_RDONLY:
            opened.append(os.fspath(Path(os.fsdecode(details[0])).absolute()))

    sys.addaudithook(note)
    yield
    files = [
        Path(file) for file in opened if not (file.startswith(_SYSTEM_FOLDERS) or _CACHES_AND_METADATA.search(file))
    ]
    new_modules = (vars(sys.modules[name]) for name in set(sys.modules) - modules_before if sys.modules[name])
    files += [Path(module["__file__"]) for module in new_modules if module.get("__file__")]
    used.update(filter(Path.is_file, files))


def examine(entry: Entry) -> Entrant:
    """Build the model as a job will, so that a mistake stops the study before any job."""
    used: set[Path] = set()
    with _noting_files(used) if entry.code else torch.random.fork_rng([]):
        import_code(entry.code)
        model = find_model(entry.model)
        recipe = recipe_class(model, entry.recipe)
        family = recipe.name if recipe.name in entry.defaults else "thesis"
        configuration = configure(model, recipe, entry.settings, entry.defaults[family])
        spec = model_spec(model.name, sample_rate=DEFAULT_RATE, frame=entry.frame, **configuration.settings)
        network = untrained(spec, seed=0)
        if entry.code:
            check_output(network)
    if configuration.recipe.minutes:
        raise InputError("a study counts epochs and not minutes, so that it can be repeated")
    return Entrant(
        spec={name: value for name, value in spec.values().items() if name != "classes"},
        family=family,
        recipe=configuration.recipe.model_dump(mode="json"),
        mixes_scenes=recipe.mixes_scenes,
        takes_clips=recipe.takes_clips,
        partners=model.partners,
        code=training_code(model, configuration, used),
    )


if __name__ == "__main__":
    try:
        keep_answer(examine(Entry(**json.loads(sys.argv[1]))), Path(sys.argv[2]))
    except InputError as error:
        sys.exit(str(error))
