"""PKWARE's traditional cipher. It works a byte at a time, hence the limit on its size."""

import zlib
from collections.abc import Iterator
from typing import Final

from ..results import Cause, Refusal
from ..streams import Reader

_CRC_TABLE: Final = [zlib.crc32(bytes([value]), 0xFFFFFFFF) ^ 0xFFFFFFFF for value in range(256)]
_HEADER_BYTES: Final = 12


class _Keys:
    def __init__(self, passphrase: bytes) -> None:
        self._keys = 0x12345678, 0x23456789, 0x34567890
        self.feed(passphrase, mask=0)

    def feed(self, data: bytes, mask: int = 0xFF) -> bytes:
        """Decrypts `data`; with a zero mask, takes it as plain text to stir the keys with."""
        first, second, third = self._keys
        table, plain = _CRC_TABLE, bytearray()
        for byte in data:
            low = third & 0xFFFF | 2
            byte ^= low * (low ^ 1) >> 8 & mask
            plain.append(byte)
            first = first >> 8 ^ table[(first ^ byte) & 0xFF]
            second = ((second + (first & 0xFF)) * 134775813 + 1) & 0xFFFFFFFF
            third = third >> 8 ^ table[(third ^ second >> 24) & 0xFF]
        self._keys = first, second, third
        return bytes(plain)


def decrypt(source: Reader, check_byte: int, passphrase: bytes) -> Iterator[bytes]:
    """Tests the passphrase at once. One wrong passphrase in 256 passes that test."""
    keys = _Keys(passphrase)
    if keys.feed(source.exact(_HEADER_BYTES, "an encryption header"))[-1] != check_byte:
        raise Refusal(Cause.WRONG_PASSPHRASE, "the passphrase is wrong")
    return map(keys.feed, source.rest())
