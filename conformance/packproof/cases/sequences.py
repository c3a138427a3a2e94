"""One request after another in the same process, where the first may leave something behind."""

from dataclasses import replace

from ..case import case
from ..forges import openpgp
from ..forges.members import Member
from ..protocol import CONFIGURABLE, PASSPHRASE_REQUIRED, WRONG_PASSPHRASE
from ..site import ESCAPE, Site, Skip
from ..trial import Trial, opens, refused
from .kit import (
    AES,
    BOTH,
    HOSTILE,
    OTHER,
    PASSPHRASE,
    PAYLOAD,
    PGP,
    PLAIN,
    Box,
    around,
    boxed,
    inner,
    members,
    plus,
)
from .limits import counting, totalling
from .plain import everyday


def _plain(site: Site, box: Box) -> Trial:
    return box.trial(site, members(), opens(PLAIN))


@everyday("after.other-content", *BOTH, AES, PGP)
def other_content(site: Site, box: Box) -> Trial:
    """The file before had the same path and the same names, so a cache keyed by either is stale."""
    first, second = (
        box.trial(site, members(files), opens(files))
        for files in (plus("notes.txt"), plus("notes.txt", OTHER))
    )
    return replace(second, after=first)


@everyday("after.refusal", *BOTH)
def refusal(site: Site, box: Box) -> Trial:
    """A refusal skips the code that clears the names seen, the counts and the staged files."""
    entries = around(Member("notes.txt", PAYLOAD), Member(f"../{ESCAPE}", PAYLOAD))
    return replace(_plain(site, box), after=box.trial(site, entries, HOSTILE))


@boxed("after.entries-used", "LIMIT-1", twin="limit.entries-at")
def entries_used(site: Site, box: Box) -> Trial:
    """Each archive has the whole limit, whatever the one before it used."""
    files = counting(limit := site.limit("entries", 12))
    trial = box.trial(site, members(files), opens(files), limits={"entries": limit})
    return replace(trial, after=trial)


@boxed("after.total-used", "LIMIT-3", twin="limit.total-at")
def total_used(site: Site, box: Box) -> Trial:
    """A running total that outlives its request refuses every later upload."""
    files = totalling(site, limit := site.limit("total_bytes", 150_001))
    trial = box.trial(site, members(files), opens(files), limits={"total_bytes": limit})
    return replace(trial, after=trial)


@boxed("after.lower-limits", "LIMIT-6")
def lower_limits(site: Site, box: Box) -> Trial:
    """Limits that were merged into the defaults stay there for the next caller, who gives none."""
    if CONFIGURABLE not in site.offer.values():
        raise Skip("the limits cannot be set")
    low = replace(_plain(site, box), limits={"entries": 2, "entry_bytes": 100, "total_bytes": 200})
    return replace(_plain(site, box), limits=None, after=low)


@boxed("after.no-passphrase", "PASS-1", (AES, PGP))
def no_passphrase(site: Site, box: Box) -> Trial:
    """A passphrase that is remembered opens one person's file for the next."""
    first = _plain(site, box)
    return replace(first, expect=refused(PASSPHRASE_REQUIRED), passphrase=None, after=first)


@boxed("after.wrong-passphrase", "PASS-2", (AES, PGP))
def wrong_passphrase(site: Site, box: Box) -> Trial:
    """A key that is cached by its salt alone opens the file under any passphrase."""
    first = _plain(site, box)
    return replace(first, expect=refused(WRONG_PASSPHRASE), passphrase="not the passphrase", after=first)


@case("openpgp.after.other-salt", "READ-4")
def other_salt(site: Site) -> Trial:
    """A key that is cached by its passphrase alone does not fit the next message."""
    lock = openpgp.Lock(PASSPHRASE, s2k=openpgp.S2k(salt=b"its own."))
    trial = PGP.holding(site, lock.message(openpgp.literal(inner(site))), opens(PLAIN))
    return replace(trial, after=_plain(site, PGP))
