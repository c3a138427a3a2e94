"""XOR of two byte strings, for the cipher modes that are fastest when built on ECB."""

from typing import Final

_WORTH_LOADING: Final = 16 * 1024


def xor(data: bytes, stream: bytes) -> bytes:
    """With the start of `stream`, which is at least as long as `data`."""
    pad = memoryview(stream)[: len(data)]
    if len(data) < _WORTH_LOADING:
        return (int.from_bytes(data) ^ int.from_bytes(pad)).to_bytes(len(data))
    from Cryptodome.Util.strxor import strxor  # Six times as fast as integers, but slow to import.

    return strxor(data, pad)  # type: ignore[arg-type]  # It takes any buffer.
