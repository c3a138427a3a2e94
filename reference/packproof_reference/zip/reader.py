"""The entries of a zip. The whole structure is checked before any content is read."""

import stat
from collections.abc import Iterator
from typing import BinaryIO, Final

from zlib_ng import zlib_ng

from .. import limits, names
from ..entry import Entry, Reading
from ..results import Cause, Refusal
from ..streams import RAW_DEFLATE, Reader, file_reader, inflate
from . import headers
from .end import read_layout
from .headers import Record

_STORED, _DEFLATE, _DEFLATE64, _AES = 0, 8, 9, 99
_METHOD_NAMES: Final = {12: "BZip2", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"}
_DOS_FOLDER: Final = 0x10
_SPECIAL: Final = (stat.S_IFIFO, stat.S_IFCHR, stat.S_IFBLK, stat.S_IFSOCK)


def entries(file: BinaryIO, size: int, reading: Reading) -> list[Entry]:
    records = _read_records(file, size, reading)
    weak = [record for record in records if _is_encrypted(record) and record.method != _AES]
    has_aes = any(record.method == _AES for record in records)
    reading.outcome.layers.append("zip-aes" if has_aes else "zipcrypto" if weak else "zip")
    if sum(record.packed_size for record in weak) > limits.ZIPCRYPTO_BYTES:
        message = f"ZipCrypto is read up to {limits.ZIPCRYPTO_BYTES} bytes; pack with AES-256 instead"
        raise Refusal(Cause.ZIPCRYPTO_TOO_LARGE, message)
    # One archive is written in one code page, even where a name happens to be valid UTF-8.
    all_utf8 = all(names.is_utf8(record.unicode_name or record.raw_name) for record in records)
    found = []
    for record in records:
        try:
            name = _name(record, None if all_utf8 else reading.encoding, reading)
            is_folder = _is_folder(record, name)
            is_bare = is_folder and not record.packed_size  # Writers put anything in its other fields.
            if not is_bare:
                _check_method(record)
        except Refusal as refusal:
            raise _located(refusal, record) from None
        size = 0 if is_folder else record.size
        content = iter(()) if is_bare else _content(file, record, size, reading.passphrase, weak)
        found.append(Entry(name, is_folder, size, record.offset, content))
    reading.budget.limits.check_total(sum(entry.size for entry in found))
    return found


def _located(refusal: Refusal, record: Record) -> Refusal:
    refusal.entry = refusal.entry or names.shown(record.raw_name)
    refusal.offset = record.offset if refusal.offset is None else refusal.offset
    return refusal


def _read_records(file: BinaryIO, size: int, reading: Reading) -> list[Record]:
    layout = read_layout(file, size, reading)
    reading.budget.limits.check_count(layout.entries)
    source = file_reader(file, layout.directory_start, layout.directory_end)
    records = [headers.read_central(source, reading.budget, layout.shift) for _ in range(layout.entries)]
    if source.offset != layout.directory_end:
        message = "the central directory holds more than the end record counts"
        raise Refusal(Cause.AMBIGUOUS, message, offset=source.offset)
    records.sort(key=lambda record: record.offset)
    starts = [*(record.offset for record in records), layout.directory_start]
    if starts[0] != layout.first_entry:
        raise headers.unlisted(layout.first_entry)
    for record, end in zip(records, starts[1:], strict=True):
        try:
            headers.check_local(file, record, min(end, layout.directory_start), reading.budget)
        except Refusal as refusal:
            raise _located(refusal, record) from None
    return records


def _name(record: Record, encoding: str | None, reading: Reading) -> str:
    flagged = record.flags & headers.UTF8_NAME
    if record.unicode_name is None:
        name = names.decode(record.raw_name, None if flagged and names.is_utf8(record.raw_name) else encoding)
    elif record.unicode_name != record.raw_name and (flagged or record.unicode_name.isascii()):
        raise Refusal(Cause.AMBIGUOUS, "the Unicode Path extra gives the entry a second name")
    else:
        name = names.decode(record.unicode_name, None)
    return reading.with_slashes(name)


def _is_folder(record: Record, name: str) -> bool:
    """Some Java archivers write a mode of -1 where it knows none."""
    attributes = 0 if record.attributes == 0xFFFFFFFF else record.attributes
    kind = stat.S_IFMT(attributes >> 16)
    if name.endswith("/") and not (kind == stat.S_IFLNK and record.size):
        return True
    if kind == stat.S_IFLNK:
        raise Refusal(Cause.LINK, "links are not unpacked; pack the file itself")
    from_pipe = kind == stat.S_IFIFO and name == "-"  # Info-ZIP records the mode of its standard input.
    if kind in _SPECIAL and not from_pipe:
        raise Refusal(Cause.SPECIAL_FILE, "only files and folders are unpacked")
    return kind == stat.S_IFDIR or bool(attributes & _DOS_FOLDER)


def _is_encrypted(record: Record) -> bool:
    """Some writers flag a folder as encrypted and store nothing for it."""
    return bool(record.flags & headers.ENCRYPTED and (record.packed_size or record.raw_name[-1:] != b"/"))


def _compression(record: Record) -> int:
    return int.from_bytes(record.aes[5:], "little") if record.aes and record.method == _AES else record.method


def _check_method(record: Record) -> None:
    if record.flags & headers.STRONG_ENCRYPTION:
        raise Refusal(Cause.CIPHER, "PKWARE's strong encryption is not read; pack with AES-256")
    if record.method == _AES:
        if not record.aes or not record.flags & headers.ENCRYPTED:
            raise Refusal(Cause.MALFORMED, "an AES entry lacks its extra field or its encryption flag")
        if record.aes[:4] not in (b"\1\0AE", b"\2\0AE"):
            raise Refusal(Cause.CIPHER, "the AES entry is neither AE-1 nor AE-2")
    method = _compression(record)
    if method == _DEFLATE64:
        raise Refusal(Cause.DEFLATE64, "Deflate64 is not read; pack the zip with plain Deflate")
    if method not in (_STORED, _DEFLATE):
        name = _METHOD_NAMES.get(method, f"compression method {method}")
        raise Refusal(Cause.COMPRESSION_METHOD, f"{name} is not read; pack the zip with Deflate")


def _packed(file: BinaryIO, record: Record) -> Reader:
    return file_reader(file, record.data_start, record.data_start + record.packed_size)


def _open_weak(file: BinaryIO, record: Record, passphrase: bytes) -> Iterator[bytes]:
    from . import zipcrypto

    check_byte = record.time >> 8 if record.flags & headers.HAS_DESCRIPTOR else record.crc >> 24
    return zipcrypto.decrypt(_packed(file, record), check_byte, passphrase)


def _content(
    file: BinaryIO, record: Record, size: int, passphrase: bytes, weak: list[Record]
) -> Iterator[bytes]:
    if not _is_encrypted(record):
        yield from _unpacked(_packed(file, record), record, size)
    elif not passphrase:
        raise Refusal(Cause.NO_PASSPHRASE, "the zip is encrypted, and no passphrase was given")
    elif record.method == _AES and record.aes:
        from . import aes  # Loading the ciphers would double the time that a small plain zip takes.

        plain = aes.decrypt(_packed(file, record), record.packed_size, record.aes[4], passphrase)
        yield from _unpacked(Reader(plain, record.data_start), record, size)
    else:
        plain = _open_weak(file, record, passphrase)
        try:
            yield from _unpacked(Reader(plain, record.data_start), record, size)
        except Refusal:
            # The one-byte test may have passed by luck; the other entries' tests tell.
            if len(weak) == 1:
                message = "the passphrase is wrong or the entry is damaged; ZipCrypto cannot tell which"
                raise Refusal(Cause.WRONG_PASSPHRASE, message) from None
            for other in weak:
                _open_weak(file, other, passphrase)
            raise


def _unpacked(source: Reader, record: Record, size: int) -> Iterator[bytes]:
    deflated = _compression(record) == _DEFLATE and source.peek(1)
    has_crc = not (record.method == _AES and record.aes and record.aes[0] == 2)  # AE-2 relies on its HMAC.
    produced = crc = 0
    for chunk in inflate(source, RAW_DEFLATE, "an entry's data") if deflated else source.rest():
        produced += len(chunk)
        if produced > size:
            break
        if has_crc:
            crc = zlib_ng.crc32(chunk, crc)
        yield chunk
    if produced != size:
        raise Refusal(Cause.WRONG_SIZE, f"an entry should hold {size} bytes and does not")
    if source.some():  # Reaching the end is also what makes the AES layer check its HMAC.
        raise Refusal(Cause.AMBIGUOUS, "an entry's deflate stream ends before its compressed size")
    if has_crc and crc != record.crc:
        raise Refusal(Cause.BAD_CHECKSUM, "an entry does not match its CRC")
