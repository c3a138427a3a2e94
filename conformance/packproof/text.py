"""Text from a file or an implementation, made safe to show."""

import unicodedata
from collections.abc import Sequence

# Controls, bidirectional overrides, lone surrogates and line separators can all rewrite a display.
_HIDDEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str, *, keep: str = "") -> str:
    """Spells out each character that could act on a terminal or a page, but for those in `keep`."""
    if text.isprintable():
        return text
    return "".join(
        ascii(character)[1:-1]
        if character not in keep
        and (unicodedata.category(character) in _HIDDEN or character in "\ufffe\uffff")
        else character
        for character in text
    )


def shortened(text: str, most: int = 120) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}...{text[-most // 2 :]}"


def byte_size(count: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def quoted(name: str) -> str:
    return f"'{shortened(name, 80)}'"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[str]) -> str:
    return "; ".join(items[:3]) + (f"; and {len(items) - 3} more" if len(items) > 3 else "")
