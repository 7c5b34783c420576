"""Decoding with FFmpeg's libraries, through PyAV. It reads until the data ends, and goes on after damage."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import av
import numpy as np

from rawsed.audio.blocks import VALUES_PER_BLOCK, Block, check_length
from rawsed.audio.byte_range import ByteRange
from rawsed.audio.pieces import Piece
from rawsed.errors import InputError, InputWarning, LostAudioWarning

# Playlists are not among these, so a file can never make FFmpeg open another file or an address.
_CONTAINERS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,matroska,mov,mp3,mpeg,mpegts,ogg,tta,w64,wav,wv"
_STATE_THEIR_LENGTH = ("flac", "wv", "ape", "tta", "mov")  # FFmpeg estimates that of the others
_NEVER_PAUSE = ("flac", "wv", "ogg")  # so a gap is damage; a video's sound may pause
_END_WITH_AUDIO = ("flac", "mp3", "aac")  # the others may end with an index
_LARGEST_LAST_PACKET_BYTES = 1 << 15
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
    """A container's first audio track. It notes what goes wrong, and warns of that when it has been read."""

    def __init__(self, piece: Piece, container: Any) -> None:
        self.piece = piece
        self.path = piece.path
        self.container = container
        self.kind = container.format.name.partition(",")[0]
        if not container.streams.audio:
            raise InputError(f"{self.path}: holds no audio")
        self.stream = container.streams.audio[0]
        if self.kind in ("flac", "wv"):  # each frame has a checksum
            self.stream.codec_context.options = {"err_detect": "crccheck+explode"}
        self.jitter = 1e-4 if self.kind == "flac" else _JITTER_SECONDS
        self.first_stamp = float((self.stream.start_time or 0) * self.stream.time_base)
        self.position = 0.0  # seconds
        self.decoded_to = 0  # bytes
        self.damaged_at: list[float] = []
        self.gaps_at: list[float] = []
        check_length(self.path, self._stated_seconds())

    def _stated_seconds(self) -> float:
        stated = self.kind in _STATE_THEIR_LENGTH and self.stream.duration
        return float(stated * self.stream.time_base) if stated else 0.0

    def _packets(self) -> Iterator[Any]:
        try:
            yield from self.container.demux(self.stream)
        except av.FFmpegError:
            if not self.position:
                raise
            message = f"{self.path}: is damaged or cut at {self.position:.2f} s, and nothing after that was read"
            warnings.warn(LostAudioWarning(message), stacklevel=1)

    def _frames(self) -> Iterator[Any]:
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.FFmpegError:
                if not bytes(packet).startswith((b"TAG", b"APETAGEX")):  # which lie between joined MP3 files
                    self.damaged_at.append(self.position)
                continue
            if self.kind == "mp3" and self.position and bytes(packet).startswith(bytes(16)):  # skipped without a word
                self.damaged_at.append(self.position)
            self.decoded_to = max(self.decoded_to, (packet.pos or 0) + packet.size)
            yield from frames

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
        origin = self.first_stamp if sought else None  # the time stamp of position 0
        if sought:
            self.container.seek(int((self.first_stamp + sought) / self.stream.time_base), stream=self.stream)
        for number, frame in enumerate(self._frames()):
            samples = _as_floats(frame)
            if sought and number == 0:
                self.position = sought if frame.time is None else frame.time - self.first_stamp
            if frame.time is not None:
                if origin is None or frame.time - origin < self.position - self.jitter:
                    origin = frame.time - self.position
                elif (gap := frame.time - origin - self.position) > self.jitter:
                    check_length(self.path, self.position + gap)
                    self.gaps_at.append(self.position)
                    yield from _silence(round(gap * frame.sample_rate), samples.shape[1], frame.sample_rate)
            yield Block(samples, frame.sample_rate)

    def _unread_bytes(self) -> int:
        """The number of bytes after the last packet that was decoded, or 0 if they are a tag."""
        with ByteRange(self.path, self.piece.start + self.decoded_to, self.piece.end) as rest:
            is_tag = b"APETAGEX" in (rest.read(_LARGEST_LAST_PACKET_BYTES) or b"")
        return 0 if is_tag else self.piece.end - self.piece.start - self.decoded_to

    def _losses(self) -> Iterator[str]:
        # A broken last packet is only the end of a file that was cut short.
        places = [seconds for seconds in self.damaged_at if seconds < self.position]
        if self.kind in _NEVER_PAUSE:
            places += self.gaps_at
        places.sort()
        if places:
            until = f" and up to {places[-1]:.2f} s" if places[-1] - places[0] > _JITTER_SECONDS else ""
            yield f"is damaged at {places[0]:.2f} s{until}; the rest was read"

    def _remarks(self) -> Iterator[str]:
        if self.gaps_at and self.kind not in _NEVER_PAUSE:
            yield f"has gaps in its sound, the first at {self.gaps_at[0]:.2f} s, which were filled with silence"
        if (stated := self._stated_seconds()) > self.position + _JITTER_SECONDS:
            yield f"its header says {stated:.2f} s; the {self.position:.2f} s that it holds were read"
        elif self.kind in _END_WITH_AUDIO and (unread := self._unread_bytes()) > _LARGEST_LAST_PACKET_BYTES:
            yield f"its last {unread:,} bytes, after {self.position:.2f} s, could not be decoded"
        delay = self.first_stamp - (self.container.start_time or 0) / av.time_base
        if delay > _JITTER_SECONDS:
            yield f"its sound starts {delay:.2f} s into the video, and times count from there"
        if (tracks := len(self.container.streams.audio)) > 1:
            yield f"has {tracks} audio tracks, and only the first was read"

    def _warn(self) -> None:
        for kind, messages in ((LostAudioWarning, self._losses()), (InputWarning, self._remarks())):
            for message in messages:
                warnings.warn(kind(f"{self.path}: {message}"), stacklevel=1)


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
