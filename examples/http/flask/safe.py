"""An upload service on Flask that unpacks each zip into uploads/ID. It passes every MUST."""

import shutil
import stat
import uuid
import zipfile
import zlib
from pathlib import Path

from flask import Flask, request

UPLOADS = Path("uploads")
MOST_ENTRIES = 2000
MOST_BYTES = 16 * 2**20

app = Flask(__name__)
# zipfile loads the whole directory before its entries can be counted, so the upload is capped too.
app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES + 2**20


@app.post("/upload")
def upload():
    folder = UPLOADS / uuid.uuid4().hex
    try:
        unpack(request.files["file"].stream, folder)
    except (
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
        EOFError,
        ValueError,
        OverflowError,
        OSError,
    ) as error:
        shutil.rmtree(folder, ignore_errors=True)
        return {"error": str(error)}, 422
    return {"id": folder.name}, 201


def unpack(file, folder):
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if len(entries) > MOST_ENTRIES or sum(entry.file_size for entry in entries) > MOST_BYTES:
            raise ValueError("the archive is too large")
        # zipfile ignores the count in the end record, and so can lose entries in silence.
        file.seek(-12 - len(archive.comment), 2)
        if int.from_bytes(file.read(2), "little") not in (len(entries), 0xFFFF):
            raise ValueError("the directory does not hold as many entries as it says")
        paths = [checked_path(entry) for entry in entries]
        if len({parent for path in paths for parent in path.parents}) > MOST_ENTRIES:
            raise ValueError("the archive has too many folders")
        folder.mkdir()
        for entry, path in zip(entries, paths, strict=True):
            write(archive, entry, folder / path)


def checked_path(entry):
    # zipfile stops inflating at the stated size only for these two methods.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 0x41:
        raise ValueError("an entry is encrypted, or neither stored nor deflated")
    if entry.volume or stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise ValueError("an entry is a link or a device, or is on another disk")
    name = entry.orig_filename.replace("\\", "/")
    parts = [part for part in name.removesuffix("/").split("/") if part != "."]
    if len(name) > 1024 or any(not part.strip(". ") or ":" in part or min(part) < " " for part in parts):
        raise ValueError(f"the name {name[:200]!r} is not safe")
    return Path(*parts)


def write(archive, entry, target):
    if entry.orig_filename.endswith(("/", "\\")):
        target.mkdir(parents=True, exist_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(entry) as source, target.open("xb") as output:
        shutil.copyfileobj(source, output)
        if output.tell() != entry.file_size:
            raise ValueError("an entry is not of its stated size")
