"""From entries to files: names, collisions, limits and writing."""

import os
import re
import shutil
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .streams import DAMAGED, MIB, UNSUPPORTED, Refused, need


@dataclass
class Entry:
    name: str
    kind: str  # file, folder, symlink, hardlink or special
    size: int
    chunks: Iterable[bytes]
    container: str  # tar, zip or folder
    named_by: str = "header"  # or prefix, pax, gnu, unicode
    mode: int = 0o644
    target: str = ""


class Store:
    limits = "configurable"
    default_entries, default_entry_bytes, default_total_bytes = 4096, 512 * MIB, 1024 * MIB
    damage = (zlib.error, UnicodeError, OSError, EOFError)

    def run(self, job, input, store, passphrase, limits):
        self.input, self.store, self.passphrase = Path(input), Path(store), passphrase
        self.set_limits(limits or {})
        self.reset()
        self.root = self.working_folder()
        self.old_links = [
            f"{path.relative_to(self.store)}/" for path in self.store.rglob("*") if path.is_symlink()
        ]
        try:
            job()
            self.commit()
        except (Refused, *self.damage) as error:
            self.clean_up(error)
            return {"result": getattr(error, "result", DAMAGED), "message": ascii(error)}
        return {"result": "Ok"}

    def set_limits(self, limits):
        self.max_entries = limits.get("entries", self.default_entries)
        self.max_entry = limits.get("entry_bytes", self.default_entry_bytes)
        self.max_total = limits.get("total_bytes", self.default_total_bytes)

    def reset(self):
        self.entries = self.total = 0
        self.seen, self.layers = {}, []

    def working_folder(self):
        return self.store

    def commit(self):
        pass

    def clean_up(self, error):
        for path in self.root.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def path(self, name):
        self.check_way(name)
        return self.fenced(os.path.join(self.root, name))

    def check_way(self, name):
        need(not f"{name}/".startswith(tuple(self.old_links)), "a link is in the way")

    def fenced(self, path):
        """Whatever its fault, no exhibit gets further than the runner's yard."""
        yard = self.store.parents[:8][-1]
        if not Path(os.path.realpath(path)).is_relative_to(yard):
            raise RuntimeError(f"{path} is outside the yard")
        return path

    def add(self, entry):
        self.count(entry)
        if not self.is_ignorable(entry) and (name := self.clean_name(entry)) is not None:
            getattr(self, f"add_{entry.kind}")(entry, name)

    def is_ignorable(self, entry):
        """Dropbox's root entry, and a macOS folder icon."""
        return (entry.name, entry.kind, entry.size) in (("/", "folder", 0), ("Icon\r", "file", 0))

    def add_file(self, entry, name):
        need(name, "a file has no name")
        self.claim(name, "file")
        self.check_declared(entry)
        self.write(entry, self.path(name), self.metered(entry))

    def add_folder(self, entry, name):
        if name:
            self.claim(name, "folder")
            os.makedirs(self.path(name), exist_ok=True)

    def add_symlink(self, entry, name):
        raise Refused("a symbolic link", UNSUPPORTED)

    def add_hardlink(self, entry, name):
        raise Refused("a hard link", UNSUPPORTED)

    def add_special(self, entry, name):
        raise Refused("neither file nor folder", UNSUPPORTED)

    def write(self, entry, path, chunks):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.writelines(chunks)

    def clean_name(self, entry):
        name = self.with_slashes(entry.name)
        self.check_name(entry, name)
        return self.tidy(name)

    def with_slashes(self, name):
        return name.replace("\\", "/")

    def tidy(self, name):
        return "/".join(part for part in name.removesuffix("/").split("/") if part != ".")

    def check_name(self, entry, name):
        self.check_length(name)
        self.check_characters(name)
        self.check_empty_parts(name)
        self.check_escape(entry, name)

    def check_escape(self, entry, name):
        self.check_root(name)
        self.check_drive(name)
        self.check_parents(name)

    def check_length(self, name):
        need(len(name) <= 2048 and name.count("/") <= 128, "a name is too long")

    def check_characters(self, name):
        need(not re.search(r"[\x00-\x1f\x7f]", name), "a control character in a name")

    def check_empty_parts(self, name):
        need("//" not in name.lstrip("/"), "an empty part in a name")

    def check_root(self, name):
        need(not name.startswith("/"), "an absolute name")

    def check_drive(self, name):
        need(not re.match(r"(\./)*[A-Za-z]:", name), "a drive letter")

    def check_parents(self, name):
        need(".." not in name.split("/"), "a name climbs")

    def folded(self, name):
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())

    def claim(self, name, kind):
        if parent := name.rpartition("/")[0]:
            self.claim(parent, "folder")
        key = self.folded(name)
        need(key not in self.seen or (kind == "folder" and self.seen[key] == (name, kind)), "names collide")
        self.seen[key] = name, kind

    def count(self, entry):
        self.entries += 1
        self.check_count(self.entries)

    def check_declared(self, entry):
        self.check_entry_size(entry.size)

    def metered(self, entry):
        size = 0
        for chunk in entry.chunks:
            size += len(chunk)
            self.total += len(chunk)
            self.check_entry_size(size)
            self.check_total(self.total)
            yield chunk

    def check_count(self, count):
        need(count <= self.max_entries, "too many entries")

    def check_entry_size(self, size):
        need(size <= self.max_entry, "an entry is too large")

    def check_total(self, total):
        need(total <= self.max_total, "too much content")
