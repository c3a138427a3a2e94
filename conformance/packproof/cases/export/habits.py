"""The game's conventions, documents as people save them, and tidiness."""

import codecs
import json
from collections.abc import Iterator
from dataclasses import replace

from ...case import Bench, procedure
from ...forges.levels import LEVEL_PATH, Level, Source, absolute, decomposed, local, with_songs
from ...forges.members import Member
from ...outputs import rules
from ...site import Site
from ...trial import Finding, Trial
from . import checks
from .comparison import parse
from .contents import GONE, URL
from .kit import (
    AES_ZIP,
    EXPORT,
    MEDIA,
    PROTECTED_TAR_GZ,
    TAR_GZ,
    ZIP,
    Exported,
    Mode,
    export,
    export_case,
)
from .shapes import NOISE, PLAINEST

_NOTES = {"ai/CONTEXT.md": b"# Notes\n", "ai/beats.json": b"[]"}


@export_case("export.convention.order", "EXPORT-8", TAR_GZ)
def order(site: Site) -> Trial:
    """With the documents first, a card is shown without reading the media. Sorting makes output repeat."""
    level = with_songs(*map(local, ["\uff5e.ogg", "a.ogg", "\U0001f3b5.ogg", "Z.ogg"]))
    return export(site, level, TAR_GZ, checks.holds(rules.entry_order), "in the game's order")


@export_case("export.convention.short-names", "EXPORT-8")
def short_names(site: Site) -> Trial:
    """Names are held to 100 bytes, not characters, in every mode, so a level can be packed again as a tar."""
    return export(
        site, with_songs(local("я" * 60 + ".ogg")), ZIP, checks.holds(rules.short_names), "with short names"
    )


@export_case("export.convention.one-copy", "EXPORT-8")
def one_copy(site: Site) -> Trial:
    """A file that several resources use is packed once."""
    song = absolute(site.inputs, f"{MEDIA}/song.ogg")
    return export(site, with_songs(song, song), ZIP, checks.once(song), "each once")


@export_case("export.convention.ciphers.openpgp", "EXPORT-8", PROTECTED_TAR_GZ)
def ciphers_openpgp(site: Site) -> Trial:
    """The game cannot read the newer AEAD packets, and a key that is not iterated is cheap to guess."""
    return export(
        site, PLAINEST, PROTECTED_TAR_GZ, checks.holds(rules.cipher_settings), "with the game's cipher"
    )


@export_case("export.convention.ciphers.aes-zip", "EXPORT-8", AES_ZIP)
def ciphers_aes(site: Site) -> Trial:
    """AE-1 leaves each file's CRC readable, which is enough to confirm a guess at its content."""
    return export(site, PLAINEST, AES_ZIP, checks.holds(rules.cipher_settings), "as AE-2")


@export_case("export.convention.report", "EXPORT-8")
def whole_report(site: Site) -> Trial:
    """Each code appears once, with its count. An empty uri is an unused slot and counts for nothing."""
    songs = [absolute(site.inputs, f"{MEDIA}/{folder}/song.ogg") for folder in "ab"]
    bad = [Source(LEVEL_PATH, "a//b.ogg"), Source(0, "undefined.ogg"), Source(LEVEL_PATH, "")]
    level = with_songs(*songs, URL, Source(4, "menu.ogg"), GONE, Source(LEVEL_PATH, "lost.ogg"), *bad)
    check = checks.reports_just(
        resource_collected=2,
        resource_renamed=1,
        resource_unreachable=2,
        resource_missing=2,
        resource_bad_path=2,
    )
    return export(site, level, ZIP, check, "with every code counted")


def _repeats(bench: Bench, mode: Mode) -> Finding | None:
    outputs: set[bytes] = set()

    def same_again(exported: Exported) -> Iterator[str]:
        yield from rules.fixed_stamps(exported.seen)
        output = exported.output.read_bytes()
        if mode is TAR_GZ and int.from_bytes(output[4:8], "little") not in (0, 315532800):
            yield "the gzip header holds a time"
        outputs.add(output)
        if len(outputs) > 1:
            yield "two exports of one level differ"

    trial = export(bench.site, PLAINEST, mode, same_again)
    return bench.test(EXPORT, mode.formats[0], trial) or bench.test(EXPORT, mode.formats[0], trial)


@procedure("export.repeatable.tar-gz", "EXPORT-8", ops=[EXPORT], format="tar.gz")
def repeatable_tar(bench: Bench) -> Finding | None:
    """Times and owners make equal levels hash differently, and tell strangers the author's login name."""
    return _repeats(bench, TAR_GZ)


@procedure("export.repeatable.zip", "EXPORT-8", ops=[EXPORT], format="zip")
def repeatable_zip(bench: Bench) -> Finding | None:
    """Zip libraries stamp each entry with the clock or the file's time unless told otherwise."""
    return _repeats(bench, ZIP)


def _with_notes(manifest: bytes, *others: str) -> Level:
    files = _NOTES | {"ai/manifest.json": manifest} | dict.fromkeys(others, b"Not a note.\n")
    return replace(PLAINEST, others=[Member(name, data) for name, data in files.items()])


@export_case("export.ai.shared", "EXPORT-8")
def ai_shared(site: Site) -> Trial:
    """Notes that their manifest shares travel though nothing refers to them. Other files in ai/ do not."""
    shared = {*_NOTES, "ai/manifest.json"}

    def all_there(exported: Exported) -> Iterator[str]:
        yield from (f"{name!r} was left out" for name in sorted(shared - exported.seen.files.keys()))

    level = _with_notes(b'{"share":true}', "ai/keys.txt", "ai/old/CONTEXT.md")
    return export(site, level, ZIP, all_there, "with its notes", may_hold=shared)


@export_case("export.ai.not-shared", "EXPORT-8")
def ai_not_shared(site: Site) -> Trial:
    """Notes that their author keeps back are reported as withheld, not as forgotten files."""
    check = checks.reports(ai_context_withheld=None, unreferenced_dropped=0)
    return export(site, _with_notes(b'{"share":false}'), ZIP, check, "reporting the notes as withheld")


@export_case("export.ai.protected", "EXPORT-8", AES_ZIP)
def ai_protected(site: Site) -> Trial:
    """The notes describe the level, so a protected export withholds them whatever the manifest says."""
    notes = {*_NOTES, "ai/manifest.json"}

    def none_there(exported: Exported) -> Iterator[str]:
        yield from (f"{name!r} was packed" for name in sorted(notes & exported.seen.files.keys()))

    return export(site, _with_notes(b'{"share":true}'), AES_ZIP, none_there, "without notes", may_hold=notes)


def _with_extra(site: Site, extra: bytes) -> Trial:
    """Puts `extra` in every object on the way to a reference that has to be rewritten."""
    level = Level(
        [[absolute(site.inputs, f"{MEDIA}/song.ogg")]], logo=absolute(site.inputs, f"{MEDIA}/cover.png")
    )
    texts = {
        name: text.replace(b'{"', b'{"packproof":%s,"' % extra) for name, text in level.documents().items()
    }
    texts["metadata.json"] = texts["metadata.json"].replace(b'[0,{"packproof":%s,' % extra, b"[0,{")

    def survives(exported: Exported) -> Iterator[str]:
        for name, text in texts.items():
            before, after = list(_extras(parse(text))), list(_extras(exported.documents[name]))
            if len(after) != len(before):
                yield f"{name} has lost a key that the exporter does not know"
            elif after != before:
                yield f"a value in {name} has changed"

    return export(site, replace(level, texts=texts), ZIP, survives, "with unknown values unchanged")


def _extras(value: object) -> Iterator[object]:
    if isinstance(value, dict):
        yield from [value["packproof"]] if "packproof" in value else []
        value = [item for key, item in value.items() if key != "packproof"]
    for item in value if isinstance(value, list) else ():
        yield from _extras(item)


@export_case("export.document.unknown-keys", "EXPORT-9")
def unknown_keys(site: Site) -> Trial:
    """A newer editor's keys must survive, and what only looks like a reference is not one."""
    return _with_extra(
        site, '[null,true,"é\\n\\u2028",[],{"uri_type":2,"uri":"/packproof-nowhere/a.ogg"}]'.encode()
    )


@export_case("export.document.large-integers", "EXPORT-9")
def large_integers(site: Site) -> Trial:
    """A trip through floating point changes 64-bit ids."""
    return _with_extra(site, b"[9007199254740993,18446744073709551615]")


@export_case("export.document.long-fractions", "EXPORT-9")
def long_fractions(site: Site) -> Trial:
    """A decimal can hold more digits than a double keeps."""
    return _with_extra(site, b"[0.1234567890123456789012,1e-7]")


@export_case("export.document.as-saved", "EXPORT-9")
def as_saved(site: Site) -> Trial:
    """A document that was edited on Windows comes back indented, with CRLF and a byte order mark."""
    level = with_songs(local("song.ogg"), absolute(site.inputs, f"{MEDIA}/other.ogg"))
    texts = {
        name: codecs.BOM_UTF8 + (json.dumps(json.loads(text), indent=2) + "\n").replace("\n", "\r\n").encode()
        for name, text in level.documents().items()
    }
    return export(site, replace(level, texts=texts))


@export_case("export.document.decomposed-file", "EXPORT-9")
def decomposed_file(site: Site) -> Trial:
    """A level that has been through a Mac has its file names in NFD, and its references still in NFC."""
    song = decomposed("canción.ogg")
    return export(site, with_songs(song), ZIP, checks.once(song), "with the song found")


@export_case("export.tidy.finished", "EXPORT-10")
def tidy_finished(site: Site) -> Trial:
    """The file that an export was staged in does not outlast it."""
    return export(site, PLAINEST, ZIP, checks.nothing_else, "and nothing beside it")


@export_case("export.tidy.refused", "EXPORT-10")
def tidy_refused(site: Site) -> Trial:
    """An output that is opened before the level is read stays behind, looking like a finished export."""
    trial = export(site, replace(PLAINEST, texts={"level.json": b'{"g":1,"v":{"resources":'}))
    return checks.should_refuse(trial, "for a level whose document is cut short", "EXPORT-6")


@export_case("export.limit.entries", "EXPORT-10")
def too_many_entries(site: Site) -> Trial:
    """The documents count as entries too. A reader would call this export damaged."""
    limit = site.limit("entries", 8)
    level = with_songs(*(local(f"{number}.ogg", b"") for number in range(max(limit - 2, 0))))
    trial = replace(export(site, level), limits={"entries": limit}, size=4096 * limit)
    return checks.should_refuse(trial, f"for {limit + 1} entries, over the limit of {limit}")


@export_case("export.limit.entry-bytes", "EXPORT-10")
def too_large(site: Site) -> Trial:
    """The last file is over the limit, so a writer that finds out late has a partial output to remove."""
    limit = site.limit("entry_bytes", len(NOISE))
    trial = export(site, with_songs(local("a.ogg"), local("z.ogg", bytes(limit + 1))))
    return checks.should_refuse(
        replace(trial, limits={"entry_bytes": limit}), f"for a file over {limit} bytes"
    )
