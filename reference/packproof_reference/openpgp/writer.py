"""A passphrase message as `gpg -c --cipher-algo AES256 -z 0` makes it (RFC 9580), as a stream.

A version 4 session key packet with an iterated SHA-256 key, then version 1 protected data that
holds one binary literal.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Final

from cryptography.hazmat.decrepit.ciphers.modes import CFB
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import AES

from ..streams import Reader
from . import s2k
from .packets import Tag

_AES_256, _ITERATED, _SHA_256 = 9, 3, 8
_COUNT_OCTET: Final = 0xE0  # 16 MiB of hashing, as the game asks for.
_PART_BITS: Final = 20
_CHECK_HEADER: Final = b"\xd3\x14"


def encrypt(content: Iterable[bytes], passphrase: bytes, *, name: str, time: int) -> Iterator[bytes]:
    salt = os.urandom(8)
    key = s2k.hashed_key("sha256", salt, s2k.decode_count(_COUNT_OCTET), passphrase, 32)
    yield from _packet(
        Tag.PASSPHRASE_SESSION_KEY, [bytes([4, _AES_256, _ITERATED, _SHA_256, *salt, _COUNT_OCTET])]
    )
    label = name.encode()
    literal = _packet(Tag.LITERAL, chain([b"b" + bytes([len(label)]) + label + time.to_bytes(4)], content))
    yield from _packet(Tag.PROTECTED_DATA, _protected(literal, key))


def _protected(packets: Iterable[bytes], key: bytes) -> Iterator[bytes]:
    encryptor = Cipher(AES(key), CFB(bytes(16))).encryptor()
    digest = hashlib.sha1()
    prefix = os.urandom(16)
    yield b"\x01"
    for chunk in chain([prefix + prefix[-2:]], packets, [_CHECK_HEADER]):
        digest.update(chunk)
        yield encryptor.update(chunk)
    yield encryptor.update(digest.digest()) + encryptor.finalize()


def _packet(tag: Tag, body: Iterable[bytes]) -> Iterator[bytes]:
    """Partial lengths, so that the size need not be known, and a whole length for the last part."""
    source = Reader(body)
    yield bytes([0xC0 | tag])
    while len(part := source.read(1 << _PART_BITS)) == 1 << _PART_BITS:
        yield bytes([0xE0 | _PART_BITS])
        yield part
    yield _length(len(part)) + part


def _length(size: int) -> bytes:
    if size < 192:
        return bytes([size])
    if size < 8384:
        return (size - 192 + 0xC000).to_bytes(2)
    return b"\xff" + size.to_bytes(4)
