"""The models from stock torch layers: the oracle for the fast forms, and the benchmarks' baseline."""

import copy

import torch
from torch import nn
from torch.nn import functional

from rawsed.models import multiscale
from rawsed.models.cnn1d import ChannelBlock
from rawsed.models.gabor import GaborBank
from rawsed.models.gru import Gru
from rawsed.models.lar import Lar
from rawsed.models.layers import BatchNorm, Dropout
from rawsed.models.log_mel import LogMel
from rawsed.models.plane_block import PlaneBlock
from rawsed.models.registry import find_model
from rawsed.models.time_convolution import TimeConvolution


def stock_norm(norm, kind):
    stock = kind(norm.num_features, eps=1e-3, momentum=norm.momentum)
    stock.load_state_dict(norm.state_dict())
    return stock


def same(convolution, signal):
    taps = convolution.kernel_size[0]
    return convolution(functional.pad(signal, ((taps - 1) // 2, taps // 2)))


class PlainLar(nn.Module):
    def __init__(self, lar):
        super().__init__()
        self.frame, self.squash = lar.frame, lar.squash
        self.stem, self.stem_norm = lar.stem, stock_norm(lar.stem_norm, nn.BatchNorm1d)
        self.branches = lar.branches
        self.branch_norms = nn.ModuleList(stock_norm(norm, nn.BatchNorm1d) for norm in lar.branch_norms)

    def forward(self, waveforms):
        first, second = (torch.tanh, torch.tanh) if self.squash else (torch.abs, torch.relu)
        stem = first(self.stem_norm(same(self.stem, waveforms[:, None])))
        layers = [second(norm(same(conv, stem))) for conv, norm in zip(self.branches, self.branch_norms, strict=True)]
        if len(layers) == 1:
            layers = [torch.cat([stem, layers[0]], 1).unflatten(1, (-1, 2)).mean(2)]
        return torch.stack([functional.max_pool1d(layer, self.frame).mT for layer in layers], 1)


class PlainPlaneBlock(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.convolution = plain_convolution(block.convolution)
        self.norm, self.pool = stock_norm(block.norm, nn.BatchNorm2d), nn.MaxPool2d((1, block.pool))

    def forward(self, planes):
        return self.pool(self.norm(self.convolution(planes)).relu())


class PlainChannelBlock(nn.Sequential):
    def __init__(self, block):
        super().__init__(block[0], stock_norm(block[1], nn.BatchNorm2d))

    def forward(self, steps):
        return functional.max_pool1d(super().forward(steps.mT[..., None])[..., 0].mT.relu(), 4)


class PlainGru(nn.Module):
    """torch's GRU, which has no recurrent dropout."""

    NAMES = (("input_weights", "weight_ih"), ("state_weights", "weight_hh"))
    NAMES += (("input_bias", "bias_ih"), ("state_bias", "bias_hh"))

    def __init__(self, gru):
        super().__init__()
        self.directions, _, units = gru.state_weights.shape
        self.gru = nn.GRU(gru.input_weights.shape[2], units, batch_first=True, bidirectional=self.directions == 2)
        for ours, _ in self.NAMES:
            for direction, parameter in enumerate(self.stock(ours)):
                parameter.data.copy_(getattr(gru, ours)[direction])

    def stock(self, ours):
        name = dict(self.NAMES)[ours]
        return [getattr(self.gru, f"{name}_l0{suffix}") for suffix in ("", "_reverse")[: self.directions]]

    def forward(self, steps):
        return self.gru(steps)[0].unflatten(2, (self.directions, -1)).movedim(2, 0)


class PlainLogMel(nn.Module):
    def __init__(self, front_end):
        super().__init__()
        self.hop, self.padding = front_end.hop, front_end.padding
        for name in ("window", "filters"):
            self.register_buffer(name, getattr(front_end, name))

    def forward(self, waveforms):
        padded = functional.pad(waveforms, self.padding)
        spectra = torch.stft(padded, len(self.window), self.hop, window=self.window, center=False, return_complex=True)
        return 20 * torch.log10((spectra.abs().mT @ self.filters).clamp(min=1e-5))[:, None]


class PlainGaborBank(GaborBank):
    def forward(self, waveforms):
        spare = self.taps - self.stride
        padded = functional.pad(waveforms, (spare // 2, spare - spare // 2))
        outputs = functional.conv1d(padded[:, None], self.filters()[:, None], stride=self.stride)
        power = functional.avg_pool1d(outputs.square(), 4).unflatten(1, (2, -1)).mean(1).mT
        return 10 * torch.log10(power + 1e-9 * self.log_floors.exp())[:, None]


def plain_gabor_bank(bank):
    bank.__class__ = PlainGaborBank
    return bank


def plain_convolution(layer):
    layer.__class__ = nn.Conv2d
    return layer


PLAIN = {
    TimeConvolution: plain_convolution,
    Dropout: lambda dropout: nn.Dropout(dropout.p),
    Lar: PlainLar,
    LogMel: PlainLogMel,
    GaborBank: plain_gabor_bank,
    PlaneBlock: PlainPlaneBlock,
    ChannelBlock: PlainChannelBlock,
    multiscale.Plain: PlainPlaneBlock,
    Gru: PlainGru,
}


def plain(module):
    """A copy of `module` with the same weights in stock layers."""

    def replace(part):
        if type(part) in PLAIN:
            return PLAIN[type(part)](part)
        for name, child in part.named_children():
            setattr(part, name, replace(child))
        return part

    return replace(copy.deepcopy(module)).to(memory_format=torch.contiguous_format).train(module.training)


@torch.no_grad()
def calibrated(model, waveforms):
    """Give the batch norms these waveforms' statistics. With their initial ones, a raw model's output is constant."""
    norms = {norm: norm.rate for norm in model.modules() if isinstance(norm, BatchNorm)}
    for norm in norms:
        norm.rate = 1.0
    model.train()(waveforms)
    for norm, rate in norms.items():
        norm.rate = rate
    return model.eval()


def gradient_of(module, name):
    """The gradient in a plain copy of the fast model's parameter `name`."""
    owner, _, leaf = name.rpartition(".")
    part = module.get_submodule(owner)
    if isinstance(part, PlainGru):
        return torch.stack([parameter.grad for parameter in part.stock(leaf)])
    return getattr(part, leaf).grad


def small(name, **settings):
    """Those of the settings that the model has."""
    return {key: value for key, value in settings.items() if key in find_model(name).setting_names}
