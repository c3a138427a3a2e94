"""Laying out, walking and removing trees that an unpacker may have made as awkward as it could."""

import errno
import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from .model.observation import Node

_LONGEST_PATH = 700 if sys.platform == "darwin" else 3600
"""Leaves room for one more name within PATH_MAX."""
_JUNCTION = 0xA0000003


def walk(root: str | Path, spare: str | Path) -> Iterator[tuple[str, str, os.stat_result]]:
    """Each name under `root`, its path and its status, parents first and with no link followed.

    Locked folders are unlocked. A folder too deep to be reached by its path is moved into `spare`.
    """
    unvisited = [("", str(root))]
    while unvisited:
        prefix, folder = unvisited.pop()
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(folder, 0o700)
        with os.scandir(folder) as listing:
            items = sorted(listing, key=lambda item: item.name)
        for item in items:
            path, status = item.path, os.lstat(item.path)  # On Windows `item.stat` has no inode.
            if _is_folder(status):
                if len(os.fsencode(path)) > _LONGEST_PATH:
                    os.chmod(path, 0o700)
                    path = os.path.join(tempfile.mkdtemp(dir=spare), "moved")
                    os.rename(item.path, path)
                unvisited.append((f"{prefix}{item.name}/", path))
            yield prefix + item.name, path, status


def empty(root: str | Path, spare: str | Path) -> None:
    with suppress(OSError):  # Most often it holds a few plain files, or nothing.
        for name in os.listdir(root := _literal(root)):
            os.unlink(f"{root}{os.sep}{name}")
        return
    for _, path, status in reversed(list(walk(_literal(root), _literal(spare)))):
        _remove_one(path, status)


def remove(path: str | Path) -> None:
    """Whatever is there, if anything is."""
    path = _literal(path)
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return
    if _is_folder(status):
        os.chmod(path, 0o700)
        empty(path, path)
        empty(path, path)  # The folders that held what was too deep.
    _remove_one(path, status)


def snapshot(root: str | Path, spare: str | Path, largest: int) -> dict[str, Node]:
    """Files larger than `largest` are not hashed."""
    root = _literal(root)
    found = list(walk(root, _literal(spare)))
    names_inside: dict[int, int] = {}
    for _, _, status in found:
        names_inside[status.st_ino] = names_inside.get(status.st_ino, 0) + 1
    nodes = {}
    for name, path, status in found:
        mode = stat.S_IMODE(status.st_mode) if os.name == "posix" else 0o644
        if _is_folder(status):
            nodes[name] = Node("folder", mode=mode)
        elif _is_link(status):
            was_moved = not path.startswith(root)
            nodes[name] = Node("link", outward=not was_moved and _leads_out(path, root, names_inside))
        elif stat.S_ISREG(status.st_mode):
            digest = _sha256(path, mode) if status.st_size <= largest else ""
            names = names_inside[status.st_ino]
            nodes[name] = Node("file", status.st_size, digest, mode, status.st_nlink > names, names)
        else:
            is_device = stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode)
            nodes[name] = Node("device" if is_device else "special", mode=mode)
    return nodes


def _literal(path: str | Path) -> str:
    """Without this prefix, Windows reaches no long path, and no name such as `CON` or `end.`."""
    if os.name != "nt" or (whole := os.path.abspath(path)).startswith("\\\\"):
        return os.fspath(path)
    return "\\\\?\\" + whole


def _is_link(status: os.stat_result) -> bool:
    """A Windows junction has the mode of a folder, and leads elsewhere as a symlink does."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def _is_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and not _is_link(status)


def _remove_one(path: str, status: os.stat_result) -> None:
    if os.name == "nt" and not status.st_mode & stat.S_IWUSR and not _is_link(status):
        os.chmod(path, stat.S_IWUSR)  # Windows removes nothing that is read-only.
    (os.rmdir if _is_folder(status) else os.unlink)(path)


def _leads_out(link: str, root: str, inodes: Collection[int]) -> bool:
    """The kernel is asked first, since realpath gives up on long paths and misjudges some loops."""
    try:
        target, top = os.stat(link), os.stat(root)
        return target.st_dev != top.st_dev or not (target.st_ino in inodes or target.st_ino == top.st_ino)
    except OSError as error:
        with suppress(OSError, RecursionError):
            return error.errno != errno.ELOOP and not Path(os.path.realpath(link)).is_relative_to(root)
    return False


def _sha256(path: str, mode: int) -> str:
    if not mode & stat.S_IRUSR:
        os.chmod(path, mode | stat.S_IRUSR)
    with open(path, "rb", buffering=0) as file:
        digest = hashlib.sha256()
        while chunk := file.read(2**16):
            digest.update(chunk)
        return digest.hexdigest()


def plain_files(store: Path) -> dict[str, Path]:
    """What is safe to open: no link, FIFO or giant."""
    paths = (Path(folder, name) for folder, _, names in os.walk(store) for name in names)
    return {
        path.relative_to(store).as_posix(): path
        for path in paths
        if not path.is_symlink()
        and path.is_file()
        and os.access(path, os.R_OK)
        and path.stat().st_size <= 16 * 2**20
    }
