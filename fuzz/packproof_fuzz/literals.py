"""The constants that a `--python` implementation looks for, as words for the mutator.

libFuzzer learns them from comparisons too, but the parsers on the way there soon fill its small table.
"""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

_LENGTHS: Final = range(2, 33)
_OWN: Final = ("packproof", "packproof_reference", "packproof_corpus", "packproof_fuzz")
# The reference's own dependency, which would crowd out the user's words.
_SKIPPED: Final = frozenset((*sys.stdlib_module_names, *_OWN, "cryptography"))


def in_modules(names: Iterable[str]) -> list[bytes]:
    found: set[bytes] = set()
    for name in names:
        path = getattr(sys.modules.get(name), "__file__", None) or ""
        if name.partition(".")[0] not in _SKIPPED and path.endswith(".py"):
            with suppress(OSError, SyntaxError, ValueError):
                found.update(word for word in _in_source(Path(path).read_bytes()) if len(word) in _LENGTHS)
    return sorted(found)


def _in_source(source: bytes) -> Iterator[bytes]:
    """Every bytes literal, and each string that something is compared with."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, bytes):
            yield node.value
        is_affix = isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("startswith", "endswith")
        for inner in ast.walk(node) if is_affix or isinstance(node, ast.Compare) else ():
            if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
                yield inner.value.encode(errors="replace")
