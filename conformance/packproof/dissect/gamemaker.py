"""A GED, GEX or DAT, deciphered."""

from typing import Final

from packproof.forges.gamemaker import package, table
from packproof.model.content import MIB

from .fields import Cursor, Ended, shown
from .inflating import inflated

_MOST_FIELDS: Final = 200_000
_SHAPE: Final = package(uses=[""])
"""Its keys are in the order of the file, and its values have the types of the fields."""


def dissect_gamemaker(cursor: Cursor, format: str) -> None:
    cursor.begin("header")
    if format == "gex":
        cursor.number("magic", 4)
        cursor.number("version", 4)
    if format != "ged":
        key, clear = table(cursor.number("seed", 4)), cursor.at + 1
        cursor.data = cursor.data[:clear] + cursor.data[clear:].translate(
            bytes.maketrans(key, bytes(range(256)))
        )
        cursor.layer = "the deciphered file"
    if format != "dat":
        cursor.begin("description")
        _value(cursor, "package", _SHAPE)
    for number in range(_MOST_FIELDS if format != "ged" else 0):
        if cursor.at >= len(cursor.data):
            break
        cursor.begin("block", f"block {number}")
        size = _signed(cursor, "size")
        start, content = cursor.at, inflated(cursor.take("zlib stream", size), 15, MIB)
        cursor.note("content", content.problem or shown(content.data), start)
    cursor.rest()


def _signed(cursor: Cursor, name: str) -> int:
    data = cursor.take(name, 4, lambda data: str(int.from_bytes(data, "little", signed=True)))
    return int.from_bytes(data, "little", signed=True)


def _value(cursor: Cursor, name: str, shape: object) -> None:
    if len(cursor.fields) > _MOST_FIELDS:
        raise Ended
    if isinstance(shape, str):
        cursor.take(name, _signed(cursor, f"{name} length"))
    elif isinstance(shape, dict):
        _signed(cursor, f"{name} version")
        for key, inner in shape.items():
            _value(cursor, f"{name}.{key}", inner)
    elif isinstance(shape, list):
        for index in range(17 if name.endswith("argument_types") else _signed(cursor, f"{name} count")):
            _value(cursor, f"{name}[{index}]", shape[0])
    else:
        _signed(cursor, name)
