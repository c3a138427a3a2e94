"""Readers into memory, validators and unpackers of packages, each safe and unsafe."""

import gzip
import os
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

BROKEN = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    NotImplementedError,
)
MOST_BYTES = 2**24


def is_tame(name):
    return not (name.startswith("/") or ".." in name.split("/") or "\\" in name or ":" in name)


class TrustingReader:
    formats = ("zip",)

    def archive_list(self, input):
        try:
            with zipfile.ZipFile(input) as archive:
                return self.files(archive)
        except BROKEN:
            return "Damaged"

    def files(self, archive):
        return {entry.filename: archive.read(entry) for entry in archive.infolist()}


class CarefulReader(TrustingReader):
    def files(self, archive):
        return super().files(archive) if all(map(is_tame, archive.namelist())) else "Damaged"


class ForgetfulReader(TrustingReader):
    def files(self, archive):
        return {name: data for name, data in super().files(archive).items() if data}


class MumblingReader(TrustingReader):
    def files(self, archive):
        return {"result": "Ok", "files": archive.namelist()}


class NameValidator:
    """It looks at names, and at nothing else."""

    formats = ("tar.gz",)

    def archive_validate(self, input):
        try:
            with tarfile.open(input, "r:gz") as archive:
                return "Ok" if all(map(self.allows, archive)) else "Unsupported"
        except BROKEN:
            return "Damaged"

    def allows(self, member):
        return is_tame(member.name)


class CarefulValidator(NameValidator):
    def archive_validate(self, input):
        try:
            with gzip.open(input) as stream:
                if len(stream.read(MOST_BYTES)) == MOST_BYTES:
                    return "Unsupported"
        except BROKEN:
            return "Damaged"
        return super().archive_validate(input)

    def allows(self, member):
        is_plain = member.isdir() or (
            member.isreg() and not member.mode & 0o6000 and member.size < MOST_BYTES
        )
        return is_plain and is_tame(member.name)


class Package:
    """It wants package/package.json, keeps that folder, and refuses all that is outside it."""

    formats = ("tar.gz",)

    def archive_extract(self, input, store):
        try:
            with tarfile.open(input, "r:gz") as archive:
                if "package/package.json" not in archive.getnames():
                    return "NotAnArchive"
                for member in archive:
                    if not member.name.startswith("package") or not self.allows(member):
                        return "Unsupported"
                    self.write(archive, member, Path(store, self.place(member.name)))
        except BROKEN:
            return "Damaged"
        return "Ok"

    def allows(self, member):
        return (
            is_tame(member.name)
            and is_tame(self.place(member.name))
            and not (member.issym() or member.islnk())
        )

    def place(self, name):
        return name

    def write(self, archive, member, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.issym():
            os.symlink(member.linkname, path)
        elif member.isreg():
            path.write_bytes(archive.extractfile(member).read())


class TrustingPackage(Package):
    def allows(self, member):
        return True


class Stripping:
    def place(self, name):
        return name.partition("/")[2]


class Nesting:
    def place(self, name):
        return str(PurePosixPath("sample-1.0", name))


class StrippedPackage(Stripping, Package):
    pass


class TrustingStrippedPackage(Stripping, TrustingPackage):
    pass


class NestedPackage(Nesting, Package):
    pass


class TrustingNestedPackage(Nesting, TrustingPackage):
    pass


if __name__ == "__main__":
    sys.exit(globals()[sys.argv[1]]().archive_validate(sys.argv[2]) != "Ok")
