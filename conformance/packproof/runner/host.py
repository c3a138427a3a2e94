"""What depends on the machine: its locks, its privileges, and whether it has room for a case."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from packproof.model.results import Skip
from packproof.text import byte_size


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for other runs that hold the folder. No lock file is left, and Windows has no such lock."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # Some network file systems have none either.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def require_disk(folder: str | Path, size: int, files: int) -> None:
    """On a full disk, a program that would have gone on writing seems to refuse."""
    if sys.platform == "win32":
        free, has_inodes = shutil.disk_usage(folder).free, True
    else:
        status = os.statvfs(folder)
        free, has_inodes = status.f_bavail * status.f_frsize, not status.f_files or status.f_favail >= files
    if free < size or not has_inodes:
        lack = f"{byte_size(size)} of disk space" if free < size else f"room for {files} files"
        raise Skip("host", f"it needs {lack} in the temporary folder; set TMPDIR to a larger disk")
    if size > _inherited_limit("RLIMIT_FSIZE"):
        raise Skip("host", f"it needs files of {byte_size(size)}, which ulimit -f does not allow")


def require_memory(size: int) -> None:
    """With too little memory, the system stops a program before its budget does."""
    limits = [
        psutil.virtual_memory().available,
        _inherited_limit("RLIMIT_AS"),
        _inherited_limit("RLIMIT_DATA"),
    ]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if size > min(limits):
        raise Skip("host", f"it needs {byte_size(size)} of memory; free some, or lower --memory-budget")


def _inherited_limit(name: str) -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit = resource.getrlimit(getattr(resource, name))[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
