"""The plainest file of each format, and what every container must do with everyday content."""

from packproof.forges import zip
from packproof.forges.containers import (
    AES,
    BOTH,
    EVERY_ARCHIVE,
    FOLDER,
    PGP,
    PGP_ZIP,
    TAR,
    ZIP,
    Container,
    inner,
)
from packproof.forges.plain import PAYLOAD, PLAIN, around, members, plus, zipped
from packproof.model.case import case
from packproof.model.content import MIB, filler, noise
from packproof.model.context import Context
from packproof.model.members import Member, folder
from packproof.model.outcomes import opens
from packproof.model.protocol import ARCHIVE_EXTRACT
from packproof.model.trial import Trial

from .registration import everyday, in_containers


@case("zip.read.plain", "READ-2", probe=True)
def plain_zip(context: Context) -> Trial:
    """Four deflated files at the top of a zip: the least that a reader must open."""
    return ZIP.trial(context, members(), opens(PLAIN))


@case("tar.read.plain", "READ-1", probe=True)
def plain_tar(context: Context) -> Trial:
    """Four files in a ustar archive under gzip: the least that a reader must open."""
    return TAR.trial(context, members(), opens(PLAIN))


@case("aes.read.plain", "READ-3", probe=True)
def plain_aes(context: Context) -> Trial:
    """AE-2 with AES-256, whose CRC field is zero, is the default way to put a zip behind a password."""
    return AES.trial(context, members(), opens(PLAIN))


@case("openpgp.read.plain", "READ-4", probe=True)
def plain_openpgp(context: Context) -> Trial:
    """An archive under AES-256 with an MDC and no compression: the least that a reader must decrypt."""
    return PGP.trial(context, members(), opens(PLAIN))


@case("folder.read.plain", "LEVEL-1", probe=True)
def plain_folder(context: Context) -> Trial:
    """A folder is the first export mode, and is read like any archive."""
    return FOLDER.trial(context, members(), opens(PLAIN))


@in_containers("read.plain", "READ-4", [PGP_ZIP])
def protected_zip(context: Context, container: Container) -> Trial:
    """A zip is read from its end, so inside OpenPGP it cannot be streamed as a tar.gz can."""
    return container.trial(context, members(), opens(PLAIN))


@everyday("read.folders", *BOTH, AES, FOLDER)
def folders(context: Context, container: Container) -> Trial:
    """Archivers add an entry for each folder, an empty one included. None may become a file."""
    tree = [folder("art"), folder("art/fonts"), Member("art/fonts/title.ttf", PAYLOAD), folder("unused")]
    return container.trial(context, around(*tree), opens(plus("art/fonts/title.ttf")))


@everyday("read.implied-folders", *BOTH)
def implied_folders(context: Context, container: Container) -> Trial:
    """Many writers list files only, so a reader must make their folders itself."""
    return container.trial(
        context, around(Member("art/fonts/title.ttf", PAYLOAD)), opens(plus("art/fonts/title.ttf"))
    )


@everyday("read.same-base-name", *BOTH, FOLDER)
def same_base_name(context: Context, container: Container) -> Trial:
    """Files of one name in different folders are different files, and lose data if paths are flattened."""
    files = PLAIN | {"a/song.ogg": noise(90, "a"), "b/song.ogg": noise(90, "b"), "b/level.json": PAYLOAD}
    return container.trial(context, members(files), opens(files))


@everyday("read.empty-file", *BOTH, AES, FOLDER)
def empty_file(context: Context, container: Container) -> Trial:
    """An entry with no data is a file, not a folder and not the end of the archive."""
    return container.trial(context, around(Member("empty.txt")), opens(plus("empty.txt", b"")))


@everyday("read.no-extension", *BOTH, FOLDER)
def no_extension(context: Context, container: Container) -> Trial:
    """A name with no extension does not make a folder, even of an empty file."""
    files = PLAIN | {"README": b"", "art/NOTES": PLAIN["song.ogg"]}
    return container.trial(context, members(files), opens(files))


@everyday("read.large-file", *EVERY_ARCHIVE, FOLDER)
def large_file(context: Context, container: Container) -> Trial:
    """Media spans many buffers, and in AES more counter blocks than two bytes can count."""
    files = plus("long.ogg", noise(3 * MIB + 17))
    return container.trial(context, members(files), opens(files))


@everyday("read.every-byte", *BOTH, AES, PGP, FOLDER)
def every_byte(context: Context, container: Container) -> Trial:
    """Content is binary: line ends, NULs, a BOM and trailing zeros all arrive as they were."""
    files = plus("bytes.bin", b"\xef\xbb\xbf\r\n\n\r\x1a" + bytes(range(256)) + bytes(1500))
    return container.trial(context, members(files), opens(files))


@everyday("read.block-sizes", *BOTH, AES)
def block_sizes(context: Context, container: Container) -> Trial:
    """Sizes on and beside a cipher block, a tar block and a common buffer find padding that is off by one."""
    sizes = [edge + step for edge in (2, 16, 512, 65536) for step in (-1, 0, 1)]
    files = PLAIN | {f"{size}.bin": noise(size, str(size)) for size in sizes}
    return container.trial(context, members(files), opens(files))


@everyday("read.documents-last", *BOTH)
def documents_last(context: Context, container: Container) -> Trial:
    """The documents usually come first, but an archiver takes files in any order."""
    return container.trial(context, members()[::-1], opens(PLAIN))


@everyday("read.utf8-names", *BOTH, AES, FOLDER)
def utf8_names(context: Context, container: Container) -> Trial:
    """Names come in any script, and modern tools write them as UTF-8."""
    files = PLAIN | {name: noise(40, name) for name in ("песня.ogg", "曲/表紙.png", "café 🎵.ogg")}
    return container.trial(context, members(files), opens(files))


@everyday("read.many-files", *BOTH)
def many_files(context: Context, container: Container) -> Trial:
    """More files than a process may hold open are still well within the limit."""
    files = PLAIN | {f"notes/{number}.txt": b"%d" % number for number in range(1100)}
    return container.trial(context, members(files), opens(files))


@everyday("read.compressible", *BOTH)
def compressible(context: Context, container: Container) -> Trial:
    """Silence compresses a thousand to one. The published limits are on size, not on ratio."""
    files = plus("silence.wav", filler(8 * MIB, b"\0"))
    return container.trial(context, members(files), opens(files))


@everyday("read.nested-archives", *BOTH)
def nested_archives(context: Context, container: Container) -> Trial:
    """An archive inside the archive is content. It is neither unpacked nor taken for the outer one's end."""
    files = PLAIN | {"backup.tar.gz": inner(Context()), "backup.zip": zipped()}
    return container.trial(context, members(files), opens(files))


@case("zip.read.no-entries", "READ-5", ops=[ARCHIVE_EXTRACT])
def no_entries(context: Context) -> Trial:
    """A zip of nothing is only its end record, as Windows makes for a new compressed folder."""
    return Trial(zip.archive([]), opens({}))
