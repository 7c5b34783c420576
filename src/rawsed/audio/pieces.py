"""Finding where the audio lies in a file, without trusting its header.

Decoders stop where the first header says the audio ends. That loses the rest of a file that was joined from several,
or whose recorder lost power before it could update the header.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, Literal

_SCAN_BYTES = 1 << 22
_SMALLEST_PIECE_BYTES = 256
_STAND_IN_LENGTH = 0x7F000000  # programs that write to a pipe state this many bytes or more
_CHUNKED_FILE = re.compile(rb"(RIFF|RIFX|RF64|BW64|FORM)....(WAVE|AIFF|AIFC)", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_APPENDED_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_ID3_TAG = re.compile(rb"ID3[\x02-\x04]\x00[\x00\x10\x40\x80][\x00-\x7f]{4}([A-Z]{3}|\x00{4})")
_MPEG_FRAME = re.compile(rb"\xff[\xe0-\xff]")
_FLAC_START = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")
_OGG_START = re.compile(rb"OggS\x00\x02")
_LARGEST_OGG_PAGE_BYTES = 65_307
# How other containers begin, and how far into the file that signature lies.
_OTHER_STARTS = (
    (re.compile(rb"ftyp[ -~]{4}\x00\x00"), 4),  # MP4
    (re.compile(rb"\x1aE\xdf\xa3.{1,8}B\x86\x81\x01", re.DOTALL), 0),  # Matroska
    (re.compile(rb"0&\xb2u\x8ef\xcf\x11"), 0),  # WMA
    (re.compile(rb"caff\x00\x01\x00\x00"), 0),
    (re.compile(rb"riff\x2e\x91\xcf\x11"), 0),  # W64
    (re.compile(rb"RIFF....AVI LIST", re.DOTALL), 0),
)


@dataclass(frozen=True)
class Piece:
    """A range of bytes that is an audio file of its own."""

    path: Path
    start: int
    end: int
    length_in_header: Literal["right", "too short", "too long", "unreliable"] = "right"
    samples_start: int = 0  # where the samples begin, if the header's length is too short


def find_pieces(path: Path) -> list[Piece]:
    """The file's pieces in order. Most files are one."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(16)
        if _CHUNKED_FILE.match(head):
            return _chunked_pieces(path, file, size)
        if _FLAC_START.match(head):
            return [_flac_piece(path, file, *span) for span in _joined_spans(file, size, _FLAC_START)]
        if _OGG_START.match(head):
            return [_ogg_piece(path, file, *span) for span in _joined_spans(file, size, _OGG_START)]
        if head.startswith(b"ID3") or _MPEG_FRAME.match(head):
            return [Piece(path, *span, "unreliable") for span in _spans_between_tags(file, size)]
        for signature, offset in _OTHER_STARTS:
            if signature.match(head, offset):
                return [Piece(path, *span) for span in _joined_spans(file, size, signature, offset)]
    return [Piece(path, 0, size)]


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _positions_of(file: BinaryIO, size: int, signature: re.Pattern[bytes]) -> Iterator[int]:
    for first in range(0, size, _SCAN_BYTES):
        content = _read_at(file, first, _SCAN_BYTES + 32)
        yield from (first + match.start() for match in signature.finditer(content) if match.start() < _SCAN_BYTES)


def _joined_spans(file: BinaryIO, size: int, signature: re.Pattern[bytes], offset: int = 0) -> list[tuple[int, int]]:
    """Cut before each signature. Two that lie close together begin one file's streams, such as video and audio."""
    found = [position - offset for position in _positions_of(file, size, signature)]
    starts = [0, *(start for before, start in pairwise(found) if start - before >= _SMALLEST_PIECE_BYTES)]
    return list(zip(starts, [*starts[1:], size], strict=True))


def _spans_between_tags(file: BinaryIO, size: int) -> list[tuple[int, int]]:
    """The ranges of bytes between ID3 tags. Each of several joined MP3 files usually begins with one."""
    spans = []
    start = 0
    for tag in _positions_of(file, size, _ID3_TAG):
        if tag >= start:
            spans.append((start, tag))
            digits = _read_at(file, tag + 6, 4)
            tag_length = sum(digit << 7 * place for place, digit in enumerate(reversed(digits)))
            start = tag + 10 + tag_length
    spans.append((start, size))
    return [(start, end) for start, end in spans if end - start >= _SMALLEST_PIECE_BYTES] or [(0, size)]


def _ogg_piece(path: Path, file: BinaryIO, start: int, end: int) -> Piece:
    """An Ogg stream as a piece. It was cut short if no page near its end is marked as the last."""
    tail_start = max(start, end - _LARGEST_OGG_PAGE_BYTES)
    is_whole = re.search(rb"OggS\x00[\x04\x05]", _read_at(file, tail_start, end - tail_start))
    return Piece(path, start, end, "right" if is_whole else "too long")


def _first_flac_frame(file: BinaryIO, start: int) -> bytes:
    """The first bytes after the blocks of metadata."""
    position = start + 4
    while len(block := _read_at(file, position, 4)) == 4:
        position += 4 + int.from_bytes(block[1:])
        if block[0] & 0x80:  # the last block
            break
    return _read_at(file, position, 5)


def _flac_piece(path: Path, file: BinaryIO, start: int, end: int) -> Piece:
    """A FLAC stream as a piece. Its header's length is right if the last frame has the number that this implies."""
    header = _read_at(file, start + 8, 18)
    frame_samples = max(int.from_bytes(header[2:4]), 1)
    largest_frame_bytes = int.from_bytes(header[7:10]) or 1 << 16
    last_frame = (int.from_bytes(header[10:18]) % 2**36 - 1) // frame_samples
    tail_start = max(start, end - largest_frame_bytes - _SMALLEST_PIECE_BYTES)
    tail = _read_at(file, tail_start, end - tail_start)

    def holds(frame: int) -> bool:
        number = re.escape(chr(frame).encode("utf-8", "surrogatepass"))  # FLAC writes numbers as UTF-8 does
        return bool(re.search(rb"\xff\xf8.." + number, tail, re.DOTALL))

    right = 0 <= last_frame < 0x10FFFF and holds(last_frame) and not holds(last_frame + 1)
    starts_at_zero = _first_flac_frame(file, start)[4:] == b"\0"  # not so if it was cut from a longer file
    return Piece(path, start, end, "right" if right and starts_at_zero else "unreliable")


@dataclass(frozen=True)
class _Chunk:
    name: bytes
    start: int  # of its content
    length: int

    @property
    def end(self) -> int:
        return self.start + self.length


def _chunks(file: BinaryIO, position: int, big_endian: bool) -> Iterator[_Chunk]:
    """The chunks of a WAV or AIFF file from `position`, until something else comes."""
    long_length = None
    while True:
        position += _read_at(file, position, 1) == b"\0"  # pads a chunk of odd length, though not every writer does
        head = _read_at(file, position, 12)
        if len(head) < 8 or not _CHUNK_NAME.match(head) or _CHUNKED_FILE.match(head):
            return
        chunk = _Chunk(head[:4], position + 8, int.from_bytes(head[4:8], "big" if big_endian else "little"))
        if chunk.name == b"ds64":  # RF64 keeps the samples' length here
            long_length = int.from_bytes(_read_at(file, chunk.start + 8, 8), "little")
        if chunk.name == b"data" and long_length is not None:
            chunk = _Chunk(chunk.name, chunk.start, long_length)
        yield chunk
        position = chunk.end


def _holds_only_zeros(file: BinaryIO, start: int, end: int) -> bool:
    return not any(_read_at(file, first, _SCAN_BYTES).strip(b"\0") for first in range(start, end, _SCAN_BYTES))


def _chunked_piece(path: Path, file: BinaryIO, start: int, end: int) -> tuple[Piece, bool]:
    """One WAV or AIFF file, and whether its chunks fill it. Metadata, padding or more samples may follow."""
    head = _read_at(file, start, 8)
    big_endian = head[:4] in (b"FORM", b"RIFX")
    stated_end = start + 8 + int.from_bytes(head[4:], "big" if big_endian else "little")
    chunks = _chunks(file, start + 12, big_endian)
    samples = next((chunk for chunk in chunks if chunk.name in (b"data", b"SSND")), None)
    if samples is None or samples.end >= end:
        is_cut = samples is not None and samples.end > end and samples.length < _STAND_IN_LENGTH
        is_filled = samples is None or samples.end == end
        return Piece(path, start, end, "too long" if is_cut else "right"), is_filled
    # Samples can look like a chunk by chance, but not like one that ends just where the file does.
    metadata = [
        chunk
        for chunk in chunks
        if chunk.name == b"LIST" or min(abs(chunk.end - end), abs(chunk.end - stated_end)) <= 1
    ]
    explained = metadata[-1].end if metadata else samples.end
    is_padding = samples.length > 8 and (end - explained < 16 or _holds_only_zeros(file, explained, end))
    if metadata or is_padding or _read_at(file, explained, 16).lstrip(b"\0").startswith(_APPENDED_TAGS):
        return Piece(path, start, end), end - explained < 16
    samples_start = samples.start + (8 if samples.name == b"SSND" else 0)
    return Piece(path, start, end, "too short", samples_start), False


def _chunked_pieces(path: Path, file: BinaryIO, size: int) -> list[Piece]:
    """The pieces of a WAV or AIFF file. It is searched for more headers only if the first does not explain it."""
    whole, is_explained = _chunked_piece(path, file, 0, size)
    if is_explained:
        return [whole]
    head = _read_at(file, 0, 12)
    signature = re.compile(head[:4] + b"...." + head[8:11], re.DOTALL)
    return [_chunked_piece(path, file, *span)[0] for span in _joined_spans(file, size, signature)]
