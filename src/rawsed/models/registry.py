"""The models by name. A model is a function that builds a network, and registers itself with a decorator.

The built-in model NAME is in `catalogue/name.py`, which is imported when it is first asked for.
"""

import inspect
import json
import pkgutil
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from rawsed.errors import InputError, blaming
from rawsed.models import catalogue
from rawsed.models.spec import DEFAULT_RATE, SIZES, EncoderSpec, Framing, ModelSpec

if TYPE_CHECKING:
    from torch import nn

    from rawsed.models.network import Network

Builder = TypeVar("Builder", bound=Callable[[ModelSpec], "nn.Module"])
BUILT_IN = tuple(module.name.upper() for module in pkgutil.iter_modules(catalogue.__path__))
_SMALLEST_FRAME = 8
_USUAL_FRAMING = Framing()


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Model:
    """What `register_model` was told."""

    name: str
    builder: Callable[[ModelSpec], "nn.Module"]
    settings: type
    recipe: str | type
    framing: Framing
    weights: Path | None
    partners: dict[str, str]  # the models that the report compares it with, by the keyword that named them
    takes_encoder: bool = False

    @property
    def setting_names(self) -> list[str]:
        return [field.name for field in fields(self.settings)]

    def check_takes_encoder(self) -> None:
        if not self.takes_encoder:
            raise InputError(f"{self.name} cannot use an encoder; LOGX and RAWX can")


_MODELS: dict[str, Model] = {}


def register_model(
    name: str,
    *,
    settings: type = NoSettings,
    recipe: str | type = "augmented",
    framing: Framing = _USUAL_FRAMING,
    weights: str | Path | None = None,
    log_mel_twin: str | None = None,
    twin_2d: str | None = None,
    baseline: str | None = None,
    takes_encoder: bool = False,
) -> Callable[[Builder], Builder]:
    """Register a function from a `ModelSpec` to a torch module, so that it can be trained and loaded by name.

    The module maps waveforms (batch, samples) to logits (batch, samples / spec.frame, spec.classes).

    Args:
        name: Letters, digits and underscores, in any case.
        settings: A dataclass of the model's own settings: plain values, with defaults. `spec.settings` is one.
        recipe: How it trains: "augmented", "thesis", or a subclass of either's class.
        framing: Its usual frame and segment.
        weights: A safetensors file, relative to the function's own, with some or all of the weights to start from.
        log_mel_twin: The same model on a log-mel spectrogram. The pair then counts in "Raw against log-mel".
        twin_2d: The same model with a 2D body. The pair then counts in "1D against 2D".
        baseline: Any other model to compare it with.
        takes_encoder: Whether the function builds `spec.encoder` in, by `network_with_any_encoder`.

    Returns:
        The decorator, which leaves the function as it is.

    Example:
        @rawsed.register_model("TINY", baseline="LOGX")
        def tiny(spec):
            return Tiny(spec.frame, spec.classes)
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w{0,59}", name, re.ASCII):
        raise InputError(f"a model's name is up to 60 letters, digits and underscores, not {name!r}")
    name = name.upper()
    if not is_dataclass(settings):
        raise InputError(f"model {name}: its settings should be a dataclass, not {settings!r}")
    if taken := [field.name for field in fields(settings) if field.name in SIZES]:
        raise InputError(f"model {name}: {taken[0]} is in every spec, so it cannot be a setting")
    named = {"log_mel_twin": log_mel_twin, "twin_2d": twin_2d, "baseline": baseline}
    partners = {keyword: partner.upper() for keyword, partner in named.items() if partner}

    def register(builder: Builder) -> Builder:
        if name in BUILT_IN and not builder.__module__.startswith(catalogue.__name__):
            raise InputError(f"model {name}: is built in; give yours another name")
        weights_file = Path(inspect.getfile(builder)).parent / weights if weights else None
        _MODELS[name] = Model(name, builder, settings, recipe, framing, weights_file, partners, takes_encoder)
        return builder

    return register


def find_model(name: str) -> Model:
    """A built-in model, or one whose code the user has imported. A name never makes rawsed import anything else."""
    name = str(name).upper()
    if name in BUILT_IN:
        import_module(f"{catalogue.__name__}.{name.lower()}")
    if name not in _MODELS:
        known = ", ".join(dict.fromkeys([*BUILT_IN, *_MODELS]))
        advice = "For a model of your own, give its file with --code, or import it first"
        raise InputError(f"unknown model {name!r}; choose from {known}. {advice}")
    return _MODELS[name]


def _encoder_of(model: Model, given: EncoderSpec | dict[str, Any] | None) -> EncoderSpec | None:
    if given is None:
        return None
    model.check_takes_encoder()
    if isinstance(given, EncoderSpec):
        return given
    if not isinstance(given, dict):
        raise InputError(f"the encoder {given!r} has not been read; give it to `rawsed.train` instead")
    return EncoderSpec(**given)


def model_spec(
    name: str,
    classes: int = 10,
    sample_rate: int = DEFAULT_RATE,
    frame: int | None = None,
    segment: int | None = None,
    **settings: Any,
) -> ModelSpec:
    """The model's usual sizes and settings, except for those given. The segment follows the frame."""
    model = find_model(name)
    encoder = None if "encoder" in model.setting_names else _encoder_of(model, settings.pop("encoder", None))
    for size, value in {"classes": classes, "sample_rate": sample_rate, "frame": frame, "segment": segment}.items():
        if value is not None and not (isinstance(value, Integral) and value > 0):
            raise InputError(f"{size} should be a whole number above 0, not {value!r}")
    if unknown := sorted(set(settings) - set(model.setting_names)):
        raise InputError(f"{model.name} has no setting {unknown[0]}; it has {', '.join(model.setting_names) or 'none'}")
    frame = frame or model.framing.frame(sample_rate)
    if frame < _SMALLEST_FRAME or (segment or 0) % frame:
        raise InputError(f"{model.name} cannot have frames of {frame} samples; use 8 or more that divide the segment")
    segment = segment or frame * model.framing.frames_per_segment(frame)
    context = model.framing.context(segment // frame)
    settings = {key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()}
    with blaming(f"model {model.name}"):
        own = model.settings(**settings)
        json.dumps(asdict(own))  # a model file must be able to hold them
    sizes = int(frame), int(classes), int(sample_rate), int(segment)
    return ModelSpec(model.name, *sizes, context, model.framing.whole_segments, own, encoder)


def build(spec: ModelSpec) -> "Network":
    """An untrained network, which carries its spec."""
    with blaming(f"model {spec.name}"):
        network = cast("Network", find_model(spec.name).builder(spec))
        network.spec = spec
    return network


def build_model(name: str, **values: Any) -> "Network":
    """Build an untrained network.

    Args:
        name: A built-in model, such as "LOGX", or one that you have registered.
        **values: Any of `classes` (10), `sample_rate` (24,000), `frame` and `segment` in samples, and the model's own
            settings, such as `channels`.

    Returns:
        A torch module from waveforms (batch, samples) to logits (batch, samples / frame, classes).

    Example:
        network = rawsed.build_model("RAW2D", frame=256, classes=10)
        logits = network(torch.zeros(4, 40_960))  # (4, 160, 10)
    """
    return build(model_spec(name, **values))
