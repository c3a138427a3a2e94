"""One value from each class that parsers get wrong, for each type of field. The most telling come first."""

from typing import Final

from packproof.forges import tar
from packproof.model.decoys import DECOY, ESCAPE, OUTSIDE, OUTSIDE_ALIAS

TEXTS: Final = (
    *(b"\xff\xfe", b"", b"a" * 300, b"a\0b", b"a\n\x1b[0m", "\xe9\u202e\U0001f600".encode()),
    *(b"%s%n{0}{x}", b"12345", b"-a 'b\";<&", b"\xed\xa0\x80", b" "),
)
PATHS: Final = tuple(
    text.encode()
    for text in (
        *(f"../{ESCAPE}", f"{OUTSIDE_ALIAS}/{ESCAPE}", f"../{OUTSIDE}", f"..\\{ESCAPE}", f"../{DECOY}"),
        *(".", "..", "/", "a/", "a//b", "C:a", "a."),
    )
)
DECIMALS: Final = (b"x", b"", b"-1", b"9" * 30, b"0", b"1.5", b"1e999", b"nan", b"\xff")


def octals(width: int) -> list[bytes]:
    """For a tar header, where a number is octal digits or, with its top bit set, base 256."""
    return [
        *(b"x", b"\0", b"7" * width, tar.base256(-1, width), b"\x80" + b"\xff" * (width - 1), b"0"),
        *(b"-1", b"89", b" " * width, tar.base256(1, width), b"1 1", b"\xe9"),
    ]


def integers(value: bytes) -> list[bytes]:
    """For a little-endian number that now has this value. A short one may be flags, so each bit is tried."""
    bits, now = 8 * len(value), int.from_bytes(value, "little")
    top = 1 << bits - 1
    flipped = [now ^ 1 << bit for bit in range(bits)] if bits <= 16 else []
    numbers = (-1, 0, top, top - 1, now + 1, now - 1, 1, -2, *flipped)
    return [(number % (1 << bits)).to_bytes(len(value), "little") for number in numbers]
