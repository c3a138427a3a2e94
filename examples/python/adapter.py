"""A safe zip unpacker and level reader on Python's standard library, with its Packproof adapter."""

import io
import json
import shutil
import stat
import sys
import traceback
import unicodedata
import zipfile
import zlib
from pathlib import Path

DEFAULT_LIMITS = {"entries": 4096, "entry_bytes": 512 * 2**20, "total_bytes": 2**30}
LONGEST_NAME = 1024
LEVEL_DOCUMENTS = ("level.json", "level.blob")
METADATA = ("metadata.json", "metadata.blob")
OTHER_FORMATS = (b"\x1f\x8b", b"7z\xbc\xaf")


class Refusal(Exception):
    """Takes a result's name and a message."""


class RationedFile(io.BufferedReader):
    """zipfile loads the whole directory in one read, before its entries can be counted."""

    def __init__(self, path, limits):
        super().__init__(io.FileIO(path))
        self.most = 2**20 + 512 * limits["entries"]

    def read(self, size=-1):
        if size > self.most:
            raise Refusal("Unsupported", "too many entries")
        return super().read(size)


def extract(archive_path, output, limits, choose=list):
    """`choose` takes the names in the archive, and gives those to unpack."""
    with RationedFile(archive_path, limits) as file:
        start = file.read(4)
        if start not in (b"PK\x03\x04", b"PK\x05\x06"):
            raise Refusal("Unsupported" if start.startswith(OTHER_FORMATS) else "NotAnArchive", "not a zip")
        try:
            with zipfile.ZipFile(file) as archive:
                entries = checked_entries(archive, file, limits)
                for name in choose(entries):
                    write(archive, entries[name], output / name)
        except NotImplementedError as error:
            raise Refusal("Unsupported", str(error)) from error
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, OSError) as error:
            raise Refusal("Damaged", str(error)) from error


def checked_entries(archive, file, limits):
    """Everything that can be judged from the directory is, before a byte is written."""
    entries = archive.infolist()
    sizes = [entry.file_size for entry in entries]
    if len(entries) > limits["entries"]:
        raise Refusal("Unsupported", "too many entries")
    if max(sizes, default=0) > limits["entry_bytes"] or sum(sizes) > limits["total_bytes"]:
        raise Refusal("Unsupported", "too large")
    # zipfile ignores the count, so a comment that swallows later entries would lose them in silence.
    if stated_count(archive, file) not in (len(entries), 0xFFFF):
        raise Refusal("Damaged", "the directory does not hold as many entries as it says")
    checked, folders = {}, set()
    for entry in entries:
        # zipfile bounds what it inflates for these two methods only.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 0x41:
            raise Refusal("Unsupported", "encrypted, or neither stored nor deflated")
        if entry.volume or stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise Refusal("Unsupported", "a link, a device, or an entry on another disk")
        name = safe_name(entry.orig_filename)
        key = unicodedata.normalize("NFC", name).casefold()
        if key in checked:
            raise Refusal("Damaged", f"two entries are named {name!r}")
        checked[key] = name, entry
        folders.update(name[:at] for at, letter in enumerate(name) if letter == "/")
        if len(folders) > limits["entries"]:  # A deep name makes folders that have no entry.
            raise Refusal("Unsupported", "too many folders")
    return dict(checked.values())


def stated_count(archive, file):
    file.seek(-12 - len(archive.comment), 2)
    return int.from_bytes(file.read(2), "little")


def safe_name(raw):
    """Refuses rather than repairs: a repair is how `....//` becomes `../`."""
    parts = [part for part in raw.replace("\\", "/").removesuffix("/").split("/") if part != "."]
    odd = any(not part.strip(". ") or ":" in part or min(part) < " " for part in parts)
    if odd or len(raw) > LONGEST_NAME:
        raise Refusal("Damaged", f"the name {raw[:200]!r} is not safe")
    return "/".join(parts)


def write(archive, entry, target):
    if entry.orig_filename.endswith(("/", "\\")):
        target.mkdir(parents=True, exist_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    # zipfile stops at the stated size, which was held to the limits, and checks the CRC there.
    with archive.open(entry) as source, target.open("xb") as file:
        shutil.copyfileobj(source, file)
        if file.tell() != entry.file_size:
            raise Refusal("Damaged", f"{entry.filename!r} is not of its stated size")


def only_metadata(entries):
    """A peek inflates nothing else."""
    return [name for name in METADATA if name in entries and not entries[name].is_dir()][:1]


def answer(request):
    if request["op"] == "hello":
        return {
            "protocol": 1,
            "name": "Python example",
            "ops": ["archive.extract", "level.read", "level.peek"],
            "formats": ["zip"],
            "limits": "configurable",
        }
    output = Path(request["store"])
    if any(output.iterdir()):  # A symlink that was there before could lead anywhere.
        return {"id": request["id"], "result": "Unsupported", "message": "the output folder is not empty"}
    choose = only_metadata if request["op"] == "level.peek" else list
    try:
        extract(request["input"], output, request["limits"] or DEFAULT_LIMITS, choose)
        if request["op"] == "level.read" and not any((output / name).is_file() for name in LEVEL_DOCUMENTS):
            raise Refusal("NotAnArchive", "there is no level in it")
    except Refusal as refusal:
        shutil.rmtree(output)  # It was empty, so all that is in it is ours.
        output.mkdir()
        result, message = refusal.args
        return {"id": request["id"], "result": result, "message": message}
    return {"id": request["id"], "result": "Ok"}


def main():
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            reply = answer(request)
        except Exception as error:  # A bug must count as one, never as a refusal.
            traceback.print_exc()
            reply = {"id": request.get("id"), "error": repr(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
