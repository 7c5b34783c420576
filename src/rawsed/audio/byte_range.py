"""Part of a file, which a decoder takes for a whole one."""

import io
from pathlib import Path
from typing import Any


class ByteRange(io.RawIOBase):
    """A read-only file that holds the bytes of `path` from `start` up to `end`."""

    def __init__(self, path: Path, start: int, end: int) -> None:
        self.file = path.open("rb")
        self.start = start
        self.end = end
        self.file.seek(start)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        remaining = max(self.end - self.file.tell(), 0)
        return self.file.readinto(memoryview(buffer)[:remaining])

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: self.start, io.SEEK_CUR: self.file.tell(), io.SEEK_END: self.end}[whence]
        return self.file.seek(min(max(origin + offset, self.start), self.end)) - self.start

    def close(self) -> None:
        self.file.close()
        super().close()
