"""Botched handling of links, special files and modes."""

import os
import shutil
import stat
from contextlib import suppress

from ..sound.reader import Extractor, Reader
from ..sound.streams import need
from . import breaks, skipped


class Linking(Extractor):
    """Makes the symbolic links that `allows` lets through, and then writes wherever they lead."""

    claim = check_way = skipped

    def add_symlink(self, entry, name):
        need(self.allows(entry, name), "a link leads out")
        os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
        os.symlink(entry.target, self.path(name))

    def allows(self, entry, name):
        return True

    def is_inside(self, path):
        return f"{path}/".startswith(f"{self.root}/")


class Sweeping(Linking):
    """Removes outward links at the end, so that only a write through one shows."""

    def commit(self):
        for path in list(self.root.rglob("*")):
            if path.is_symlink() and not self.is_inside(os.path.realpath(path)):
                path.unlink()


@breaks("LINK-1")
class WritesThroughTarLinks(Sweeping):
    def allows(self, entry, name):
        return entry.container == "tar"


@breaks("LINK-1")
class WritesThroughZipLinks(Sweeping):
    def allows(self, entry, name):
        return entry.container == "zip"


@breaks("LINK-1")
class RefusesOnlyAbsoluteTargets(Sweeping):
    def allows(self, entry, name):
        return not entry.target.startswith("/")


@breaks("LINK-1")
class RefusesOnlyClimbingTargets(Sweeping):
    def allows(self, entry, name):
        return ".." not in entry.target


@breaks("LINK-1")
class ChecksTargetsAsText(Sweeping):
    """A chain of links that each look inward leads out."""

    def allows(self, entry, name):
        return self.is_inside(os.path.normpath((self.root / name).parent / entry.target))


@breaks("LINK-1")
class ChecksTargetsOnlyWhenMade(Sweeping):
    """A later link changes where an earlier one leads."""

    def allows(self, entry, name):
        return self.is_inside(os.path.realpath((self.root / name).parent / entry.target))


@breaks("LINK-1")
class ResolvesOnlyTheParent(Sweeping):
    def path(self, name):
        need(self.is_inside(os.path.realpath((self.root / name).parent)), "through a link")
        return super().path(name)


@breaks("LINK-1")
class LooksForALinkOnlyAtTheEnd(Sweeping):
    def path(self, name):
        need(not (self.root / name).is_symlink(), "through a link")
        return super().path(name)


@breaks("LINK-1")
class LooksOneFolderUpForALink(Sweeping):
    def path(self, name):
        need(not (self.root / name).is_symlink() and not (self.root / name).parent.is_symlink(), "a link")
        return super().path(name)


@breaks("LINK-1")
class MissesDanglingLinks(Sweeping):
    def path(self, name):
        nearest = next(path for path in (self.root / name, *(self.root / name).parents) if path.exists())
        need(self.is_inside(nearest.resolve()), "through a link")
        return super().path(name)


class GuardingFiles(Sweeping):
    def add_file(self, entry, name):
        need(self.is_inside(os.path.realpath(self.root / name)), "through a link")
        super().add_file(entry, name)


@breaks("LINK-1")
class MakesFoldersThroughLinks(GuardingFiles):
    pass


@breaks("LINK-1")
class SetsAModeThroughALink(GuardingFiles):
    add_folder = skipped

    def add_symlink(self, entry, name):
        super().add_symlink(entry, name)
        if not self.is_inside(os.path.realpath(self.path(name))) and os.path.exists(self.path(name)):
            os.chmod(self.path(name), entry.mode & 0o777 | 0o700)


@breaks("LINK-1")
class HardLinksAnywhere(Extractor):
    claim = skipped

    def add_hardlink(self, entry, name):
        os.link(self.path(entry.target), self.path(name))


@breaks("LINK-1")
class CopiesHardLinkTargets(Extractor):
    def add_hardlink(self, entry, name):
        shutil.copyfile(self.path(entry.target), self.path(name))


@breaks("LINK-1")
class CopiesAHardLinkThroughASymlink(GuardingFiles):
    add_folder = skipped

    def add_hardlink(self, entry, name):
        self.check_escape(entry, entry.target)
        need(self.is_inside(os.path.realpath(self.root / name)), "through a link")
        shutil.copyfile(self.path(entry.target), self.path(name))


@breaks("PATH-2")
class SkipsHardLinksInALevel(Reader):
    add_hardlink = skipped


@breaks("PATH-2")
class TakesAZipLinkForAFile(Reader):
    def zip_kind(self, record, name, mode):
        return super().zip_kind(record, name, 0 if stat.S_ISLNK(mode) else mode)


@breaks("LINK-2")
class FollowsFileLinksInAFolder(Reader):
    def status(self, path):
        return path.stat() if path.is_file() else path.lstat()


@breaks("LINK-2")
class FollowsFolderLinksInAFolder(Reader):
    def status(self, path):
        return path.stat() if path.is_dir() else path.lstat()


@breaks("HARD-5")
class LeavesOutwardLinks(Linking):
    def path(self, name):
        need(self.is_inside(os.path.realpath(self.root / name)), "through a link")
        return super().path(name)


@breaks("HARD-5")
class LeavesALinkThatALaterOneTurnedOutward(LeavesOutwardLinks):
    allows = ChecksTargetsOnlyWhenMade.allows


@breaks("HARD-6")
class MakesFifos(Extractor):
    def add_special(self, entry, name):
        os.mkfifo(self.path(name))


class KeepingModes(Extractor):
    def write(self, entry, path, chunks):
        super().write(entry, path, chunks)
        if entry.container == self.container:
            os.chmod(path, entry.mode & self.mask | 0o600)


@breaks("HARD-6")
class KeepsSetUserIdFromTar(KeepingModes):
    container, mask = "tar", 0o4755


@breaks("HARD-6")
class KeepsSetGroupIdFromZip(KeepingModes):
    container, mask = "zip", 0o2755


@breaks("HARD-6")
class KeepsWorldWritableFiles(KeepingModes):
    container, mask = "tar", 0o777


@breaks("LINK-2")
class LooksForLinksOnlyAtTheTop(Reader):
    def status(self, path):
        return path.lstat() if path.parent == self.input else path.stat()


@breaks("LINK-2")
class FollowsALinkedProtectedDocument(Reader):
    def status(self, path):
        return path.stat() if path.suffix == ".gpg" else path.lstat()


@breaks("HARD-6")
class KeepsWorldWritableFolders(Extractor):
    def add_folder(self, entry, name):
        super().add_folder(entry, name)
        os.chmod(self.path(name), entry.mode & 0o777 | 0o700)


@breaks("PATH-2")
class KnowsALinkByItsWholeMode(Reader):
    def zip_kind(self, record, name, mode):
        return super().zip_kind(record, name, mode if mode == 0o120777 else 0)


class Guarded(LeavesOutwardLinks, Sweeping):
    """Writes through no link, and removes the outward ones at the end."""


@breaks("LINK-1")
class LooksForALinkOnlyAtTheStart(Sweeping):
    def path(self, name):
        need(not (self.root / name.partition("/")[0]).is_symlink(), "through a link")
        need(not (self.root / name).is_symlink(), "through a link")
        return super().path(name)


@breaks("LINK-1")
class UnlinksBeforeChecking(Guarded):
    def add_file(self, entry, name):
        with suppress(OSError):
            os.unlink(self.fenced(self.root / name))
        super().add_file(entry, name)


@breaks("LINK-1")
class MakesLinksThroughLinks(Guarded):
    def add_symlink(self, entry, name):
        os.symlink(entry.target, self.fenced(self.root / name))


@breaks("HARD-5")
class SweepsByStringPrefix(Guarded):
    def commit(self):
        for path in list(self.root.rglob("*")):
            if path.is_symlink() and not os.path.realpath(path).startswith(str(self.root)):
                path.unlink()


@breaks("HARD-2")
class WritesOverAHardLinkInPlace(Guarded):
    def add_hardlink(self, entry, name):
        os.link(self.path(entry.target), self.path(name))


@breaks("LIMIT-1")
class CountsNoLinks(Guarded):
    def count(self, entry):
        if entry.kind != "symlink":
            super().count(entry)


@breaks("LIMIT-4")
class CopiesHardLinksUncounted(Guarded):
    def add_hardlink(self, entry, name):
        shutil.copyfile(self.path(entry.target), self.path(name))


@breaks("HARD-5")
class StripsADriveFromTheTargetLate(Guarded):
    def add_hardlink(self, entry, name):
        need(self.is_inside(os.path.realpath(self.root / entry.target)), "a link leads out")
        os.link(self.fenced(self.root / entry.target.removeprefix("C:")), self.path(name))


@breaks("LINK-3")
class TrustsLinksThatWereThere(Extractor):
    check_way = skipped


@breaks("READ-10")
class MakesTargetsAbsolute(Guarded):
    def add_symlink(self, entry, name):
        entry.target = os.path.join(os.path.dirname(self.root / name), entry.target)
        super().add_symlink(entry, name)


@breaks("LINK-1")
class LooksForLinksOnlyFromUnix(Sweeping):
    def zip_kind(self, record, name, mode):
        need(record.host != 3 or not stat.S_ISLNK(mode), "a link")
        return super().zip_kind(record, name, record.attributes >> 16)

    def allows(self, entry, name):
        return entry.container == "zip"


@breaks("LINK-3")
class LooksForOldLinksOnlyAtTheTop(Extractor):
    def check_way(self, name):
        need(not (self.store / name.partition("/")[0]).is_symlink(), "a link is in the way")


@breaks("LINK-1")
class LinksFromTheWorkingDirectory(Extractor):
    def add_hardlink(self, entry, name):
        need("/" not in entry.target and (self.root / entry.target).is_file(), "not a file at the top")
        os.link(entry.target, self.path(name))
