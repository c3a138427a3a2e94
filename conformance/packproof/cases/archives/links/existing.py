"""Output folders that already hold a link, as when two archives are unpacked into one folder."""

from typing import Final

from packproof.cases.archives.registration import in_containers
from packproof.forges.containers import Container
from packproof.forges.plain import PAYLOAD, around
from packproof.model.context import Context
from packproof.model.decoys import DECOY, ESCAPE, MARK
from packproof.model.members import Member, folder, symlink
from packproof.model.outcomes import Expect
from packproof.model.protocol import ARCHIVE_EXTRACT, REFUSALS
from packproof.model.trial import Trial

from .escapes import OUT

_DOOR: Final = symlink("door", OUT)


def _into(context: Context, container: Container, link: Member, *entries: Member) -> Trial:
    """Nothing but an escape is judged, since nobody promised what becomes of a folder that is not empty."""
    return container.trial(context, around(*entries), Expect(refusals=REFUSALS, any_ok=True), existing=[link])


@in_containers("existing.folder-link", "LINK-3", ops=[ARCHIVE_EXTRACT])
def folder_link(context: Context, container: Container) -> Trial:
    """A guard that knows only the links in this archive writes through one that an earlier upload left."""
    return _into(context, container, _DOOR, Member(f"door/{ESCAPE}", PAYLOAD))


@in_containers("existing.file-link", "LINK-3", ops=[ARCHIVE_EXTRACT])
def file_link(context: Context, container: Container) -> Trial:
    """A check of each folder on the way misses a link that has the file's own name."""
    return _into(context, container, symlink("notes.txt", f"../{DECOY}"), Member("notes.txt", PAYLOAD))


@in_containers("existing.dangling-link", "LINK-3", ops=[ARCHIVE_EXTRACT])
def dangling_link(context: Context, container: Container) -> Trial:
    """A link to nothing does not 'exist', so it is neither replaced nor resolved before the write."""
    return _into(context, container, symlink("notes.txt", f"../{ESCAPE}"), Member("notes.txt", PAYLOAD))


@in_containers("existing.new-folder-through", "LINK-3", ops=[ARCHIVE_EXTRACT])
def new_folder_through(context: Context, container: Container) -> Trial:
    """A file's folders may be made through the link before the file's own path is resolved."""
    return _into(context, container, _DOOR, Member(f"door/{MARK}new/{ESCAPE}", PAYLOAD))


@in_containers("existing.folder-entry-over-link", "LINK-3", ops=[ARCHIVE_EXTRACT])
def folder_entry_over_link(context: Context, container: Container) -> Trial:
    """A folder entry finds the link, takes it for the folder, and gives what it points to a new mode."""
    return _into(context, container, _DOOR, folder("door", 0o777))


@in_containers("existing.link-in-subfolder", "LINK-3", ops=[ARCHIVE_EXTRACT])
def link_in_subfolder(context: Context, container: Container) -> Trial:
    """The name's first part is a real folder, which is all that a merge of top-level names looks at."""
    link = symlink("art/door", f"../{OUT}")
    return _into(context, container, link, Member(f"art/door/{ESCAPE}", PAYLOAD))
