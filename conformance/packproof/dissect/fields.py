"""A field, and the cursor that reads one after another."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Final, Literal, NamedTuple

from packproof.text import printable, quoted, shortened

_SHOWN_BYTES: Final = 48


class Field(NamedTuple):
    layer: str
    """What the offset counts in, such as "the tar inside the gzip"."""
    record: str
    entry: str
    """The name of the entry that the record belongs to, if any."""
    name: str
    offset: int
    value: str
    actual: str = ""
    """What the rest of the file says that it should be, if that differs."""


class Ended(Exception):
    """The data ran out, or makes no further sense."""


def shown(data: bytes) -> str:
    """Text in quotes, and anything else in hexadecimal."""
    head, more = data[:_SHOWN_BYTES], f" ... ({len(data)} bytes)" * (len(data) > _SHOWN_BYTES)
    text = data.rstrip(b"\0").decode(errors="replace")
    is_text = sum(
        not (letter.isprintable() or letter.isspace()) or letter == "\ufffd" for letter in text[:200]
    ) * 8 <= len(text[:200])
    return repr(shortened(text, 160)) if is_text and (text or not data) else head.hex(" ") + more


class Cursor:
    def __init__(self, data: bytes, layer: str, fields: list[Field]) -> None:
        self.data, self.layer, self.fields, self.at = data, layer, fields, 0
        self.record = self.entry = ""
        self._start = 0

    def begin(self, record: str, entry: str = "") -> None:
        self.record, self.entry, self._start = record, entry, len(self.fields)

    def name_entry(self, name: bytes) -> None:
        """Most headers hold the name after other fields."""
        self.entry = name.decode(errors="backslashreplace")
        self.fields[self._start :] = [each._replace(entry=self.entry) for each in self.fields[self._start :]]

    def note(self, name: str, value: str, offset: int | None = None) -> None:
        self.fields.append(
            Field(self.layer, self.record, self.entry, name, self.at if offset is None else offset, value)
        )

    def take(self, name: str, size: int, show: Callable[[bytes], str] = shown) -> bytes:
        data = self.data[self.at : self.at + size] if size >= 0 else b""
        if len(data) != size:
            self.note(name, f"{size} bytes are needed, and {len(self.data) - self.at} are left")
            self.expect(name, "whole")
            raise Ended
        self.note(name, show(data))
        self.at += size
        return data

    def number(
        self, name: str, size: int, style: str = "{}", order: Literal["little", "big"] = "little"
    ) -> int:
        return int.from_bytes(
            self.take(name, size, lambda data: style.format(int.from_bytes(data, order))), order
        )

    def expect(self, name: str, actual: str) -> None:
        """Notes what a field of this record should have held."""
        for index in range(self._start, len(self.fields)):
            if self.fields[index].name == name and self.fields[index].value != actual:
                self.fields[index] = self.fields[index]._replace(actual=actual)

    def rest(self, name: str = "leftover bytes") -> None:
        if self.at < len(self.data):
            self.begin("after the end")
            self.take(name, len(self.data) - self.at)


def dump_lines(fields: Iterable[Field]) -> Iterator[str]:
    for layer, in_layer in groupby(fields, lambda field: field.layer):
        yield f"Offsets in {layer}:"
        for (record, entry), in_record in groupby(in_layer, lambda field: (field.record, field.entry)):
            yield printable(f"  {record} {entry and quoted(entry)}".rstrip())
            for field in in_record:
                wrong = field.actual and f"  <- should be {field.actual}"
                yield printable(f"    {field.offset:>8}  {field.name:<22} {field.value}{wrong}")
