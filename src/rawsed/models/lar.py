"""The thesis's learned audio representation (LAR) and its three-branch variant.

A filter bank is followed by one smoothing filter per band. Both run at the audio rate, so they dominate a
raw model's cost. The first batch norm is folded into the filter bank from the waveform's moments.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rawsed.models.dispatch import full_precision, kernels_fit
from rawsed.models.layers import BatchNorm, glorot, pad_same

STEM_TAPS = 64


def filtered_moments(waveforms: Tensor, filters: Tensor) -> Tensor:
    """The mean and variance of each "same"-padded filter's output, without filtering.

    Over every position that touches the signal they follow from its sum and autocorrelation. The few
    positions that "same" padding leaves out are then subtracted.
    """
    signal = waveforms.double()
    weights = filters.double()
    taps = filters.shape[1]
    size = 1 << (signal.shape[1] + taps).bit_length()
    power = torch.view_as_real(torch.fft.rfft(signal, size)).square().sum(0).sum(-1)
    lags = torch.arange(taps, device=signal.device)
    products = torch.fft.irfft(power, size)[(lags[:, None] - lags).abs()]
    patches = functional.pad(signal, (taps - 1, taps - 1)).unfold(1, taps, 1)
    outside = torch.cat([patches[:, : taps // 2], patches[:, taps // 2 + signal.shape[1] :]], 1).flatten(0, 1)
    mean = weights @ (signal.sum() - outside.sum(0)) / signal.numel()
    square = ((weights @ (products - outside.T @ outside)) * weights).sum(1) / signal.numel()
    return torch.stack([mean, (square - mean**2).clamp(min=0)]).to(filters.dtype)


def depthwise(signals: Tensor, filters: Tensor) -> Tensor:
    """ "Same" correlation of (batch, channels, samples) with (channels, taps), as a block-Toeplitz product."""
    samples = signals.shape[2]
    taps = filters.shape[1]
    blocks = functional.pad(pad_same(signals, taps), (0, 1 + -samples % taps)).reshape(
        signals.shape[0], len(filters), -1, taps
    )
    steps = torch.arange(2 * taps, device=filters.device)
    toeplitz = functional.pad(filters, (taps, taps))[:, taps + steps[:, None] - steps[:taps]]
    return (blocks[:, :, :-1] @ toeplitz[:, :taps] + blocks[:, :, 1:] @ toeplitz[:, taps:]).flatten(2)[..., :samples]


class Lar(nn.Module):
    """Waveforms to (batch, branches, frames, bands).

    With one branch, both layers' channels are joined and averaged in neighbouring pairs. With several, each
    branch is an output plane. `squash` puts tanh in place of the absolute value and the ReLUs.
    """

    def __init__(self, frame: int, bands: int, branch_taps: tuple[int, ...] = (128,), squash: bool = False) -> None:
        super().__init__()
        self.frame = frame
        self.squash = squash
        self.paired = len(branch_taps) == 1
        self.stem = glorot(nn.Conv1d(1, bands, STEM_TAPS, bias=False))
        self.stem_norm = BatchNorm(bands)
        self.branches = nn.ModuleList(
            glorot(nn.Conv1d(bands, bands, taps, groups=bands, bias=False)) for taps in branch_taps
        )
        self.branch_norms = nn.ModuleList(BatchNorm(bands) for _ in branch_taps)

    def learned_filters(self) -> dict[str, Tensor]:
        """Each layer's (filters, taps) before batch norm, for the report."""
        second = {f"layer_2_{weight.shape[2]}_taps": weight[:, 0] for weight in self.branches.parameters()}
        return {"layer_1": self.stem.weight[:, 0], **second}

    def forward(self, waveforms: Tensor) -> Tensor:
        with full_precision(waveforms):
            taps = self.stem.weight[:, 0]
            moments = filtered_moments(waveforms, taps) if self.stem_norm.training else None
            scale, bias = self.stem_norm.scale_and_shift(moments, waveforms.numel())
        filters = [taps * scale[:, None], *(weight[:, 0] for weight in self.branches.parameters())]
        fits = kernels_fit(waveforms, waveforms.shape[1], len(taps)) and not waveforms.requires_grad
        return (self._with_kernels if fits else self._with_torch)(waveforms, bias, filters)

    def _with_torch(self, waveforms: Tensor, bias: Tensor, filters: list[Tensor]) -> Tensor:
        stem = functional.conv1d(pad_same(waveforms[:, None], STEM_TAPS), filters[0][:, None], bias)
        stem = stem.tanh() if self.squash else stem.abs()
        layers = [norm(depthwise(stem, taps)) for norm, taps in zip(self.branch_norms, filters[1:], strict=True)]
        if self.paired:
            pairs = [(layer[:, ::2] + layer[:, 1::2]) / 2 for layer in (stem, layers[0].relu())]
            return (
                torch.cat([functional.max_pool1d(layer, self.frame) for layer in pairs], 1).transpose(1, 2).unsqueeze(1)
            )
        pooled = torch.stack([functional.max_pool1d(layer, self.frame).transpose(1, 2) for layer in layers], 1)
        return pooled.tanh() if self.squash else pooled.relu()

    def _with_kernels(self, waveforms: Tensor, bias: Tensor, filters: list[Tensor]) -> Tensor:
        from rawsed.kernels.correlation import rounding_asked
        from rawsed.kernels.filterbank import FilterAndPick, Options

        norms = [norm for norm in self.branch_norms if isinstance(norm, BatchNorm)]
        weights = torch.stack([torch.stack([norm.weight, norm.bias]) for norm in norms]).detach().numpy()
        running = torch.stack([torch.stack([norm.running_mean, norm.running_var]) for norm in norms]).numpy()
        fixed = None if norms[0].training else running
        options = Options(
            self.frame,
            self.squash,
            self.paired,
            weights,
            fixed,
            norms[0].eps,
            torch.is_grad_enabled(),
            rounding_asked(),
        )
        picked, moments = FilterAndPick.apply(pad_same(waveforms, STEM_TAPS), options, bias, *filters)
        layers = []
        for branch, norm in enumerate(norms):
            scale, shift = norm.scale_and_shift(moments[branch], waveforms.numel())
            layer = torch.addcmul(shift, picked[branch], scale)
            layers.append(layer.tanh() if self.squash else layer.relu())
        if self.paired:
            joined = torch.cat([picked[1], layers[0]], 2)
            return ((joined[..., ::2] + joined[..., 1::2]) / 2).unsqueeze(1)
        return torch.stack(layers, 1)
