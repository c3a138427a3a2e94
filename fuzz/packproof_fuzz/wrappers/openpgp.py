"""OpenPGP: a message is encrypted again, with its MDC or AEAD tags, under the cheapest iterated S2K."""

from contextlib import suppress
from functools import partial
from typing import Final

from packproof.forges import openpgp as forge
from packproof_reference import Limits, Refusal
from packproof_reference.limits import Budget
from packproof_reference.openpgp import packets, protected, session
from packproof_reference.streams import Reader

from ..targets import PASSPHRASE
from .records import MOST_BYTES, Record, Unwrap, Unwrapped, inflated, number

_CHEAP: Final = forge.S2k(count=0)
_LOCKS: Final[tuple[forge.Lock | forge.AeadLock, ...]] = (
    forge.Lock(PASSPHRASE, s2k=_CHEAP),
    forge.Lock(PASSPHRASE, forge.AES128, _CHEAP, wraps=forge.AES256),
    forge.Lock(PASSPHRASE, forge.CAST5, _CHEAP),
    forge.AeadLock(PASSPHRASE, 6, forge.OCB, 0, _CHEAP),
    forge.AeadLock(PASSPHRASE, 6, forge.GCM, 3, _CHEAP),
    forge.AeadLock(PASSPHRASE, 5, forge.OCB, 3, _CHEAP),
)
_KEY_PACKETS: Final = [lock.key_packet() for lock in _LOCKS]
_FRAMINGS: Final[tuple[forge.Framing, ...]] = (
    forge.packet,
    forge.partial_packet,
    partial(forge.partial_packet, powers=(9, 0, 3, 6)),
    forge.old_packet,
    partial(forge.old_packet, width=0),
)
_LITERAL_DATE: Final = (315532800).to_bytes(4)


def unwrap(data: bytes, deeper: Unwrap) -> Unwrapped | None:
    source, budget, inner = Reader([data]), Budget(Limits()), b""
    with suppress(Refusal):  # What was decrypted before a failed MDC is still worth mutating.
        first = packets.next_packet(source, budget)
        if first and first.tag == forge.PASSPHRASE:
            key = session.read_lock(first.body.read(len(data)))(PASSPHRASE.encode())
            if key and (sealed := packets.next_packet(source, budget)):
                for chunk in protected.decrypt(sealed, [key], budget) or ():
                    inner += chunk
    lock = next((index for index, start in enumerate(_KEY_PACKETS) if data.startswith(start)), 0)
    return Unwrapped("openpgp", [{"lock": bytes([lock]), "inner": inner}], _wrap, deeper) if inner else None


def _wrap(records: list[Record]) -> bytes:
    return b"".join(sealed(record["inner"], number(record["lock"], 1)) for record in records)


def sealed(inner: bytes, lock: int = 0) -> bytes:
    return _LOCKS[lock % len(_LOCKS)].message(inner)


def unwrap_packets(data: bytes, deeper: Unwrap) -> Unwrapped | None:
    """A literal packet, and the compressed packet around it if there is one."""
    tag, body = _first_packet(data)
    compression = b""
    if tag == forge.COMPRESSED and body[:1] in (b"\1", b"\2"):
        whole = inflated(body[1:], -15 if body[0] == forge.ZIP else 15)
        compression, (tag, body) = body[:1], _first_packet(whole[0] if whole else b"")
    if tag != forge.LITERAL or len(body) < 6:
        return None
    date = 2 + body[1]
    record = {"literal_kind": body[:1], "name": body[2:date], "date": body[date : date + 4]}
    record |= {"inner": body[date + 4 :], "compression": compression, "framing": b"\0"}
    return Unwrapped("packets", [record], _wrap_packets, deeper)


def _first_packet(data: bytes) -> tuple[int, bytes]:
    with suppress(Refusal):
        if packet := packets.next_packet(Reader([data]), Budget(Limits())):
            return packet.tag, packet.body.read(MOST_BYTES)
    return 0, b""


def _wrap_packets(records: list[Record]) -> bytes:
    parts = []
    for record in records:
        frame, name = _FRAMINGS[number(record["framing"], 1) % len(_FRAMINGS)], record["name"][:255]
        head = record["literal_kind"][:1] + bytes([len(name)]) + name + record["date"][:4]
        packet = frame(forge.LITERAL, head + record["inner"])
        for algorithm in record["compression"][:6]:
            packet = forge.compressed(packet, algorithm, frame)
        parts.append(bytes(packet))
    return b"".join(parts)


def is_usual(record: Record) -> bool:
    """Whether a message's or a literal's record is as `gpg -c --cipher-algo AES256` could write it."""
    if "lock" in record:
        return record["lock"] == b"\0"
    return (record["literal_kind"], record["name"], record["date"]) == (b"b", b"", _LITERAL_DATE)
