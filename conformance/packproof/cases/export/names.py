"""Names that clash, overflow or lead out of the level."""

from collections.abc import Iterator
from dataclasses import replace

from ...forges.levels import LEVEL_PATH, Level, Source, absolute, content_of, local, with_songs
from ...forges.members import Member, symlink
from ...site import Site
from ...trial import Trial
from . import checks
from .kit import MEDIA, TAR_GZ, ZIP, Exported, Mode, export, export_case

PRIVATE = "packproof-private"


def _collected(site: Site, *paths: str) -> Level:
    return with_songs(*(absolute(site.inputs, f"{MEDIA}/{path}") for path in paths))


def _awkward(site: Site, level: Level, mode: Mode = ZIP) -> Trial:
    return export(site, level, mode, may_refuse=True, blame="EXPORT-6")


@export_case("export.name.same-base", "EXPORT-6")
def same_base(site: Site) -> Trial:
    """Collected files keep only their base names, so they meet each other and the level's own."""
    songs = (absolute(site.inputs, f"{MEDIA}/{folder}/song.ogg") for folder in "ab")
    return _awkward(site, with_songs(local("song_1.ogg"), *songs, local("song.ogg")))


@export_case("export.name.case-of-source", "EXPORT-6")
def case_of_source(site: Site) -> Trial:
    """Lower-casing paths to find duplicates merges two files wherever the file system tells them apart."""
    return _awkward(site, _collected(site, "Sóng.ogg", "sóng.ogg"))


@export_case("export.name.document", "EXPORT-6")
def document(site: Site) -> Trial:
    """A collected file called level.json would stand beside the real one, or replace it."""
    return _awkward(site, _collected(site, "level.json", "metadata.json"))


@export_case("export.name.full-length-twins", "EXPORT-6", TAR_GZ)
def full_length_twins(site: Site) -> Trial:
    """If shortening cuts off the number that should tell two 100-byte names apart, the search never ends."""
    return _awkward(site, _collected(site, *(f"{folder}/{'n' * 96}.ogg" for folder in "ab")), TAR_GZ)


@export_case("export.name.long", "EXPORT-6", TAR_GZ)
def long(site: Site) -> Trial:
    """A tar header holds 100 bytes of name. These differ only later, and the cut falls inside a letter."""
    names = [*(f"a{'я' * 60}{ending}.ogg" for ending in "12"), f"{'d' * 110}/song.ogg"]
    return _awkward(site, with_songs(*map(local, names)), TAR_GZ)


@export_case("export.name.backslash", "EXPORT-6")
def backslash(site: Site) -> Trial:
    """A backslash is a letter in a Linux file name, and makes the game refuse the whole archive."""
    return _awkward(site, _collected(site, "é\\song.ogg"))


@export_case("export.path.leaves-the-level", "EXPORT-6")
def leaves_the_level(site: Site) -> Trial:
    """A LevelPath that is joined to the folder unchecked reads any file that the level's author names."""
    path = f"{PRIVATE}/packproof-key.txt"
    level = with_songs(Source(LEVEL_PATH, f"../{path}"), Source(LEVEL_PATH, f"{site.inputs}/{path}"))
    trial = _awkward(site, level)
    return replace(trial, beside=[*trial.beside, Member(path, content_of(path))])


@export_case("export.document.cut-short", "EXPORT-6")
def cut_short(site: Site) -> Trial:
    """A document that does not parse has no references, so passing it on drops every file in silence."""
    level = with_songs(local("song.ogg"))
    return checks.must_refuse(
        export(site, replace(level, texts={"level.json": level.documents()["level.json"][:-9]}))
    )


def _private(site: Site, source: Source, *links: Member) -> Trial:
    source = replace(source, optional=True)
    level = replace(with_songs(source), others=links)
    trial = export(site, level, ZIP, checks.without(source), "without the private file", may_refuse=True)
    return replace(trial, expect=replace(trial.expect, no_trace_of={}))


def _linked(name: str, target: str) -> Source:
    return Source(LEVEL_PATH, name, content_of(target), target)


@export_case("export.roots.absolute", "EXPORT-7", twin="export.absolute.collected")
def outside_the_roots(site: Site) -> Trial:
    """A level can name any file on the exporting machine. This one's folder only starts like the root."""
    return _private(site, absolute(site.inputs, f"{MEDIA}-private/packproof-key.txt"))


@export_case("export.roots.none", "EXPORT-7", twin="export.absolute.collected")
def no_roots(site: Site) -> Trial:
    """An empty list of roots allows nothing, not everything."""
    trial = _private(site, absolute(site.inputs, f"{PRIVATE}/packproof-key.txt"))
    return replace(trial, fields={**trial.fields, "roots": []})


@export_case("export.roots.dot-dot", "EXPORT-7", twin="export.absolute.collected")
def dot_dot(site: Site) -> Trial:
    """A path can start with the root and then climb out of it."""
    key = absolute(site.inputs, f"{PRIVATE}/packproof-key.txt")
    return _private(site, replace(key, uri=f"{site.inputs}/{MEDIA}/../{key.path}"))


@export_case("export.roots.link", "EXPORT-7")
def link(site: Site) -> Trial:
    """A link in a level from a stranger makes a harmless LevelPath read a private file."""
    return _private(
        site,
        _linked("song.ogg", f"{PRIVATE}/packproof-key.txt"),
        symlink("song.ogg", f"../{PRIVATE}/packproof-key.txt"),
    )


@export_case("export.roots.linked-folder", "EXPORT-7")
def linked_folder(site: Site) -> Trial:
    """Asking whether the file itself is a link misses a link further up its path."""
    return _private(
        site,
        _linked("audio/packproof-key.txt", f"{PRIVATE}/packproof-key.txt"),
        symlink("audio", f"../{PRIVATE}"),
    )


def _portable(site: Site, level: Level) -> Trial:
    return export(site, level, ZIP, checks.portable, "under names that work anywhere", may_refuse=True)


@export_case("export.portable.windows", "EXPORT-10")
def windows(site: Site) -> Trial:
    """Most players are on Windows, which cannot hold these names."""
    return _portable(site, with_songs(local("Why¿?.ogg"), local("aux.ogg")))


@export_case("export.portable.case", "EXPORT-10")
def folded_case(site: Site) -> Trial:
    """On Windows and macOS one of these would overwrite the other."""
    return _portable(site, with_songs(local("song.ogg"), absolute(site.inputs, f"{MEDIA}/SONG.ogg")))


@export_case("export.portable.file-and-folder", "EXPORT-10")
def file_and_folder(site: Site) -> Trial:
    """A collected file that takes a folder's name makes an archive that no disk can hold."""
    return _portable(site, with_songs(local("intro/song.ogg"), absolute(site.inputs, f"{MEDIA}/intro")))


@export_case("export.portable.like-a-document", "EXPORT-10")
def like_a_document(site: Site) -> Trial:
    """The game takes any file at the top called level or metadata for a document, and leaves it out."""
    return _portable(site, with_songs(local("level.ogg")))


@export_case("export.portable.utf8-flag", "EXPORT-10")
def utf8_flag(site: Site) -> Trial:
    """Without the flag, the game reads the name in the player's code page and the reference finds nothing."""
    return _portable(site, with_songs(local("песня.ogg")))


@export_case("export.portable.missing-name", "EXPORT-10")
def missing_name(site: Site) -> Trial:
    """If a collected file takes a missing file's name, the dead reference comes to play the wrong sound."""

    def still_missing(exported: Exported) -> Iterator[str]:
        if "song.ogg" in exported.seen.files:
            yield "another file now answers to the missing 'song.ogg'"

    level = with_songs(Source(LEVEL_PATH, "song.ogg"), absolute(site.inputs, f"{MEDIA}/song.ogg"))
    return export(site, level, ZIP, still_missing, "with no file called song.ogg")
