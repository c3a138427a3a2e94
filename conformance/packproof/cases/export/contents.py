"""Which files travel, what becomes of their references, and what the report says."""

from dataclasses import replace

from ...forges.levels import (
    ABSOLUTE_PATH,
    DIRECT_URL,
    LEVEL_PATH,
    STREAMING_ASSETS,
    Level,
    Source,
    absolute,
    local,
    with_songs,
)
from ...forges.members import Member
from ...site import Site
from ...trial import Trial
from . import checks
from .kit import FOLDER, MEDIA, PROTECTED_FOLDER, ZIP, export, export_case

URL = Source(DIRECT_URL, "https://packproof.invalid/song.ogg")
GONE = Source(LEVEL_PATH, "gone.ogg")
LEFTOVERS = [
    Member(name, b"Not part of the level.\n") for name in ("old.ogg", "notes.txt", "drafts/song.ogg")
]


@export_case("export.content.every-kind", "EXPORT-3")
def every_kind(site: Site) -> Trial:
    """Textures, fonts and audios are three lists, and a walk that forgets one loses its files in silence."""
    textures = [[local("art/a.png")], [local("art/b.png")]]
    return export(site, Level([[local("song.ogg")]], textures, [[local("title.ttf")]]))


@export_case("export.content.fallbacks", "EXPORT-3")
def fallbacks(site: Site) -> Trial:
    """A resource has up to four sources, and the later ones are what plays when the first does not."""
    return export(site, Level([[local("a.ogg"), local("b.mp3"), local("c.wav"), local("d.flac")]]))


@export_case("export.content.cover", "EXPORT-3")
def cover(site: Site) -> Trial:
    """The cover is found through the metadata, not by its usual name."""
    return export(site, Level(logo=local("art/cover.jpg"), others=[Member("logo.png", b"An older cover.\n")]))


@export_case("export.content.default-cover", "EXPORT-3")
def default_cover(site: Site) -> Trial:
    """Metadata that names no cover still shows logo.png."""
    return export(site, Level(names_logo=False))


@export_case("export.content.unreferenced", "EXPORT-3")
def unreferenced(site: Site) -> Trial:
    """Drafts and notes in the level's folder were never meant to be published."""
    return export(site, replace(with_songs(local("song.ogg")), others=LEFTOVERS))


@export_case("export.content.unreferenced-in-folder", "EXPORT-3", FOLDER)
def unreferenced_in_folder(site: Site) -> Trial:
    """A folder export is built from the references too, though copying the tree would be easier."""
    return export(site, replace(with_songs(local("song.ogg")), others=LEFTOVERS), FOLDER)


@export_case("export.absolute.collected", "EXPORT-4")
def collected(site: Site) -> Trial:
    """An absolute path means nothing on the player's machine, and the author's own level must keep it."""
    song, logo = absolute(site.inputs, f"{MEDIA}/deep/song.ogg"), absolute(site.inputs, f"{MEDIA}/cover.png")
    return export(site, Level([[local("first.ogg"), song], [song]], logo=logo))


@export_case("export.absolute.protected-folder", "EXPORT-4", PROTECTED_FOLDER)
def collected_in_protected_folder(site: Site) -> Trial:
    """The document that is encrypted has to be the rewritten one, and the source's must stay where it is."""
    return export(site, with_songs(absolute(site.inputs, f"{MEDIA}/song.ogg")), PROTECTED_FOLDER)


@export_case("export.absolute.same-text", "EXPORT-4")
def same_text(site: Site) -> Trial:
    """Rewriting by search and replace also changes a URL that happens to end in the same path."""
    song = absolute(site.inputs, f"{MEDIA}/song.ogg")
    return export(site, with_songs(song, Source(DIRECT_URL, f"https://packproof.invalid{song.uri}")))


@export_case("export.kept.url-and-asset", "EXPORT-4")
def url_and_asset(site: Site) -> Trial:
    """A URL and one of the game's own assets cannot travel, and the sources after them still do."""
    return export(site, Level([[URL, Source(STREAMING_ASSETS, "audio/menu.ogg"), local("song.ogg")]]))


@export_case("export.kept.missing", "EXPORT-4")
def missing(site: Site) -> Trial:
    """One lost file does not stop an export, and its reference stays so that it can be mended."""
    return export(
        site, with_songs(GONE, Source(ABSOLUTE_PATH, f"{site.inputs}/{MEDIA}/lost.ogg"), local("a.ogg"))
    )


@export_case("export.report.missing", "EXPORT-5")
def reports_missing(site: Site) -> Trial:
    """Without the report, the author learns of a lost file from the players."""
    return export(
        site, with_songs(GONE), ZIP, checks.reports(resource_missing=None), "reporting the missing file"
    )


@export_case("export.report.missing-absolute", "EXPORT-5")
def reports_missing_absolute(site: Site) -> Trial:
    """A file that has moved away from its absolute path is missing too."""
    level = with_songs(Source(ABSOLUTE_PATH, f"{site.inputs}/{MEDIA}/lost.ogg"))
    return export(site, level, ZIP, checks.reports(resource_missing=None), "reporting the missing file")


@export_case("export.report.url", "EXPORT-5")
def reports_url(site: Site) -> Trial:
    """The author should know that the level will need the network."""
    check = checks.reports(resource_unreachable=None, resource_missing=0)
    return export(site, with_songs(URL), ZIP, check, "reporting the URL")


@export_case("export.report.left-behind", "EXPORT-5")
def reports_left_behind(site: Site) -> Trial:
    """The report says how many files stayed out, those in subfolders included and the documents not."""
    level = replace(with_songs(local("song.ogg")), others=LEFTOVERS)
    return export(site, level, ZIP, checks.reports(unreferenced_dropped=3), "reporting 3 files left behind")


@export_case("export.report.quiet", "EXPORT-5")
def reports_nothing(site: Site) -> Trial:
    """A report that warns of a whole level teaches authors to ignore it."""
    check = checks.reports(resource_missing=0, resource_unreachable=0, unreferenced_dropped=0)
    return export(site, with_songs(local("audio/song.ogg")), ZIP, check, "reporting no loss")
