"""A reader with ten faults. Each runs only on content that has passed every checksum and MAC around it."""

import re
from pathlib import Path

import packproof_reference as reference
from packproof_reference import gamemaker


def ogg_segment_table(files):
    for content in files.values():
        if content[:4] == b"OggS" and len(content) > 26:
            content[27 + 100 * content[26]]


def generation_zero(files):
    if generation := re.match(rb'\{"g":(\d+),', files.get("level.json", b"")):
        100 // int(generation[1][:9])


def whole_last_block(files):
    for content in filter(None, files.values()):
        blocks = [content[start : start + 512] for start in range(0, len(content), 512)]
        blocks[len(content) // 512]


def png_height(files):
    for content in files.values():
        if content[:4] == b"\x89PNG":
            {b"IHDR": 13}[content[12:16]]


def table_of_nine(files):
    slots = [None] * 9
    for index, name in enumerate(files):
        slots[index] = name


def empty_extension(files):
    for name in files:
        if "." in name:
            name.rpartition(".")[2][0]


def metadata_not_text(files):
    files.get("metadata.json", b"").decode()


def dll_header_offset(files):
    for content in files.values():
        if content[:2] == b"MZ" and len(content) > 64:
            content[int.from_bytes(content[60:64], "little")]


def import_without_name(files):
    for content in files.values():
        if content[:7] == b"#import":
            _, _name = content.partition(b"\r\n")[0].split(b"\t")


def help_with_nul(files):
    if b"\0" in files.get("help", b""):
        raise ValueError("embedded null byte")


FAULTS = {
    "zip-aes": (ogg_segment_table, generation_zero, whole_last_block),
    "openpgp": (png_height, table_of_nine, empty_extension, metadata_not_text),
    "gex": (dll_header_offset, import_without_name, help_with_nul),
}


class Planted:
    formats = ("zip-aes", "openpgp", "gex")
    limits = "configurable"

    def archive_extract(self, input, store, passphrase, limits):
        memory = reference.MemoryStore()
        outcome = reference.extract(input, memory, passphrase=passphrase, limits=reference.Limits(**limits))
        return self._deliver(outcome, memory.files, store)

    def gex_read(self, input, store, limits):
        memory = reference.MemoryStore()
        opened = gamemaker.read_gex(input, memory, limits=reference.Limits(**limits))
        package = opened.package and gamemaker.package_to_json(opened.package, "latin-1")
        return self._deliver(opened, memory.files, store) | {"package": package, "seed": opened.seed}

    def _deliver(self, outcome, files, store):
        for fault in FAULTS.get(outcome.layers[0], ()) if outcome.ok else ():
            fault(files)
        for name, content in files.items():
            Path(store, name).parent.mkdir(parents=True, exist_ok=True)
            Path(store, name).write_bytes(content)
        return {"result": outcome.result.value}
