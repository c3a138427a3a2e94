"""The plainest file of each format, and what every container must do with everyday content."""

from collections.abc import Callable

from ..case import case
from ..forges.members import Member, folder
from ..forges.rope import MIB, filler, noise
from ..site import Site
from ..trial import Trial, opens
from .kit import (
    AES,
    BOTH,
    EVERY_ARCHIVE,
    FOLDER,
    PAYLOAD,
    PGP,
    PGP_ZIP,
    PLAIN,
    TAR,
    ZIP,
    Box,
    BoxedT,
    around,
    boxed,
    inner,
    members,
    plus,
    zipped,
)

_READS = {ZIP: "READ-2", TAR: "READ-1", AES: "READ-3", PGP: "READ-4", PGP_ZIP: "READ-4", FOLDER: "LEVEL-1"}


@case("zip.read.plain", "READ-2", probe=True)
def plain_zip(site: Site) -> Trial:
    """Four deflated files at the top of a zip: the least that a reader must open."""
    return ZIP.trial(site, members(), opens(PLAIN))


@case("tar.read.plain", "READ-1", probe=True)
def plain_tar(site: Site) -> Trial:
    """Four files in a ustar archive under gzip: the least that a reader must open."""
    return TAR.trial(site, members(), opens(PLAIN))


@case("aes.read.plain", "READ-3", probe=True)
def plain_aes(site: Site) -> Trial:
    """AE-2 with AES-256, whose CRC field is zero, is the default way to put a level behind a password."""
    return AES.trial(site, members(), opens(PLAIN))


@case("openpgp.read.plain", "READ-4", probe=True)
def plain_openpgp(site: Site) -> Trial:
    """An archive under AES-256 with an MDC and no compression: the least that a reader must decrypt."""
    return PGP.trial(site, members(), opens(PLAIN))


@case("folder.read.plain", "LEVEL-1", probe=True)
def plain_folder(site: Site) -> Trial:
    """A folder is the first export mode, and is read like any archive."""
    return FOLDER.trial(site, members(), opens(PLAIN))


@boxed("read.plain", "READ-4", [PGP_ZIP])
def protected_zip(site: Site, box: Box) -> Trial:
    """A zip is read from its end, so inside OpenPGP it cannot be streamed as a tar.gz can."""
    return box.trial(site, members(), opens(PLAIN))


def everyday(name: str, *boxes: Box) -> Callable[[BoxedT], BoxedT]:
    """As `boxed`, with each box citing the rule that its own format is read."""

    def decorate(build: BoxedT) -> BoxedT:
        for box in boxes:
            boxed(name, _READS[box], [box], repeat=box.passphrase is not None)(build)
        return build

    return decorate


@everyday("read.folders", *BOTH, AES, FOLDER)
def folders(site: Site, box: Box) -> Trial:
    """Archivers add an entry for each folder, an empty one included. None may become a file."""
    tree = [folder("art"), folder("art/fonts"), Member("art/fonts/title.ttf", PAYLOAD), folder("unused")]
    return box.trial(site, around(*tree), opens(plus("art/fonts/title.ttf")))


@everyday("read.implied-folders", *BOTH)
def implied_folders(site: Site, box: Box) -> Trial:
    """The game writes files only, so a reader must make their folders itself."""
    return box.trial(site, around(Member("art/fonts/title.ttf", PAYLOAD)), opens(plus("art/fonts/title.ttf")))


@everyday("read.same-base-name", *BOTH, FOLDER)
def same_base_name(site: Site, box: Box) -> Trial:
    """Files of one name in different folders are different files, and lose data if paths are flattened."""
    files = PLAIN | {"a/song.ogg": noise(90, "a"), "b/song.ogg": noise(90, "b"), "b/level.json": PAYLOAD}
    return box.trial(site, members(files), opens(files))


@everyday("read.empty-file", *BOTH, AES, FOLDER)
def empty_file(site: Site, box: Box) -> Trial:
    """An entry with no data is a file, not a folder and not the end of the archive."""
    return box.trial(site, around(Member("empty.txt")), opens(plus("empty.txt", b"")))


@everyday("read.no-extension", *BOTH, FOLDER)
def no_extension(site: Site, box: Box) -> Trial:
    """A name with no extension does not make a folder, even of an empty file."""
    files = PLAIN | {"README": b"", "art/NOTES": PLAIN["song.ogg"]}
    return box.trial(site, members(files), opens(files))


@everyday("read.large-file", *EVERY_ARCHIVE, FOLDER)
def large_file(site: Site, box: Box) -> Trial:
    """Media spans many buffers, and in AES more counter blocks than two bytes can count."""
    files = plus("long.ogg", noise(3 * MIB + 17))
    return box.trial(site, members(files), opens(files))


@everyday("read.every-byte", *BOTH, AES, PGP, FOLDER)
def every_byte(site: Site, box: Box) -> Trial:
    """Content is binary: line ends, NULs, a BOM and trailing zeros all arrive as they were."""
    files = plus("bytes.bin", b"\xef\xbb\xbf\r\n\n\r\x1a" + bytes(range(256)) + bytes(1500))
    return box.trial(site, members(files), opens(files))


@everyday("read.block-sizes", *BOTH, AES)
def block_sizes(site: Site, box: Box) -> Trial:
    """Sizes on and beside a cipher block, a tar block and a common buffer find padding that is off by one."""
    sizes = [edge + step for edge in (2, 16, 512, 65536) for step in (-1, 0, 1)]
    files = PLAIN | {f"{size}.bin": noise(size, str(size)) for size in sizes}
    return box.trial(site, members(files), opens(files))


@everyday("read.documents-last", *BOTH)
def documents_last(site: Site, box: Box) -> Trial:
    """The game writes the documents first, but an archiver takes files in any order."""
    return box.trial(site, members()[::-1], opens(PLAIN))


@everyday("read.utf8-names", *BOTH, AES, FOLDER)
def utf8_names(site: Site, box: Box) -> Trial:
    """The game keeps names in any script, and writes them as UTF-8."""
    files = PLAIN | {name: noise(40, name) for name in ("песня.ogg", "曲/表紙.png", "café 🎵.ogg")}
    return box.trial(site, members(files), opens(files))


@everyday("read.many-files", *BOTH)
def many_files(site: Site, box: Box) -> Trial:
    """More files than a process may hold open are still well within the limit."""
    files = PLAIN | {f"notes/{number}.txt": b"%d" % number for number in range(1100)}
    return box.trial(site, members(files), opens(files))


@everyday("read.compressible", *BOTH)
def compressible(site: Site, box: Box) -> Trial:
    """Silence compresses a thousand to one. The published limits are on size, not on ratio."""
    files = plus("silence.wav", filler(8 * MIB, b"\0"))
    return box.trial(site, members(files), opens(files))


@everyday("read.nested-archives", *BOTH)
def nested_archives(site: Site, box: Box) -> Trial:
    """An archive inside the archive is content. It is neither unpacked nor taken for the outer one's end."""
    files = PLAIN | {"backup.tar.gz": inner(Site()), "backup.zip": zipped()}
    return box.trial(site, members(files), opens(files))
