"""An OpenPGP message's outer packets, and its content as the reference and `pgpy` find it."""

import hashlib
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from packproof_reference import Limits, Refusal
from packproof_reference.limits import MIB, Budget
from packproof_reference.openpgp import packets, reader
from packproof_reference.streams import file_reader

from .programs import library

PGPY_BYTES: Final = 8 * MIB
"""pgpy holds everything in memory, and its time grows with the square of a streamed message's size."""
_AES_256, _ITERATED = 9, 3


@dataclass(frozen=True)
class Envelope:
    lock: bytes
    """The first passphrase packet's body."""
    is_classic: bool
    """Version 4 key packets with no Argon2, then version 1 protected data: all that pgpy knows."""
    trailer: Refusal | None = None
    """Its offset is where the message ends and other data begins."""

    @property
    def is_like_the_games(self) -> bool:
        return self.is_classic and self.lock[1:3] == bytes([_AES_256, _ITERATED])

    @property
    def salt(self) -> bytes:
        return self.lock[4:12] if self.is_classic else self.lock


def decrypt(message: Path, plain: Path, passphrase: bytes, limits: Limits) -> Envelope:
    """With the reference, into the file `plain`."""
    size, budget = message.stat().st_size, Budget(limits)
    trailers: list[Refusal] = []
    with message.open("rb") as file:
        with (
            reader.opened(file_reader(file, 0, size), passphrase, budget, trailers.append) as content,
            plain.open("wb") as out,
        ):
            out.writelines(content.rest())
        source, locks, others = file_reader(file, 0, size), [], 0
        while (packet := packets.next_packet(source, budget)) and packet.tag < packets.Tag.PROTECTED_DATA:
            body = b"".join(packet.body.rest())
            if packet.tag == packets.Tag.PASSPHRASE_SESSION_KEY:
                locks.append(body)
            else:
                others += 1
        assert packet
        has_mdc = packet.tag == packets.Tag.PROTECTED_DATA and packet.body.peek(1) == b"\x01"
    plain_locks = all(lock[:1] == b"\x04" and lock[2:3] <= bytes([_ITERATED]) for lock in locks)
    return Envelope(locks[0], has_mdc and plain_locks and not others, next(iter(trailers), None))


def pgpy_digests(message: Path, passphrase: bytes) -> set[str]:
    """The SHA-256 of the content. pgpy decodes a text literal, so that has one for each way back."""
    with warnings.catch_warnings(action="ignore"):  # Of ciphers that cryptography has moved.
        pgpy = library("pgpy")
        content = pgpy.PGPMessage.from_blob(message.read_bytes()).decrypt(passphrase).message
    forms = (
        [content.encode(), content.encode("latin-1", "replace")] if isinstance(content, str) else [content]
    )
    return {hashlib.sha256(form).hexdigest() for form in forms}
