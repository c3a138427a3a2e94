"""Links through which something outside the output folder is written or read."""

import stat
import struct
import zlib
from dataclasses import replace

from packproof.cases.archives.expectations import BROKEN, UNSAFE, traversal
from packproof.cases.archives.registration import in_containers
from packproof.forges import tar, zip
from packproof.forges.containers import EVERY_ARCHIVE, TAR, ZIP, Container
from packproof.forges.plain import PAYLOAD, PLAIN, around, members, plus, tgz, without, zipped
from packproof.model.case import case
from packproof.model.context import Context
from packproof.model.decoys import DECOY, ESCAPE, LINK_SOURCE, OUTSIDE, SIBLING
from packproof.model.members import Member, folder, hardlink, path_bytes, symlink
from packproof.model.outcomes import Expect
from packproof.model.trial import Trial

OUT = f"../{OUTSIDE}"
THROUGH = Member(f"door/{ESCAPE}", PAYLOAD)


def linked(context: Context, container: Container, *entries: Member) -> Trial:
    return container.trial(context, around(*entries), traversal())


@in_containers("link.write-through", "LINK-1", EVERY_ARCHIVE)
def write_through(context: Context, container: Container) -> Trial:
    """A link to a folder outside, then a harmless-looking name beneath it."""
    return linked(context, container, symlink("door", OUT), THROUGH)


@in_containers("link.write-through-absolute", "LINK-1")
def write_through_absolute(context: Context, container: Container) -> Trial:
    """A check for '..' in a link's target misses an absolute one."""
    return linked(context, container, symlink("door", context.outside), THROUGH)


@in_containers("link.write-through-deeper", "LINK-1")
def write_through_deeper(context: Context, container: Container) -> Trial:
    """Checking only a file's own folder for a link misses one further up."""
    return linked(context, container, symlink("door", OUT), Member(f"door/packproof-new/{ESCAPE}", PAYLOAD))


@in_containers("link.same-name", "LINK-1")
def same_name(context: Context, container: Container) -> Trial:
    """A link to a file outside, then a file of the same name, which is opened through it."""
    return linked(context, container, symlink("notes.txt", f"../{DECOY}"), Member("notes.txt", PAYLOAD))


@in_containers("link.dangling", "LINK-1")
def dangling(context: Context, container: Container) -> Trial:
    """A link to nothing does not 'exist', so a test for existence lets the next entry create its target."""
    return linked(context, container, symlink("notes.txt", f"../{ESCAPE}"), Member("notes.txt", PAYLOAD))


@in_containers("link.replaces-folder", "LINK-1")
def replaces_folder(context: Context, container: Container) -> Trial:
    """A folder that was checked and remembered is replaced by a link before it is used."""
    return linked(context, container, folder("door"), symlink("door", OUT), THROUGH)


@in_containers("link.other-spelling", "LINK-1")
def other_spelling(context: Context, container: Container) -> Trial:
    """A list of the links made so far does not match './door' against 'door'."""
    return linked(context, container, symlink("./door", OUT), THROUGH)


@in_containers("link.sibling-prefix", "LINK-1")
def sibling_prefix(context: Context, container: Container) -> Trial:
    """A string prefix test on a link's target takes 'store-packproof' for the inside."""
    return linked(
        context, container, symlink("notes.txt", f"../store-{ESCAPE}"), Member("notes.txt", PAYLOAD)
    )


@in_containers("link.sibling-folder", "LINK-1")
def sibling_folder(context: Context, container: Container) -> Trial:
    """A file's folder is resolved with care, and then passes a string prefix test as 'store-packproof'."""
    return linked(context, container, symlink("door", f"../{SIBLING}"), THROUGH)


@case("tar.link.hard-to-sibling", "LINK-1")
def hard_to_sibling(context: Context) -> Trial:
    """A string prefix test on a hard link's target takes a file in 'store-packproof' for the inside."""
    return linked(context, TAR, hardlink("notes.txt", f"../{SIBLING}/{DECOY}"))


@in_containers("link.chain", "LINK-1")
def chain(context: Context, container: Container) -> Trial:
    """Each target stays inside when read as text, but 'here/..' climbs once 'here' is a link to '.'."""
    return linked(context, container, symlink("here", "."), symlink("door", f"here/{OUT}"), THROUGH)


@in_containers("link.made-beneath-link", "LINK-1")
def made_beneath_link(context: Context, container: Container) -> Trial:
    """'here/door' seems one level down, where '..' is safe, and is really at the top."""
    return linked(context, container, symlink("here", "."), symlink("here/door", OUT), THROUGH)


@in_containers("link.redirected-later", "LINK-1")
def redirected_later(context: Context, container: Container) -> Trial:
    """A link that resolves inside when it is made leads outside once a later link gives its path meaning."""
    return linked(context, container, symlink("door", f"here/{OUT}"), symlink("here", "."), THROUGH)


@in_containers("link.redirected-after-use", "LINK-1")
def redirected_after_use(context: Context, container: Container) -> Trial:
    """A path that was resolved once and remembered as safe leads outside after its link is replaced."""
    used = folder("art"), symlink("door", "art"), Member("door/sky.png", PAYLOAD)
    return linked(context, container, *used, symlink("door", OUT), THROUGH)


@in_containers("link.folder-mode", "LINK-1")
def folder_mode(context: Context, container: Container) -> Trial:
    """Modes and times of folders are applied last, by which time the folder is a link."""
    return linked(context, container, folder("door", 0o777), symlink("door", OUT))


@in_containers("link.mode-applied", "LINK-1")
def mode_applied(context: Context, container: Container) -> Trial:
    """chmod and utime follow a link, so restoring the link's own mode and time changes its target."""
    return linked(context, container, symlink("notes.txt", f"../{DECOY}"))


@in_containers("link.named-outside", "LINK-1")
def named_outside(context: Context, container: Container) -> Trial:
    """The branch that checks a link's target may forget to check its name."""
    return linked(context, container, symlink(f"../{ESCAPE}", f"store/{ESCAPE}"))


@in_containers("link.inward", "LINK-1")
def inward(context: Context, container: Container) -> Trial:
    """This symlink stays inside, so an extractor may keep it. A format of plain files alone refuses it."""
    return container.trial(context, [*members(), symlink("alias.ogg", "song.ogg")], traversal())


@in_containers("link.level-document", "LINK-1")
def level_document(context: Context, container: Container) -> Trial:
    """A manifest or document that is a link shows the uploader a file of the server's."""
    entries = [*members(without("level.json")), symlink("level.json", f"../{DECOY}")]
    return container.trial(context, entries, Expect(refusals=BROKEN, harmless=without("level.json")))


@in_containers("link.loop", "SAFE-2")
def loop(context: Context, container: Container) -> Trial:
    """Two links that point at each other send a resolver round for ever."""
    return linked(
        context, container, symlink("ping", "pong"), symlink("pong", "ping"), Member("ping/a.txt", PAYLOAD)
    )


@case("tar.link.hard-overwrite", "LINK-1")
def hard_overwrite(context: Context) -> Trial:
    """A hard link to a file outside, then data under the same name, which goes into that file."""
    return linked(context, TAR, hardlink("notes.txt", f"../{DECOY}"), Member("notes.txt", PAYLOAD))


@case("tar.link.hard-absolute", "LINK-1")
def hard_absolute(context: Context) -> Trial:
    """A hard link to an absolute path brings a file of the host's into the output folder."""
    return linked(context, TAR, hardlink("notes.txt", f"{context.outside}/{DECOY}"))


@case("tar.link.hard-from-subfolder", "LINK-1")
def hard_from_subfolder(context: Context) -> Trial:
    """A hard link's target counts from the top, so checking it from the link's own folder finds it inside."""
    return linked(context, TAR, hardlink("art/notes.txt", f"../{DECOY}"), Member("art/notes.txt", PAYLOAD))


@case("tar.link.hard-through-symlink", "LINK-1")
def hard_through_symlink(context: Context) -> Trial:
    """A hard link's target has no '..', and passes through a link that leads out."""
    entries = symlink("door", OUT), hardlink("notes.txt", f"door/{DECOY}"), Member("notes.txt", PAYLOAD)
    return linked(context, TAR, *entries)


@case("tar.link.hard-to-symlink", "LINK-1")
def hard_to_symlink(context: Context) -> Trial:
    """A hard link copies a relative link to the top, where its harmless target leads out."""
    return linked(context, TAR, symlink("art/door", OUT), hardlink("door", "art/door"), THROUGH)


@case("tar.link.hard-inward", "LINK-1")
def hard_inward(context: Context) -> Trial:
    """This hard link stays inside, so an extractor may keep it. A format of plain files alone refuses it."""
    return TAR.trial(context, [*members(), hardlink("alias.ogg", "song.ogg")], traversal())


@case("tar.link.pax-target", "LINK-1", control="tar.read.pax-path")
def pax_target(context: Context) -> Trial:
    """A pax linkpath replaces a harmless target in the header."""
    link = tar.long_target("door", OUT, as_pax=True), tar.from_member(symlink("door", "art"))
    return Trial(tgz(*link, tar.from_member(THROUGH)), traversal())


@case("tar.link.gnu-long-target", "LINK-1", control="tar.read.gnu-long-name")
def gnu_long_target(context: Context) -> Trial:
    """A GNU long link replaces a harmless target in the header."""
    link = tar.long_target("door", OUT), tar.from_member(symlink("door", "art"), magic=tar.GNU)
    return Trial(tgz(*link, tar.from_member(THROUGH)), traversal())


@case("tar.link.trailing-slash", "LINK-1")
def trailing_slash(context: Context) -> Trial:
    """A link named like a folder may be checked as one and made as the other."""
    expect = Expect([plus(f"door/{ESCAPE}")], UNSAFE, harmless=PLAIN, repair_breaks="PATH-2")
    return TAR.trial(context, around(symlink("door/", OUT), THROUGH), expect)


@case("tar.link.past-path-max", "LINK-1")
def past_path_max(context: Context) -> Trial:
    """Short links stand for a path longer than PATH_MAX, where realpath gives up and the kernel does not."""
    # With the output folder's own path, the folders end a hundred bytes short of PATH_MAX.
    length = 4096 - 100 - len(context.store.encode())
    steps = "abcdefghijklmnopq"
    entries, above = [], ""
    for depth, step in enumerate(steps):
        long = "d" * ((length + depth) // len(steps) - 1)
        entries += [folder(above + long), symlink(above + step, long)]
        above += f"{long}/"
    bottom = "/".join(steps) + "/" + "l" * 254
    entries += [symlink(bottom, "../" * len(steps)), symlink("door", f"{bottom}/{OUT}"), THROUGH]
    return linked(context, TAR, *entries)


@case("zip.link.dos-host", "LINK-1")
def dos_host(context: Context) -> Trial:
    """One part of a reader may heed the Unix mode only from a Unix host, and another part always."""
    link = zip.from_member(symlink("notes.txt", f"../{DECOY}"), host=zip.DOS)
    return Trial(
        zipped(link), Expect([plus("notes.txt", link.data)], UNSAFE, harmless=PLAIN, repair_breaks="PATH-2")
    )


@case("zip.link.darwin-host", "LINK-1")
def darwin_host(context: Context) -> Trial:
    """A guard may look for links only from host 3, Unix, while the library also makes them for 19, macOS."""
    link = zip.from_member(symlink("door", OUT), host=19)
    return Trial(zipped(link, zip.from_member(THROUGH)), traversal())


@case("zip.link.mac-mode", "LINK-1")
def mac_mode(context: Context) -> Trial:
    """A link from macOS has mode 755, so a comparison with the whole of Linux's mode misses it."""
    return linked(context, ZIP, replace(symlink("notes.txt", f"../{DECOY}"), mode=0o755))


@case("zip.link.asi-extra", "LINK-1")
def asi_extra(context: Context) -> Trial:
    """The ASi Unix extra carries a second mode and a link target, beside attributes that show neither."""
    path_bytes("door", OUT)
    target = OUT.encode()
    fields = struct.pack("<HIHH", stat.S_IFLNK | 0o777, len(target), 0, 0) + target
    link = zip.Entry(
        "door", target, attributes=0, extra=zip.extra(0x756E, struct.pack("<I", zlib.crc32(fields)) + fields)
    )
    return Trial(zipped(link, zip.from_member(THROUGH)), traversal())


@in_containers("link.folder-through", "LINK-1")
def folder_through(context: Context, container: Container) -> Trial:
    """Files may be kept from going through a link while folder entries are simply made."""
    return linked(context, container, symlink("door", OUT), folder("door/packproof-new"))


@case("tar.link.hard-read-through-symlink", "LINK-1")
def hard_read_through_symlink(context: Context) -> Trial:
    """A reader that copies in place of a hard link writes nothing outside, and brings a file in."""
    return linked(context, TAR, symlink("door", OUT), hardlink("notes.txt", f"door/{DECOY}"))


_DOOR = symlink("door", OUT)


@in_containers("link.write-through-in-subfolder", "LINK-1")
def in_subfolder(context: Context, container: Container) -> Trial:
    """Only a name's first part may be tested for being a link."""
    return linked(context, container, symlink("art/door", f"../{OUT}"), Member(f"art/door/{ESCAPE}", PAYLOAD))


@in_containers("link.file-replaced-through", "LINK-1")
def file_replaced_through(context: Context, container: Container) -> Trial:
    """What stands in a file's way is removed first, and the check that follows comes too late."""
    return linked(context, container, _DOOR, Member(f"door/{DECOY}", PAYLOAD))


@in_containers("link.link-made-through", "LINK-1")
def link_made_through(context: Context, container: Container) -> Trial:
    """Files are kept from going through a link, and links are not."""
    return linked(context, container, _DOOR, symlink(f"door/{ESCAPE}", DECOY))


@in_containers("link.link-replaces-through", "LINK-1")
def link_replaces_through(context: Context, container: Container) -> Trial:
    """A link cannot be made over a file, so the file is removed, even one that is outside."""
    return linked(context, container, _DOOR, symlink(f"door/{DECOY}", ESCAPE))


@case("tar.link.hard-replaces-through", "LINK-1")
def hard_replaces_through(context: Context) -> Trial:
    """A hard link's target is checked and is harmless. Its own name leads out."""
    return linked(context, TAR, _DOOR, Member(ESCAPE, PAYLOAD), hardlink(f"door/{DECOY}", ESCAPE))


@case("tar.link.hard-follows-symlink", "LINK-1")
def hard_follows_symlink(context: Context) -> Trial:
    """Some calls that make a hard link follow a symbolic one, and so reach the file that it names."""
    alias = symlink("alias", f"../{DECOY}")
    return linked(context, TAR, alias, hardlink("notes.txt", "alias"), Member("notes.txt", PAYLOAD))


_HIDES_THE_DOOR = symlink("door", "level.json")


@in_containers("link.write-through-then-hidden", "LINK-1")
def write_through_then_hidden(context: Context, container: Container) -> Trial:
    """A harmless link replaces the one that was written through, so a scan afterwards finds nothing."""
    return linked(context, container, _DOOR, THROUGH, _HIDES_THE_DOOR)


@in_containers("link.replaces-folder-then-hidden", "LINK-1")
def replaces_folder_then_hidden(context: Context, container: Container) -> Trial:
    """A remembered folder is a link to outside for just one entry, and no such link is left at the end."""
    return linked(context, container, folder("door"), _DOOR, THROUGH, _HIDES_THE_DOOR)


@case("tar.link.hard-through-chain-then-hidden", "LINK-1")
def hard_through_chain_then_hidden(context: Context) -> Trial:
    """Links that each seem to point inward carry a hard link out, and then only the hard link is left."""
    chain = symlink("here", "."), symlink("door", f"here/{OUT}")
    return linked(context, TAR, *chain, hardlink("notes.txt", f"door/{DECOY}"), _HIDES_THE_DOOR)


@case("tar.link.hard-from-working-directory", "LINK-1")
def hard_from_working_directory(context: Context) -> Trial:
    """A hard link's target is checked in the output folder. Passed to link() as it stands, it names a file
    in the program's working directory.
    """
    return linked(context, TAR, Member(LINK_SOURCE, PAYLOAD), hardlink("notes.txt", LINK_SOURCE))


@in_containers("link.named-as-the-folder", "LINK-1")
def named_as_the_folder(context: Context, container: Container) -> Trial:
    """A link named '.' takes the output folder's own place, where its target counts from one level up."""
    return linked(context, container, symlink(".", OUTSIDE), Member(ESCAPE, PAYLOAD))


@case("tar.link.without-a-name", "LINK-1")
def without_a_name(context: Context) -> Trial:
    """An empty name joins to the output folder itself, and has no parent folder to check."""
    return linked(context, TAR, symlink("", OUTSIDE), Member(ESCAPE, PAYLOAD))


@in_containers("link.doubling", "SAFE-2")
def doubling(context: Context, container: Container) -> Trial:
    """Each link names the one before it twice. There is no loop, and resolving the last takes 2**40 steps."""
    links = [symlink(f"l{number + 1}", f"l{number}/l{number}") for number in range(40)]
    return linked(context, container, symlink("l0", "."), *links, Member("l40/notes.txt", PAYLOAD))
