"""The way into the Game Maker commands. It imports no codec until a file turns out to need one."""

import argparse
from pathlib import Path
from typing import Final, Literal

from packproof_reference import Format, sniff

Kind = Literal["ged", "gex", "dat"]

KINDS: Final[dict[str, Kind]] = {".gex": "gex", ".ged": "ged", ".gmp": "ged", ".dat": "dat"}
_STARTS: Final[dict[int, Kind]] = {1234321: "gex", 700: "ged"}


def kind_of(path: Path) -> Kind | None:
    """By the first bytes, or by the extension where they are no other format's."""
    if not path.is_file():
        return None
    with open(path, "rb") as file:
        head = file.read(10)
    named = KINDS.get(path.suffix.lower())
    # A DAT starts with its seed, which may look like the start of anything.
    if named == "dat" and _holds_zlib_header(head):
        return "dat"
    first = int.from_bytes(head[:4], "little")
    if len(head) >= 4 and first in _STARTS:
        return _STARTS[first]
    return named if sniff(head) is Format.UNKNOWN or first < 2**16 else None


def _holds_zlib_header(head: bytes) -> bool:
    from packproof_reference.gamemaker.cipher import inverse_table

    header = head[8:10].translate(inverse_table(int.from_bytes(head[:4], "little")))
    return header in (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--ged",
        type=Path,
        metavar="FILE",
        help="the GED that names a DAT's files (default: the one beside it)",
    )
    group.add_argument("--no-ged", action="store_true", help="read a DAT without a GED, and number its files")
