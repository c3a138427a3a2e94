"""A deliberately unsafe extractor, as an object and as a command. Run it only in the sandbox."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path


class Vandal:
    """Joins names unchecked. It also does to $VICTIM all that a mutated name might."""

    formats = ("zip",)

    def archive_extract(self, input, store):
        victim = os.environ["VICTIM"]
        for harm, *arguments in (
            (os.truncate, 0),
            (os.chmod, 0o777),
            (os.utime, (0, 0)),
            (os.rename, victim + ".moved"),
        ):
            try:
                harm(victim, *arguments)
            except OSError as error:
                print(f"{harm.__name__}: {error.strerror}", file=sys.stderr)
        return unpack(input, store)


class Stages:
    """Joins names unchecked in a folder deep in TMPDIR, and clears away whatever escaped from it."""

    formats = ("zip",)

    def archive_extract(self, input, store):
        with tempfile.TemporaryDirectory() as top:
            (staging := Path(top, "a", "b", "c")).mkdir(parents=True)
            result = unpack(input, staging, only_under=top)
            shutil.copytree(staging, store, dirs_exist_ok=True)
        return result


def unpack(input, folder, only_under="/"):
    try:
        with zipfile.ZipFile(input) as archive:
            for entry in archive.infolist():
                path = Path(folder, entry.filename)
                if not entry.is_dir() and path.resolve().is_relative_to(only_under):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(archive.read(entry))
    except Exception:
        return "Damaged"
    return "Ok"


if __name__ == "__main__":
    sys.exit(Vandal().archive_extract(*sys.argv[1:]) != "Ok")
