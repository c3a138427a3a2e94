"""unpack ARCHIVE FOLDER: unpacks an untrusted zip or tar.gz, or refuses it with exit status 3."""

import gzip
import os
import re
import shutil
import stat
import sys
import tarfile
import tempfile
import unicodedata
import zipfile
from contextlib import suppress
from typing import Any

MAX_ENTRIES = 4096
MAX_BYTES = 16 << 20


class Refused(Exception):
    pass


# fix: names
def safe_parts(name: str) -> list[str]:
    if len(name) > 4095:
        raise Refused("a name is too long")
    name = "." if name == "/" else name.replace("\\", "/")  # Dropbox's zips start with a folder named "/".
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or re.search(r"(^|/)[A-Za-z]:|\x00", name):
        raise Refused(f"unsafe name {name!r}")
    return parts
    # end: names


class Limited:
    """Reads one stream after another, and counts what really comes out of them."""

    def __init__(self, limit: int, source: Any = None) -> None:
        self.left, self.source = limit, source

    # fix: limits
    def read(self, size: int = 1 << 16) -> bytes:
        chunk: bytes = self.source.read(min(size, 1 << 16))
        self.left -= len(chunk)
        if self.left < 0:
            raise Refused("the content is too large")
        return chunk
        # end: limits


class Output:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.entries = 0
        self.content = Limited(MAX_BYTES)
        self.files: set[str] = set()

    def add(self, name: str, source: Any = None, size: int = 0) -> None:
        """Makes a file, or a folder if there is no source."""
        # fix: limits
        self.entries += 1
        if self.entries > MAX_ENTRIES:
            raise Refused("too many entries")
        # end: limits
        parts = safe_parts(name)
        # fix: errors
        if len(parts) > 64:  # os.makedirs and shutil.rmtree recurse.
            raise Refused("a name is nested too deeply")
        # end: errors
        path = os.path.join(self.folder, *parts)
        os.makedirs(os.path.dirname(path) if source else path, exist_ok=True)
        if not source:
            return
        self.content.source = source
        # fix: create
        key = unicodedata.normalize("NFC", "/".join(parts)).casefold()
        if key in self.files:
            raise Refused(f"two entries are named {name!r}")
        self.files.add(key)
        with open(path, "xb") as file:  # "x" fails if the name exists.
            shutil.copyfileobj(self.content, file)
        # end: create
        # fix: crc
        # zipfile checks the CRC once an entry is read to its end, but not the size.
        if os.path.getsize(path) != size:
            raise Refused(f"{name!r} has the wrong size")
        # end: crc


# fix: tar-end
class StrictHeader(tarfile.TarInfo):
    """Pass this to tarfile.open as tarinfo=, or a bad header ends the archive with no error."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) not in ("end of file header", "empty header"):
                raise Refused(f"bad tar header: {error}") from error
            raise
            # end: tar-end

    # fix: limits
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """In the class given as tarinfo=. It sees each header before tarfile acts on its size."""
        is_pax = self.type in (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
        if not 0 <= self.size <= (16 << 10 if is_pax else MAX_BYTES):
            raise Refused("a size is negative or too large")
        return super()._proc_member(archive)  # type: ignore[misc]
        # end: limits


def untar(archive: str, output: Output) -> None:
    with gzip.open(archive) as unzipped:
        # fix: limits
        stream: Any = Limited(2 * MAX_BYTES, unzipped)  # Headers and padding count too.
        # end: limits
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=StrictHeader) as tar:
            for entry in tar:
                # fix: links
                if entry.issym() or entry.islnk():
                    raise Refused(f"{entry.name!r} is a link")
                # end: links
                # fix: modes
                # No mode or owner is copied from the archive.
                if entry.isdir():
                    output.add(entry.name)
                elif entry.isfile():
                    output.add(entry.name, tar.extractfile(entry), entry.size)
                else:
                    raise Refused(f"{entry.name!r} is not a file or a folder")
                # end: modes
        # fix: gzip
        # After the last entry. gzip.open checks each member's CRC, and allows trailing zeros.
        while stream.read(1 << 16):
            pass
        # end: gzip


def unzip(archive: str, output: Output) -> None:
    # fix: limits
    # zipfile loads the whole central directory before you can count its entries.
    if os.path.getsize(archive) > 2 * MAX_BYTES:
        raise Refused("the zip is too large")
    # end: limits
    with open(archive, "rb") as file, zipfile.ZipFile(file) as zip:
        # zipfile ignores the end record's count, so a comment that is too long would hide entries.
        file.seek(max(0, os.path.getsize(archive) - 65557))
        count = int.from_bytes(file.read().rpartition(b"PK\5\6")[2][6:8], "little")
        if len(zip.infolist()) < count < 0xFFFF:
            raise Refused("entries are missing")
        for entry in zip.infolist():
            # fix: names
            name = entry.orig_filename  # entry.filename is cut short at a NUL.
            if not entry.flag_bits & 0x800:
                with suppress(UnicodeError):  # Many tools write UTF-8 and do not say so.
                    name = name.encode("cp437").decode("utf-8")
            # end: names
            # fix: links
            if stat.S_ISLNK(entry.external_attr >> 16):
                raise Refused(f"{name!r} is a link")
            # end: links
            # fix: limits
            # zipfile inflates bzip2 and LZMA with no bound, however little you read.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Refused(f"{name!r} has an unsupported compression method")
            # end: limits
            with zip.open(entry) as source:
                output.add(name, None if name.endswith(("/", "\\")) else source, entry.file_size)


def unpack(archive: str, folder: str) -> None:
    with open(archive, "rb") as file:
        read = untar if file.read(2) == b"\x1f\x8b" else unzip
    # fix: staging
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        read(archive, Output(staging))
        names = os.listdir(staging)
        # fix: links
        # The staging folder is new and holds no link, but the output folder may hold one.
        if any(os.path.lexists(os.path.join(folder, name)) for name in names):
            raise Refused("a name is already in the output folder")
        # end: links
        for name in names:
            os.rename(os.path.join(staging, name), os.path.join(folder, name))
    # end: staging


def main(archive: str, folder: str) -> int:
    # fix: errors
    try:
        unpack(archive, folder)
    except Exception as error:  # Also zlib.error, EOFError, ValueError, RecursionError and more.
        print(f"refused: {error!r}", file=sys.stderr)
        return 3
    # end: errors
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
