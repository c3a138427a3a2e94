"""JSON handled as text, so that numbers, escapes, key order and unknown content are never respelled.

msgspec checks the document and measures each value without building it. Only the parts that a
`Shape` names are looked into, so memory is a small multiple of the document's size whatever it holds.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import msgspec

from ..limits import MIB
from ..results import Cause, Refusal
from ..streams import CHUNK

DOCUMENT_BYTES: Final = 64 * MIB
LIST_ITEMS: Final = 65536
"""The most items, in all, in the lists that are looked into."""
MEMBERS: Final = 8 * LIST_ITEMS
"""The most keys, in all, in the objects that are looked into, and the most commas in one such list."""

Shape = dict[str, "Shape"] | list["Shape"] | None
"""An object and its wanted keys, a list and the shape of its items, or a value wanted as a Span."""

_SURROGATE: Final = re.compile(rb"\\u[dD]")
_BAD_ESCAPE: Final = re.compile(rb"\xffu[dD](?![0-9a-fA-F]{3})")
_UNMASKED: Final = bytes.maketrans(b"\xfe\xff", b"\\\\")
_BLANKED: Final = bytes.maketrans(b"\xfe\xff", b"__")
_KEY: Final = re.compile(rb'"(?:[^"\\]++|\\.)*+":')


class Span(NamedTuple):
    start: int
    end: int


class Fields(dict[str, Any]):
    """An object's wanted members. A null stands for an absent value, and is left out."""

    def __init__(self) -> None:
        self.unread: list[Span] = []
        """Each of the other members, key and value."""


def check_size(size: int) -> None:
    if size > DOCUMENT_BYTES:
        raise Refusal(Cause.ENTRY_TOO_LARGE, f"the document is larger than {DOCUMENT_BYTES} bytes")


def read(data: bytes, shape: Shape) -> tuple[bytes, Any]:
    """The document without its BOM and white space, and the parts of that text that `shape` names."""
    check_size(len(data))
    data = data.removeprefix(codecs.BOM_UTF8)
    _check_utf8(data)
    try:
        text, outline = _compacted(data)
        found = _Walker(outline).value(Span(0, len(outline)), shape, "")
    except RecursionError:
        raise Refusal(Cause.BAD_DOCUMENT, "the document is nested too deeply") from None
    if found is None:
        raise Refusal(Cause.BAD_DOCUMENT, "the document is null")
    return text, found


def _check_utf8(data: bytes) -> None:
    try:
        if data.startswith((b"{\0", b"\0{")):  # UTF-16 with no BOM.
            raise UnicodeError
        if not data.isascii():
            for _ in codecs.iterdecode((data[at : at + CHUNK] for at in range(0, len(data), CHUNK)), "utf-8"):
                pass
    except UnicodeError:
        raise Refusal(Cause.BAD_DOCUMENT, "the document is not UTF-8 text; save it as UTF-8") from None


def _compacted(data: bytes) -> tuple[bytes, bytes]:
    """The text without white space, and a copy of the same layout that msgspec can walk."""
    # JSON allows half a surrogate pair and msgspec does not, so bytes that are not UTF-8 hide such escapes.
    is_masked = bool(_SURROGATE.search(data))
    if is_masked:
        data = data.replace(b"\\\\", b"\xfe\xfe").replace(b"\\ud", b"\xffud").replace(b"\\uD", b"\xffuD")
        if bad := _BAD_ESCAPE.search(data):
            raise _not_json(data, bad.start(), "invalid unicode escape")
    try:
        compact = msgspec.json.format(data, indent=-1)
    except msgspec.DecodeError as error:
        if found := re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error)):
            raise _not_json(data, int(found[2]), found[1]) from None
        raise _not_json(data, len(data), "it ends too soon") from None
    if len(compact) == len(data):
        compact = data
    return (compact.translate(_UNMASKED), compact.translate(_BLANKED)) if is_masked else (compact, compact)


def _not_json(data: bytes, offset: int, problem: str) -> Refusal:
    line, column = data.count(b"\n", 0, offset) + 1, offset - data.rfind(b"\n", 0, offset)
    message = f"the document is not JSON at line {line}, column {column}: {problem}"
    return Refusal(Cause.BAD_DOCUMENT, message, offset=offset)


class _Key:
    """Equal only to itself, so that a key which is given twice is seen twice."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name


class _Walker:
    """Reads sound, compact JSON, in which the lengths of the values give their places."""

    def __init__(self, text: bytes) -> None:
        self._text, self._view = text, memoryview(text)
        self._items = self._members = 0
        self._objects = msgspec.json.Decoder(dict[_Key, msgspec.Raw], dec_hook=self._counted_key)
        self._lists = msgspec.json.Decoder(list[msgspec.Raw])

    def value(self, span: Span, shape: Shape, where: str) -> Any:
        if self._text.startswith(b"null", span.start):
            return None
        if shape is None:
            return span
        if isinstance(shape, dict) and self._text.startswith(b"{", span.start):
            return self._object(span, shape, where)
        if isinstance(shape, list) and self._text.startswith(b"[", span.start):
            items = (self.value(item, shape[0], f"{where}[{index}]") for index, item in self._list(span))
            return [item for item in items if item is not None]
        kind = "an object" if isinstance(shape, dict) else "a list"
        raise Refusal(Cause.BAD_DOCUMENT, f"{where or 'the document'} is not {kind}")

    def _object(self, span: Span, shape: dict[str, Shape], where: str) -> Fields:
        found, seen, position = Fields(), set(), span.start + 1
        for key, raw in self._objects.decode(self._view[span.start : span.end]).items():
            label = _KEY.match(self._text, position)
            assert label
            member, path = Span(label.end(), label.end() + len(raw)), f"{where}.{key.name}".lstrip(".")
            if key.name in seen:
                raise Refusal(
                    Cause.BAD_DOCUMENT, f"{path} is given twice, and readers differ on which counts"
                )
            if key.name not in shape:
                found.unread.append(Span(position, member.end))
            else:
                seen.add(key.name)
                if (value := self.value(member, shape[key.name], path)) is not None:
                    found[key.name] = value
            position = member.end + 1
        return found

    def _list(self, span: Span) -> Iterator[tuple[int, Span]]:
        if self._text.count(b",", *span) > MEMBERS:
            raise _too_many()
        position = span.start + 1
        for index, raw in enumerate(self._lists.decode(self._view[span.start : span.end])):
            self._items += 1
            if self._items > LIST_ITEMS:
                raise _too_many()
            yield index, Span(position, position + len(raw))
            position += len(raw) + 1

    def _counted_key(self, _: type, name: str) -> _Key:
        self._members += 1
        if self._members > MEMBERS:
            raise _too_many()
        return _Key(name[:32])


def _too_many() -> Refusal:
    message = f"the document lists more than {LIST_ITEMS} resources and sources, or {MEMBERS} of their fields"
    return Refusal(Cause.TOO_MANY_ENTRIES, message)
