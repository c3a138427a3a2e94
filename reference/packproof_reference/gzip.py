"""gzip (RFC 1952): any number of members, each checked against its CRC and length."""

from collections.abc import Iterator

from .limits import Budget
from .streams import GZIP, Reader, inflate


def decompress(source: Reader, budget: Budget) -> Iterator[bytes]:
    """Leaves `source` on the byte after the last member."""
    while source.peek(2) == b"\x1f\x8b":
        budget.add_overhead()
        yield from inflate(source, GZIP, "the gzip stream")
