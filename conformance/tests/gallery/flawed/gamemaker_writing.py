"""Botched writing and installing of Game Maker packages."""

import os
import zlib

from ..sound.gamemaker import Installer, Reading, Writing, int32
from ..sound.streams import need
from . import breaks


@breaks("GM-8")
class InstallsUnderAnyName(Installer):
    def installed_name(self, package):
        return package["name"]


@breaks("GM-8")
class InstallsUnderAnAbsoluteName(Installer):
    def installed_name(self, package):
        need(".." not in package["name"], "climbs")
        return package["name"]


@breaks("GM-8")
class TurnsTheNamesBackslashesLate(Installer):
    def installed_name(self, package):
        need("/" not in package["name"], "a slash")
        return package["name"].replace("\\", "/")


@breaks("GM-8")
class InstallsTheHelpAtItsOwnPath(Installer):
    def help_name(self, name, package):
        return package["help_file"]


class Caching(Reading):
    """Keeps a second copy of each block where a string of the package says, if that is not in the store."""

    def add_block(self, entry):
        super().add_block(entry)
        if entry.name.isdigit() and "package" in self.reply:
            path = self.path(self.cache_name(self.reply["package"], int(entry.name)).replace("\0", ""))
            if not os.path.normpath(path).startswith(f"{self.root}/"):
                self.write(entry, path, [(self.root / entry.name).read_bytes()])


@breaks("GM-8")
class SavesUnderTheFileName(Caching):
    def cache_name(self, package, index):
        return package["files"][index]["file_name"] or "file"


@breaks("GM-8")
class SavesUnderTheOriginalName(Caching):
    def cache_name(self, package, index):
        return package["files"][index]["original_name"] or "file"


@breaks("GM-8")
class SavesInThePackagesFolder(Caching):
    def cache_name(self, package, index):
        return os.path.join(package["folder"], str(index))


@breaks("GM-9")
class InstallsTheHelpInTheDat(Installer):
    def dat_payloads(self):
        return self.payloads.values()


@breaks("GM-9")
class InstallsAnEditablePackage(Installer):
    def installed(self, package):
        return package | {"editable": 1}


@breaks("GM-9")
class CutsTheNameAtADot(Installer):
    def installed_name(self, package):
        return os.path.splitext(super().installed_name(package))[0]


@breaks("GM-9")
class InstallsTheHelpCompressed(Installer):
    def put(self, name, data):
        super().put(name, data if name.endswith((".ged", ".dat")) else zlib.compress(data))


@breaks("GM-10")
class WritesAnEditableGex(Writing):
    def sealed(self, package):
        return package


@breaks("GM-10")
class EnciphersTheClearByte(Writing):
    def mapped(self, data, table):
        return data.translate(table)


@breaks("GM-10")
class EnciphersWithTheInverse(Writing):
    def enciphered(self, seed, data):
        return int32(seed) + self.mapped(data, self.inverse(seed))


@breaks("GM-10")
class OrdersBlocksAsText(Writing):
    def in_order(self, paths):
        return sorted(paths)


@breaks("GM-10")
class PrefersTheFileAtTheOriginalPath(Writing):
    def payload(self, package, folder, name):
        original = folder / (package["files"][int(name)]["original_name"] if name.isdigit() else name)
        return original.read_bytes() if os.path.isfile(original) else super().payload(package, folder, name)


@breaks("GM-11")
class WritesATrailer(Writing):
    def save(self, output, data):
        return super().save(output, data + bytes(4) * output.endswith(".gex"))


@breaks("GM-10")
class CountsCharactersAndWritesUtf8(Writing):
    def encode_string(self, text):
        return int32(len(text)) + text.encode()


@breaks("GM-12")
class WritesItsOwnSeed(Writing):
    def enciphered(self, seed, data):
        return super().enciphered(3329, data)


@breaks("GM-12")
class WritesNoStreamForAnEmptyFile(Writing):
    def compress(self, payload):
        return payload and super().compress(payload)


@breaks("GM-12")
class CallsEveryHelpChm(Installer):
    def help_name(self, name, package):
        return f"{name}.chm"


@breaks("GM-10")
class WritesNoConstants(Writing):
    def encode(self, record, values):
        return super().encode(record, values | {"constants": []} if record == "file" else values)


@breaks("GM-9")
class InstallsBlocksInTextOrder(Installer):
    def dat_payloads(self):
        return [self.payloads[name] for name in sorted(self.payloads) if name != "help"]


@breaks("GM-9")
class InstallsEqualBlocksOnce(Installer):
    def dat_payloads(self):
        return list(dict.fromkeys(super().dat_payloads()))
