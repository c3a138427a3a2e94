"""A safe Game Maker implementation that chooses unlike the reference, and imitations of faulty programs.

It uses nothing of Packproof's. Run as a script it is an extractor: plain_gamemaker.py CLASS INPUT OUTPUT.
"""

import io
import struct
import sys
import zlib
from functools import cache, wraps
from pathlib import Path

CONSTANT = {"name": str, "value": str, "hidden": int}
FUNCTION = {"name": str, "external_name": str, "convention": int, "help_line": str, "hidden": int}
FUNCTION |= {"argc": int, "argument_types": 17, "result_type": int}
FILE = {"file_name": str, "original_name": str, "kind": int, "init": str, "final": str}
FILE |= {"functions": [FUNCTION], "constants": [CONSTANT]}
TEXTS = ("name", "folder", "version", "author", "date", "license", "description", "help_file")
PACKAGE = {"editable": int, **dict.fromkeys(TEXTS, str), "hidden": int, "uses": [str], "files": [FILE]}
DEFAULT_LIMITS = {"entries": 4096, "entry_bytes": 2**24, "total_bytes": 2**24}


class Bad(Exception):
    pass


def need(condition):
    if not condition:
        raise Bad


def refusing(method):
    @wraps(method)
    def guarded(*arguments, **keywords):
        try:
            return {"result": "Ok", **(method(*arguments, **keywords) or {})}
        except (Bad, zlib.error):
            return "NotAnArchive"

    return guarded


def pack(number):
    return struct.pack("<i", number)


@cache
def table(seed):
    entries = bytearray(range(256))
    for i in range(1, 10001):  # A negative seed is floored, which no other program does.
        j = (i * (seed % 250 + 6) + seed // 250) % 254 + 1
        entries[j], entries[j + 1] = entries[j + 1], entries[j]
    return bytes(entries)


class Plain:
    formats = ("ged", "gex", "dat")
    limits = "configurable"

    def take(self, source, count):
        need(0 <= count <= len(source.getbuffer()) - source.tell())
        return source.read(count)

    def number(self, source):
        return int.from_bytes(self.take(source, 4), "little", signed=True)

    def value(self, source, shape):
        if shape is int:
            return self.number(source)
        if shape is str:
            return self.take(source, self.number(source)).decode("latin-1")
        if shape == 17:
            return [self.number(source) or 2 for _ in range(17)]
        if isinstance(shape, list):
            need((count := self.number(source)) >= 0)
            return [self.value(source, shape[0]) for _ in range(count)]
        need(self.number(source) == 700)
        return {key: self.value(source, inner) for key, inner in shape.items()} | {"record_version": 700}

    def encoded(self, value, shape):
        if shape is int:
            return pack(value)
        if shape is str:
            return pack(len(value)) + value.encode("latin-1")
        if shape == 17:
            return b"".join(pack(0 if slot == 2 else slot) for slot in value)
        if isinstance(shape, list):
            return pack(len(value)) + b"".join(self.encoded(item, shape[0]) for item in value)
        return pack(700) + b"".join(self.encoded(value[key], inner) for key, inner in shape.items())

    def check_magic(self, magic):
        need(magic == 1234321)

    def check_end(self, source):
        need(not source.read(1))

    def decipher(self, data, seed):
        return data[:1] + data[1:].translate(bytes.maketrans(table(seed), bytes(range(256))))

    def encipher(self, data, seed):
        return pack(seed) + data[:1] + data[1:].translate(table(seed))

    def inflate(self, stream, room):
        inflater = zlib.decompressobj()
        content = inflater.decompress(stream, room + 1)
        need(len(content) <= room and (inflater.eof or not stream) and not inflater.unused_data)
        return content

    def add_block(self, source, name, contents, limits):
        need(len(contents) < limits["entries"])
        room = min(limits["entry_bytes"], limits["total_bytes"] - sum(map(len, contents.values())))
        contents[name] = self.inflate(self.take(source, self.number(source)), room)

    def block_names(self, package):
        return ["help"] * bool(package["help_file"]) + [str(i) for i in range(len(package["files"]))]

    def open_gex(self, input, limits=None):
        source = io.BytesIO(Path(input).read_bytes())
        self.check_magic(self.number(source))
        need(self.number(source) == 701)
        seed = self.number(source)
        source = io.BytesIO(self.decipher(source.read(), seed))
        package, contents = self.value(source, PACKAGE), {}
        for name in self.block_names(package):
            self.add_block(source, name, contents, limits or DEFAULT_LIMITS)
        self.check_end(source)
        return package, seed, contents

    def keep(self, store, contents, package=None):
        for name, content in contents.items():
            Path(store, name).write_bytes(content)

    def blocks(self, contents):
        streams = [zlib.compress(content, 9) for content in contents]
        return b"".join(pack(len(stream)) + stream for stream in streams)

    @refusing
    def ged_read(self, input):
        source = io.BytesIO(Path(input).read_bytes())
        package = self.value(source, PACKAGE)
        self.check_end(source)
        return {"package": package}

    @refusing
    def gex_read(self, input, store, limits=None):
        package, seed, contents = self.open_gex(input, limits)
        self.keep(store, contents, package)
        return {"package": package, "seed": seed}

    @refusing
    def dat_read(self, input, store, limits):
        source = io.BytesIO(Path(input).read_bytes())
        seed, contents = self.number(source), {}
        source = io.BytesIO(self.decipher(source.read(), seed))
        while source.tell() < len(source.getbuffer()):
            self.add_block(source, str(len(contents)), contents, limits or DEFAULT_LIMITS)
        self.keep(store, contents)
        return {"seed": seed}

    def installed_name(self, package):
        return "".join("_" if letter in "/\\:" else letter for letter in package["name"])

    @refusing
    def gex_install(self, input, store):
        package, _, contents = self.open_gex(input)
        name, files = self.installed_name(package), {}
        if "help" in contents:
            suffix = package["help_file"][-4:]
            need(suffix in (".txt", ".chm"))
            files[name + suffix] = contents.pop("help")
        files[f"{name}.ged"] = self.encoded(package, PACKAGE)
        files[f"{name}.dat"] = self.encipher(self.blocks(contents.values()), 20001)
        self.keep(store, files)

    @refusing
    def ged_write(self, package, output):
        Path(output).write_bytes(self.encoded(package, PACKAGE))

    @refusing
    def gex_write(self, package, seed, input, output):
        blocks = self.blocks(Path(input, name).read_bytes() for name in self.block_names(package))
        body = self.encoded(package | {"editable": 0}, PACKAGE) + blocks
        Path(output).write_bytes(pack(1234321) + pack(701) + self.encipher(body, seed))

    @refusing
    def dat_write(self, seed, input, output):
        paths = sorted(Path(input).iterdir(), key=lambda path: int(path.name))
        Path(output).write_bytes(self.encipher(self.blocks(map(Path.read_bytes, paths)), seed))


class IgnoresMagic(Plain):
    def check_magic(self, magic):
        pass


class AcceptsCuts(Plain):
    def take(self, source, count):
        return source.read(count)

    def inflate(self, stream, room):
        return zlib.decompressobj().decompress(stream, room + 1)


class HelpAsPath(Plain):
    def keep(self, store, contents, package=None):
        super().keep(store, contents)
        if package and package["help_file"]:
            target = Path(store, package["help_file"])
            if target.parent != Path(store) and target.parent.is_dir():
                target.write_bytes(contents["help"])


class CountsCharacters(Plain):
    def encoded(self, value, shape):
        if shape is str:
            return pack(len(value.encode("latin-1").decode())) + value.encode("latin-1")
        return super().encoded(value, shape)


class AcceptsTrailingBytes(Plain):
    def check_end(self, source):
        pass


class TidiesKindZero(Plain):
    def value(self, source, shape):
        value = super().value(source, shape)
        return value | {"kind": value["kind"] or 1} if shape is FILE else value


class ExpectsNoHelp(AcceptsTrailingBytes):
    def block_names(self, package):
        return [str(index) for index in range(len(package["files"]))]


class TableBackwards(Plain):
    def decipher(self, data, seed):
        return data[:1] + data[1:].translate(table(seed))

    def encipher(self, data, seed):
        return pack(seed) + Plain.decipher(self, data, seed)


class InstallsByName(Plain):
    def installed_name(self, package):
        return package["name"]


if __name__ == "__main__":
    sys.exit(globals()[sys.argv[1]]().gex_read(*sys.argv[2:]) == "NotAnArchive")
