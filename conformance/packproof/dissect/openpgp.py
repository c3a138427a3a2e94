"""The packets of an OpenPGP message (RFC 9580), with those under the classic passphrase encryption."""

import bz2
import hashlib
from contextlib import suppress
from typing import Final

from packproof.forges import openpgp as forge

from .fields import Cursor, Ended
from .inflating import MOST_BYTES, inflated

_MOST_PACKETS: Final = 200
_MOST_DEPTH: Final = 6
_TAGS: Final = {
    1: "public key session",
    2: "signature",
    3: "passphrase session key",
    4: "one-pass signature",
    8: "compressed data",
    9: "unprotected data",
    10: "marker",
    11: "literal data",
    18: "protected data",
    19: "MDC",
    20: "OCB data",
    21: "padding",
}
_HASHES: Final = {1: "md5", 2: "sha1", 8: "sha256", 9: "sha384", 10: "sha512", 11: "sha224"}


def dissect_openpgp(cursor: Cursor, passphrase: str | None, depth: int = 0) -> bytes:
    """Returns the content of the first literal packet that could be reached."""
    content, session = b"", None
    with suppress(Ended):
        for _ in range(_MOST_PACKETS):
            if cursor.at >= len(cursor.data) or not cursor.data[cursor.at] & 0x80 or depth > _MOST_DEPTH:
                cursor.rest()
                break
            tag, body = _packet(cursor)
            inner = None
            with suppress(Ended):
                if tag == forge.PASSPHRASE:
                    session = _session_key(body, None if session else passphrase) or session
                elif tag == forge.PROTECTED and body.number("version", 1) == 1 and session:
                    inner = _decrypted(body, *session)
                elif tag == forge.COMPRESSED:
                    inner = _decompressed(body)
                elif tag == forge.LITERAL:
                    body.take("format", 1)
                    body.take("file name", body.number("name length", 1))
                    body.number("time", 4, order="big")
                    content = content or body.data[body.at :]
                body.take("body", len(body.data) - body.at)
            if inner is not None:
                layer = f"the packets inside the {_TAGS[tag]}"
                found = dissect_openpgp(Cursor(inner, layer, cursor.fields), passphrase, depth + 1)
                content = content or found
    return content


def _packet(cursor: Cursor) -> tuple[int, Cursor]:
    """The tag, and a cursor whose offsets are the file's as far as the end of the first part."""
    first = cursor.data[cursor.at]
    tag = first & 0x3F if first & 0x40 else first >> 2 & 15
    cursor.begin(f"{_TAGS.get(tag, 'unknown')} packet")
    cursor.take("tag", 1, lambda _: f"{tag} ({'new' if first & 0x40 else 'old'} format)")
    parts: list[bytes] = []
    is_partial, start = True, 0
    while is_partial and cursor.at < len(cursor.data):
        head = cursor.data[cursor.at : cursor.at + 5].ljust(5, b"\0")
        is_partial = bool(first & 0x40) and 224 <= head[0] < 255
        if not first & 0x40:
            width = (1, 2, 4, 0)[first & 3]
            size = int.from_bytes(head[:width]) if width else len(cursor.data) - cursor.at
        elif head[0] < 192 or is_partial:
            width, size = 1, 1 << (head[0] & 31) if is_partial else head[0]
        else:
            width, size = (
                (5, int.from_bytes(head[1:])) if head[0] == 255 else (2, (head[0] - 192 << 8) + head[1] + 192)
            )
        if len(parts) < 4:
            cursor.note("length", f"{size}{', and more follows' * is_partial}")
        start = start or cursor.at + width
        parts.append(cursor.data[cursor.at + width : cursor.at + width + size])
        if len(parts[-1]) < size:
            cursor.expect("length", f"at most {len(parts[-1])}, where the data ends")
        cursor.at += width + size
    body = Cursor(bytes(start) + b"".join(parts), cursor.layer, cursor.fields)
    body.begin(cursor.record)
    body.at = start
    return tag, body


def _session_key(body: Cursor, passphrase: str | None) -> tuple[int, bytes] | None:
    if body.number("version", 1) != 4:
        return None
    cipher, kind = body.number("cipher", 1), body.number("key derivation", 1)
    if kind not in (0, 1, 3):
        return None
    hash = _HASHES.get(body.number("hash", 1))
    salt, count = (
        body.take("salt", 8, bytes.hex) if kind else b"",
        body.number("count", 1) if kind == 3 else 0,
    )
    if not (passphrase and hash and cipher in forge.CIPHERS):
        return None
    key = forge.S2k(kind, hash, count, salt).key(passphrase, forge.CIPHERS[cipher][1])
    if wrapped := body.data[body.at :]:
        cipher, *rest = forge.cfb(cipher, key, wrapped, decrypt=True)
        key = bytes(rest)
    return (cipher, key) if cipher in forge.CIPHERS and len(key) == forge.CIPHERS[cipher][1] else None


def _decrypted(body: Cursor, cipher: int, key: bytes) -> bytes | None:
    plain = forge.cfb(cipher, key, body.data[body.at :], decrypt=True)
    block = forge.CIPHERS[cipher][0].block_size // 8
    body.note("quick check (decrypted)", plain[block : block + 2].hex(), body.at + block)
    body.expect("quick check (decrypted)", plain[block - 2 : block].hex())
    if plain[block - 2 : block] != plain[block : block + 2]:
        return None
    body.note("MDC (decrypted)", plain[-22:].hex(), len(body.data) - 22)
    body.expect("MDC (decrypted)", "d314" + hashlib.sha1(plain[:-22] + b"\xd3\x14").hexdigest())
    return plain[block + 2 : -22]


def _decompressed(body: Cursor) -> bytes | None:
    algorithm, packed = body.number("algorithm", 1), body.data[body.at :]
    if algorithm == forge.BZIP2:
        with suppress(OSError):
            return bz2.BZ2Decompressor().decompress(packed, MOST_BYTES)
    if algorithm in (forge.ZIP, forge.ZLIB):
        return inflated(packed, -15 if algorithm == forge.ZIP else 15).data
    return packed if algorithm == forge.UNCOMPRESSED else None
