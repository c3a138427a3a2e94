"""gzip (RFC 1952): any number of members, each checked by zlib, then only zero padding."""

import zlib
from collections.abc import Iterator

from .limits import Budget
from .results import Cause, Objection, Refusal, refuse
from .streams import Reader, inflate


def decompress(source: Reader, budget: Budget, on_trailer: Objection = refuse) -> Iterator[bytes]:
    while source.peek(2) == b"\x1f\x8b":
        budget.add_overhead()
        yield from inflate(source, 16 + zlib.MAX_WBITS, "the gzip stream")
    end = source.offset
    for padding in source.rest():
        if padding.strip(b"\0"):
            on_trailer(Refusal(Cause.TRAILING_DATA, "other data follows the gzip stream", offset=end))
            return
        budget.add_overhead(len(padding))
