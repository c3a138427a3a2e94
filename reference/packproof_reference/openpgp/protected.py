"""The three kinds of encrypted data packet that protect their content's integrity."""

import hashlib
import hmac
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Final

from cryptography.exceptions import InvalidTag

from .. import limits
from ..limits import Budget
from ..results import Cause, Refusal
from ..streams import Reader
from .algorithms import aead_mode, block_cipher, hkdf
from .packets import Packet, Tag
from .session import SessionKey

_WHAT: Final = "the encrypted data"
_MDC_HEADER: Final = b"\xd3\x14"
_MDC_BYTES: Final = 22
_TAG_BYTES: Final = 16

Opener = Callable[[int, bytes, bytes], bytes]
"""Decrypts one AEAD chunk, given its index, its bytes and any further associated data."""


def decrypt(packet: Packet, keys: Iterable[SessionKey], budget: Budget) -> Iterator[bytes] | None:
    """The plain text under the first key that fits, or None. It is sound only once read to its end."""
    version = packet.body.exact(1, _WHAT)[0]
    if (packet.tag, version) == (Tag.PROTECTED_DATA, 1):
        return _open_cfb(packet.body, keys)
    if (packet.tag, version) in ((Tag.PROTECTED_DATA, 2), (Tag.OCB_DATA, 1)):
        return _open_aead(packet, version, keys, budget)
    raise Refusal(Cause.VERSION, f"encrypted data packet version {version} is unknown")


def _altered(source: Reader) -> Refusal:
    return Refusal(Cause.BAD_MAC, "the encrypted data was altered or cut short", offset=source.offset)


def _open_cfb(source: Reader, keys: Iterable[SessionKey]) -> Iterator[bytes] | None:
    head = source.exact(18, _WHAT)
    for cipher, key, _ in keys:
        if cipher is None:
            raise Refusal(Cause.MALFORMED, "the session key packet and the data packet do not go together")
        decryptor = cipher.cfb_decryptor(key)
        plain, block = decryptor(head), cipher.block_bytes
        if plain[block - 2 : block] == plain[block : block + 2]:
            return _checked_by_mdc(source, decryptor, plain[: block + 2], plain[block + 2 :])
    return None


def _checked_by_mdc(
    source: Reader, decrypt: Callable[[bytes], bytes], prefix: bytes, held: bytes
) -> Iterator[bytes]:
    digest = hashlib.sha1(prefix)
    for chunk in source.rest():
        plain = decrypt(chunk)
        if len(plain) < _MDC_BYTES:  # Otherwise nothing that is held can be part of the MDC.
            plain = held + plain
            held, plain = plain[:-_MDC_BYTES], plain[-_MDC_BYTES:]
        digest.update(held)
        yield held
        held = plain
    plain, mdc = held[:-_MDC_BYTES], held[-_MDC_BYTES:]
    digest.update(plain + _MDC_HEADER)
    yield plain
    if not hmac.compare_digest(mdc, _MDC_HEADER + digest.digest()):
        raise _altered(source)


def _open_aead(
    packet: Packet, version: int, keys: Iterable[SessionKey], budget: Budget
) -> Iterator[bytes] | None:
    source = packet.body
    parameters = source.exact(3, _WHAT)
    cipher = block_cipher(parameters[0])
    mode = aead_mode(parameters[1], cipher)
    context = bytes([0xC0 | packet.tag, version]) + parameters
    is_librepgp = packet.tag == Tag.OCB_DATA
    if parameters[2] > (56 if is_librepgp else 16):
        raise Refusal(Cause.MALFORMED, "the AEAD chunk size is out of range", offset=source.offset)
    start = source.exact(mode.nonce_bytes if is_librepgp else 32, _WHAT)

    def opener(key: bytes) -> Opener:
        if is_librepgp:
            aead, nonce = mode.keyed(key), int.from_bytes(start)
            return lambda index, data, more: aead.decrypt(
                (nonce ^ index).to_bytes(len(start)), data, context + index.to_bytes(8) + more
            )
        derived = hkdf(key, cipher.key_bytes + mode.nonce_bytes - 8, context, salt=start)
        aead, prefix = mode.keyed(derived[: cipher.key_bytes]), derived[cipher.key_bytes :]
        return lambda index, data, more: aead.decrypt(prefix + index.to_bytes(8), data, context + more)

    chunks = _sealed_chunks(source, 64 << parameters[2], budget)
    first = next(chunks)
    for key in keys:
        if len(key.key) == cipher.key_bytes and (key.proven or _opens(opener(key.key), first)):
            return _opened(source, opener(key.key), first, chunks)
    return None


def _sealed_chunks(source: Reader, size: int, budget: Budget) -> Iterator[bytes]:
    """Each chunk with its tag, and last of all the final tag alone."""
    wanted = min(size, limits.AEAD_CHUNK_BYTES) + 2 * _TAG_BYTES
    held = b""
    while len(data := held + source.read(wanted - len(held))) > _TAG_BYTES:
        if size > limits.AEAD_CHUNK_BYTES and source.peek(1):
            message = f"AEAD chunks are read up to {limits.AEAD_CHUNK_BYTES} bytes; use gpg --chunk-size 22"
            raise Refusal(Cause.CIPHER, message)
        if size < 512:
            budget.add_overhead()
        yield data[:-_TAG_BYTES]
        held = data[-_TAG_BYTES:]
    yield data


def _opens(opener: Opener, chunk: bytes) -> bool:
    try:
        opener(0, chunk, b"")
    except InvalidTag:
        return False
    return True


def _opened(source: Reader, opener: Opener, chunk: bytes, following: Iterator[bytes]) -> Iterator[bytes]:
    total = 0
    try:
        for index in count():
            after = next(following, None)
            if after is None:
                opener(index, chunk, total.to_bytes(8))
                return
            plain = opener(index, chunk, b"")
            total += len(plain)
            yield plain
            chunk = after
    except InvalidTag:
        raise _altered(source) from None
