"""The plainest file with one field changed: every field, with every class of odd value.

No coverage leads to a field that the reference ignores, so a search alone would seldom try one.
"""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from typing import Final, NamedTuple

from packproof.forges import zip as zip_forge
from packproof.model.members import Member

from . import odd_values, wrappers
from .field_values import FIELD_VALUES, PATH_FIELDS
from .wrappers import Record, Unwrap, Unwrapped, gamemaker, tar, zip

_OCTALS: Final = ("mode", "uid", "gid", "octal_size", "mtime", "checksum", "major", "minor")
_TEXTS: Final = ("user", "group", "comment", "magic", "content", *gamemaker.TEXT_FIELDS)
_CHOICES: Final = ("cipher", "descriptor", "zip64", "lock", "framing", "compression", "type", "extra")
_SWEPT_IN_PLACE: Final = ("gzip_header", "method", "flags", "host", "stamp", "size", "packed_size", "offset")
_BIT_FIELDS: Final = ("flags", "method", "host", "time", "date")
_PAX_NUMBERS: Final = (b"size", b"mtime", b"atime", b"ctime", b"uid", b"gid", b"GNU.sparse.size")
_PAX_TEXTS: Final = (b"path", b"linkpath", b"uname", b"gname", b"hdrcharset", b"SCHILY.xattr.user.a")

_BOTH_HEADERS: Final = "version:2 flags:2 method:2 time:2 date:2 crc:4 packed_size:4 size:4 name:2 extra:2"
_ZIP_RECORDS: Final = {
    b"PK\3\4": _BOTH_HEADERS,
    b"PK\1\2": f"made_by:1 host:1 {_BOTH_HEADERS} comment:2 disk:2 internal:2 attributes:4 offset:4",
    b"PK\5\6": "disk:2 start_disk:2 count_here:2 count:2 directory_size:4 directory_offset:4 comment:2",
}
_ZIP64_RECORDS: Final = {
    b"PK\6\6": "length:8 made_by:2 version:2 disk:4 start_disk:4 count_here:8 count:8 size:8 offset:8",
    b"PK\6\7": "disk:4 offset:8 disks:4",
}
_EXTRAS: Final = {
    "times": (zip_forge.extra(0x5455, struct.pack("<BI", 1, 10**9)), "length:2 flags:1 mtime:4"),
    "owner": (
        zip_forge.extra(0x7875, struct.pack("<BBIBI", 1, 4, 1000, 4, 1000)),
        "length:2 version:1 uid_size:1 uid:4 gid_size:1 gid:4",
    ),
    "ntfs": (
        zip_forge.extra(0x0A, struct.pack("<IHH3Q", 0, 1, 24, *[13 * 10**16] * 3)),
        "length:2 reserved:4 tag:2 size:2 mtime:8 atime:8 ctime:8",
    ),
}
_AES_EXTRA: Final = {b"\1\x99\7\0": "version:2 vendor:2 strength:1 method:2"}
_GZIP_HEADER: Final = "method:1 flags:1 mtime:4 extra_flags:1 system:1"


class Field(NamedTuple):
    name: str
    values: list[bytes]
    put: Callable[[bytes], bytes]
    """Gives the file with this value in the field."""


def sweep(target: str, plain: bytes) -> list[Callable[[], bytes]]:
    """Each field's first value, then each one's second, so that a short run still touches every field."""
    columns = [
        [partial(field.put, value) for value in dict.fromkeys(field.values)]
        for field in fields(plain, wrappers.for_target(target))
    ]
    return [build for row in zip_longest(*columns) for build in row if build]


def fields(data: bytes, unwrap: Unwrap | None) -> Iterator[Field]:
    layer = unwrap and unwrap(data)
    if not layer:
        return
    # The last record of each shape: an entry, and a zip's ending or a package's functions and constants.
    for index in {frozenset(record): index for index, record in enumerate(layer.records)}.values():
        for key, value in layer.records[index].items():
            put = partial(_with_value, layer, index, key)
            if key == "inner":
                yield from (_inside(put, field) for field in fields(value, layer.deeper))
            elif key not in _SWEPT_IN_PLACE:
                yield Field(f"{layer.layer}.{key}", _values(key, value), put)
    if layer.layer in _FURTHER:
        yield from _FURTHER[layer.layer](layer, data)


def _values(key: str, value: bytes) -> list[bytes]:
    if key in _OCTALS:
        odd = odd_values.octals(tar.WIDTHS[key])
        return [*odd, *FIELD_VALUES[key]] if key == "mode" else odd
    if key in PATH_FIELDS:
        pairs = zip_longest(odd_values.PATHS, odd_values.TEXTS)
        return [each for pair in pairs for each in pair if each is not None]
    if key in _TEXTS:
        return list(odd_values.TEXTS)
    known = list(FIELD_VALUES.get(key, ()))
    return known if key in _CHOICES else known + odd_values.integers(value or bytes(4))


def _with_value(layer: Unwrapped, index: int, key: str, value: bytes) -> bytes:
    records = list(layer.records)
    records[index] = records[index] | {key: value}
    return layer.wrap(records)


def _with_record(layer: Unwrapped, record: Record) -> Unwrapped:
    """It goes second, so that an entry follows an extension header."""
    return layer._replace(records=[layer.records[0], record, *layer.records[1:]])


def _inside(wrap: Callable[[bytes], bytes], field: Field) -> Field:
    return field._replace(put=lambda value: wrap(field.put(value)))


def _in_place(name: str, data: bytes, layouts: dict[bytes, str]) -> Iterator[Field]:
    """The numbers that follow the last of each signature. One that two headers hold also changes in both."""
    places: dict[tuple[str, int], list[int]] = {}
    for signature, layout in layouts.items():
        at = data.rfind(signature) + len(signature)
        for key, width in (word.split(":") for word in layout.split()) if signature in data else ():
            places.setdefault((key, int(width)), []).append(at)
            at += int(width)

    def put(starts: list[int], value: bytes) -> bytes:
        changed = bytearray(data)
        for start in starts:
            changed[start : start + len(value)] = value
        return bytes(changed)

    for (key, size), starts in places.items():
        values = odd_values.integers(data[starts[0] : starts[0] + size])
        yield Field(f"{name}.{key}", values if key in _BIT_FIELDS else values[:8], partial(put, starts))
        for start in starts if starts[1:] else ():
            yield Field(f"{name}.{key}.alone", values[:2], partial(put, [start]))


def _zip_fields(layer: Unwrapped, data: bytes) -> Iterator[Field]:
    last = len(layer.records) - 2
    yield from _in_place("zip", data, _ZIP_RECORDS)
    yield from _in_place("zip64", _with_value(layer, last + 1, "zip64", b"\1"), _ZIP64_RECORDS)
    yield from _in_place("aes", data, _AES_EXTRA)
    for name, (extra, layout) in _EXTRAS.items():
        for field in _in_place(name, extra, {extra[:2]: layout}):
            yield _inside(partial(_with_value, layer, last, "extra"), field)
    linked = _with_record(layer, zip.record_of(Member("link", kind="symlink", target="a")))
    yield Field("zip.symlink", _values("target", b""), partial(_with_value, linked, 1, "content"))


def _gzip_fields(layer: Unwrapped, data: bytes) -> Iterator[Field]:
    header, put = tar.PLAIN_GZIP_HEADER, partial(_with_value, layer, 0, "gzip_header")
    yield from (_inside(put, field) for field in _in_place("gzip", header, {header[:2]: _GZIP_HEADER}))

    def optional(flag: int, value: bytes) -> bytes:
        body = len(value).to_bytes(2, "little") + value if flag == 4 else value + b"\0"
        return put(header[:3] + bytes([flag]) + header[4:] + body)

    for key, flag in (("extra", 4), ("name", 8), ("comment", 16)):
        yield Field(
            f"gzip.{key}", _values("name" if key == "name" else "comment", b""), partial(optional, flag)
        )
    yield Field("gzip.length", odd_values.integers(data[-4:]), data[:-4].__add__)


def _tar_fields(layer: Unwrapped, _: bytes) -> Iterator[Field]:
    for kind in ("symlink", "hardlink"):
        linked = _with_record(layer, tar.record_of(Member("link", kind=kind, target="a")))
        yield Field(f"tar.{kind}", _values("target", b""), partial(_with_value, linked, 1, "target"))
    extended = _with_record(layer, tar.record_of(Member("PaxHeader")) | {"type": b"x"})

    def pax(key: bytes, value: bytes) -> bytes:
        return _with_value(extended, 1, "pax", b"%s=%s" % (key, value))

    for key in (*_PAX_NUMBERS, *_PAX_TEXTS):
        values = odd_values.DECIMALS if key in _PAX_NUMBERS else odd_values.TEXTS
        yield Field(
            f"pax.{key.decode()}", [*odd_values.PATHS[:2] * (key == b"path"), *values], partial(pax, key)
        )


def _openpgp_fields(_: Unwrapped, data: bytes) -> Iterator[Field]:
    """The packet that turns the passphrase into a key, which no checksum covers."""
    head, rest = data[:6], data[6:]
    for field in _in_place("openpgp", head, {head[:1]: "length:1 version:1 cipher:1 s2k:1 hash:1"}):
        yield _inside(lambda changed: changed + rest, field)


_FURTHER: Final = {"zip": _zip_fields, "gzip": _gzip_fields, "tar": _tar_fields, "openpgp": _openpgp_fields}
"""The fields of a layer that its records do not hold, or that the plainest file lacks."""
