"""A page of memory that a worker shares with its supervisor. It keeps the input that ended one."""

import mmap
import struct
import time
from pathlib import Path
from typing import Final

_HEADER: Final = struct.Struct("<QdI")
_STOP: Final = _HEADER.size
_DATA: Final = _STOP + 1
_SIZE: Final = 2**20


class SharedProgress:
    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            file.truncate(_SIZE)
            self._page = mmap.mmap(file.fileno(), _SIZE)
        self._count = 0

    def begin(self, data: bytes) -> None:
        data = data[: _SIZE - _DATA]
        self._count += 1
        self._page[_DATA : _DATA + len(data)] = data
        self._page[:_STOP] = _HEADER.pack(self._count, time.process_time(), len(data))

    def progress(self) -> tuple[int, float]:
        """How many inputs the worker has begun, and the CPU seconds that it has used."""
        count, seconds, _ = _HEADER.unpack_from(self._page)
        return count, seconds

    def input(self) -> bytes:
        return self._page[_DATA : _DATA + _HEADER.unpack_from(self._page)[2]]

    def ask_to_stop(self) -> None:
        self._page[_STOP] = 1

    @property
    def is_asked_to_stop(self) -> bool:
        return bool(self._page[_STOP])

    def close(self) -> None:
        self._page.close()
