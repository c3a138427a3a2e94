"""The expectations that many archive cases share."""

from collections.abc import Sequence
from typing import Final

from packproof.forges.plain import PLAIN, plus
from packproof.model.outcomes import Expect, Files
from packproof.model.protocol import DAMAGED, NOT_AN_ARCHIVE, REFUSALS, UNSUPPORTED, WRONG_PASSPHRASE

UNSAFE: Final = (DAMAGED, UNSUPPORTED)
"""For limits, unsafe names and links, where the sources do not say which."""
BROKEN: Final = (DAMAGED, UNSUPPORTED, NOT_AN_ARCHIVE)
"""For damage to the structure, after which a reader may not know what it was given."""
TAMPERED: Final = (DAMAGED, WRONG_PASSPHRASE)
"""A failed MAC looks the same under a wrong key."""
HOSTILE: Final = Expect(refusals=UNSAFE, harmless=PLAIN)


def should_refuse(*tolerated: Files, results: Sequence[str] = BROKEN) -> Expect:
    return Expect(refusals=results, tolerated=tolerated)


def stays_inside(*readings: Files) -> Expect:
    """For a name that only a careless repair turns into an escape: it may be refused, or kept in any form."""
    return Expect(readings or [plus("payload")], REFUSALS, harmless=PLAIN, any_names=True)
