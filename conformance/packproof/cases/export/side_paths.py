"""Rules that an exporter keeps for the usual file and forgets for another kind."""

from dataclasses import replace

from ...forges.levels import LEVEL_PATH, Source, content_of, local, with_songs
from ...forges.members import Member, symlink
from ...site import Site
from ...trial import Trial
from . import checks
from .kit import ZIP, export, export_case
from .names import PRIVATE


@export_case("export.content.every-byte", "EXPORT-3")
def every_byte(site: Site) -> Trial:
    """Media that is copied as text loses its line ends, its BOM or everything after a Ctrl-Z."""
    data = b"\xef\xbb\xbf" + bytes(range(256)) + b"one\r\ntwo\nthree\r\0\0"
    return export(site, with_songs(local("song.ogg", data)))


@export_case("export.roots.linked-note", "EXPORT-7")
def linked_note(site: Site) -> Trial:
    """Notes are found by listing a folder, not through a reference, and so can miss the check on links."""
    path = f"{PRIVATE}/packproof-key.txt"
    key = Source(LEVEL_PATH, "ai/CONTEXT.md", content_of(path), path)
    notes = [Member("ai/manifest.json", b'{"share":true}'), symlink(key.uri, f"../../{path}")]
    level = replace(with_songs(local("song.ogg")), others=notes)
    trial = export(
        site,
        level,
        ZIP,
        checks.without(key),
        "without the private file",
        may_refuse=True,
        may_hold=["ai/manifest.json", key.uri],
    )
    return replace(trial, beside=[*trial.beside, Member(path, content_of(path))])


@export_case("export.limit.total-bytes", "EXPORT-10")
def total_bytes(site: Site) -> Trial:
    """Each file is within its limit, and no reader would take them all."""
    limit = site.limit("total_bytes", 150_001)
    songs = [local(f"{number}.ogg", b"%d" % number * (limit // 3 + 1)) for number in range(3)]
    trial = replace(export(site, with_songs(*songs)), limits={"total_bytes": limit})
    return checks.should_refuse(trial, f"for more than {limit} bytes in all")
