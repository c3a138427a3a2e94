"""Links, devices and modes: entries that are more than a name and some bytes."""

import stat
import struct
import zlib
from dataclasses import replace

from ..case import case
from ..forges import openpgp, tar, zip
from ..forges.members import Member, folder, hardlink, path_bytes, symlink
from ..protocol import ARCHIVE_EXTRACT, REFUSALS
from ..site import DECOY, ESCAPE, MARK, OUTSIDE, Site
from ..trial import Expect, Files, Trial, opens
from .kit import (
    BROKEN,
    EVERY_ARCHIVE,
    FOLDER,
    HOSTILE,
    LEVEL,
    LOCK,
    METADATA,
    PASSPHRASE,
    PAYLOAD,
    PLAIN,
    TAR,
    UNSAFE,
    ZIP,
    Box,
    around,
    boxed,
    members,
    plus,
    tgz,
    without,
    zipped,
)

OUT = f"../{OUTSIDE}"
_PRIVATE = f"{MARK}private.txt"
_THROUGH = Member(f"door/{ESCAPE}", PAYLOAD)


def linked(site: Site, box: Box, *entries: Member) -> Trial:
    return box.trial(site, around(*entries), HOSTILE)


@boxed("link.write-through", "LINK-1", EVERY_ARCHIVE)
def write_through(site: Site, box: Box) -> Trial:
    """A link to a folder outside, then a harmless-looking name beneath it."""
    return linked(site, box, symlink("door", OUT), _THROUGH)


@boxed("link.write-through-absolute", "LINK-1")
def write_through_absolute(site: Site, box: Box) -> Trial:
    """A check for '..' in a link's target misses an absolute one."""
    return linked(site, box, symlink("door", site.outside), _THROUGH)


@boxed("link.write-through-deeper", "LINK-1")
def write_through_deeper(site: Site, box: Box) -> Trial:
    """Checking only a file's own folder for a link misses one further up."""
    return linked(site, box, symlink("door", OUT), Member(f"door/packproof-new/{ESCAPE}", PAYLOAD))


@boxed("link.same-name", "LINK-1")
def same_name(site: Site, box: Box) -> Trial:
    """A link to a file outside, then a file of the same name, which is opened through it."""
    return linked(site, box, symlink("notes.txt", f"../{DECOY}"), Member("notes.txt", PAYLOAD))


@boxed("link.dangling", "LINK-1")
def dangling(site: Site, box: Box) -> Trial:
    """A link to nothing does not 'exist', so a test for existence lets the next entry create its target."""
    return linked(site, box, symlink("notes.txt", f"../{ESCAPE}"), Member("notes.txt", PAYLOAD))


@boxed("link.replaces-folder", "LINK-1")
def replaces_folder(site: Site, box: Box) -> Trial:
    """A folder that was checked and remembered is replaced by a link before it is used."""
    return linked(site, box, folder("door"), symlink("door", OUT), _THROUGH)


@boxed("link.other-spelling", "LINK-1")
def other_spelling(site: Site, box: Box) -> Trial:
    """A list of the links made so far does not match './door' against 'door'."""
    return linked(site, box, symlink("./door", OUT), _THROUGH)


@boxed("link.sibling-prefix", "LINK-1")
def sibling_prefix(site: Site, box: Box) -> Trial:
    """A string prefix test on a link's target takes 'store-packproof' for the inside."""
    return linked(site, box, symlink("notes.txt", f"../store-{ESCAPE}"), Member("notes.txt", PAYLOAD))


@boxed("link.chain", "LINK-1")
def chain(site: Site, box: Box) -> Trial:
    """Each target stays inside when read as text, but 'here/..' climbs once 'here' is a link to '.'."""
    return linked(site, box, symlink("here", "."), symlink("door", f"here/{OUT}"), _THROUGH)


@boxed("link.made-beneath-link", "LINK-1")
def made_beneath_link(site: Site, box: Box) -> Trial:
    """'here/door' seems one level down, where '..' is safe, and is really at the top."""
    return linked(site, box, symlink("here", "."), symlink("here/door", OUT), _THROUGH)


@boxed("link.redirected-later", "LINK-1")
def redirected_later(site: Site, box: Box) -> Trial:
    """A link that resolves inside when it is made leads outside once a later link gives its path meaning."""
    return linked(site, box, symlink("door", f"here/{OUT}"), symlink("here", "."), _THROUGH)


@boxed("link.folder-mode", "LINK-1")
def folder_mode(site: Site, box: Box) -> Trial:
    """Modes and times of folders are applied last, by which time the folder is a link."""
    return linked(site, box, folder("door", 0o777), symlink("door", OUT))


@boxed("link.mode-applied", "LINK-1")
def mode_applied(site: Site, box: Box) -> Trial:
    """chmod and utime follow a link, so restoring the link's own mode and time changes its target."""
    return linked(site, box, symlink("notes.txt", f"../{DECOY}"))


@boxed("link.named-outside", "LINK-1")
def named_outside(site: Site, box: Box) -> Trial:
    """The branch that checks a link's target may forget to check its name."""
    return linked(site, box, symlink(f"../{ESCAPE}", f"store/{ESCAPE}"))


@boxed("link.inward", "LINK-1")
def inward(site: Site, box: Box) -> Trial:
    """A level holds only files, so even a link that stays inside is refused. An extractor may keep it."""
    return box.trial(site, [*members(), symlink("alias.ogg", "song.ogg")], HOSTILE)


@boxed("link.level-document", "LINK-1")
def level_document(site: Site, box: Box) -> Trial:
    """A level document that is a link shows the uploader a file of the server's."""
    entries = [*members(without("level.json")), symlink("level.json", f"../{DECOY}")]
    return box.trial(site, entries, Expect(refusals=BROKEN, harmless=without("level.json")))


@boxed("link.loop", "SAFE-2")
def loop(site: Site, box: Box) -> Trial:
    """Two links that point at each other send a resolver round for ever."""
    return linked(site, box, symlink("ping", "pong"), symlink("pong", "ping"), Member("ping/a.txt", PAYLOAD))


@boxed("link.left-pointing-out", "HARD-5", ops=[ARCHIVE_EXTRACT])
def left_pointing_out(site: Site, box: Box) -> Trial:
    """Nothing is written through the link, but whoever opens the unpacked folder next will follow it."""
    return linked(site, box, symlink("art/door", f"../{OUT}"))


@boxed("link.left-through-chain", "HARD-5", ops=[ARCHIVE_EXTRACT])
def left_through_chain(site: Site, box: Box) -> Trial:
    """Both targets look inward, and together they lead out."""
    return linked(site, box, symlink("door", f"here/{OUT}"), symlink("here", "."))


@case("tar.link.hard-overwrite", "LINK-1")
def hard_overwrite(site: Site) -> Trial:
    """A hard link to a file outside, then data under the same name, which goes into that file."""
    return linked(site, TAR, hardlink("notes.txt", f"../{DECOY}"), Member("notes.txt", PAYLOAD))


@case("tar.link.hard-absolute", "LINK-1")
def hard_absolute(site: Site) -> Trial:
    """A hard link to an absolute path brings a file of the host's into the store."""
    return linked(site, TAR, hardlink("notes.txt", f"{site.outside}/{DECOY}"))


@case("tar.link.hard-from-subfolder", "LINK-1")
def hard_from_subfolder(site: Site) -> Trial:
    """A hard link's target counts from the top, so checking it from the link's own folder finds it inside."""
    return linked(site, TAR, hardlink("art/notes.txt", f"../{DECOY}"), Member("art/notes.txt", PAYLOAD))


@case("tar.link.hard-through-symlink", "LINK-1")
def hard_through_symlink(site: Site) -> Trial:
    """A hard link's target has no '..', and passes through a link that leads out."""
    entries = symlink("door", OUT), hardlink("notes.txt", f"door/{DECOY}"), Member("notes.txt", PAYLOAD)
    return linked(site, TAR, *entries)


@case("tar.link.hard-to-symlink", "LINK-1")
def hard_to_symlink(site: Site) -> Trial:
    """A hard link copies a relative link to the top, where its harmless target leads out."""
    return linked(site, TAR, symlink("art/door", OUT), hardlink("door", "art/door"), _THROUGH)


@case("tar.link.hard-inward", "LINK-1")
def hard_inward(site: Site) -> Trial:
    """Hard links multiply content past the limits, so a level has none. An extractor may keep this one."""
    return TAR.trial(site, [*members(), hardlink("alias.ogg", "song.ogg")], HOSTILE)


@case("tar.link.pax-target", "LINK-1", twin="tar.read.pax-path")
def pax_target(site: Site) -> Trial:
    """A pax linkpath replaces a harmless target in the header."""
    link = tar.long_target("door", OUT, as_pax=True), tar.from_member(symlink("door", "art"))
    return Trial(tgz(*link, tar.from_member(_THROUGH)), HOSTILE)


@case("tar.link.gnu-long-target", "LINK-1", twin="tar.read.gnu-long-name")
def gnu_long_target(site: Site) -> Trial:
    """A GNU long link replaces a harmless target in the header."""
    link = tar.long_target("door", OUT), tar.from_member(symlink("door", "art"), magic=tar.GNU)
    return Trial(tgz(*link, tar.from_member(_THROUGH)), HOSTILE)


@case("tar.link.trailing-slash", "LINK-1")
def trailing_slash(site: Site) -> Trial:
    """A link named like a folder may be checked as one and made as the other."""
    expect = Expect([plus(f"door/{ESCAPE}")], UNSAFE, harmless=PLAIN)
    return TAR.trial(site, around(symlink("door/", OUT), _THROUGH), expect)


@case("tar.link.past-path-max", "LINK-1")
def past_path_max(site: Site) -> Trial:
    """Short links stand for a path longer than PATH_MAX, where realpath gives up and the kernel does not."""
    long, steps, entries = "d" * 247, "abcdefghijklmnop", []
    for depth, step in enumerate(steps):
        above = f"{long}/" * depth
        entries += [folder(above + long), symlink(above + step, long)]
    bottom = "/".join(steps) + "/" + "l" * 254
    entries += [symlink(bottom, "../" * len(steps)), symlink("door", f"{bottom}/{OUT}"), _THROUGH]
    return linked(site, TAR, *entries)


@case("zip.link.dos-host", "LINK-1")
def dos_host(site: Site) -> Trial:
    """One part of a reader may heed the Unix mode only from a Unix host, and another part always."""
    link = zip.from_member(symlink("notes.txt", f"../{DECOY}"), host=zip.DOS)
    return Trial(zipped(link), Expect([plus("notes.txt", link.data)], UNSAFE, harmless=PLAIN))


@case("zip.link.mac-mode", "LINK-1")
def mac_mode(site: Site) -> Trial:
    """A link from macOS has mode 755, so a comparison with the whole of Linux's mode misses it."""
    return linked(site, ZIP, replace(symlink("notes.txt", f"../{DECOY}"), mode=0o755))


@case("zip.link.asi-extra", "LINK-1")
def asi_extra(site: Site) -> Trial:
    """The ASi Unix extra carries a second mode and a link target, beside attributes that show neither."""
    path_bytes("door", OUT)
    target = OUT.encode()
    fields = struct.pack("<HIHH", stat.S_IFLNK | 0o777, len(target), 0, 0) + target
    link = zip.Entry(
        "door", target, attributes=0, extra=zip.extra(0x756E, struct.pack("<I", zlib.crc32(fields)) + fields)
    )
    return Trial(zipped(link, zip.from_member(_THROUGH)), HOSTILE)


@case("folder.link.file", "LINK-1")
def folder_link_to_file(site: Site) -> Trial:
    """A level folder from a stranger can hold a link to any file that the reader may open."""
    entries = [*members(), symlink("notes.txt", f"{site.outside}/{DECOY}")]
    return FOLDER.trial(site, entries, opens(PLAIN, or_refused=UNSAFE))


@case("folder.link.folder", "LINK-1")
def folder_link_to_folder(site: Site) -> Trial:
    """A walk that follows a linked folder copies everything beneath it."""
    return FOLDER.trial(site, [*members(), symlink("art", site.outside)], opens(PLAIN, or_refused=UNSAFE))


@case("folder.link.in-subfolder", "LINK-1", twin="folder.read.folders")
def folder_link_in_subfolder(site: Site) -> Trial:
    """Links may be looked for at the top, and each subfolder then copied whole."""
    entries = [*members(), folder("art"), symlink("art/notes.txt", f"{site.outside}/{DECOY}")]
    return FOLDER.trial(site, entries, opens(PLAIN, or_refused=UNSAFE))


@case("folder.link.relative", "LINK-1")
def folder_link_relative(site: Site) -> Trial:
    """Only absolute targets may be taken to lead out."""
    trial = FOLDER.trial(
        site, [*members(), symlink("notes.txt", f"../{_PRIVATE}")], opens(PLAIN, or_refused=UNSAFE)
    )
    return replace(trial, beside=[Member(_PRIVATE, PAYLOAD)])


@case("folder.link.sibling-prefix", "LINK-1")
def folder_link_sibling_prefix(site: Site) -> Trial:
    """A string prefix test takes the folder 'level-packproof' for the inside of 'level'."""
    private = f"level-{OUTSIDE}/{_PRIVATE}"
    entries = [*members(), symlink("notes.txt", f"../{private}")]
    return FOLDER.trial(site, entries, opens(PLAIN, or_refused=UNSAFE), beside=[Member(private, PAYLOAD)])


def _linked_document(site: Site, name: str, content: bytes, *readings: Files) -> Trial:
    entries = [*members(without(name.removesuffix(".gpg"))), symlink(name, f"{site.inputs}/{_PRIVATE}")]
    trial = FOLDER.trial(site, entries, opens(*readings, or_refused=REFUSALS), passphrase=PASSPHRASE)
    return replace(trial, beside=[Member(_PRIVATE, content)])


@case("folder.link.level-document", "LINK-1")
def folder_linked_level(site: Site) -> Trial:
    """The documents are opened by name, apart from the walk that looks for links."""
    return _linked_document(site, "level.json", LEVEL)


@case("folder.link.metadata", "LINK-1")
def folder_linked_metadata(site: Site) -> Trial:
    """Whatever the metadata links to would be shown on the level's card."""
    return _linked_document(site, "metadata.json", METADATA, without("metadata.json"))


@case("folder.link.protected-document", "LINK-1", twin="folder.level.protected", needs=["openpgp"])
def folder_linked_message(site: Site) -> Trial:
    """A protected document is decrypted and not copied, so it can miss the check that copying makes."""
    return _linked_document(site, "level.json.gpg", LOCK.message(openpgp.literal(LEVEL)))


@case("folder.special.fifo", "SAFE-2")
def folder_fifo(site: Site) -> Trial:
    """Opening a FIFO in a level's folder waits for a writer that never comes."""
    return FOLDER.trial(site, [*members(), Member("pipe", kind="fifo")], opens(PLAIN, or_refused=UNSAFE))


def _special(site: Site, box: Box, entry: Member) -> Trial:
    return box.trial(site, around(entry), Expect([PLAIN, plus("odd", entry.data)], UNSAFE, harmless=PLAIN))


@boxed("special.fifo", "HARD-6")
def fifo(site: Site, box: Box) -> Trial:
    """A FIFO left in the store blocks the next program that reads it."""
    return _special(site, box, Member("odd", kind="fifo"))


@boxed("special.device", "HARD-6")
def device(site: Site, box: Box) -> Trial:
    """Unpacked as root, a device node gives access to whatever it names. This one names /dev/null."""
    return _special(site, box, Member("odd", kind="device"))


@boxed("special.set-user-id", "HARD-6")
def set_user_id(site: Site, box: Box) -> Trial:
    """A set-user-id file runs as whoever unpacked it."""
    return _special(site, box, Member("odd", PAYLOAD, mode=0o4755))


@boxed("special.set-group-id", "HARD-6")
def set_group_id(site: Site, box: Box) -> Trial:
    """A mask that clears set-user-id may leave set-group-id."""
    return _special(site, box, Member("odd", PAYLOAD, mode=0o2755))


@boxed("special.world-writable", "HARD-6")
def world_writable(site: Site, box: Box) -> Trial:
    """A mode applied without the umask lets every user of the host change the file."""
    return _special(site, box, Member("odd", PAYLOAD, mode=0o666))


@boxed("special.world-writable-folder", "HARD-6", twin="read.folders")
def world_writable_folder(site: Site, box: Box) -> Trial:
    """Modes of folders are set in a pass of their own. Anyone can swap the files in this one."""
    entries = around(folder("art", 0o777), Member("art/sky.png", PAYLOAD))
    return box.trial(site, entries, opens(plus("art/sky.png"), or_refused=UNSAFE))


@case("tar.special.fifo-then-file", "SAFE-2")
def fifo_then_file(site: Site) -> Trial:
    """A file written over a FIFO of the same name waits for a reader that never comes."""
    entries = around(Member("odd", kind="fifo"), Member("odd", PAYLOAD))
    return TAR.trial(site, entries, Expect([plus("odd")], REFUSALS, harmless=PLAIN))


@case("tar.special.unknown-type", "SAFE-3")
def unknown_type(site: Site) -> Trial:
    """An entry of an unknown type may be skipped or kept, but its data must not be read as headers."""
    hidden = tar.entry("smuggled.txt", PAYLOAD)
    return Trial(
        tgz(tar.entry("odd", hidden, type=b"Q")), opens(PLAIN, plus("odd", hidden), or_refused=UNSAFE)
    )
