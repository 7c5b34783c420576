"""Reading the models that the transformers library saves. Only JSON and safetensors are opened."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import safe_open
from torch import Tensor

from rawsed.encoders.base import Pretrained
from rawsed.encoders.choosing import CONFIG, PREPROCESSOR
from rawsed.encoders.kinds import build_encoder
from rawsed.errors import InputError

Config = dict[str, Any]
_SPEECH_LAYERS = 2  # later ones are specific to speech
_AST_LAYERS = 6


@dataclass(frozen=True)
class _Family:
    kind: str
    sizes: Callable[[Config], dict[str, Any]]
    names: dict[str, str]  # the stored name of each of the encoder's modules, with {} for a number


def _stack(config: Config, most_layers: int, norm_first: bool) -> dict[str, Any]:
    return {
        "layers": min(config["num_hidden_layers"], most_layers),
        "width": config["hidden_size"],
        "heads": config["num_attention_heads"],
        "hidden": config["intermediate_size"],
        "epsilon": config["layer_norm_eps"],
        "norm_first": norm_first,
    }


def _whisper_sizes(config: Config) -> dict[str, Any]:
    stack = {
        "layers": min(config["encoder_layers"], _SPEECH_LAYERS),
        "width": config["d_model"],
        "heads": config["encoder_attention_heads"],
        "hidden": config["encoder_ffn_dim"],
        "epsilon": 1e-5,
        "norm_first": True,
    }
    return {"bands": config["num_mel_bins"], "positions": config["max_source_positions"], "stack": stack}


def _wav2vec2_sizes(config: Config) -> dict[str, Any]:
    if config.get("adapter_attn_dim"):
        raise InputError("has adapters inside its layers, which rawsed cannot run")
    return {
        "sample_rate": config.get("sampling_rate", 16_000),
        "standardise": config.get("do_normalize", True),
        "channels": config["conv_dim"],
        "kernels": config["conv_kernel"],
        "strides": config["conv_stride"],
        "bias": config["conv_bias"],
        "norm": config["feat_extract_norm"],
        "position_kernel": config["num_conv_pos_embeddings"],
        "position_groups": config["num_conv_pos_embedding_groups"],
        "stack": _stack(config, _SPEECH_LAYERS, config["do_stable_layer_norm"]),
    }


def _ast_sizes(config: Config) -> dict[str, Any]:
    standardise = config.get("do_normalize", True)
    return {
        "bands": config["num_mel_bins"],
        "windows": config["max_length"],
        "patch": config["patch_size"],
        "band_stride": config["frequency_stride"],
        "time_stride": config["time_stride"],
        "mean": config.get("mean", -4.2677393) if standardise else 0,  # AudioSet's
        "spread": 2 * config.get("std", 4.5689974) if standardise else 1,
        "stack": _stack(config, _AST_LAYERS, norm_first=True),
    }


_WHISPER_NAMES = {
    "first": "encoder.conv1",
    "second": "encoder.conv2",
    "positions": "encoder.embed_positions.weight",
    "layers.{}.query": "encoder.layers.{}.self_attn.q_proj",
    "layers.{}.key": "encoder.layers.{}.self_attn.k_proj",
    "layers.{}.value": "encoder.layers.{}.self_attn.v_proj",
    "layers.{}.mix": "encoder.layers.{}.self_attn.out_proj",
    "layers.{}.attention_norm": "encoder.layers.{}.self_attn_layer_norm",
    "layers.{}.expand": "encoder.layers.{}.fc1",
    "layers.{}.contract": "encoder.layers.{}.fc2",
    "layers.{}.feed_norm": "encoder.layers.{}.final_layer_norm",
}
_WAV2VEC2_NAMES = {
    "blocks.{}.convolution": "feature_extractor.conv_layers.{}.conv",
    "blocks.{}.norm": "feature_extractor.conv_layers.{}.layer_norm",
    "block_norm": "feature_projection.layer_norm",
    "widen": "feature_projection.projection",
    "positions": "encoder.pos_conv_embed.conv",
    "token_norm": "encoder.layer_norm",
    "layers.{}.query": "encoder.layers.{}.attention.q_proj",
    "layers.{}.key": "encoder.layers.{}.attention.k_proj",
    "layers.{}.value": "encoder.layers.{}.attention.v_proj",
    "layers.{}.mix": "encoder.layers.{}.attention.out_proj",
    "layers.{}.attention_norm": "encoder.layers.{}.layer_norm",
    "layers.{}.expand": "encoder.layers.{}.feed_forward.intermediate_dense",
    "layers.{}.contract": "encoder.layers.{}.feed_forward.output_dense",
    "layers.{}.feed_norm": "encoder.layers.{}.final_layer_norm",
}
_AST_NAMES = {
    "patches": "embeddings.patch_embeddings.projection",
    "class_token": "embeddings.cls_token",
    "distillation_token": "embeddings.distillation_token",
    "positions": "embeddings.position_embeddings",
    "layers.{}.query": "encoder.layer.{}.attention.attention.query",
    "layers.{}.key": "encoder.layer.{}.attention.attention.key",
    "layers.{}.value": "encoder.layer.{}.attention.attention.value",
    "layers.{}.mix": "encoder.layer.{}.attention.output.dense",
    "layers.{}.attention_norm": "encoder.layer.{}.layernorm_before",
    "layers.{}.expand": "encoder.layer.{}.intermediate.dense",
    "layers.{}.contract": "encoder.layer.{}.output.dense",
    "layers.{}.feed_norm": "encoder.layer.{}.layernorm_after",
}
_FAMILIES = {
    "whisper": _Family("whisper", _whisper_sizes, _WHISPER_NAMES),
    "wav2vec2": _Family("wav2vec2", _wav2vec2_sizes, _WAV2VEC2_NAMES),
    "audio-spectrogram-transformer": _Family("ast", _ast_sizes, _AST_NAMES),
}
# The two ways in which a weight-normalised convolution's length and direction are stored.
_NORMALISED = (("weight_g", "weight_v"), ("parametrizations.weight.original0", "parametrizations.weight.original1"))


class _StoredWeights:
    """The tensors of some safetensors files, by their names with or without a task's prefix."""

    def __init__(self, files: list[Path]) -> None:
        opened = [safe_open(file, "pt") for file in files]
        self.files = {name: file for file in opened for name in file.offset_keys()}

    def _find(self, name: str) -> Tensor | None:
        stored = next((stored for stored in self.files if name in (stored, stored.partition(".")[2])), None)
        return None if stored is None else self.files[stored].get_tensor(stored).float()

    def __getitem__(self, name: str) -> Tensor:
        if (values := self._find(name)) is not None:
            return values
        for endings in _NORMALISED:
            length, direction = (self._find(name.removesuffix("weight") + ending) for ending in endings)
            if length is not None and direction is not None:
                return length * direction / direction.norm(dim=(0, 1), keepdim=True)
        raise InputError(f"has no weights named {name}")


def _stored_name(name: str, names: dict[str, str]) -> str:
    if name in names:
        return names[name]
    *path, ending = name.split(".")
    pattern = ".".join("{}" if part.isdigit() else part for part in path)
    return f"{names[pattern].format(*filter(str.isdigit, path))}.{ending}"


def _read_config(files: list[Path]) -> Config:
    """The preprocessor's settings and the model's, together."""
    config: Config = {}
    for file in (file for name in (PREPROCESSOR, CONFIG) for file in files if file.name == name):
        try:
            config |= json.loads(file.read_bytes())
        except (ValueError, TypeError) as error:
            raise InputError(f"its {file.name} is not a JSON object ({error})") from error
    return config


def read_transformer(files: list[Path]) -> Pretrained:
    """Only the layers that are used are read."""
    config = _read_config(files)
    family = _FAMILIES.get(config.get("model_type", ""))
    if family is None:
        raise InputError(f"its model_type is {config.get('model_type')!r}, and rawsed runs {', '.join(_FAMILIES)}")
    for setting in ("activation_function", "hidden_act", "feat_extract_activation"):
        if config.get(setting, "gelu") != "gelu":
            raise InputError(f"its {setting} is {config[setting]!r}, and rawsed runs only 'gelu'")
    try:
        sizes = family.sizes(config)
    except KeyError as error:
        raise InputError(f"its {CONFIG} lacks {error}") from error
    wanted = list(build_encoder(family.kind, sizes).state_dict())
    stored = _StoredWeights([file for file in files if file.suffix == ".safetensors"])
    return Pretrained(family.kind, sizes, {name: stored[_stored_name(name, family.names)] for name in wanted})
