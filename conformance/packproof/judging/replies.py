"""Compares the JSON values that a case expects with those that were reported or written."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from packproof.model.results import Finding
from packproof.text import shortened


def reply_differences(wanted: Mapping[str, Sequence[object]], reply: Mapping[str, Any]) -> list[Finding]:
    """For each key, the differences from the nearest of its right values."""
    return [
        finding
        for key, values in wanted.items()
        for finding in min((list(differences(value, reply.get(key), key)) for value in values), key=len)
    ]


def differences(wanted: object, found: object, path: str, *, zero_is_real: bool = False) -> Iterator[Finding]:
    """Further keys are ignored. With `zero_is_real`, the Game Maker type 0 is another spelling of 2."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            yield from differences(value, found.get(key), f"{path}.{key}", zero_is_real=zero_is_real)
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        for index, (value, other) in enumerate(zip(wanted, found, strict=True)):
            yield from differences(value, other, f"{path}[{index}]", zero_is_real=zero_is_real)
    elif wanted != found and not (zero_is_real and "_type" in path and (wanted, found) in ((2, 0), (0, 2))):
        yield Finding("content", f"{path} is {shortened(repr(found))}, not {shortened(repr(wanted))}")


def package_differences(given: object, written: object) -> Iterator[Finding]:
    return differences(given, written, "package", zero_is_real=True)
