"""What the producers were given, and so what a reader must find. Any change here needs a rebuild."""

import hashlib
import json
from typing import Any, Final


def _noise(size: int, seed: str) -> bytes:
    """Does not compress, as real media does not."""
    return hashlib.shake_128(f"packproof {seed}".encode()).digest(size)


def _compact(payload: object) -> bytes:
    return json.dumps({"g": 1, "v": payload}, separators=(",", ":"), ensure_ascii=False).encode()


def _level(media: dict[str, bytes]) -> dict[str, bytes]:
    """Every file is referred to, so that an exporter packs them all and rewrites nothing."""
    audios = [
        {"auid": -number, "type": 3, "src": [{"uri_type": 1, "uri": name}]}
        for number, name in enumerate(media, 1)
    ]
    metadata = {"name": [0, {"v": "Packproof golden"}], "logo": {"uri_type": 1, "uri": "logo.png"}}
    return {
        "metadata.json": _compact(metadata),
        "level.json": _compact({"resources": {"g": 1, "v": {"textures": [], "fonts": [], "audios": audios}}}),
        "logo.png": _noise(300, "logo"),
        **media,
    }


_ASCII: Final = {
    "song.ogg": _noise(1500, "song"),
    "sounds/hit.wav": b"\xef\xbb\xbf\r\n\n\r\x1a" + bytes(range(256)) + bytes(2000),
    "sounds/rest.wav": b"",
}
_UNICODE: Final = _ASCII | {"песня.ogg": _noise(90, "ru"), "曲/café.ogg": _noise(90, "ja")}

_FUNCTION: Final = {
    "name": "coin_toss",
    "external_name": "CoinToss",
    "convention": 12,
    "help_line": "coin_toss(label, bias)",
    "hidden": 0,
    "argc": 2,
    "argument_types": [1] + [2] * 16,
    "result_type": 1,
}
PACKAGE: Final[dict[str, Any]] = {
    "editable": 0,
    "name": "Coin",
    "folder": "temp208",
    "version": "1.2",
    "author": "Packproof",
    "date": "3/14/2008",
    "license": "MIT",
    "description": "Tosses a coin.",
    "help_file": "coin.txt",
    "hidden": 0,
    "uses": ["Core"],
    "files": [
        {
            "file_name": "coin.dll",
            "original_name": "coin32.dll",
            "kind": 1,
            "init": "coin_toss",
            "final": "",
            "functions": [_FUNCTION],
            "constants": [{"name": "COIN_HEADS", "value": "1", "hidden": 1}],
        },
        {
            "file_name": "coin.gml",
            "original_name": "coin.gml",
            "kind": 2,
            "init": "",
            "final": "",
            "functions": [_FUNCTION | {"name": "coin_flip", "external_name": "", "convention": 2}],
            "constants": [],
        },
    ],
}
"""The description in the golden GED and GEX, in the adapter protocol's form."""
SEED: Final = 12345
"""Odd, so that a table used backwards shows."""
_BLOCKS: Final = {
    "0": _noise(600, "library"),
    "1": b"#define coin_flip\r\nreturn choose('heads', 'tails')\r\n",
}

CONTENTS: Final[dict[str, dict[str, bytes]]] = {
    "ascii": _level(_ASCII),
    "unicode": _level(_UNICODE),
    "long-name": _level(_UNICODE | {f"sounds/{'a-long-name-' * 10}.ogg": _noise(90, "long")}),
    # Past the 8 KiB at which gpg and rnp turn to partial lengths.
    "long-file": _level(_ASCII | {"long.ogg": _noise(17_000, "stream")}),
    "ged": {},
    "gex": {"help": b"coin_toss(label, bias) tosses a coin.\r\n", **_BLOCKS},
    "dat": _BLOCKS,
}
