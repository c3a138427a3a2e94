"""Each wrapper takes one layer of a file apart, and puts it together again with sound checksums.

They are lenient, since their input is already mutated, and give None for what they cannot open.
"""

from typing import Final

from . import gamemaker, openpgp, tar, zip
from .records import Record, Unwrap, Unwrapped

__all__ = ["Record", "Unwrap", "Unwrapped", "archive", "for_target"]


def archive(data: bytes) -> Unwrapped | None:
    if data.startswith(b"PK"):
        return zip.unwrap(data, archive)
    if data.startswith(b"\x1f\x8b"):
        return tar.unwrap_gzip(data, lambda inner: tar.unwrap(inner, archive))
    return openpgp.unwrap(data, lambda inner: openpgp.unwrap_packets(inner, archive))


def _nothing(data: bytes) -> None:
    return None


_OTHERS: Final[dict[str, Unwrap]] = {
    "sniff": _nothing,
    "documents": _nothing,
    "ged": gamemaker.unwrap_ged,
    "gex": gamemaker.unwrap_gex,
    "dat": gamemaker.unwrap_dat,
}


def for_target(name: str) -> Unwrap:
    return _OTHERS.get(name, archive)
