"""The end records, which say where the central directory is."""

import struct
from typing import BinaryIO, Final, NamedTuple

from ..results import Cause, Objection, Refusal, refuse
from ..streams import file_reader

_END_SIGNATURE: Final = b"PK\x05\x06"
_END: Final = struct.Struct("<4xHHHHIIH")
_LOCATOR: Final = struct.Struct("<4sIQI")
_END64: Final = struct.Struct("<4sQ4xIIQQQQ")
_ALL_ONES: Final = (0xFFFF, 0xFFFF, 0xFFFF, 0xFFFF, 0xFFFFFFFF, 0xFFFFFFFF)
# The longest comment, and as much again for writers that pad their output with zeros.
_SEARCHED: Final = _END.size + 2 * 0xFFFF


class Layout(NamedTuple):
    entries: int
    directory_start: int
    directory_end: int
    first_entry: int
    shift: int
    """Added to stated offsets: 4 where they leave out a leading split marker, else 0."""


def read_layout(file: BinaryIO, size: int, on_trailer: Objection = refuse) -> Layout:
    position, fields = _find_end(file, size, on_trailer)
    if position >= _LOCATOR.size and _at(file, position - _LOCATOR.size, 4) == b"PK\x06\x07":
        position, fields = _read_end64(file, position - _LOCATOR.size, fields)
    disk, directory_disk, count_here, count, directory_size, directory_start = fields
    if disk or directory_disk:
        raise _split(position)
    if count_here != count:
        raise Refusal(Cause.AMBIGUOUS, "the end record gives two entry counts", offset=position)
    marker = 4 if _at(file, 0, 4) in (b"PK00", b"PK\x07\x08") else 0
    shift = position - directory_size - directory_start
    if shift not in (0, marker):
        message = "the central directory is not where the end record says"
        raise Refusal(Cause.AMBIGUOUS, message, offset=position)
    return Layout(count, directory_start + shift, position, marker, shift)


def _at(file: BinaryIO, offset: int, count: int) -> bytes:
    return file_reader(file, offset, offset + count).exact(count, "the zip's end records")


def _split(offset: int) -> Refusal:
    return Refusal(Cause.SPLIT_ARCHIVE, "this is one part of a split zip; pack a single file", offset=offset)


def _find_end(file: BinaryIO, size: int, on_trailer: Objection) -> tuple[int, tuple[int, ...]]:
    start = max(0, size - _SEARCHED)
    tail = _at(file, start, size - start)
    content_end = len(tail.rstrip(b"\0"))
    # Earlier signatures may belong to a stored zip, whose record does not reach the end of the file.
    index = tail.find(_END_SIGNATURE)
    while 0 <= index <= len(tail) - _END.size:
        *fields, comment_size = _END.unpack_from(tail, index)
        comment = index + _END.size
        if content_end <= comment + comment_size <= len(tail):
            if _END_SIGNATURE in tail[comment:]:
                raise Refusal(Cause.AMBIGUOUS, "the comment holds a second end record", offset=start + index)
            return start + index, tuple(fields)
        index = tail.find(_END_SIGNATURE, index + 1)
    last = tail.rfind(_END_SIGNATURE, 0, max(0, len(tail) - _END.size + len(_END_SIGNATURE)))
    if last >= 0:
        *fields, comment_size = _END.unpack_from(tail, last)
        if (end := start + last + _END.size + comment_size) < size:
            message = "the file does not finish with an end record: it is cut short, or other data follows"
            on_trailer(Refusal(Cause.TRAILING_DATA, message, offset=end))
            return start + last, tuple(fields)
    raise Refusal(Cause.TRUNCATED, "the zip has no end record; it is probably cut short", offset=size)


def _read_end64(file: BinaryIO, locator: int, classic: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    _, disk, position, disks = _LOCATOR.unpack(_at(file, locator, _LOCATOR.size))
    if disk or disks > 1:
        raise _split(locator)
    if position + _END64.size <= locator:
        signature, length, *fields = _END64.unpack(_at(file, position, _END64.size))
        if signature == b"PK\x06\x06" and position + 12 + length == locator:
            if any(old not in (new, ones) for old, new, ones in zip(classic, fields, _ALL_ONES, strict=True)):
                raise Refusal(Cause.AMBIGUOUS, "the zip64 and classic end records disagree", offset=position)
            return position, tuple(fields)
    raise Refusal(Cause.AMBIGUOUS, "the zip64 locator does not point at the record before it", offset=locator)
