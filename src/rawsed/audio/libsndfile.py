"""Decoding with soundfile, which is fast and seeks exactly, but believes a file's header."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import soundfile

from rawsed.audio.blocks import VALUES_PER_BLOCK, Block, check_length
from rawsed.audio.byte_range import ByteRange
from rawsed.audio.pieces import Piece
from rawsed.errors import InputWarning, LostAudioWarning

_UNKNOWN_LENGTH = 2**62
_SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
_SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}
_UNCHECKED_FORMATS = ("W64", "CAF", "AU", "NIST", "VOC")  # `find_pieces` does not check these headers
_LARGEST_HEADER_BYTES = 1 << 14


class UnsuitedError(Exception):
    """soundfile cannot read this piece, or not all of it. FFmpeg may."""


class _Sequential(soundfile.SoundFile):
    """A sound file that claims not to be seekable.

    Otherwise soundfile seeks after every read, and that resets a lossy decoder.
    """

    def seekable(self) -> bool:
        return False


def _open_whole(piece: Piece, stack: ExitStack) -> _Sequential:
    if piece.start == 0 and piece.end == piece.path.stat().st_size:
        return stack.enter_context(_Sequential(os.fsencode(piece.path)))  # as bytes, since a name need not be UTF-8
    content = stack.enter_context(ByteRange(piece.path, piece.start, piece.end))
    return stack.enter_context(_Sequential(content))


def _open_past_header(piece: Piece, header: _Sequential, stack: ExitStack) -> _Sequential:
    """All the bytes from the first sample on, in the encoding that the header gives."""
    if header.subtype not in _SAMPLE_BYTES:
        message = f"{piece.path}: its header is unfinished, and audio after {header.frames} samples may be missed"
        warnings.warn(LostAudioWarning(message), stacklevel=1)
        return header
    usual_order = "BIG" if header.format == "AIFF" else "LITTLE"
    order = usual_order if header.endian == "FILE" else header.endian
    samples = stack.enter_context(ByteRange(piece.path, piece.samples_start, piece.end))
    raw = _Sequential(samples, "r", header.samplerate, header.channels, header.subtype, order, "RAW")
    return stack.enter_context(raw)


@contextmanager
def opened(piece: Piece) -> Iterator[soundfile.SoundFile]:
    """The piece, with its true length in `frames`. Raises `UnsuitedError`, also for a fault while it is read."""
    if piece.length_in_header == "unreliable":
        raise UnsuitedError
    try:
        with ExitStack() as stack:
            file = _open_whole(piece, stack)
            if piece.length_in_header == "too short":
                file = _open_past_header(piece, file, stack)
            if not 0 < file.frames < _UNKNOWN_LENGTH or file.subtype.startswith("MPEG"):
                raise UnsuitedError
            check_length(piece.path, file.frames / file.samplerate)
            yield file
    except soundfile.LibsndfileError as error:
        raise UnsuitedError from error


def decode(piece: Piece, start: float, duration: float | None) -> Iterator[Block]:
    """Up to `duration` seconds from `start`."""
    with opened(piece) as file:
        rate = file.samplerate
        position = min(round(start * rate), file.frames)
        end = file.frames if duration is None else min(position + round(duration * rate), file.frames)
        if position:
            file.seek(position)
        while position < end:
            count = min(max(VALUES_PER_BLOCK // file.channels, 1), end - position)
            samples = file.read(count, "float32", always_2d=True)
            if not len(samples):
                message = f"{piece.path}: is damaged; {position / rate:.2f} s of {end / rate:.2f} s could be decoded"
                warnings.warn(LostAudioWarning(f"{message}, and times after the damage are early"), stacklevel=1)
                return
            position += len(samples)
            yield Block(samples, rate)
        if duration is None:
            _warn_of_header(piece, file)


def _warn_of_header(piece: Piece, file: soundfile.SoundFile) -> None:
    seconds = f"{file.frames / file.samplerate:.2f} s"
    if piece.length_in_header != "right":
        cause = "its header is unfinished" if piece.length_in_header == "too short" else "seems to be cut short"
        warnings.warn(InputWarning(f"{piece.path}: {cause}; the {seconds} that it holds were read"), stacklevel=1)
    if file.format in _UNCHECKED_FORMATS and file.subtype in _SAMPLE_BYTES:
        unread = piece.end - piece.start - file.frames * file.channels * _SAMPLE_BYTES[file.subtype]
        if unread > _LARGEST_HEADER_BYTES:
            message = f"{piece.path}: its header says {seconds}, and {unread:,} bytes beyond those were not read"
            warnings.warn(LostAudioWarning(message), stacklevel=1)
