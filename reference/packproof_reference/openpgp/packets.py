"""Packet framing (RFC 9580, section 4.2)."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Final, NamedTuple

from ..limits import Budget
from ..results import Cause, Refusal
from ..sniff import packet_tag
from ..streams import Reader

_FIRST_NON_CRITICAL: Final = 40
"""Packets of this type and above must be ignored (section 4.3)."""


class Tag(IntEnum):
    PUBLIC_KEY_SESSION_KEY = 1
    SIGNATURE = 2
    PASSPHRASE_SESSION_KEY = 3
    ONE_PASS_SIGNATURE = 4
    COMPRESSED = 8
    UNPROTECTED_DATA = 9
    MARKER = 10
    LITERAL = 11
    PROTECTED_DATA = 18
    OCB_DATA = 20
    PADDING = 21


class Packet(NamedTuple):
    tag: int
    body: Reader


def next_packet(source: Reader, budget: Budget) -> Packet | None:
    """The next packet that means something. The one before must have been read to its end."""
    while first := source.read(1):
        tag = packet_tag(first[0])
        if tag is None:
            raise Refusal(Cause.MALFORMED, "an OpenPGP packet was expected", offset=source.offset - 1)
        budget.add_overhead()
        body = _new_body(source, budget) if first[0] & 0x40 else _old_body(source, first[0] & 3)
        packet = Packet(tag, Reader(body, source.offset))
        if tag not in (Tag.MARKER, Tag.PADDING) and tag < _FIRST_NON_CRITICAL:
            return packet
        skip(packet.body, budget)
    return None


def skip(body: Reader, budget: Budget) -> None:
    for chunk in body.rest():
        budget.add_overhead(len(chunk))


def expect_end(source: Reader, budget: Budget) -> None:
    offset = source.offset
    following = source.peek(1)
    if following and (packet_tag(following[0]) is None or next_packet(source, budget)):
        raise Refusal(Cause.TRAILING_DATA, "other data follows the OpenPGP message", offset=offset)


def _number(source: Reader, size: int) -> int:
    return int.from_bytes(source.exact(size, "an OpenPGP packet's length"))


def _old_body(source: Reader, length_type: int) -> Iterator[bytes]:
    if length_type == 3:
        yield from source.rest()
    else:
        yield from source.stream(_number(source, 1 << length_type), "an OpenPGP packet")


def _new_body(source: Reader, budget: Budget) -> Iterator[bytes]:
    # Parts are joined before they are passed on: each layer above pays for every chunk that it sees.
    parts: list[bytes] = []
    held = 0
    partial = True
    while partial:
        length = _number(source, 1)
        partial = 224 <= length < 255
        if partial:
            length = 1 << (length & 0x1F)
            if length < 512:
                budget.add_overhead()
        elif length == 255:
            length = _number(source, 4)
        elif length >= 192:
            length = (length - 192 << 8) + _number(source, 1) + 192
        for chunk in source.stream(length, "an OpenPGP packet"):
            parts.append(chunk)
            held += len(chunk)
            if held >= 32 * 1024:
                yield b"".join(parts)  # A part that is alone is not copied.
                parts, held = [], 0
    yield b"".join(parts)
