"""Reading GED, GEX and DAT files.

GEX: 1234321, 701, a seed, and then enciphered: a GED, the help block if the GED names a help file,
and one block for each of its files. DAT: a seed, and then enciphered: blocks to the end of the file.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import BinaryIO, Final

from ..container import Progress, Source
from ..limits import DEFAULT_LIMITS, Budget, Limits
from ..results import Cause, Objection, Outcome, Refusal, refuse
from ..store import NullStore, Store, check_store
from ..streams import Reader, drain, file_chunks, file_reader
from . import blocks, cipher, ged
from .blocks import Block
from .fields import encode_int, expect_end, expect_version, fault, read_int
from .model import Package

GEX_MAGIC: Final = 1234321
GEX_VERSION: Final = 701


@dataclass
class Opened(Outcome):
    """The outcome of a read. In a refusal, `entry` names the field, and what came before it is kept."""

    package: Package | None = None
    seed: int | None = None
    blocks: list[Block] = field(default_factory=list)


class Visit:
    """One pass over one file. Content is staged as it is checked, and named only by `commit`."""

    def __init__(self, file: BinaryIO, store: Store, limits: Limits, progress: Progress | None) -> None:
        self.outcome = Opened()
        self.keep_content = True
        self.on_block_trailer: Objection = refuse
        self._file, self._store, self._progress = file, store, progress
        self._size = file.seek(0, os.SEEK_END)
        self._source = file_reader(file, 0, self._size)
        self._budget = Budget(limits)
        self._inverse = b""
        self._staged: dict[str, tuple[int, int]] = {}

    def ged(self) -> Package:
        self._expect_start(ged.RECORD_VERSION, "ged")
        package = self.outcome.package = ged.parse(self._source)
        expect_end(self._source, "the description")
        return package

    def gex(self) -> Package:
        self._expect_start(GEX_MAGIC, "gex")
        read_int(self._source, "magic")
        expect_version(self._source, "gex_version", GEX_VERSION)
        self._read_seed()
        package = self.outcome.package = ged.parse(self._source)
        with self._blaming("files"):
            self._budget.limits.check_count(len(package.gex_blocks))
        for name in package.gex_blocks:
            self._read_block(name)
        expect_end(self._source, "the last block")
        return package

    def dat(self, package: Package | None) -> None:
        self.outcome.layers.append("dat")
        self.outcome.package = package
        self._read_seed()
        while self._source.peek(1):
            self._read_block(str(len(self.outcome.blocks)))
        if package and len(self.outcome.blocks) != len(package.files):
            self._match_blocks(package.dat_blocks)

    def stream_of(self, block: Block) -> Iterator[bytes]:
        """A block's zlib stream, deciphered."""
        for chunk in file_chunks(self._file, block.offset, block.offset + block.stored_size):
            yield chunk.translate(self._inverse)

    def stage(self, key: str, chunks: Iterable[bytes]) -> None:
        sizes: list[int] = []
        ticket = self._store.stage(_watched(chunks, sizes.append))
        self._staged[key] = ticket, sum(sizes)

    def commit(self, paths: dict[str, str]) -> None:
        """Gives each staged key its path."""
        self._store.commit({path: self._staged[key][0] for key, path in paths.items()})
        self.outcome.files = {path: self._staged[key][1] for key, path in paths.items()}

    def _expect_start(self, number: int, layer: str) -> None:
        head = self._source.peek(4)
        if not head or not encode_int(number).startswith(head):
            message = f"this is not a {layer.upper()}, which starts with the int {number}"
            raise Refusal(Cause.UNKNOWN_FORMAT, message, offset=0)
        self.outcome.layers.append(layer)

    def _read_seed(self) -> None:
        seed = self.outcome.seed = read_int(self._source, "seed")
        if seed < 0:
            self.outcome.note("The seed has its top bit set and is read as unsigned; other programs differ.")
        self._inverse = cipher.inverse_table(seed)
        self._source = Reader(cipher.substitute(self._source.rest(), self._inverse), self._source.offset)

    def _read_block(self, name: str) -> None:
        label = f"block {name}"
        with self._blaming(label):
            self._budget.add_entry(0)
            stored_size = blocks.read_stored_size(self._source, self._size, self._budget, label)
            start, before = self._source.offset, self._budget.content
            stream = Reader(self._source.stream(stored_size, label), start)
            chunks = _watched(
                self._budget.metered(blocks.content(stream, label, self.on_block_trailer)), self._progress
            )
            if self.keep_content:
                self.stage(name, chunks)
            else:
                drain(chunks)
        self.outcome.blocks.append(Block(name, start, stored_size, self._budget.content - before))

    def _match_blocks(self, names: list[str]) -> None:
        """Numbers a DAT's blocks by their files, when it leaves the action libraries out."""
        found = self.outcome.blocks
        if len(found) != len(names):
            cause = Cause.TRUNCATED if len(found) < len(names) else Cause.TRAILING_DATA
            problem = f"in the GED call for {len(names)} blocks, and the DAT has {len(found)}"
            raise fault(cause, "files", problem, self._size)
        pairs = list(zip(names, found, strict=True))
        self._staged = {name: self._staged[block.name] for name, block in pairs}
        self.outcome.blocks = [replace(block, name=name) for name, block in pairs]

    @contextmanager
    def _blaming(self, label: str) -> Iterator[None]:
        start = self._source.offset
        try:
            yield
        except Refusal as refusal:
            refusal.entry = label
            refusal.offset = start if refusal.offset is None else refusal.offset
            raise


def _watched(chunks: Iterable[bytes], watch: Progress | None) -> Iterator[bytes]:
    for chunk in chunks:
        if watch:
            watch(len(chunk))
        yield chunk


def visit(
    source: Source, store: Store, limits: Limits, progress: Progress | None, work: Callable[[Visit], object]
) -> Opened:
    """Turns a refusal during `work` into the outcome, and leaves nothing staged."""
    check_store(store)
    with blocks.opened(source) as file:
        current = Visit(file, store, limits, progress)
        try:
            work(current)
        except Refusal as refusal:
            current.outcome.refuse(refusal)
        finally:
            store.discard()
    return current.outcome


def read_ged(source: Source) -> Opened:
    """Reads a GED or a GMP."""
    return visit(source, NullStore(), DEFAULT_LIMITS, None, Visit.ged)


def read_gex(
    source: Source,
    store: Store,
    *,
    limits: Limits = DEFAULT_LIMITS,
    keep_streams: bool = False,
    progress: Progress | None = None,
    on_block_trailer: Objection = refuse,
) -> Opened:
    """Stores the payloads as `help`, `0`, `1`... and with `keep_streams` their streams as `0.zlib`..."""

    def work(current: Visit) -> None:
        current.on_block_trailer = on_block_trailer
        current.gex()
        _commit_numbered(current, keep_streams)

    return visit(source, store, limits, progress, work)


def read_dat(
    source: Source,
    store: Store,
    *,
    package: Package | None = None,
    limits: Limits = DEFAULT_LIMITS,
    keep_streams: bool = False,
    progress: Progress | None = None,
    on_block_trailer: Objection = refuse,
) -> Opened:
    """Like `read_gex`. Without its `package`, a DAT that was cut between blocks looks whole."""

    def work(current: Visit) -> None:
        current.on_block_trailer = on_block_trailer
        current.dat(package)
        _commit_numbered(current, keep_streams)

    return visit(source, store, limits, progress, work)


def _commit_numbered(current: Visit, keep_streams: bool) -> None:
    names = [block.name for block in current.outcome.blocks]
    for block in current.outcome.blocks if keep_streams else ():
        names.append(f"{block.name}.zlib")
        current.stage(names[-1], current.stream_of(block))
    current.commit({name: name for name in names})
