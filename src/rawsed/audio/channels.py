"""From several channels to one."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from rawsed.errors import InputError
from rawsed.streams import overlapping_windows

_WINDOW_SECONDS = 0.5
_FADE_SECONDS = 0.005
_WIND_SECONDS = 0.01
_STRIDE = 7  # between the samples from which correlations are estimated
_CANCELLING = 0.85  # the gain of the plain sum below which any channel is inverted
# The correlations below which a channel is inverted, and above which it is restored. In between, nothing changes.
_OPPOSED = -0.3
_ALIGNED = 0.1
_CLEAR = 0.5


def to_mono(blocks: Iterable[np.ndarray], rate: int, channel: int | None, source: object) -> Iterator[np.ndarray]:
    """One `channel`, counted from 1, or else the mix of blocks of (samples, channels).

    NaN and infinity are refused, since they would spread through a network.
    """
    for channels, alike in groupby(blocks, lambda block: block.shape[1]):
        needs_mixing = channels > 1 and not channel
        for mono in _mixed(alike, rate) if needs_mixing else _chosen(alike, channel or 1, source):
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
        signs = _signs(window, np.ones(channels, np.float32) if before is None else before, rate)
        mono = window @ (signs / channels)
        if before is not None and (before != signs).any():
            fade = np.linspace(1, 0, min(round(_FADE_SECONDS * rate), len(window)), dtype=np.float32)
            mono[: len(fade)] += fade * (window[: len(fade)] @ ((before - signs) / channels))
        yield mono


def _signs(window: np.ndarray, before: np.ndarray, rate: int) -> np.ndarray:
    """For each channel, 1 or -1. The first is never inverted.

    The loudest sound decides if it is clear. Otherwise the slopes get a say too, since they hear a faint call
    through rumble.
    """
    if len(window) < 32 * _STRIDE:
        return before
    samples = window[:-1:_STRIDE].T.copy()
    slopes = window[1::_STRIDE].T - samples
    samples = _without_wind(samples, rate / _STRIDE)
    if (before > 0).all() and min(_gain_of_sum(samples), _gain_of_sum(slopes)) > _CANCELLING:
        return before
    loudest = np.einsum("ij,ij->i", samples, samples).argmax()
    of_samples = _correlations(samples, loudest)
    of_both = (of_samples + _correlations(slopes, loudest)) / 2
    correlations = np.where(np.abs(of_samples) > _CLEAR, of_samples, of_both)
    signs = before * before[loudest]
    signs[correlations < _OPPOSED] = -1
    signs[correlations > _ALIGNED] = 1
    return signs * signs[0]


def _without_wind(channels: np.ndarray, rate: float) -> np.ndarray:
    """Take off the mean of every few milliseconds. Wind is so slow that it correlates by chance."""
    size = min(max(round(_WIND_SECONDS * rate), 8), channels.shape[1])
    groups = channels[:, : channels.shape[1] // size * size].reshape(len(channels), -1, size)
    return (groups - groups.mean(2, keepdims=True)).reshape(len(channels), -1)


def _gain_of_sum(channels: np.ndarray) -> float:
    """The power of the channels' sum, over that which they would have if unrelated. Below 1, they cancel."""
    total = channels.sum(0)
    power_if_unrelated = np.einsum("ij,ij->", channels, channels)
    return float(total @ total + 1e-30) / float(power_if_unrelated + 1e-30)


def _correlations(channels: np.ndarray, reference: np.intp) -> np.ndarray:
    norms = np.sqrt(np.einsum("ij,ij->i", channels, channels))
    return channels @ channels[reference] / np.maximum(norms * norms[reference], np.float32(1e-30))
