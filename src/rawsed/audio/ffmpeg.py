"""Decoding with FFmpeg's libraries, through PyAV. It reads until the data ends, and goes on after damage."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import av
import numpy as np

from rawsed.audio.blocks import VALUES_PER_BLOCK, Block, check_length
from rawsed.audio.pieces import ByteRange, Piece
from rawsed.errors import InputError, InputWarning, LostAudioWarning

# Playlists are not among these, so a file can never make FFmpeg open another file or an address.
_CONTAINERS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,matroska,mov,mp3,mpeg,mpegts,ogg,tta,w64,wav,wv"
_STATE_THEIR_LENGTH = ("flac", "wv", "ape", "tta", "mov")  # FFmpeg estimates that of the others
_JITTER_SECONDS = 0.1  # a larger jump in the time stamps is a gap
_RUN_UP_SECONDS = 0.5  # a decoder needs some audio before the place that was sought


def decode(piece: Piece, start: float) -> Iterator[Block]:
    """The first audio track from `start` seconds on."""
    try:
        with (
            ByteRange(piece.path, piece.start, piece.end) as file,
            av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}) as container,
        ):
            yield from _gathered(_Track(piece, container).blocks(start))
    except av.FFmpegError as error:
        raise InputError(f"{piece.path}: cannot be read as audio (its format is unknown, or it is damaged)") from error


class _Track:
    def __init__(self, piece: Piece, container: Any) -> None:
        self.path = piece.path
        self.container = container
        if not container.streams.audio:
            raise InputError(f"{self.path}: holds no audio")
        self.stream = container.streams.audio[0]
        self.jitter = _JITTER_SECONDS
        if container.format.name == "flac":  # its time stamps are exact, and each frame has a checksum
            self.jitter = 1e-4
            self.stream.codec_context.options = {"err_detect": "crccheck+explode"}
        self.first_stamp = float((self.stream.start_time or 0) * self.stream.time_base)
        self.position = 0.0  # seconds
        self.damaged_at: list[float] = []
        check_length(self.path, self._stated_seconds())

    def _stated_seconds(self) -> float:
        stated = self.container.format.name.startswith(_STATE_THEIR_LENGTH) and self.stream.duration
        return float(stated * self.stream.time_base) if stated else 0.0

    def _frames(self) -> Iterator[Any]:
        for packet in self.container.demux(self.stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                if not bytes(packet).startswith((b"TAG", b"APETAGEX")):  # which lie between joined MP3 files
                    self.damaged_at.append(self.position)

    def blocks(self, start: float) -> Iterator[Block]:
        for block in self._in_time(max(start - _RUN_UP_SECONDS, 0)):
            early = max(round((start - self.position) * block.rate), 0)
            self.position += len(block.samples) / block.rate
            check_length(self.path, self.position)
            if early < len(block.samples):
                yield Block(block.samples[early:], block.rate)
        self._warn()

    def _in_time(self, sought: float) -> Iterator[Block]:
        """The decoded frames, with silence wherever the time stamps show that audio is missing."""
        origin = None  # the time stamp of position 0
        if sought:
            origin = self.first_stamp
            self.container.seek(int((origin + sought) / self.stream.time_base), stream=self.stream)
        for number, frame in enumerate(self._frames()):
            samples = _as_floats(frame)
            if sought and number == 0:
                self.position = sought if frame.time is None else frame.time - self.first_stamp
            if frame.time is not None:
                if origin is None or frame.time - origin < self.position - self.jitter:
                    origin = frame.time - self.position
                elif (gap := frame.time - origin - self.position) > self.jitter:
                    check_length(self.path, self.position + gap)
                    self.damaged_at.append(self.position)
                    yield from _silence(round(gap * frame.sample_rate), samples.shape[1], frame.sample_rate)
            yield Block(samples, frame.sample_rate)

    def _warn(self) -> None:
        # A broken last packet is only the end of a file that was cut short.
        if inside := [seconds for seconds in self.damaged_at if seconds < self.position]:
            message = f"{self.path}: is damaged at {inside[0]:.2f} s"
            message += f" and up to {inside[-1]:.2f} s" if inside[-1] - inside[0] > _JITTER_SECONDS else ""
            warnings.warn(LostAudioWarning(f"{message}; the rest was read"), stacklevel=1)
        if (stated := self._stated_seconds()) > self.position + _JITTER_SECONDS:
            message = f"{self.path}: its header says {stated:.2f} s; the {self.position:.2f} s that it holds were read"
            warnings.warn(InputWarning(message), stacklevel=1)
        if (tracks := len(self.container.streams.audio)) > 1:
            message = f"{self.path}: has {tracks} audio tracks, and only the first was read"
            warnings.warn(InputWarning(message), stacklevel=1)


def _as_floats(frame: Any) -> np.ndarray:
    values = frame.to_ndarray()
    samples = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    full_scale = 2.0 ** (8 * samples.itemsize - 1)
    return samples.astype(np.float32) / full_scale - (samples.dtype.kind == "u")


def _silence(count: int, channels: int, rate: int) -> Iterator[Block]:
    for first in range(0, count, rate):
        yield Block(np.zeros((min(rate, count - first), channels), np.float32), rate)


def _gathered(frames: Iterable[Block]) -> Iterator[Block]:
    """Join frames, which last milliseconds, into blocks that are worth a call of NumPy."""
    for (rate, _), alike in groupby(frames, lambda frame: (frame.rate, frame.samples.shape[1])):
        held: list[np.ndarray] = []
        values = 0
        for frame in alike:
            held.append(frame.samples)
            values += frame.samples.size
            if values >= VALUES_PER_BLOCK // 4:
                yield Block(np.concatenate(held), rate)
                held.clear()
                values = 0
        if held:
            yield Block(np.concatenate(held), rate)
