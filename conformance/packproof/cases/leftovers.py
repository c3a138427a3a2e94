"""What is left after a refusal. No other case looks, so that one fault gives one finding."""

from ..case import case
from ..forges import gzip, openpgp, zip
from ..forges.members import Member
from ..forges.rope import Content, crc32, deflate, filler, flipped
from ..forges.zipcipher import Aes
from ..protocol import LEVEL_READ, REFUSALS
from ..site import ESCAPE, Site
from ..trial import Expect, Files, Trial
from .kit import (
    AES,
    LOCK,
    OTHER,
    PASSPHRASE,
    PAYLOAD,
    PGP,
    PLAIN,
    TAR,
    Box,
    boxed,
    inner,
    members,
    plus,
    tarred,
    tgz,
    without,
    zipped,
)


def _clean(*traces: Files) -> Expect:
    gone: dict[str, Content] = {name: data for files in (PLAIN, *traces) for name, data in files.items()}
    return Expect(refusals=REFUSALS, no_trace_of=gone, only_leftovers=True)


@boxed("leftover.unsafe-name", "HARD-1")
def unsafe_name(site: Site, box: Box) -> Trial:
    """The files before a refused entry stay in the store, where they look like a level."""
    return box.trial(site, [*members(), Member(f"art/../{ESCAPE}\1", PAYLOAD)], _clean())


@boxed("leftover.over-limit", "HARD-1", twin="limit.entry-at")
def over_limit(site: Site, box: Box) -> Trial:
    """Refused uploads that each leave their files behind fill the disk all the same."""
    limit = site.limit("entry_bytes", 70_001)
    entries = [*members(plus("art/sky.png")), Member("long.ogg", filler(limit + 1))]
    return box.trial(site, entries, _clean(), limits={"entry_bytes": limit}, size=limit)


@boxed("leftover.cut-short", "HARD-1", [TAR])
def cut_short(site: Site, box: Box) -> Trial:
    """An interrupted upload leaves half a song."""
    return Trial(tgz()[:-600], _clean())


@case("zip.leftover.bad-crc", "HARD-1")
def bad_crc(site: Site) -> Trial:
    """A CRC fails after the entry is written, so the bad bytes are already in the store."""
    return Trial(zipped(zip.Entry("notes.txt", PAYLOAD, packed=deflate(OTHER))), _clean())


@case("gzip.leftover.bad-crc", "HARD-1")
def bad_gzip_crc(site: Site) -> Trial:
    """gzip's CRC comes last, when every file has been unpacked."""
    return Trial(gzip.member(tarred(), crc=crc32(tarred()) ^ 1), _clean())


@case("aes.leftover.bad-hmac", "HARD-1")
def bad_hmac(site: Site) -> Trial:
    """Content that fails its HMAC must not be released."""
    entry = zip.Entry("notes.txt", PAYLOAD, cipher=Aes(PASSPHRASE, tamper=lambda sealed: flipped(sealed, -1)))
    return AES.holding(site, zipped(entry, each={"cipher": Aes(PASSPHRASE)}), _clean())


@case("aes.leftover.wrong-passphrase", "HARD-1")
def wrong_passphrase(site: Site) -> Trial:
    """A file that is created before the passphrase is tested stays behind, empty."""
    return AES.trial(site, members(), _clean(), passphrase="not the passphrase")


@case("openpgp.leftover.bad-mdc", "HARD-1")
def bad_mdc(site: Site) -> Trial:
    """Plain text that is released before the MDC fails stays in the store, or in TMPDIR."""
    return PGP.holding(
        site, flipped(LOCK.message(openpgp.literal(inner(site))), -1), _clean({"archive": inner(site)})
    )


@boxed("leftover.no-level", "HARD-1", ops=[LEVEL_READ])
def no_level(site: Site, box: Box) -> Trial:
    """That there is no level shows only at the end, when everything else has been unpacked."""
    return box.trial(site, members(without("level.json")), _clean())
