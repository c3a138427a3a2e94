"""The files on disk that an export may read: those in the level's folder, and under the caller's roots."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..results import Cause, Refusal


class SourceFile(NamedTuple):
    path: str
    """As the disk spells it, with links still in it."""
    real_path: str
    size: int


class Sources:
    def __init__(self, folder: str | os.PathLike[str], roots: Iterable[str | os.PathLike[str]]) -> None:
        self.folder = os.path.realpath(folder)
        self._roots = [self.folder, *map(os.path.realpath, roots)]
        self._spellings = cache(_spellings)

    def in_level(self, path: str) -> SourceFile | None:
        """The file at a valid LevelPath, or None if there is no regular file there."""
        return self._find(self.folder, path.split("/"), path)

    def absolute(self, uri: str) -> SourceFile | None:
        """A path of another system, such as a drive letter on Linux, names no file here."""
        path = Path(uri)
        file = self._find(path.anchor, path.parts[1:], uri) if path.is_absolute() else None
        return file and file._replace(path=file.real_path)

    def listing(self) -> Iterator[tuple[str, str]]:
        """The name and path of everything in the level's folder but folders. No link is entered."""
        unvisited = [("", self.folder)]
        while unvisited:
            prefix, folder = unvisited.pop()
            with os.scandir(folder) as items:
                for item in items:
                    if item.is_dir(follow_symlinks=False):
                        unvisited.append((f"{prefix}{item.name}/", item.path))
                    elif not (item.is_symlink() and os.path.isdir(item.path)):
                        yield _as_utf8(prefix + item.name), item.path

    def _find(self, path: str, parts: Iterable[str], shown: str) -> SourceFile | None:
        for part in parts:
            if not os.path.lexists(os.path.join(path, part)):
                # macOS keeps names decomposed, while people and editors type them composed.
                part = self._spellings(path).get(unicodedata.normalize("NFC", part), "")
                if not part:
                    return None
            path = os.path.join(path, part)
        if not os.path.isfile(path):
            return None
        real_path = os.path.realpath(path, strict=True)
        if not any(Path(real_path).is_relative_to(root) for root in self._roots):
            message = f"{real_path} is outside the level's folder, and under no root that was named"
            raise Refusal(Cause.OUTSIDE_ROOTS, message, entry=shown)
        return SourceFile(path, real_path, os.path.getsize(real_path))


def _spellings(folder: str) -> dict[str, str]:
    if not (os.path.isdir(folder) and os.access(folder, os.R_OK)):
        return {}
    return {unicodedata.normalize("NFC", _as_utf8(name)): name for name in sorted(os.listdir(folder))}


def _as_utf8(name: str) -> str:
    """Names on disk are UTF-8, whatever the locale says."""
    return os.fsencode(name).decode(errors="surrogateescape")
