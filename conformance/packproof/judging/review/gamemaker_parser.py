"""A second reader of GED, GEX and DAT files, which shares no code with the reference.

It reads on past what breaks only a SHOULD, and keeps a payload's hash rather than its bytes.
"""

import hashlib
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from packproof.forges.gamemaker import PACKAGE_TEXTS, Record, block_names, table

_STEP = 4096


class Malformed(Exception):
    """The file cannot be read on from here."""


@dataclass
class Parsed:
    package: Record | None = None
    seed: int | None = None
    digests: list[str] = field(default_factory=list)
    """The SHA-256 of each block's content."""
    surplus: list[str] = field(default_factory=list)
    """Where bytes were found that belong to nothing."""


def parse(path: Path, kind: str, most_bytes: int) -> Parsed:
    with open(path, "rb") as file:
        return _Parser(file, most_bytes).whole(kind)


class _Parser:
    def __init__(self, file: BinaryIO, most_bytes: int) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        self._room = most_bytes
        self._plain: bytes | None = None
        self._clear_at = 0
        self._parsed = Parsed()

    def whole(self, kind: str) -> Parsed:
        parsed = self._parsed
        if kind == "gex":
            self._expect(1234321, "the magic")
            self._expect(701, "the GEX version")
        if kind != "ged":
            parsed.seed = self._int("the seed")
            self._plain = bytes(map(table(parsed.seed % 2**32).index, range(256)))
            self._clear_at = self._file.tell()
        if kind != "dat":
            parsed.package = self._package()
            for name in block_names(parsed.package) if kind == "gex" else ():
                self._block(f"block {name}")
        while kind == "dat" and self._left():
            self._block(f"block {len(parsed.digests)}")
        if self._left():
            parsed.surplus.append(f"{self._left()} bytes follow the end, at byte {self._file.tell()}")
        return parsed

    def _left(self) -> int:
        return self._size - self._file.tell()

    def _take(self, count: int, what: str) -> bytes:
        if count > self._left():
            raise Malformed(f"the file ends inside {what}")
        starts_clear = self._file.tell() == self._clear_at
        stored = self._file.read(count)
        plain = stored.translate(self._plain)
        return stored[:1] + plain[1:] if starts_clear else plain

    def _int(self, what: str) -> int:
        return int.from_bytes(self._take(4, what), "little", signed=True)

    def _expect(self, wanted: int, what: str) -> None:
        if (found := self._int(what)) != wanted:
            raise Malformed(f"{what} at byte {self._file.tell() - 4} is {found}, not {wanted}")

    def _count(self, what: str) -> int:
        count = self._int(what)
        if not 0 <= count <= self._left():
            at = self._file.tell() - 4
            raise Malformed(f"the size of {what} at byte {at} is {count}, with {self._left()} bytes left")
        return count

    def _text(self, what: str) -> str:
        return self._take(self._count(what), what).decode("latin-1")

    def _list(self, read: Callable[[], Any]) -> Callable[[str], list[Any]]:
        return lambda what: [read() for _ in range(self._count(what))]

    def _record(self, **readers: Callable[[str], Any]) -> Record:
        self._expect(700, "a record's version")
        return {name: read(name) for name, read in readers.items()}

    def _package(self) -> Record:
        return self._record(
            editable=self._int,
            **dict.fromkeys(PACKAGE_TEXTS, self._text),
            hidden=self._int,
            uses=self._list(lambda: self._text("uses")),
            files=self._list(self._file_record),
        )

    def _file_record(self) -> Record:
        text, number = self._text, self._int
        return self._record(
            file_name=text,
            original_name=text,
            kind=number,
            init=text,
            final=text,
            functions=self._list(self._function),
            constants=self._list(lambda: self._record(name=text, value=text, hidden=number)),
        )

    def _function(self) -> Record:
        text, number = self._text, self._int
        return self._record(
            name=text,
            external_name=text,
            convention=number,
            help_line=text,
            hidden=number,
            argc=number,
            argument_types=lambda what: [number(what) for _ in range(17)],
            result_type=number,
        )

    def _block(self, what: str) -> None:
        left = self._count(what)
        inflater, digest, spare = zlib.decompressobj(), hashlib.sha256(), 0
        while left:
            data = self._take(min(left, _STEP), what)
            left -= len(data)
            if inflater.eof:
                spare += len(data)
                continue
            try:
                content = inflater.decompress(data)  # Deflate grows a small step by about 1000 times at most.
            except zlib.error as error:
                raise Malformed(f"{what} is not a sound zlib stream: {error}") from None
            self._room -= len(content)
            if self._room < 0:
                raise Malformed(f"{what} holds more content than it may")
            digest.update(content)
        if not inflater.eof:
            raise Malformed(f"the zlib stream of {what} is unfinished")
        if spare := spare + len(inflater.unused_data):
            self._parsed.surplus.append(f"{spare} bytes follow the zlib stream inside {what}")
        self._parsed.digests.append(digest.hexdigest())
