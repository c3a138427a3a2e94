"""Writing GEX and DAT files, as streams of chunks.

Content past the limits raises Refusal, so that nothing is written which the reader would not open.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Final

from ..limits import DEFAULT_LIMITS, Budget, Limits
from ..store import DirectoryStore
from . import blocks, cipher
from .blocks import Payload
from .fields import encode_int
from .ged import encode_ged
from .model import Package
from .reader import GEX_MAGIC, GEX_VERSION

DEFAULT_SEED: Final = 3329
"""Within the Extension Maker's range, and fixed so that output is reproducible."""


def encode_gex(
    package: Package,
    payloads: Sequence[Payload],
    seed: int = DEFAULT_SEED,
    *,
    editable: int = 0,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[bytes]:
    """`payloads` follow `package.gex_blocks`. `editable` is for reproducing a file that is not 0 there."""
    if len(payloads) != len(package.gex_blocks):
        raise ValueError(f"the package calls for {len(package.gex_blocks)} payloads, not {len(payloads)}")
    body = chain([encode_ged(replace(package, editable=editable))], _blocks(payloads, limits))
    return chain([encode_int(GEX_MAGIC) + encode_int(GEX_VERSION)], enciphered(seed, body))


def encode_dat(
    payloads: Sequence[Payload], seed: int = DEFAULT_SEED, *, limits: Limits = DEFAULT_LIMITS
) -> Iterator[bytes]:
    return enciphered(seed, _blocks(payloads, limits))


def enciphered(seed: int, body: Iterable[bytes]) -> Iterator[bytes]:
    return chain([encode_int(seed)], cipher.substitute(body, cipher.table(seed)))


def _blocks(payloads: Sequence[Payload], limits: Limits) -> Iterator[bytes]:
    budget = Budget(limits)
    for payload in payloads:
        yield from blocks.encode(payload, budget)


def save(chunks: Iterable[bytes], path: str | os.PathLike[str]) -> None:
    """The file appears whole or not at all. Raises FileExistsError rather than replace one."""
    store = DirectoryStore(Path(path).parent)
    try:
        store.commit({Path(path).name: store.stage(chunks)})
    finally:
        store.discard()
