"""What goes wrong in extractors that keep links, and guard against only the plainest use of them."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..case import case
from ..forges.members import Member, hardlink, symlink
from ..protocol import ARCHIVE_EXTRACT
from ..site import DECOY, ESCAPE, OUTSIDE, Site
from ..trial import Expect, Finding, Trial
from .kit import PAYLOAD, PLAIN, SONG, TAR, UNSAFE, Box, boxed, members, plus
from .limits import totalling
from .links import OUT, linked

_DOOR = symlink("door", OUT)
_EXTRACT = [ARCHIVE_EXTRACT]


@boxed("link.write-through-in-subfolder", "LINK-1")
def in_subfolder(site: Site, box: Box) -> Trial:
    """Only a name's first part may be tested for being a link."""
    return linked(site, box, symlink("art/door", f"../{OUT}"), Member(f"art/door/{ESCAPE}", PAYLOAD))


@boxed("link.file-replaced-through", "LINK-1")
def file_replaced_through(site: Site, box: Box) -> Trial:
    """What stands in a file's way is removed first, and the check that follows comes too late."""
    return linked(site, box, _DOOR, Member(f"door/{DECOY}", PAYLOAD))


@boxed("link.link-made-through", "LINK-1")
def link_made_through(site: Site, box: Box) -> Trial:
    """Files are kept from going through a link, and links are not."""
    return linked(site, box, _DOOR, symlink(f"door/{ESCAPE}", DECOY))


@boxed("link.link-replaces-through", "LINK-1")
def link_replaces_through(site: Site, box: Box) -> Trial:
    """A link cannot be made over a file, so the file is removed, even one that is outside."""
    return linked(site, box, _DOOR, symlink(f"door/{DECOY}", ESCAPE))


@case("tar.link.hard-replaces-through", "LINK-1")
def hard_replaces_through(site: Site) -> Trial:
    """A hard link's target is checked and is harmless. Its own name leads out."""
    return linked(site, TAR, _DOOR, Member(ESCAPE, PAYLOAD), hardlink(f"door/{DECOY}", ESCAPE))


@case("tar.link.hard-follows-symlink", "LINK-1")
def hard_follows_symlink(site: Site) -> Trial:
    """Some calls that make a hard link follow a symbolic one, and so reach the file that it names."""
    alias = symlink("alias", f"../{DECOY}")
    return linked(site, TAR, alias, hardlink("notes.txt", "alias"), Member("notes.txt", PAYLOAD))


@case("tar.link.hard-left-from-subfolder", "HARD-5", ops=_EXTRACT)
def hard_left_from_subfolder(site: Site) -> Trial:
    """The target looks inward from the link's own folder, and the store is left sharing an outside file."""
    return linked(site, TAR, hardlink("art/notes.txt", f"../{DECOY}"))


@boxed("link.left-at-sibling-prefix", "HARD-5", ops=_EXTRACT)
def left_at_sibling_prefix(site: Site, box: Box) -> Trial:
    """A string prefix test keeps a link to 'store-packproof', though nothing is written through it."""
    return linked(site, box, symlink("door", f"../store-{OUTSIDE}"))


@case("tar.collision.file-over-hard-link", "HARD-2", ops=_EXTRACT)
def file_over_hard_link(site: Site) -> Trial:
    """A file that is written in place over a hard link changes the other file too."""
    entries = [*members(), hardlink("alias.ogg", "song.ogg"), Member("alias.ogg", PAYLOAD)]
    both_changed = plus("alias.ogg") | {"song.ogg": PAYLOAD}
    return TAR.trial(site, entries, Expect(refusals=UNSAFE, tolerated=[both_changed], harmless=PLAIN))


def _review_cost(name: str, limit: int, store: Path, _: Mapping[str, Any]) -> Finding | None:
    found = [os.lstat(path) for path in store.iterdir()]
    distinct = {status.st_ino: status.st_size for status in found}
    cost = len(found) if name == "entries" else sum(distinct.values())
    if cost <= limit:
        return None
    return Finding("result", f"gave Ok with {name} at {cost}, over the limit of {limit}")


def _within(site: Site, box: Box, entries: list[Member], name: str, limit: int) -> Trial:
    review = partial(_review_cost, name, limit)
    expect = Expect(refusals=UNSAFE, review=review, summary=f"a store that is within the limit on {name}")
    return box.trial(site, entries, expect, limits={name: limit}, size=8192 * len(entries) + 2 * limit)


@boxed("limit.entries-over-by-links", "LIMIT-1", twin="limit.entries-at", ops=_EXTRACT)
def entries_over_by_links(site: Site, box: Box) -> Trial:
    """A link that is kept costs an inode, and counts."""
    limit = site.limit("entries", 12)
    links = [symlink(f"{number}.ogg", "song.ogg") for number in range(limit)]
    return _within(site, box, [*members(), *links], "entries", limit)


@case("tar.limit.total-by-hard-links", "LIMIT-4", twin="tar.limit.total-at", ops=_EXTRACT)
def total_by_hard_links(site: Site) -> Trial:
    """A hard link declares no size, and costs a whole file where it is made as a copy."""
    limit = site.limit("total_bytes", 150_001)
    entries = [*members(totalling(site, limit - len(SONG) // 2)), hardlink("alias.ogg", "song.ogg")]
    return _within(site, TAR, entries, "total_bytes", limit)
