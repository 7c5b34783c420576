"""Joining a frozen encoder's features to those of LOGX's or RAWX's CNN."""

from typing import Any

import torch
from torch import Tensor, nn

from rawsed.encoders.base import Features
from rawsed.encoders.kinds import build_encoder
from rawsed.encoders.resampling import Resampler
from rawsed.models.contrast import ContrastCnn, GruHead, contrast_network
from rawsed.models.layers import Dropout
from rawsed.models.network import Network
from rawsed.models.spec import EncoderSpec, ModelSpec

_LEVEL = 0.05  # RMS
_FAINTEST_LEVEL = 1e-6
_PROJECTED = 128
_DROPOUT = 0.2
_MOST_DEVIATIONS = 10  # a feature that was nearly constant in training would otherwise swamp the rest on a new sound


def _at_one_level(waveforms: Tensor) -> Tensor:
    """So that a recorder's gain makes no difference to the encoder."""
    levels = waveforms.square().mean(1, keepdim=True).sqrt()
    return waveforms * (_LEVEL / (levels + _FAINTEST_LEVEL))


def at_frames(features: Features, frames: int, frame: float) -> Tensor:
    """The features at the centres of frames that are `frame` of the encoder's samples long, by linear interpolation."""
    values = features.values
    last = values.shape[1] - 1
    centres = (torch.arange(frames, device=values.device) + 0.5) * frame
    places = ((centres - features.first) / features.step).clamp(0, last)
    before = places.long()
    after = (before + 1).clamp(max=last)
    share = (places - before).to(values.dtype)[:, None]
    return torch.lerp(values[:, before], values[:, after], share)


class Projection(nn.Module):
    """Standardises each feature, drops some, and projects the rest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(width, momentum=0.05, affine=False)
        self.dropout = Dropout(_DROPOUT)
        self.dense = nn.Linear(width, _PROJECTED)

    def forward(self, features: Features) -> Features:
        rows = features.values.flatten(0, 1)
        self.norm.train(self.training and len(rows) > 1)  # a single row has no variance
        standardised = self.norm(rows).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS).reshape(features.values.shape)
        return features._replace(values=self.dense(self.dropout(standardised)))


def _leave_out_encoder(network: nn.Module, state: dict[str, Any], prefix: str, metadata: Any) -> None:
    for name in [name for name in state if name.startswith(f"{prefix}encoder.")]:
        del state[name]


def _keep_encoder(network: "WithEncoder", state: dict[str, Any], prefix: str, *_: Any) -> None:
    state.update(network.encoder.state_dict(prefix=f"{prefix}encoder."))


class WithEncoder(Network):
    """The contrast network, whose GRU also sees an encoder's features.

    Its `state_dict` leaves out the encoder, which never changes, so that checkpoints stay small.
    """

    def __init__(self, spec: ModelSpec, encoder: EncoderSpec, front_end: nn.Module) -> None:
        super().__init__()
        self.front_end = front_end
        self.body = ContrastCnn(spec)
        self.head = GruHead(spec, self.body.features + _PROJECTED)
        self.encoder = build_encoder(encoder.kind, encoder.sizes)
        self.resampler = Resampler(spec.sample_rate, self.encoder.sample_rate)
        self.projection = nn.ModuleList(map(Projection, self.encoder.widths))
        self.encoder_frame = float(spec.frame * self.resampler.ratio)
        self.register_state_dict_post_hook(_leave_out_encoder)
        self.register_load_state_dict_pre_hook(_keep_encoder)

    def forward(self, waveforms: Tensor) -> Tensor:
        own = self.body(self.front_end(waveforms))
        return self.head(torch.cat([own, self.encoded(waveforms, own.shape[1]).to(own)], 2))

    def encoded(self, waveforms: Tensor, frames: int) -> Tensor:
        """(batch, frames, 128). Projecting each set of features at its own rate equals projecting them joined."""
        with torch.no_grad():
            outputs = self.encoder(self.resampler(_at_one_level(waveforms)))
        projected = [project(features) for project, features in zip(self.projection, outputs, strict=True)]
        return torch.stack([at_frames(features, frames, self.encoder_frame) for features in projected]).mean(0)


def network_with_any_encoder(spec: ModelSpec, front_end: nn.Module) -> Network:
    """The contrast network, with the spec's encoder if it has one."""
    plain = contrast_network(spec, front_end)  # it also checks the spec
    return WithEncoder(spec, spec.encoder, front_end) if spec.encoder else plain
