"""Where a level's documents are among an archive's names."""

from collections.abc import Collection
from typing import Final

# The first that is there wins.
LEVEL_NAMES: Final = ("level.json", "level.json.gpg", "level.blob", "level.blob.gpg")
METADATA_NAMES: Final = ("metadata.json", "metadata.blob")

APPLEDOUBLE_MAGIC: Final = b"\x00\x05\x16\x07"


def has_sidecar_name(path: str) -> bool:
    return path.rpartition("/")[2].startswith("._")


def first_of(candidates: tuple[str, ...], paths: Collection[str], prefix: str = "") -> str | None:
    return next((name for name in candidates if prefix + name in paths), None)


def wrapper(paths: Collection[str]) -> str:
    """The one top folder, with its slash, that holds every file and a level among them; else ""."""
    tops = {path.partition("/")[0] + "/" for path in paths}
    top = tops.pop() if len(tops) == 1 else ""
    return top if first_of(LEVEL_NAMES, paths, top) else ""
