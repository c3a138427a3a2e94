"""From any input to a stream of entries with safe names, within the limits."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from . import folder, gzip, names, tar
from .entry import Entry, Reading
from .limits import Budget, Limits
from .results import Cause, Outcome, Refusal
from .sniff import Format, refusal_for, sniff
from .store import Store
from .streams import Reader, file_reader
from .zip import reader as zip_reader

Source = str | os.PathLike[str] | bytes | BinaryIO
"""A path to a file or folder, the file's bytes, or a seekable binary stream, read from its start."""

Progress = Callable[[int], None]
"""Called with the number of content bytes read since the last call."""


@contextmanager
def reading_into(
    store: Store, passphrase: str | None, limits: Limits, encoding: str | None
) -> Iterator[Reading]:
    """Turns a refusal into the reading's outcome, and leaves nothing staged."""
    if encoding:
        codecs.lookup(encoding)
    secret = (passphrase or "").encode(errors="surrogateescape")
    reading = Reading(Budget(limits), Outcome(), secret, encoding)
    try:
        yield reading
    except Refusal as refusal:
        reading.outcome.refuse(refusal)
    finally:
        store.discard()


def visit(source: Source, reading: Reading, store: Store, visitor: Callable[[Entry], None]) -> None:
    """Shows each entry to `visitor`. What it saw is sound only if this returns."""

    def visit_all(entries: Iterable[Entry]) -> None:
        table = names.NameTable(reading.budget.limits.entries)
        for entry in entries:
            try:
                reading.budget.add_entry(entry.size)
                path = names.safe_path(entry.name, folder=entry.is_folder)
                try:
                    table.add(path, folder=entry.is_folder)
                except Refusal as refusal:
                    if refusal.cause is not Cause.NAME_COLLISION:
                        raise
                    reading.on_collision(refusal)
                if not names.fits_windows(path):
                    reading.outcome.note("Some names cannot be held on Windows, where this file is refused.")
                visitor(entry._replace(name=path))
            except Refusal as refusal:
                refusal.entry = entry.name if refusal.entry is None else refusal.entry
                refusal.offset = entry.offset if refusal.offset is None else refusal.offset
                raise

    if isinstance(source, bytes):
        _visit_file(io.BytesIO(source), reading, store, visit_all)
    elif not isinstance(source, str | os.PathLike):
        _visit_file(source, reading, store, visit_all)
    elif os.path.isdir(source):
        reading.outcome.layers.append("folder")
        visit_all(folder.entries(os.fspath(source), reading))
    else:
        with open(source, "rb") as file:
            _visit_file(file, reading, store, visit_all)


def _visit_file(
    file: BinaryIO, reading: Reading, store: Store, visit_all: Callable[[Iterable[Entry]], None]
) -> None:
    size = file.seek(0, os.SEEK_END)
    source = file_reader(file, 0, size)
    head = source.peek(tar.BLOCK)
    match sniff(head):
        case Format.TAR_GZ:
            visit_all(_tar_entries(source, reading))
        case Format.ZIP:
            visit_all(zip_reader.entries(file, size, reading))
        case Format.OPENPGP if head[257:262] != b"ustar":
            _visit_openpgp(source, reading, store, visit_all)
        case _:
            raise refusal_for(head)


def _tar_entries(source: Reader, reading: Reading) -> Iterator[Entry]:
    reading.outcome.layers.append("tar.gz")
    return tar.entries(Reader(gzip.decompress(source, reading.budget, reading.on_archive_trailer)), reading)


def _visit_openpgp(
    source: Reader, reading: Reading, store: Store, visit_all: Callable[[Iterable[Entry]], None]
) -> None:
    from .openpgp.reader import opened  # Plain archives need not wait for the ciphers to load.

    reading.outcome.layers.append("openpgp")
    with opened(source, reading.passphrase, reading.budget, reading.on_message_trailer) as content:
        head = content.peek(tar.BLOCK)
        if sniff(head) is Format.TAR_GZ:
            visit_all(_tar_entries(content, reading))
            return
        if sniff(head) is not Format.ZIP:
            raise refusal_for(head)
        ticket = store.stage(content.rest(), reread=True)  # A zip is read from its end.
    with store.reopen(ticket) as file:
        entries = zip_reader.entries(file, file.seek(0, os.SEEK_END), reading)
        if reading.outcome.layers[-1] != "zip":
            reading.outcome.note("The zip inside OpenPGP is encrypted too; the game may not open it.")
        visit_all(entries)
