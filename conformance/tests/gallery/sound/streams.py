"""Refusals, and bytes that arrive in chunks."""

import zlib

CHUNK = 1 << 16
MIB = 1 << 20
DAMAGED, UNSUPPORTED, NOT_AN_ARCHIVE = "Damaged", "Unsupported", "NotAnArchive"
NO_PASSPHRASE, WRONG_PASSPHRASE = "PassphraseRequired", "WrongPassphrase"


class Refused(Exception):
    def __init__(self, why, result=DAMAGED):
        super().__init__(why)
        self.result = result


def need(condition, why, result=DAMAGED):
    if not condition:
        raise Refused(why, result)


def file_chunks(file, start=0):
    while file.seek(start) is not None and (chunk := file.read(CHUNK)):
        start += len(chunk)
        yield chunk


def drain(chunks):
    return sum(map(len, chunks))


class Stream:
    def __init__(self, chunks):
        self._chunks = iter(chunks)
        self._held, self._at = b"", 0
        self.position = 0

    def __iter__(self):
        return iter(self.some, b"")

    def some(self, most=CHUNK):
        while self._at == len(self._held):
            if (chunk := next(self._chunks, None)) is None:
                return b""
            self._held, self._at = chunk, 0
        data = self._held[self._at : self._at + most]
        self._at += len(data)
        self.position += len(data)
        return data

    def step_back(self, count):
        """Gives back the end of what `some` has just returned."""
        self._at -= count
        self.position -= count

    def peek(self):
        byte = self.some(1)
        self.step_back(len(byte))
        return byte

    def up_to(self, size):
        while size > 0 and (data := self.some(min(size, CHUNK))):
            size -= len(data)
            yield data

    def take(self, size):
        end = self.position + size
        yield from self.up_to(size)
        need(self.position == end, "cut short")

    def read(self, size):
        return b"".join(self.up_to(size))

    def exact(self, size):
        return b"".join(self.take(size))

    def number(self, size, order="big"):
        return int.from_bytes(self.exact(size), order)


def inflate(stream, wbits=-15):
    """Leaves `stream` just after the compressed data."""
    inflater = zlib.decompressobj(wbits)
    while not inflater.eof:
        data = inflater.unconsumed_tail or stream.some()
        chunk = inflater.decompress(data, CHUNK)
        need(data or chunk, "the compressed data is unfinished")
        yield chunk
    stream.step_back(len(inflater.unused_data))


def until_refused(chunks):
    """What a reader sees when it takes an error for the end of the data."""
    try:
        yield from chunks
    except Refused:
        return
