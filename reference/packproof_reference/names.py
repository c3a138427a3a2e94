"""The one place where a name from a file becomes a path that is safe to create."""

import os
import re
import unicodedata
from typing import Final

from . import limits
from .results import Cause, Refusal

_CONTROL: Final = re.compile(r"[\x00-\x1f\x7f]")
# Most names are like this, and need no closer look.
_PLAIN: Final = re.compile(r"(?:\w[\w .-]{0,99}/){0,8}\w[\w .-]{0,99}", re.ASCII)
_NOT_ON_WINDOWS: Final = re.compile(
    r'[<>:"|?*]|[. ](/|$)|(^|/)(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\.|/|$)', re.IGNORECASE
)


def check_length(raw: bytes) -> None:
    if len(raw) > limits.NAME_BYTES:
        message = f"a name is longer than {limits.NAME_BYTES} bytes"
        raise Refusal(Cause.NAME_TOO_LONG, message, entry=shown(raw[:60]) + "...")


def shown(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def is_utf8(raw: bytes) -> bool:
    return raw.isascii() or raw.decode(errors="ignore").encode() == raw


def decode(raw: bytes, encoding: str | None) -> str:
    check_length(raw)
    try:
        name = raw.decode(encoding or "utf-8")
        name.encode()  # Some codecs yield lone surrogates, which no file name can hold.
    except UnicodeError:
        message = (
            f"a name is not valid {encoding or 'UTF-8'}; "
            "name the code page it was written in with --encoding (such as cp437, cp866, cp932 or gbk)"
        )
        raise Refusal(Cause.NAME_ENCODING, message, entry=shown(raw)) from None
    return name


def safe_path(name: str, *, folder: bool = False) -> str:
    """The relative path that `name` stands for, without `.` parts. The root folder is ""."""

    def unsafe(problem: str) -> Refusal:
        return Refusal(Cause.UNSAFE_NAME, f"the name {problem}", entry=name)

    if _PLAIN.fullmatch(name) and os.name != "nt":
        return name
    if _CONTROL.search(name):
        raise unsafe("holds a control character")
    if "\\" in name:
        raise unsafe("holds a backslash")
    if folder and not name.strip("/"):  # Dropbox names the root "/".
        return ""
    if name.startswith("/"):
        raise unsafe("is an absolute path")
    parts = [part for part in (name.rstrip("/") if folder else name).split("/") if part != "."]
    if ".." in parts:
        raise unsafe("climbs out of its folder with '..'")
    if "" in parts or not (folder or (parts and not name.endswith("/."))):
        raise unsafe("is empty or has an empty part")
    path = "/".join(parts)
    if path[1:2] == ":":
        raise unsafe("starts with a drive letter")
    if len(parts) > limits.NAME_DEPTH or max(map(len, path.encode().split(b"/"))) > limits.SEGMENT_BYTES:
        message = f"a name has over {limits.NAME_DEPTH} parts, or a part over {limits.SEGMENT_BYTES} bytes"
        raise Refusal(Cause.NAME_TOO_LONG, message, entry=name)
    if os.name == "nt" and not fits_windows(path):
        raise Refusal(Cause.WINDOWS_NAME, "Windows cannot hold this name", entry=name)
    return path


def fits_windows(path: str) -> bool:
    return not _NOT_ON_WINDOWS.search(path)


def folded(name: str) -> str:
    """Equal for two names that some file system takes for one: Unicode's canonical caseless match."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


class NameTable:
    """Refuses a path that could not sit beside the earlier ones on every file system.

    With `exact`, only on a file system that tells all names apart.
    """

    def __init__(self, entry_limit: int, *, exact: bool = False) -> None:
        self._exact = exact
        self._folder_limit = entry_limit * limits.FOLDERS_PER_ENTRY + limits.NAME_DEPTH
        # Keyed by (number of the parent folder, folded part), so a deep path is not kept once a level.
        self._folders: dict[tuple[int, str], int] = {}
        self._files: dict[tuple[int, str], str] = {}

    def add(self, path: str, *, folder: bool = False) -> None:
        parts = (path if self._exact else folded(path)).split("/")
        parent = 0
        for part in parts if folder else parts[:-1]:
            if (parent, part) in self._files:
                raise self._clash(path, f"needs a folder where the file {self._files[parent, part]!r} is")
            parent = self._folders.setdefault((parent, part), len(self._folders) + 1)
        if len(self._folders) > self._folder_limit:
            message = f"the names imply more than {self._folder_limit} folders"
            raise Refusal(Cause.TOO_MANY_ENTRIES, message, entry=path)
        if folder:
            return
        key = parent, parts[-1]
        if key in self._folders:
            raise self._clash(path, "is used for a file and for a folder")
        if self._files.get(key) == path:
            raise Refusal(Cause.DUPLICATE_NAME, "two entries have this name", entry=path)
        if key in self._files:
            raise self._clash(path, f"differs from {self._files[key]!r} only in case or Unicode form")
        self._files[key] = path

    @staticmethod
    def _clash(path: str, problem: str) -> Refusal:
        return Refusal(Cause.NAME_COLLISION, f"the name {problem}", entry=path)
