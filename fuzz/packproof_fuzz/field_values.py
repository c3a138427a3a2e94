"""Values worth trying: for each field by its name, for paths, and as libFuzzer dictionaries."""

from typing import Final

from packproof.forges import tar, zip
from packproof.model.decoys import DECOY, ESCAPE, OUTSIDE, OUTSIDE_ALIAS

from .targets import LIMITS, TARGETS

PATH_FIELDS: Final = frozenset(
    ("name", "local_name", "target", "prefix", "file_name", "original_name", "help_file", "folder")
)
# Whatever leads out of the output folder leads into the work folder, where it is seen.
PATH_STARTS: Final = tuple(
    text.encode()
    for text in (
        *(
            "../",
            "../../",
            "..\\",
            "./../",
            "a/../../",
            "....//",
            "../store-",
            "link/",
            "a/",
            "./",
            "/",
            "C:",
        ),
        *(f"{OUTSIDE_ALIAS}/", f"/{OUTSIDE_ALIAS}/", f"../{OUTSIDE}/"),
    )
)
PATH_ENDS: Final = tuple(
    text.encode()
    for text in (
        *(
            ESCAPE,
            DECOY,
            "link",
            "..",
            ".",
            "a",
            "a/",
            "A",
            "CON",
            "é",
            "e\u0301",
            "._a",
            "a" * 101,
            "a/" * 70,
        ),
        *("level.json", "level.blob", "level.json.gpg", "metadata.json", OUTSIDE_ALIAS),
    )
)
PUNCTUATION: Final = tuple(bytes([mark]) for mark in b'./\\ \0\n"%\xff')
EDGES: Final = (
    *(0, 1, 2, 3, 4, 16, 17, 100, 255, 256, 511, 512, 513, -1, -2, -4, -512),
    *(2**bits + step for bits in (15, 16, 31, 32, 63) for step in (-1, 0)),
    *(limit + step for limit in LIMITS.values() for step in (0, 1)),
)
LENGTHS: Final = tuple(edge for edge in EDGES if 0 <= edge <= LIMITS["entry_bytes"] + 1)

_OCTALS: Final = (
    *(b"%011o" % edge for edge in EDGES if edge < 8**11),
    *(tar.base256(edge) for edge in (5, -1, -512, 2**63, 2**80)),
    *(b" ", b"9", b"777777777777"),
)
_SMALL: Final = tuple(bytes([value]) for value in range(7))
_PAX: Final = (
    *(b"path=../" + ESCAPE.encode(), b"linkpath=../" + DECOY.encode(), b"path=a", b"path=", b"mtime=1e99"),
    *(b"size=0", b"size=512", b"size=-1", b"uid=x", b"hdrcharset=BINARY", b"GNU.sparse.size=9", b"comment=a"),
)
FIELD_VALUES: Final[dict[str, tuple[bytes, ...]]] = {
    **dict.fromkeys(("octal_size", "mtime", "uid", "gid"), _OCTALS),
    **dict.fromkeys(("cipher", "descriptor", "zip64", "lock", "framing", "host", "kind"), _SMALL),
    "type": tuple(bytes([letter]) for letter in b"01234567xgXLKSVDM\0"),
    "mode": (b"0000000", b"0004755", b"0000777", b"7777777", b"0040755", b"0120777"),
    "magic": (tar.USTAR, tar.GNU, b""),
    "pax": tuple(line + b"\n" for line in _PAX),
    "method": tuple(bytes([method, 0]) for method in (0, 8, 9, 12, 14, 93, 99)),
    "flags": tuple((1 << bit).to_bytes(2, "little") for bit in range(16)),
    "attributes": tuple(
        value.to_bytes(4, "little")
        for value in (0, 0x10, *(mode << 16 for mode in (0o120777, 0o40755, 0o104755, 0o10644, 0o100000)))
    ),
    "extra": (
        *(
            zip.extra(kind, bytes(size))
            for kind in (1, 0x0A, 0x5455, 0x7075, 0x7875, 0x9901)
            for size in (1, 7)
        ),
        *(zip.unicode_path(name, f"../{ESCAPE}") for name in ("a", "level.json")),
    ),
    "compression": (b"", b"\0", b"\1", b"\2", b"\3", b"\4", b"\1\2", b"\1" * 5),
    "literal_kind": (b"b", b"t", b"u", b"m"),
}

_ZIP: Final = (
    b"PK\3\4",
    b"PK\1\2",
    b"PK\5\6",
    b"PK\6\6",
    b"PK\6\7",
    b"PK\7\x08",
    b"PK00",
    b"\1\x99\7\0",
    b"up",
)
_TAR: Final = (b"\x1f\x8b\x08", tar.USTAR, tar.GNU, b"././@LongLink", b"tar\0", *_PAX)
_OPENPGP: Final = (
    b"\xc3\x0d\4\x09\3\x08",
    b"\xca\3PGP",
    b"\xd3\x14",
    b"\xc8\1\0",
    b"\xd5\0",
    b"\xcb\6b\0",
    b"BZh9",
)
_JSON: Final = (
    *(b'"%s":' % key for key in b"g v resources audios fonts textures src uri uri_type auid logo".split()),
    *(
        b"null",
        b"true",
        b"NaN",
        b"-1",
        b"1.0",
        b"1e9",
        b"{}",
        b"[]",
        b'\\"',
        b"\\\\",
        b"\\ud800",
        b"\xef\xbb\xbf",
    ),
)
_NAMES: Final = (*PATH_STARTS, *(end for end in PATH_ENDS if len(end) < 64))
_GAME_MAKER: Final = (*(value.to_bytes(4, "little") for value in (700, 701, 1234321)), b"\x78\x9c", *_NAMES)
DICTIONARIES: Final[dict[str, tuple[bytes, ...]]] = {
    **dict.fromkeys(TARGETS, (*_TAR, *_NAMES)),
    "sniff": (*_ZIP, b"\x1f\x8b", b"7z\xbc\xaf\x27\x1c", b"\xc3", b"\x8c"),
    **dict.fromkeys(("zip", "zip-aes"), (*_ZIP, *_NAMES)),
    **dict.fromkeys(("openpgp", "level"), (*_OPENPGP, *_ZIP, *_TAR, *_NAMES, b"\0\5\x16\7")),
    "documents": _JSON,
    **dict.fromkeys(("ged", "gex", "dat"), _GAME_MAKER),
}


def dictionary(target: str) -> str:
    """In the format of libFuzzer's `-dict`."""
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in DICTIONARIES[target])
