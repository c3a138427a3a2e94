"""bzip2, xz and Zstandard: any number of streams, each checked against its checksum, in bounded memory.

The game reads none of them, so only `extract` does. Each library is loaded when a file needs it.
"""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, Final, NamedTuple

from . import limits
from .limits import Budget
from .results import Cause, Refusal
from .streams import CHUNK, Reader

_LONGEST_MAGIC: Final = 4
_TOO_LARGE: Final = re.compile("Memory usage limit|too much memory")
"""liblzma and libzstd raise one class of error for everything."""


class Envelope(NamedTuple):
    name: str
    magic: re.Pattern[bytes]
    start: Callable[[], tuple[Any, type[Exception]]]
    """Gives a decompressor for one stream, and the error that it raises."""
    padding: bytes = b""
    """What may stand between two streams, any number of times."""


def _bzip2() -> tuple[Any, type[Exception]]:
    import bz2

    return bz2.BZ2Decompressor(), OSError


def _xz() -> tuple[Any, type[Exception]]:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ, limits.WINDOW_BYTES + limits.MIB), lzma.LZMAError


def _zstandard() -> tuple[Any, type[Exception]]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options = {int(zstd.DecompressionParameter.window_log_max): limits.WINDOW_BYTES.bit_length() - 1}
    return zstd.ZstdDecompressor(options=options), zstd.ZstdError


_ENVELOPES: Final = (
    Envelope("tar.bz2", re.compile(rb"BZh[1-9]"), _bzip2),
    Envelope("tar.xz", re.compile(rb"\xfd7zX"), _xz, padding=bytes(4)),
    # The second is a skippable frame, with which pzstd starts its files.
    Envelope("tar.zst", re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), _zstandard),
)


def recognise(head: bytes) -> Envelope | None:
    return next((envelope for envelope in _ENVELOPES if envelope.magic.match(head)), None)


def decompress(envelope: Envelope, source: Reader, budget: Budget) -> Iterator[bytes]:
    """Reads `source` to its end. Anything but zeros after the last stream may be a damaged one."""
    while envelope.magic.match(source.peek(_LONGEST_MAGIC)):
        budget.add_overhead(limits.STREAM_COST)
        yield from _stream(envelope, source)
        while envelope.padding and source.peek(len(envelope.padding)) == envelope.padding:
            budget.add_overhead(len(source.read(len(envelope.padding))))
    end = source.offset
    for chunk in source.rest():
        budget.add_overhead(len(chunk))
        if chunk.strip(b"\0"):
            raise Refusal(Cause.TRAILING_DATA, f"other data follows the {envelope.name}", offset=end)


def _stream(envelope: Envelope, source: Reader) -> Iterator[bytes]:
    decompressor, error_class = envelope.start()
    feed = 4096  # What is left over is copied, so a stream is fed little until it proves long.
    while not decompressor.eof:
        data = b""
        if decompressor.needs_input:
            if not (data := source.some(feed)):
                raise source.cut_short(f"the {envelope.name} stream")
            feed = min(feed * 4, CHUNK)
        try:
            yield decompressor.decompress(data, CHUNK)
        except error_class as error:
            if _TOO_LARGE.search(str(error)):
                message = f"the {envelope.name} needs a window of over {limits.WINDOW_BYTES} bytes"
                raise Refusal(Cause.WINDOW_TOO_LARGE, message, offset=source.offset) from None
            message = f"the {envelope.name} stream is corrupt: {error}"
            raise Refusal(Cause.BAD_COMPRESSION, message, offset=source.offset) from None
    source.unread(len(decompressor.unused_data))
