"""From several channels to one."""

from collections.abc import Iterable, Iterator

import numpy as np

from rawsed.errors import InputError
from rawsed.streams import overlapping_windows

_WINDOW_SECONDS = 0.5
_FADE_SECONDS = 0.005
_STRIDE = 7  # between the samples from which correlations are estimated
# The correlations below which a channel is inverted, and above which it is restored. In between, nothing changes.
_OPPOSED = -0.3
_ALIGNED = 0.1


def to_mono(blocks: Iterable[np.ndarray], rate: int, channel: int | None, source: object) -> Iterator[np.ndarray]:
    """One `channel`, counted from 1, or else the mix of blocks of (samples, channels).

    NaN and infinity are refused, since they would spread through a network.
    """
    for mono in _chosen(blocks, channel, source) if channel else _mixed(blocks, rate):
        if not np.isfinite(mono).all():
            raise InputError(f"{source}: holds samples that are NaN or infinite")
        yield mono


def _chosen(blocks: Iterable[np.ndarray], channel: int, source: object) -> Iterator[np.ndarray]:
    for block in blocks:
        if channel > block.shape[1]:
            raise InputError(f"{source}: has no channel {channel}, only {block.shape[1]}")
        yield np.ascontiguousarray(block[:, channel - 1])


def _mixed(blocks: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    """The mean of the channels, after inverting those that would cancel the others."""
    signs = None
    for window, _ in overlapping_windows(blocks, max(round(_WINDOW_SECONDS * rate), 1), 0):
        channels = window.shape[1]
        before = signs
        signs = _signs(window, np.ones(channels, np.float32) if before is None else before)
        mono = window @ (signs / channels)
        if before is not None and (before != signs).any():
            fade = np.linspace(1, 0, min(round(_FADE_SECONDS * rate), len(window)), dtype=np.float32)
            mono[: len(fade)] += fade * (window[: len(fade)] @ ((before - signs) / channels))
        yield mono


def _signs(window: np.ndarray, before: np.ndarray) -> np.ndarray:
    """For each channel, 1 or -1. The first is never inverted."""
    if len(window) < 32 * _STRIDE:
        return before
    samples = window[:-1:_STRIDE].T.copy()
    slopes = window[1::_STRIDE].T - samples  # these hear a faint call through wind and rumble
    samples -= samples.mean(1, keepdims=True)
    loudest = np.einsum("ij,ij->i", slopes, slopes).argmax()
    correlations = (_correlations(samples, loudest) + _correlations(slopes, loudest)) / 2
    signs = before * before[loudest]
    signs[correlations < _OPPOSED] = -1
    signs[correlations > _ALIGNED] = 1
    return signs * signs[0]


def _correlations(channels: np.ndarray, reference: np.intp) -> np.ndarray:
    norms = np.sqrt(np.einsum("ij,ij->i", channels, channels))
    return channels @ channels[reference] / np.maximum(norms * norms[reference], np.float32(1e-30))
