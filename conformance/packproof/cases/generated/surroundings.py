"""The two harmless files that every generated archive starts and ends with."""

from collections.abc import Iterable
from functools import cache
from typing import Any, Final

from packproof.forges import gzip, tar
from packproof.forges import zip as zip_forge
from packproof.forges.plain import LEVEL, OTHER, members
from packproof.model.content import Content, join
from packproof.model.members import Member
from packproof.model.outcomes import Files

FIRST: Final = Member("level.json", LEVEL)
LAST: Final = Member("song.ogg", OTHER * 2)
"""Its size is that of no other entry, so that a size which is carried over to it shows."""


def harmless(top: str = "") -> Files:
    return {f"{top}{member.name!s}": member.data for member in (FIRST, LAST)}


@cache
def _forged(top: str) -> tuple[list[Content], list[zip_forge.Entry]]:
    both = members(harmless(top))
    return list(map(tar.from_member, both)), zip_forge.entries(both, method=zip_forge.STORED)


def tar_between(parts: Iterable[Content], top: str = "") -> bytes:
    first, last = _forged(top)[0]
    return gzip.member(join(first, *parts, last, tar.END), level=1)


def zip_between(entries: Iterable[zip_forge.Entry], top: str = "", **ending: Any) -> bytes:
    first, last = _forged(top)[1]
    return zip_forge.archive([first, *entries, last], **ending)
