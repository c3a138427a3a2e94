"""Each known extra field and header field of a zip entry, sound or malformed, in either header or both.

A part is a header, one of its fields, and a class of value. No value means an ordinary one.
"""

import stat
import struct
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from packproof.forges import zip as zip_forge
from packproof.forges.plain import PAYLOAD
from packproof.model.case import register_family
from packproof.model.context import Context
from packproof.model.family import Part, Recipe
from packproof.model.results import Skip
from packproof.model.trial import Trial

from .header_combinations import NAME, expectation, header_family
from .surroundings import zip_between

_TIME: Final = struct.pack("<I", 1_700_000_000)
_ASI: Final = struct.pack("<HIHH", stat.S_IFREG | 0o644, 0, 0, 0)
# For each extra field: its id, and an ordinary body. APPNOTE 4.5 and 4.6 list them.
_EXTRAS: Final = {
    "ntfs": (0x000A, struct.pack("<IHH3Q", 0, 1, 24, *[133_444_736_000_000_000] * 3)),
    "timestamp": (0x5455, b"\1" + _TIME),
    "owner": (0x7875, b"\1\4" + bytes(4) + b"\4" + bytes(4)),
    "oldunix": (0x5855, _TIME * 2),
    "jar": (0xCAFE, b""),
    "alignment": (0xD935, b"\4\0\0\0"),
    "unknown": (0x7A7A, b"Packproof"),
    "unicodepath": (0x7075, struct.pack("<BI", 1, zlib.crc32(NAME.encode())) + NAME.encode()),
    "unicodecomment": (0x6375, struct.pack("<BI", 1, 0) + b"a comment"),
    "pkunix": (0x000D, _TIME * 2 + bytes(4)),
    "asi": (0x756E, struct.pack("<I", zlib.crc32(_ASI)) + _ASI),
    "wide": (0x0001, struct.pack("<QQ", len(PAYLOAD), len(PAYLOAD))),
    "aes": (0x9901, b"\2\0AE\3\x08\0"),
    "strong": (0x0017, struct.pack("<4H", 2, 0x6610, 256, 1)),
}
_OPTIONAL: Final = list(_EXTRAS)[:7]
"""A reader loses nothing by ignoring these, so they are sound in either header."""
_SHAPES: Final[dict[str, Callable[[int, bytes], bytes]]] = {
    "": zip_forge.extra,
    "empty": lambda id, _: zip_forge.extra(id, b""),
    **{
        f"cut{size}": partial(lambda size, id, body: zip_forge.extra(id, body[:size]), size)
        for size in (1, 4, 6, 8, 12)
    },
    "short": lambda id, body: zip_forge.extra(id, body[:-1]),
    "long": lambda id, body: zip_forge.extra(id, body + bytes(3)),
    "doubled": lambda id, body: zip_forge.extra(id, body) * 2,
    "overrun": lambda id, body: struct.pack("<HH", id, len(body) + 5) + body,
    "stub": lambda id, body: zip_forge.extra(id, body)[:3],
    "ones": lambda id, body: zip_forge.extra(id, b"\xff" * len(body)),
    "zeros": lambda id, body: zip_forge.extra(id, bytes(len(body))),
}
# For each fixed field: the forge's name for it, and its width in bits.
_FIELDS: Final = {
    **{name: (name, 16) for name in ("version", "flags", "method", "time", "date")},
    "crc": ("crc", 32),
    "size": ("size", 32),
    "packed": ("packed_size", 32),
    "namesize": ("name_size", 16),
    "extrasize": ("extra_size", 16),
}
_CENTRAL_FIELDS: Final = {"offset": ("offset", 32), "disk": ("disk", 16), "commentsize": ("comment_size", 16)}
_NUMBERS: Final[dict[str, Callable[[int], int]]] = {
    "zeros": lambda _: 0,
    "one": lambda _: 1,
    "ninetynine": lambda _: 99,
    "signed": lambda bits: 2 ** (bits - 1),
    "ones": lambda bits: 2**bits - 1,
}
_FRAMES: Final[dict[str, dict[str, Any]]] = {
    "zip64": {"zip64": True},
    "descriptor": {"descriptor": "4sIII"},
    "stored": {"method": zip_forge.STORED},
    "streamed64": {"zip64": True, "descriptor": "4sIQQ"},
    "dos": {"host": zip_forge.DOS, "attributes": 0x20},
    "nodata": {"data": b"", "method": zip_forge.STORED},
    "folder": {
        "name": "art/",
        "data": b"",
        "method": zip_forge.STORED,
        "attributes": (stat.S_IFDIR | 0o755) << 16,
    },
}
_HEADERS: Final = ("both", "local", "central")

_KINDS: Final[list[Part]] = [("entry", name, "") for name in _FRAMES]
_TRAITS: Final[list[Part]] = [
    *((header, field, shape) for header in _HEADERS for field in _EXTRAS for shape in _SHAPES),
    *((header, field, value) for header in _HEADERS for field in _FIELDS for value in _NUMBERS),
    *(("central", field, value) for field in _CENTRAL_FIELDS for value in _NUMBERS),
]
_KNOWN: Final = {*_KINDS, *_TRAITS}


def _is_sound(recipe: Recipe) -> bool:
    fields = [field if header != "entry" else header for header, field, _ in recipe]
    are_ordinary = all(
        header == "entry" or (field in _OPTIONAL and not value) for header, field, value in recipe
    )
    return are_ordinary and len(set(fields)) == len(fields)


def _build(recipe: Recipe, context: Context) -> Trial:
    if not _KNOWN.issuperset(recipe):
        raise Skip("not-applicable", "that field does not take such a value")
    frame: dict[str, Any] = {"name": NAME, "data": PAYLOAD}
    headers: dict[str, dict[str, Any]] = {"local": {"extra": b""}, "central": {"extra": b""}}
    for header, field, value in recipe:
        frame |= _FRAMES[field] if header == "entry" else {}
        for fields in (headers[name] for name in headers if header in (name, "both")):
            if field in _EXTRAS:
                fields["extra"] += _SHAPES[value](*_EXTRAS[field])
            else:
                key, bits = (_FIELDS | _CENTRAL_FIELDS)[field]
                fields[key] = _NUMBERS[value](bits)
    archive = zip_between([zip_forge.Entry(**frame, local=headers["local"], central=headers["central"])])
    return Trial(
        archive, expectation(_is_sound(recipe), {NAME: frame["data"]} if frame["name"] == NAME else {})
    )


def _describe(recipe: Recipe) -> str:
    def words(header: str, field: str, value: str) -> str:
        if header == "entry":
            return f"the form {field}"
        what = (
            f"the {field} extra field (0x{_EXTRAS[field][0]:04X})"
            if field in _EXTRAS
            else f"the field {field}"
        )
        where = "both headers" if header == "both" else f"its {header} header"
        return f"{what}{value and f' of the class {value}'} in {where}"

    owed = "It is sound, so it is read exactly" if _is_sound(recipe) else "It may be read or refused"
    return f"A zip entry has {', and '.join(words(*part) for part in recipe)}. {owed}."


register_family(
    "zip.generated.headers",
    "SAFE-2",
    "Each extra field missing, short, long or doubled, in either header, with and without zip64 "
    "and descriptors.",
    header_family(
        _KINDS, _TRAITS, _is_sound, "READ-5", 2200, _build, _describe, {"local": "both", "central": "both"}
    ),
)
