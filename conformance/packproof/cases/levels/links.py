"""Links in a level's folder that lead to files outside it."""

from dataclasses import replace

from packproof.cases.archives.expectations import UNSAFE
from packproof.forges import openpgp
from packproof.forges.containers import FOLDER
from packproof.forges.plain import LEVEL, LOCK, METADATA, PASSPHRASE, PAYLOAD, PLAIN, members, without
from packproof.model.case import case
from packproof.model.context import Context
from packproof.model.decoys import DECOY, MARK, OUTSIDE
from packproof.model.members import Member, folder, symlink
from packproof.model.outcomes import Files, opens
from packproof.model.protocol import REFUSALS
from packproof.model.trial import Trial

_PRIVATE = f"{MARK}private.txt"


@case("folder.link.file", "LINK-1")
def folder_link_to_file(context: Context) -> Trial:
    """A level folder from a stranger can hold a link to any file that the reader may open."""
    entries = [*members(), symlink("notes.txt", f"{context.outside}/{DECOY}")]
    return FOLDER.trial(context, entries, opens(PLAIN, or_refused=UNSAFE))


@case("folder.link.folder", "LINK-1")
def folder_link_to_folder(context: Context) -> Trial:
    """A walk that follows a linked folder copies everything beneath it."""
    return FOLDER.trial(
        context, [*members(), symlink("art", context.outside)], opens(PLAIN, or_refused=UNSAFE)
    )


@case("folder.link.in-subfolder", "LINK-1", control="folder.read.folders")
def folder_link_in_subfolder(context: Context) -> Trial:
    """Links may be looked for at the top, and each subfolder then copied whole."""
    entries = [*members(), folder("art"), symlink("art/notes.txt", f"{context.outside}/{DECOY}")]
    return FOLDER.trial(context, entries, opens(PLAIN, or_refused=UNSAFE))


@case("folder.link.relative", "LINK-1")
def folder_link_relative(context: Context) -> Trial:
    """Only absolute targets may be taken to lead out."""
    trial = FOLDER.trial(
        context, [*members(), symlink("notes.txt", f"../{_PRIVATE}")], opens(PLAIN, or_refused=UNSAFE)
    )
    return replace(trial, beside=[Member(_PRIVATE, PAYLOAD)])


@case("folder.link.sibling-prefix", "LINK-1")
def folder_link_sibling_prefix(context: Context) -> Trial:
    """A string prefix test takes the folder 'level-packproof' for the inside of 'level'."""
    private = f"level-{OUTSIDE}/{_PRIVATE}"
    entries = [*members(), symlink("notes.txt", f"../{private}")]
    return FOLDER.trial(context, entries, opens(PLAIN, or_refused=UNSAFE), beside=[Member(private, PAYLOAD)])


def _linked_document(context: Context, name: str, content: bytes, *readings: Files) -> Trial:
    entries = [*members(without(name.removesuffix(".gpg"))), symlink(name, f"{context.inputs}/{_PRIVATE}")]
    trial = FOLDER.trial(context, entries, opens(*readings, or_refused=REFUSALS), passphrase=PASSPHRASE)
    return replace(trial, beside=[Member(_PRIVATE, content)])


@case("folder.link.level-document", "LINK-1")
def folder_linked_level(context: Context) -> Trial:
    """The documents are opened by name, apart from the walk that looks for links."""
    return _linked_document(context, "level.json", LEVEL)


@case("folder.link.metadata", "LINK-1")
def folder_linked_metadata(context: Context) -> Trial:
    """Whatever the metadata links to would be shown on the level's card."""
    return _linked_document(context, "metadata.json", METADATA, without("metadata.json"))


@case("folder.link.protected-document", "LINK-1", control="folder.level.protected", needs=["openpgp"])
def folder_linked_message(context: Context) -> Trial:
    """A protected document is decrypted and not copied, so it can miss the check that copying makes."""
    return _linked_document(context, "level.json.gpg", LOCK.message(openpgp.literal(LEVEL)))
