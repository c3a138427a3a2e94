"""A forged archive taken apart again, so that its entries can be listed or moved with every oddity kept.

Python's zipfile and tarfile would mend or refuse the very fields that a case is about.
"""

from packproof.forges.reopened.common import Move, Tangled
from packproof.forges.reopened.tar import ReopenedTar
from packproof.forges.reopened.zip import ReopenedZip
from packproof.model.content import Content

__all__ = ["Move", "Tangled", "reopen"]


def reopen(data: Content) -> ReopenedZip | ReopenedTar:
    raw = bytes(data)
    return ReopenedTar(raw) if raw.startswith(b"\x1f\x8b") else ReopenedZip(raw)
