"""A forged archive taken apart again, so that its entries can be listed or moved with every oddity kept.

Python's zipfile and tarfile would mend or refuse the very fields that a case is about.
"""

from packproof.model.content import Content

from .common import Move, Tangled
from .tar import ReopenedTar
from .zip import ReopenedZip

__all__ = ["Move", "Tangled", "reopen"]


def reopen(data: Content) -> ReopenedZip | ReopenedTar:
    raw = bytes(data)
    return ReopenedTar(raw) if raw.startswith(b"\x1f\x8b") else ReopenedZip(raw)
