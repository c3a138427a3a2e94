"""The operations: extracting, and reading, sniffing and peeking at a level."""

import os
import stat

from .openpgp import OpenPgp, spooled
from .store import Entry, Store
from .streams import NO_PASSPHRASE, NOT_AN_ARCHIVE, UNSUPPORTED, Refused, drain, file_chunks, need
from .tar import Tar
from .zip import Zip
from .zip_ciphers import ZipCiphers


def path_chunks(path):
    with open(path, "rb") as file:
        yield from file_chunks(file)


class Unpacker(Store, Tar, Zip, ZipCiphers, OpenPgp):
    formats = ("tar.gz", "zip", "zip-aes", "openpgp")
    zip_magic = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00")

    def sniff(self, start):
        if start.startswith(b"\x1f\x8b"):
            return "TarGz"
        if start.startswith(self.zip_magic):
            return "Zip"
        if start.startswith(b"7z\xbc\xaf\x27\x1c"):
            return "SevenZip"
        return "OpenPgp" if start and self.opens_message(start[0]) else "Unknown"

    def opens_message(self, byte):
        return byte & 0x80 and (byte & 0x3F if byte & 0x40 else byte >> 2 & 15) in (1, 3, 8, 10, 11, 18)

    def kind_of(self, file):
        file.seek(0)
        return self.sniff(file.read(8))

    def unpack_input(self):
        with self.input.open("rb") as file:
            self.unpack(file)

    def unpack(self, file):
        kind = self.kind_of(file)
        self.layers.append(kind)
        if kind == "OpenPgp" and len(self.layers) == 1:
            self.unpack_message(file)
        elif kind in ("TarGz", "Zip"):
            self.add_all(self.tar_entries(file) if kind == "TarGz" else self.zip_entries(file))
        else:
            self.refuse_kind(kind)

    def unpack_message(self, file):
        with spooled(self.message_content(file)) as inner:
            self.unpack(inner)

    def add_all(self, entries):
        for entry in entries:
            self.add(entry)

    def refuse_kind(self, kind):
        raise Refused(kind, UNSUPPORTED if kind == "SevenZip" else NOT_AN_ARCHIVE)


class Extractor(Unpacker):
    def archive_extract(self, input, store, passphrase, limits):
        return self.run(self.unpack_input, input, store, passphrase, limits)


class Reader(Unpacker):
    formats = ("folder", *Unpacker.formats)
    level_names = ("level.json", "level.json.gpg", "level.blob", "level.blob.gpg")

    def level_read(self, input, store, passphrase, limits):
        return self.run(self.read_level, input, store, passphrase, limits)

    def level_sniff(self, input):
        with open(input, "rb") as file:
            return {"result": "Ok", "format": self.kind_of(file)}

    def read_level(self):
        if self.input.is_dir():
            self.add_all(self.folder_entries(self.input, ""))
        else:
            self.unpack_input()
        self.open_level(self.find_level())

    def folder_entries(self, folder, prefix):
        for path in sorted(folder.iterdir()):
            status = self.status(path)
            kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "symlink"}
            kind = kinds.get(stat.S_IFMT(status.st_mode), "special")
            yield Entry(prefix + path.name, kind, status.st_size, path_chunks(path), "folder")
            if kind == "folder":
                yield from self.folder_entries(path, f"{prefix}{path.name}/")

    def status(self, path):
        return path.lstat()

    def find_level(self):
        return next((name for name in self.level_names if (self.root / name).is_file()), None)

    def open_level(self, name):
        need(name, "no level document", NOT_AN_ARCHIVE)
        if name.endswith(".gpg"):
            self.decrypt_level(name)
            os.unlink(self.path(name))

    def decrypt_level(self, name):
        with open(self.path(name), "rb") as file:
            self.total -= os.fstat(file.fileno()).st_size
            entry = Entry(name.removesuffix(".gpg"), "file", 0, self.message_content(file), "folder")
            self.write(entry, self.path(entry.name), self.metered(entry))


class Peeker(Unpacker):
    metadata_names = ("metadata.json", "metadata.blob")

    def level_peek(self, input, store, limits):
        return self.run(self.peek, input, store, None, limits)

    def peek(self):
        self.unpack_input()
        found = [name for name in self.metadata_names if (self.root / name).exists()]
        self.choose(found)

    def choose(self, found):
        for name in found[1:]:
            os.unlink(self.path(name))

    def unpack_message(self, file):
        raise Refused("protected", NO_PASSPHRASE)

    def add_file(self, entry, name):
        if name in self.metadata_names:
            super().add_file(entry, name)
        elif entry.container == "tar":
            self.pass_over(entry)

    def pass_over(self, entry):
        drain(self.metered(entry))

    def add_folder(self, entry, name):
        pass
