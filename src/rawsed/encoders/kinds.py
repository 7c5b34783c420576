"""The kinds of encoder, by the names that model files have for them."""

from typing import Any

from rawsed.encoders.base import Encoder
from rawsed.encoders.embedding import WindowEmbedding
from rawsed.encoders.spectrogram_transformer import SpectrogramTransformer
from rawsed.encoders.wav2vec2 import Wav2Vec2
from rawsed.encoders.whisper import Whisper
from rawsed.encoders.yamnet import Yamnet
from rawsed.errors import InputError

_KINDS: dict[str, type[Encoder]] = {
    "yamnet": Yamnet,
    "whisper": Whisper,
    "wav2vec2": Wav2Vec2,
    "ast": SpectrogramTransformer,
    "embedding": WindowEmbedding,
}


def build_encoder(kind: str, sizes: dict[str, Any]) -> Encoder:
    """A frozen encoder that has yet to be given its weights."""
    if kind not in _KINDS:
        raise InputError(f"unknown kind of encoder {kind!r}; this rawsed has {', '.join(_KINDS)}")
    return _KINDS[kind](**sizes).requires_grad_(False).eval()
