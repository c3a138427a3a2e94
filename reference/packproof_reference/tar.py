"""tar, as a stream: v7, ustar, pax and GNU headers. Offsets count in the uncompressed tar.

Only the name, size and type of a header matter. Owners, modes and times are never applied, so
the odd ways in which writers fill them in cannot refuse a file.
"""

import re
from collections.abc import Iterator
from typing import Final

from . import limits, names
from .entry import Entry, Reading
from .limits import Budget
from .results import Cause, Refusal
from .streams import Reader, drain

BLOCK: Final = 512
_ZERO_BLOCK: Final = bytes(BLOCK)
_FILE_TYPES: Final = (b"0", b"\0", b"7")
_EXTENSION_TYPES: Final = (b"x", b"X", b"g", b"L", b"K", b"V")
_OCTAL: Final = re.compile(rb" *([0-7]*)[ \0]*")
_PAX_RECORD: Final = re.compile(rb"([0-9]{1,10}) ([^=\n]+)=")
_SPARSE: Final = "sparse files are not read; pack without --sparse, or with bsdtar's --no-read-sparse"

Overrides = dict[bytes, bytes]


def entries(source: Reader, reading: Reading) -> Iterator[Entry]:
    overrides: Overrides = {}
    pending: set[bytes] = set()
    while True:
        offset = source.offset
        try:
            header = source.read(BLOCK)
            if not header.strip(b"\0"):
                if pending:
                    raise source.cut_short("an entry that has only its extension header")
                _check_end(source, reading.budget)
                return
            _check_header(header, source, first=offset == 0)
            kind = header[156:157]
            if kind in _EXTENSION_TYPES:
                _read_extension(header, source, reading.budget, overrides, pending)
                continue
            entry = _entry(header, overrides, source, reading.encoding, offset)
        except Refusal as refusal:
            refusal.offset = offset if refusal.offset is None else refusal.offset
            raise
        yield entry
        drain(entry.content)
        source.exact(-entry.size % BLOCK, "an entry's padding")
        overrides, pending = {}, set()


def _has_checksum(header: bytes) -> bool:
    stated = _OCTAL.match(header, 148, 156)
    if not stated or not stated[1]:
        return False
    summed = header[:148] + header[156:]
    unsigned = sum(summed.replace(b"\0", b"")) + 8 * ord(" ")
    # Some old writers summed signed bytes.
    return int(stated[1], 8) == unsigned or int(stated[1], 8) == unsigned - 256 * sum(b > 127 for b in summed)


def _check_header(header: bytes, source: Reader, *, first: bool) -> None:
    if len(header) == BLOCK and _has_checksum(header):
        return
    if first and header[257:262] != b"ustar":
        raise Refusal(Cause.UNKNOWN_FORMAT, "the gzip stream does not hold a tar")
    if len(header) < BLOCK:
        raise source.cut_short("a tar header")
    raise Refusal(Cause.BAD_CHECKSUM, "a tar header does not match its checksum")


def _size(header: bytes) -> int:
    field = header[124:136]
    if field[0] == 0x80:
        return int.from_bytes(field[1:])
    if octal := _OCTAL.fullmatch(field):
        return int(octal[1] or b"0", 8)
    raise Refusal(Cause.MALFORMED, "a tar size is negative or not a number")


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _header_name(header: bytes) -> bytes:
    name = _text(header[:100])
    if header[257:263] != b"ustar\0":  # GNU and v7 headers keep other things where the prefix is.
        return name
    prefix = _text(header[345 : 476 if header[508:] == b"tar\0" else 500])  # star's is shorter.
    return prefix + b"/" + name if prefix else name


def _entry(header: bytes, overrides: Overrides, source: Reader, encoding: str | None, offset: int) -> Entry:
    raw_name = overrides.get(b"path", _header_name(header))
    name = names.decode(raw_name, None if names.is_utf8(raw_name) else encoding)
    kind = header[156:157]
    if kind in (b"1", b"2"):
        raise Refusal(Cause.LINK, "links are not unpacked; pack the file itself", entry=name)
    if kind == b"S":
        raise Refusal(Cause.SPARSE_FILE, _SPARSE, entry=name)
    if kind == b"5":  # POSIX stores no data for a folder, whatever its size field says.
        return Entry(name, True, 0, offset, iter(()))
    if kind not in _FILE_TYPES:
        raise Refusal(Cause.SPECIAL_FILE, "only files and folders are unpacked", entry=name)
    size = _size(header)
    if b"size" in overrides:
        if not re.fullmatch(rb"[0-9]{1,30}", overrides[b"size"]):
            raise Refusal(Cause.MALFORMED, "a pax size is negative or not a number", entry=name)
        size = int(overrides[b"size"])
    if size and name.endswith("/"):
        raise Refusal(Cause.AMBIGUOUS, "an entry is named as a folder but holds data", entry=name)
    return Entry(name, name.endswith("/"), size, offset, source.stream(size, "an entry's data"))


def _read_extension(
    header: bytes, source: Reader, budget: Budget, overrides: Overrides, pending: set[bytes]
) -> None:
    kind, size = header[156:157].replace(b"X", b"x"), _size(header)
    if size > limits.EXTENSION_HEADER_BYTES:
        message = f"a tar extension header is larger than {limits.EXTENSION_HEADER_BYTES} bytes"
        raise Refusal(Cause.TOO_MUCH_OVERHEAD, message)
    if kind in pending:
        raise Refusal(Cause.AMBIGUOUS, "one entry has two extension headers of the same type")
    budget.add_overhead(BLOCK + size)
    body = source.exact(size + -size % BLOCK, "a tar extension header")[:size]
    if kind == b"g":
        if any(_pax_records(body, budget)):
            raise Refusal(Cause.AMBIGUOUS, "a global pax header sets the name or size of every entry")
    elif kind != b"V":
        pending.add(kind)
    if kind in (b"x", b"L"):
        records = _pax_records(body, budget) if kind == b"x" else [(b"path", body.rstrip(b"\0"))]
        for key, value in records:
            if overrides.setdefault(key, value) != value:
                raise Refusal(Cause.AMBIGUOUS, f"one entry is given two values for its {key.decode()}")


def _pax_records(body: bytes, budget: Budget) -> Iterator[tuple[bytes, bytes]]:
    """The records that change how an entry is read. Values are binary, so only lengths delimit them."""
    position = 0
    content_end = len(body.rstrip(b"\0"))
    while position < content_end:
        budget.add_overhead()
        record = _PAX_RECORD.match(body, position)
        end = position + int(record[1]) if record else 0
        if not record or end <= record.end() or body[end - 1 : end] != b"\n":
            raise Refusal(Cause.MALFORMED, "a pax record does not match its length")
        if record[2].startswith(b"GNU.sparse."):
            raise Refusal(Cause.SPARSE_FILE, _SPARSE)
        if record[2] in (b"path", b"size"):
            yield record[2], body[record.end() : end - 1]
        position = end


def _check_end(source: Reader, budget: Budget) -> None:
    """Reads on from the first zero block, so that the gzip trailer is checked and no entry is missed."""
    if source.peek(1).strip(b"\0"):
        raise Refusal(Cause.AMBIGUOUS, "data follows a single zero block, where readers disagree on the end")
    # POSIX leaves the rest of the last record undefined, and some writers spoil the second zero
    # block too, so from here only another header is an objection.
    while block := source.read(BLOCK):
        budget.add_overhead(BLOCK - limits.RECORD_COST)
        if block != _ZERO_BLOCK and _has_checksum(block):
            raise Refusal(Cause.TRAILING_DATA, "another entry follows the end of the tar")
