"""Where files go. Content is staged under numbers and gets its names only when all of it is sound."""

import errno
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Protocol

from .streams import drain


class Store(Protocol):
    def stage(self, chunks: Iterable[bytes], *, reread: bool = False) -> int:
        """Holds content aside and returns its ticket. `reread` says that `reopen` may follow."""

    def reopen(self, ticket: int) -> BinaryIO: ...

    def commit(self, files: Mapping[str, int], folders: Iterable[str] = ()) -> None:
        """Names staged content, all or nothing. The paths must come from `names.safe_path`.

        Raises FileExistsError rather than replace anything.
        """

    def discard(self) -> None:
        """Drops whatever is still staged. Always called last."""


class MemoryStore:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._staged: list[bytes] = []

    def stage(self, chunks: Iterable[bytes], *, reread: bool = False) -> int:
        content = io.BytesIO()
        content.writelines(chunks)
        self._staged.append(content.getvalue())
        return len(self._staged) - 1

    def reopen(self, ticket: int) -> BinaryIO:
        return io.BytesIO(self._staged[ticket])

    def commit(self, files: Mapping[str, int], folders: Iterable[str] = ()) -> None:
        for name in files.keys() & self.files.keys():
            raise FileExistsError(errno.EEXIST, "already in the store", name)
        self.files.update({name: self._staged[ticket] for name, ticket in files.items()})

    def discard(self) -> None:
        self._staged.clear()


class DirectoryStore:
    """A folder on disk, created on the first commit if it is not there."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(os.path.realpath(root))
        self._staging: str | None = None
        self._count = 0

    def stage(self, chunks: Iterable[bytes], *, reread: bool = False) -> int:
        if self._staging is None:
            self._staging = tempfile.mkdtemp(prefix=".packproof-", dir=self._staging_parent())
        self._count += 1
        ticket = self._count
        with open(self._staged(ticket), "xb", buffering=io.DEFAULT_BUFFER_SIZE) as file:
            file.writelines(chunks)
        return ticket

    def reopen(self, ticket: int) -> BinaryIO:
        return open(self._staged(ticket), "rb")

    def commit(self, files: Mapping[str, int], folders: Iterable[str] = ()) -> None:
        with ExitStack() as undo:
            for folder in reversed([self.root, *self.root.parents]):
                _make_folder(str(folder), undo)
            made = {""}
            for path in [*folders, *(name.rpartition("/")[0] for name in files)]:
                self._make_folders(path, made, undo)
            for name, ticket in files.items():
                target = self._path(name)
                if os.path.lexists(target):
                    raise FileExistsError(errno.EEXIST, "already exists, and is never overwritten", target)
                undo.callback(_remove_if_there, target)
                _move(self._staged(ticket), target)
            undo.pop_all()

    def discard(self) -> None:
        if self._staging is not None:
            shutil.rmtree(self._staging)
            self._staging = None

    def _path(self, name: str) -> str:
        """Names go to disk as UTF-8 whatever the locale, as they are read from it."""
        return f"{self.root}/{os.fsdecode(name.encode(errors='surrogateescape'))}"

    def _staged(self, ticket: int) -> str:
        return f"{self._staging}/{ticket}"

    def _staging_parent(self) -> Path | None:
        """Beside the store, where a commit is a rename; failing that, the system's temporary folder."""
        parent = next((folder for folder in self.root.parents if folder.exists()), None)
        return parent if parent and os.access(parent, os.W_OK) and not os.path.ismount(self.root) else None

    def _make_folders(self, path: str, made: set[str], undo: ExitStack) -> None:
        if path not in made:
            self._make_folders(path.rpartition("/")[0], made, undo)
            _make_folder(self._path(path), undo)
            made.add(path)


def _make_folder(path: str, undo: ExitStack) -> None:
    if os.path.islink(path):
        raise FileExistsError(errno.EEXIST, "is a link, and is never written through", path)
    if not os.path.isdir(path):
        os.mkdir(path)
        undo.callback(os.rmdir, path)


def _move(source: str, target: str) -> None:
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.copyfile(source, target)


def _remove_if_there(path: str) -> None:
    Path(path).unlink(missing_ok=True)


class NullStore(DirectoryStore):
    """Checks everything and keeps nothing. What must be read twice waits in the temporary folder."""

    def __init__(self) -> None:
        super().__init__(os.curdir)

    def stage(self, chunks: Iterable[bytes], *, reread: bool = False) -> int:
        if reread:
            return super().stage(chunks)
        drain(chunks)
        return 0

    def commit(self, files: Mapping[str, int], folders: Iterable[str] = ()) -> None:
        pass

    def _staging_parent(self) -> None:
        return None
