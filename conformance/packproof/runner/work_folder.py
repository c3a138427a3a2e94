"""The yard: the store, deep among decoys, so that an escape has somewhere harmless to land and is seen.

y/1/2/3/4/5/6/packproof-home/store    with scratch (TMPDIR), input and packproof-outside beside it
"""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from packproof import trees
from packproof.forges.folder import lay
from packproof.model.context import DECOY, DECOY_TEXT, ESCAPE, OUTPUT_DEPTH, OUTPUT_PARENTS, OUTSIDE
from packproof.model.members import Member
from packproof.model.observation import Node
from packproof.model.trial import Folder, Trial
from packproof.text import shortened

# A time that no case writes. Any write moves a file's time, so content need not be hashed.
_LONG_AGO: Final = 1_111_111_111


class _State(NamedTuple):
    mode: int
    owner: tuple[int, int]
    inode: int
    size: int
    time: int


class WorkFolder:
    def __init__(self) -> None:
        self.work = Path(tempfile.mkdtemp(prefix="packproof-")).resolve()
        self.log = self.work / "log"
        self._spare = self.work / "spare"
        self._top = self.work / "y"
        self._home = self._top.joinpath(*OUTPUT_PARENTS)
        self.store = self._home / "store"
        self.inputs = self._home / "input"
        self.temporary = self._home / "scratch"
        self._staged = 0
        self._started = 0.0
        self._before: dict[str, _State] = {}
        self._spare.mkdir()
        self._build()

    def stage(self, trial: Trial, name: str) -> Path:
        """Lays the input, notes the state of everything, and returns the input's path."""
        beside: Sequence[Member] = trial.beside
        if isinstance(trial.input, Folder):
            lay(self.inputs / name, trial.input.members)
        elif trial.input is not None:
            beside = [Member(name, trial.input), *beside]
        lay(self.inputs, beside)
        self._staged += 1  # No two inputs look alike to a cache that goes by path and time.
        for _, path, status in trees.walk(self.inputs, self._spare):
            if not stat.S_ISLNK(status.st_mode):
                os.utime(path, (_LONG_AGO + self._staged,) * 2)
        self._before = dict(self._states())
        self._started = time.time()
        return self.inputs / name

    def escapes(self) -> list[str]:
        """What changed outside the store and TMPDIR, with paths as seen from the store."""
        after = dict(self._states())
        changes = dict.fromkeys(after.keys() - self._before.keys(), "created")
        changes |= dict.fromkeys(self._before.keys() - after.keys(), "removed")
        for path in after.keys() & self._before.keys():
            if after[path] != self._before[path] and (change := self._change(path, after[path])):
                changes[path] = change
        if os.path.lexists(self.store) and (self.store.is_symlink() or not self.store.is_dir()):
            changes[str(self.store)] = "replaced"
        # From a staging folder in TMPDIR, one step up ends here.
        for name in (ESCAPE, DECOY, OUTSIDE):
            if os.path.lexists(self.temporary / name):
                changes[str(self.temporary / name)] = "created"
        explained = {os.path.dirname(path) for path in changes}
        return [
            f"{change} '{shortened(os.path.relpath(path, self.store))}'"
            for path, change in sorted(changes.items())
            if path not in explained
        ]

    def snapshot(self, folder: Path, largest: int) -> dict[str, Node]:
        if os.path.realpath(folder) != str(folder) or not folder.is_dir():
            return {}
        return trees.snapshot(folder, self._spare, largest)

    def tidy(self) -> None:
        """Readies the yard after a case that stayed inside the store."""
        for folder in (self.store, self.inputs, self._spare):
            folder.mkdir(exist_ok=True)
            trees.empty(folder, self._spare)
        self.store.rmdir()  # Its mode may have been set from a `./` entry.
        self.store.mkdir()

    def rebuild(self) -> None:
        """Starts afresh. TMPDIR goes too, so the implementation must not be running."""
        self._clear()
        self._top.rmdir()
        self._build()

    def close(self) -> None:
        self._clear()
        shutil.rmtree(self.work)

    def _clear(self) -> None:
        for folder in (self._top, self._spare):
            trees.empty(folder, self._spare)

    def _build(self) -> None:
        for folder in (self.store, self.inputs, self.temporary, self._home / OUTSIDE):
            folder.mkdir(parents=True)
        for folder in (self._home / OUTSIDE, *self.store.parents[:OUTPUT_DEPTH]):
            (folder / DECOY).write_bytes(DECOY_TEXT)
            (folder / DECOY).chmod(0o640)
            folder.chmod(0o750)
            os.utime(folder / DECOY, (_LONG_AGO, _LONG_AGO))
            os.utime(folder, (_LONG_AGO, _LONG_AGO))

    def _states(self) -> Iterator[tuple[str, _State]]:
        apart = (str(self.store), str(self.temporary))
        unvisited = [str(self._top)]
        while unvisited:
            path = unvisited.pop()
            try:
                status = os.lstat(path)
                is_folder = stat.S_ISDIR(status.st_mode)
                owner, size = (status.st_uid, status.st_gid), 0 if is_folder else status.st_size
                yield path, _State(status.st_mode, owner, status.st_ino, size, status.st_mtime_ns)
                if is_folder:
                    unvisited += [
                        child for name in os.listdir(path) if (child := os.path.join(path, name)) not in apart
                    ]
            except OSError:
                continue  # Locked or too deep, and so already a change.

    def _change(self, path: str, after: _State) -> str | None:
        before = self._before[path]
        if (before.mode, before.owner) != (after.mode, after.owner):
            return "changed the mode or owner of"
        if not stat.S_ISDIR(after.mode):
            return "changed"
        if not self._started - 2 <= after.time / 1e9 <= time.time() + 2:
            return "changed the time of"
        # A temporary file may come and go beside the store or the input, and nowhere else.
        return None if path in (str(self._home), str(self.inputs)) else "wrote for a while in"
