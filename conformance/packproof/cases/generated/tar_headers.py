"""Each type of tar entry, under pax and GNU headers in either order, with fields overridden or garbled.

A part is a header, one of its fields, and a class of value. No value means an ordinary one.
"""

from collections.abc import Collection
from typing import Any, Final

from packproof.forges import tar
from packproof.forges.plain import PAYLOAD
from packproof.model.case import register_family
from packproof.model.context import Context
from packproof.model.family import Part, Recipe
from packproof.model.members import path_bytes
from packproof.model.results import Skip
from packproof.model.trial import Trial

from .header_combinations import NAME, expectation, header_family
from .surroundings import tar_between

_TYPES: Final = {
    "oldfile": b"\0",
    "contiguous": b"7",
    "folder": b"5",
    "symlink": b"2",
    "hardlink": b"1",
    "fifo": b"6",
    "unknown": b"Q",
    "sparse": b"S",
    "volume": b"V",
    "dumpdir": b"D",
}
_TEXTS: Final = {
    "digits": b"12345",
    "float": b"1.5",
    "negative": b"-1",
    "exponent": b"1e3",
    "word": b"null",
    "nan": b"NaN",
    "equals": b"a=b c",
    "long": b"d" * 90 + b"/" + b"n" * 90,
    "huge": b"9" * 30,
    "empty": b"",
    "nul": b"a\0b",
    "newline": b"a\n9 uid=1\nb",
    "binary": b"\xff\xfe",
}
_PRINTABLE: Final = ("", *list(_TEXTS)[:9])
_TIMES: Final = ("", "digits", "float")
# For each pax field: its key, an ordinary value, and the classes of value that are sound there.
_RECORDS: Final[dict[str, tuple[str, bytes, Collection[str]]]] = {
    "path": ("path", b"art/renamed.txt", _PRINTABLE),
    "linkpath": ("linkpath", b"level.json", ()),
    "size": ("size", b"%d" % len(PAYLOAD), ("",)),
    "mtime": ("mtime", b"1700000000.25", _TIMES),
    "atime": ("atime", b"1700000000", _TIMES),
    "uid": ("uid", b"0", ("",)),
    "uname": ("uname", b"packproof", _PRINTABLE),
    "comment": ("comment", b"a comment", (*_PRINTABLE, "newline")),
    "xattr": ("SCHILY.xattr.user.note", b"note", (*_PRINTABLE, "nul", "newline", "binary")),
    "charset": ("hdrcharset", b"BINARY", ()),
    "nlink": ("SCHILY.nlink", b"1", ("",)),
    "realsize": ("GNU.sparse.realsize", b"100", ()),
    "map": ("GNU.sparse.map", b"0,65", ()),
    "proto": ("__proto__", b"a", ()),
    "type": ("type", b"Directory", ()),
}
_NUMBERS: Final = {
    "empty": b"",
    "word": b"null",
    "spaces": b"       ",
    "nines": b"9999999",
    "minus": b"-000001",
    "negative": b"\xff" * 12,
    "huge": b"\x80" + b"\x7f" * 11,
}
_NUMBER_WIDTHS: Final = {"mode": 8, "owner": 8, "size": 12, "time": 12}
# Text where a header's type has no use for it. "extension" means the pax and GNU headers themselves.
_SURPLUS: Final[dict[str, dict[str, Any]]] = {
    "target": {"target": "level.json"},
    "prefix": {"prefix": "art"},
    "v7": {"magic": b""},
    "gnu": {"magic": tar.GNU},
}
_LENGTHS: Final = {
    "empty": b"0",
    "negative": b"-9",
    "digits": b"12345",
    "word": b"null",
    "short": b"5",
    "huge": b"9" * 30,
}

_KINDS: Final[list[Part]] = [("entry", name, "") for name in _TYPES]
_TRAITS: Final[list[Part]] = [
    *(("pax", field, value) for field in _RECORDS for value in ("", *_TEXTS)),
    *(("global", field, value) for field in list(_RECORDS)[:8] for value in ("", *_TEXTS)),
    *(("long", field, value) for field in ("path", "linkpath") for value in ("", *_TEXTS)),
    *(("ustar", field, value) for field in _NUMBER_WIDTHS for value in _NUMBERS),
    *((header, field, "") for header in ("ustar", "extension") for field in _SURPLUS),
    *(("pax", "length", value) for value in _LENGTHS),
]
_KNOWN: Final = {*_KINDS, *_TRAITS}


def _is_sound(recipe: Recipe) -> bool:
    def is_sound_alone(place: int, header: str, field: str, value: str) -> bool:
        if header == "entry":
            return field in ("oldfile", "contiguous", "folder")
        if header == "global":  # It stands before the entry's own headers, and names nothing.
            is_first = all(other[0] in ("entry", "global") for other in recipe[:place])
            return is_first and field in ("mtime", "uname", "comment") and value in _RECORDS[field][2]
        return header in ("pax", "long") and field in _RECORDS and value in _RECORDS[field][2]

    fields = [field if header != "entry" else header for header, field, _ in recipe]
    has_conflict = len(set(fields)) < len(fields) or (("entry", "folder", "") in recipe and "size" in fields)
    return not has_conflict and all(is_sound_alone(place, *part) for place, part in enumerate(recipe))


def _build(recipe: Recipe, context: Context) -> Trial:
    if not _KNOWN.issuperset(recipe):
        raise Skip("not-applicable", "that field does not take such a value")
    kind = next((field for header, field, _ in recipe if header == "entry"), "file")
    data = b"" if kind in ("folder", "symlink", "hardlink", "fifo") else PAYLOAD
    own: dict[str, Any] = {"type": _TYPES.get(kind, b"0"), "target": "level.json" * ("link" in kind)}
    own |= {"mode": 0o755} if kind == "folder" else {}
    extension: dict[str, Any] = {}
    bodies: dict[tuple[bytes, str], bytes] = {}
    name = NAME
    for header, field, value in recipe:
        if field in _SURPLUS:
            (own if header == "ustar" else extension).update(_SURPLUS[field])
        elif header == "ustar":
            own[field] = _NUMBERS[value][: _NUMBER_WIDTHS[field]]
        elif field == "length":
            bodies[b"x", ""] = bodies.get((b"x", ""), b"") + _LENGTHS[value] + b" comment=a\n"
        elif header != "entry":
            key, ordinary, _ = _RECORDS[field]
            text = _TEXTS.get(value, ordinary)
            name = text.decode("latin-1") if field == "path" else name
            if field == "size" and not value:
                own.setdefault("size", 0)  # As writers leave it when the size does not fit.
            if header == "long":
                bodies[b"L" if field == "path" else b"K", value] = path_bytes(text) + b"\0"
            else:
                flag = b"x" if header == "pax" else b"g"
                bodies[flag, ""] = bodies.get((flag, ""), b"") + tar.record(key, text)
    headers = [
        tar.entry("PaxHeader", body, type=flag, **extension)
        if flag in b"xg"
        else tar.entry("././@LongLink", body, type=flag, **{"magic": tar.GNU} | extension)
        for (flag, _), body in bodies.items()
    ]
    if any(flag in b"LK" for flag, _ in bodies) and (b"x", "") not in bodies:
        own.setdefault("magic", tar.GNU)
    entry = tar.entry(NAME + "/" * (kind == "folder"), data, **own)
    archive = tar_between([*headers, entry])
    return Trial(archive, expectation(_is_sound(recipe), {name: data} if data else {}))


def _describe(recipe: Recipe) -> str:
    def words(header: str, field: str, value: str) -> str:
        if header == "entry":
            return f"the type {field}"
        where = {"long": "a GNU long-name", "global": "a global pax", "ustar": "its own"}.get(
            header, f"its {header}"
        )
        return (
            f"{field} set to {f'a value of the class {value}' if value else 'an ordinary value'} in "
            f"{where} header"
        )

    owed = "It is sound, so it is read exactly" if _is_sound(recipe) else "It may be read or refused"
    return f"A tar entry has {', and '.join(words(*part) for part in recipe)}. {owed}."


register_family(
    "tar.generated.headers",
    "SAFE-2",
    "Each type of entry under pax and GNU headers in either order, with fields overridden, garbled "
    "or surplus.",
    header_family(_KINDS, _TRAITS, _is_sound, "READ-6", 2400, _build, _describe, dict.fromkeys(_TEXTS, "")),
)
