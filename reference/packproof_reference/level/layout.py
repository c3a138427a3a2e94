"""Where a level's documents are among an archive's names."""

from collections.abc import Collection, Iterable
from typing import Final

from .. import litter

# The first that is there wins.
LEVEL_NAMES: Final = ("level.json", "level.json.gpg", "level.blob", "level.blob.gpg")
METADATA_NAMES: Final = ("metadata.json", "metadata.blob")


def first_of(candidates: tuple[str, ...], paths: Collection[str], prefix: str = "") -> str | None:
    return next((name for name in candidates if prefix + name in paths), None)


def wrapper(paths: Collection[str]) -> str:
    """The one top folder, with its slash, that holds a level and every file but litter; else ""."""
    tops = {path.partition("/")[0] + "/" for path in paths if not litter.is_litter(path)}
    top = tops.pop() if len(tops) == 1 else ""
    return top if first_of(LEVEL_NAMES, paths, top) else ""


def where_else(paths: Iterable[str]) -> str:
    """For the message that there is no level at the top: the subfolders that hold one."""
    parts = (path.rpartition("/") for path in paths)
    folders = sorted({folder for folder, _, name in parts if folder and name in LEVEL_NAMES})
    return f"; there is a level in the subfolder {' and in '.join(map(repr, folders[:3]))}" if folders else ""
