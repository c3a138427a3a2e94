"""JSON handled as text, so that numbers, escapes, key order and unknown content are never respelled.

Only the parts that a `Shape` names are looked into. The rest is checked by the standard library's
scanner and dropped as it goes, so a large document never becomes a tree of objects.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, Final, NamedTuple

from ..limits import MIB
from ..results import Cause, Refusal
from ..streams import CHUNK

DOCUMENT_BYTES: Final = 64 * MIB
DOCUMENT_DEPTH: Final = 128
LIST_ITEMS: Final = 65536
"""The most items, in all, in the lists that are looked into."""

Shape = dict[str, "Shape"] | list["Shape"] | None
"""An object and its wanted keys, a list and the shape of its items, or a value wanted as a Span."""

_WHITESPACE: Final = b" \t\r\n"
_NOT_BACKSLASH: Final = re.compile(rb"[^\\]")
_DEPTH_STEPS: Final = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS: Final = bytes(set(range(256)) - set(b"[{]}"))
_CHECKER: Final = json.JSONDecoder(object_pairs_hook=bool, parse_float=bool, parse_int=bool)


class Span(NamedTuple):
    start: int
    end: int


def check_size(size: int) -> None:
    if size > DOCUMENT_BYTES:
        raise Refusal(Cause.ENTRY_TOO_LARGE, f"the document is larger than {DOCUMENT_BYTES} bytes")


def read(data: bytes, shape: Shape) -> tuple[bytes, Any]:
    """The document without its BOM and white space, and the parts of that text that `shape` names."""
    check_size(len(data))
    data = data.removeprefix(codecs.BOM_UTF8).rstrip(_WHITESPACE)
    _check_utf8(data)
    compact = _compacted(data)
    # JSON's syntax is ASCII, so as Latin-1 it parses alike and a position is a byte offset.
    try:
        if len(compact) == len(data):
            compact = data
        else:
            _CHECKER.decode(data.decode("latin-1"))  # White space may have been all that parted two values.
        return compact, _Walker(compact.decode("latin-1")).document(shape)
    except json.JSONDecodeError as error:
        message = f"the document is not JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        raise Refusal(Cause.BAD_DOCUMENT, message.removesuffix(" at"), offset=error.pos) from None


def _chunks(data: bytes) -> Iterator[bytes]:
    """Never cuts between a backslash and what it escapes."""
    start = 0
    while start < len(data):
        last = _NOT_BACKSLASH.search(data, start + CHUNK)
        end = last.end() if last else len(data)
        yield data[start:end]
        start = end


def _check_utf8(data: bytes) -> None:
    try:
        if not data.isascii():
            for _ in codecs.iterdecode(_chunks(data), "utf-8"):
                pass
    except UnicodeError:
        raise Refusal(Cause.BAD_DOCUMENT, "the document is not UTF-8 text; save it as UTF-8") from None


def _compacted(data: bytes) -> bytes:
    """Drops white space outside strings, and holds the nesting limit before any parser recurses."""
    compact = io.BytesIO()
    in_string = depth = 0
    for chunk in _chunks(data):
        # JSON holds no raw control bytes, so two can stand in for the escapes that hide a string's end.
        parts = chunk.replace(b"\\\\", b"\0").replace(b'\\"', b"\1").split(b'"')
        outside = b'"'.join(parts[in_string::2])
        steps = memoryview(outside.translate(_DEPTH_STEPS, _NOT_BRACKETS)).cast("b")
        depths = list(accumulate(steps, initial=depth))
        if max(depths) > DOCUMENT_DEPTH:
            raise Refusal(Cause.BAD_DOCUMENT, f"the document is nested more than {DOCUMENT_DEPTH} deep")
        tight = outside.translate(None, _WHITESPACE)
        if len(tight) < len(outside):
            if b"\0" in chunk or b"\1" in chunk:
                raise Refusal(Cause.BAD_DOCUMENT, "the document holds raw control bytes; save it as UTF-8")
            parts[in_string::2] = tight.split(b'"')
            chunk = b'"'.join(parts).replace(b"\0", b"\\\\").replace(b"\1", b'\\"')
        compact.write(chunk)
        in_string, depth = (in_string + len(parts) - 1) % 2, depths[-1]
    return compact.getvalue()


class _Walker:
    """Reads compact JSON. A null stands for an absent value, and is left out of objects and lists."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._items = 0

    def document(self, shape: Shape) -> Any:
        found = self._value(shape, "")
        if self._position < len(self._text):
            raise json.JSONDecodeError("Extra data", self._text, self._position)
        if found is None:
            raise Refusal(Cause.BAD_DOCUMENT, "the document is null")
        return found

    def _value(self, shape: Shape, where: str) -> Any:
        if self._take("null"):
            return None
        if isinstance(shape, dict) and self._take("{"):
            return self._object(shape, where)
        if isinstance(shape, list) and self._take("["):
            return self._list(shape[0], where)
        span = self._skip()
        if shape is not None:
            kind = "an object" if isinstance(shape, dict) else "a list"
            raise Refusal(Cause.BAD_DOCUMENT, f"{where or 'the document'} is not {kind}")
        return span

    def _object(self, shape: dict[str, Shape], where: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for _ in self._members("}"):
            if not self._text.startswith('"', self._position):
                raise json.JSONDecodeError("Expecting a key in double quotes", self._text, self._position)
            key, self._position = _CHECKER.raw_decode(self._text, self._position)
            self._expect(":")
            if key not in shape:
                self._skip()
                continue
            path = f"{where}.{key}".lstrip(".")
            if key in found:
                raise Refusal(
                    Cause.BAD_DOCUMENT, f"{path} is given twice, and readers differ on which counts"
                )
            found[key] = self._value(shape[key], path)
        return {key: value for key, value in found.items() if value is not None}

    def _list(self, shape: Shape, where: str) -> list[Any]:
        found: list[Any] = []
        for _ in self._members("]"):
            self._items += 1
            if self._items > LIST_ITEMS:
                message = f"the document lists more than {LIST_ITEMS} resources and sources"
                raise Refusal(Cause.TOO_MANY_ENTRIES, message)
            found.append(self._value(shape, f"{where}[{len(found)}]"))
        return [item for item in found if item is not None]

    def _members(self, closer: str) -> Iterator[None]:
        if self._take(closer):
            return
        yield
        while not self._take(closer):
            self._expect(",")
            yield

    def _skip(self) -> Span:
        start = self._position
        self._position = _CHECKER.raw_decode(self._text, start)[1]
        return Span(start, self._position)

    def _take(self, token: str) -> bool:
        found = self._text.startswith(token, self._position)
        self._position += len(token) if found else 0
        return found

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise json.JSONDecodeError(f"Expecting '{token}' delimiter", self._text, self._position)
