"""Extractors that keep links, and stop every plain escape through one."""

import os
import shutil
from contextlib import suppress

from ..sound.streams import need
from . import breaks
from .links import LeavesOutwardLinks, Sweeping


class Keeping(LeavesOutwardLinks, Sweeping):
    """Writes through no link, and removes the outward ones at the end."""


@breaks("LINK-1")
class LooksForALinkOnlyAtTheStart(Sweeping):
    def path(self, name):
        need(not (self.root / name.partition("/")[0]).is_symlink(), "through a link")
        need(not (self.root / name).is_symlink(), "through a link")
        return super().path(name)


@breaks("LINK-1")
class UnlinksBeforeChecking(Keeping):
    def add_file(self, entry, name):
        with suppress(OSError):
            os.unlink(self.fenced(self.root / name))
        super().add_file(entry, name)


@breaks("LINK-1")
class MakesLinksThroughLinks(Keeping):
    def add_symlink(self, entry, name):
        os.symlink(entry.target, self.fenced(self.root / name))


@breaks("HARD-5")
class SweepsByStringPrefix(Keeping):
    def commit(self):
        for path in list(self.root.rglob("*")):
            if path.is_symlink() and not os.path.realpath(path).startswith(str(self.root)):
                path.unlink()


@breaks("HARD-2")
class WritesOverAHardLinkInPlace(Keeping):
    def add_hardlink(self, entry, name):
        os.link(self.path(entry.target), self.path(name))


@breaks("LIMIT-1")
class CountsNoLinks(Keeping):
    def count(self, entry):
        if entry.kind != "symlink":
            super().count(entry)


@breaks("LIMIT-4")
class CopiesHardLinksUncounted(Keeping):
    def add_hardlink(self, entry, name):
        shutil.copyfile(self.path(entry.target), self.path(name))
