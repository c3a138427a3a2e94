"""Entry names for an export: each is short, unique, and one that the reader takes on every system."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from typing import Final

from .. import litter, names
from ..results import Cause, Refusal
from . import layout

NAME_BYTES: Final = 100
_EXTENSION_BYTES: Final = 32

_INVALID: Final = re.compile(r"[\\\x00-\x1f\x7f\ud800-\udfff]|^.:|(^|/)\.{0,2}(/|$)")
_UNPORTABLE: Final = re.compile(r'[<>:"|?*\\\x00-\x1f\x7f\ud800-\udfff]')
_DOCUMENT: Final = re.compile(r"(level|metadata)(\.[^./]*)?(\.gpg)?")


def is_valid_path(path: str) -> bool:
    """The game's rule for a LevelPath: relative, with forward slashes and no empty or dotted part."""
    return not _INVALID.search(path)


def is_document_name(path: str) -> bool:
    """The game takes even `level.ogg` for a document, and leaves it out of a level's files."""
    return bool(_DOCUMENT.fullmatch(path))


class Namer:
    """Hands out names, first come first served. Those in `reserved` are given to no file."""

    def __init__(self, entry_limit: int, reserved: Collection[str] = ()) -> None:
        self._table = names.NameTable(entry_limit)
        self._reserved = reserved
        self._last_numbers: Counter[str] = Counter()
        for document in (*layout.LEVEL_NAMES, *layout.METADATA_NAMES):
            self._table.add(document)

    def claim(self, wanted: str) -> str:
        """`wanted` if it can be had, else the nearest name that can. It has no empty part."""
        folder, _, base = "/".join(map(_portable, wanted.split("/"))).rpartition("/")
        stem, extension = posixpath.splitext(base.removeprefix(".") if base.startswith("._") else base)
        if len(extension.encode()) > _EXTENSION_BYTES:
            stem, extension = stem + extension, ""
        if len(folder.encode()) >= NAME_BYTES or (folder and not self._add(folder, folder=True)):
            folder = ""
        name = _shortened(folder, stem, extension)
        # Names that shorten alike share one counter, so many of them cost no more than a few.
        family = names.folded(_shortened(folder, stem, "_0000" + extension))
        while not (_is_usable(name) and name not in self._reserved and self._add(name)):
            self._last_numbers[family] += 1
            ending = f"_{self._last_numbers[family]}{extension}"
            name = _shortened(folder, stem, ending)
            if not _is_usable(name):
                name = "file" + ending
        return name

    def _add(self, path: str, *, folder: bool = False) -> bool:
        try:
            self._table.add(path, folder=folder)
        except Refusal as refusal:
            if refusal.cause is Cause.TOO_MANY_ENTRIES:
                raise
            return False
        return True


def _portable(part: str) -> str:
    part = _UNPORTABLE.sub("_", part).rstrip(". ") or "file"
    return part if names.fits_windows(part) else "_" + part


def _is_usable(name: str) -> bool:
    return names.fits_windows(name) and not (is_document_name(name.lower()) or litter.has_sidecar_name(name))


def _shortened(folder: str, stem: str, ending: str) -> str:
    """Cuts the stem, never the ending, and drops the folders if not one character is left."""
    prefix = folder and folder + "/"
    room = max(0, NAME_BYTES - len((prefix + ending).encode()))
    if kept := stem.encode()[:room].decode(errors="ignore"):
        return prefix + kept + ending
    return _shortened("", stem, ending)
