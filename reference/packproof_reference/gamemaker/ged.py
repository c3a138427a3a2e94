"""The description of a package: a whole GED or GMP file, and the start of a GEX's enciphered part."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Final

from ..streams import Reader
from .fields import Fields, encode_int, expect_version
from .model import ARGUMENT_SLOTS, Constant, File, Function, Package

RECORD_VERSION: Final = 700


def parse(source: Reader) -> Package:
    read = Fields(source)
    expect_version(source, "record_version", RECORD_VERSION)
    return Package(
        editable=read.number("editable"),
        name=read.string("name"),
        folder=read.string("folder"),
        version=read.string("version"),
        author=read.string("author"),
        date=read.string("date"),
        license=read.string("license"),
        description=read.string("description"),
        help_file=read.string("help_file"),
        hidden=read.number("hidden"),
        uses=read.items("uses", Fields.string),
        files=read.items("files", _file),
    )


def _file(read: Fields, at: str) -> File:
    expect_version(read.source, f"{at}.record_version", RECORD_VERSION)
    return File(
        file_name=read.string(f"{at}.file_name"),
        original_name=read.string(f"{at}.original_name"),
        kind=read.number(f"{at}.kind"),
        init=read.string(f"{at}.init"),
        final=read.string(f"{at}.final"),
        functions=read.items(f"{at}.functions", _function),
        constants=read.items(f"{at}.constants", _constant),
    )


def _function(read: Fields, at: str) -> Function:
    expect_version(read.source, f"{at}.record_version", RECORD_VERSION)
    return Function(
        name=read.string(f"{at}.name"),
        external_name=read.string(f"{at}.external_name"),
        convention=read.number(f"{at}.convention"),
        help_line=read.string(f"{at}.help_line"),
        hidden=read.number(f"{at}.hidden"),
        argc=read.number(f"{at}.argc"),
        argument_types=tuple(read.number(f"{at}.argument_types[{slot}]") for slot in range(ARGUMENT_SLOTS)),
        result_type=read.number(f"{at}.result_type"),
    )


def _constant(read: Fields, at: str) -> Constant:
    expect_version(read.source, f"{at}.record_version", RECORD_VERSION)
    return Constant(
        name=read.string(f"{at}.name"), value=read.string(f"{at}.value"), hidden=read.number(f"{at}.hidden")
    )


def encode_ged(package: Package) -> bytes:
    """Raises ValueError for what the layout cannot hold, and Refusal for what is past the reader's limits."""
    data = b"".join(_encoded(package))
    parse(Reader([data]))
    return data


def _encoded(
    value: Package | File | Function | Constant | tuple[bytes, ...] | bytes | int,
) -> Iterator[bytes]:
    if isinstance(value, int):
        yield encode_int(value)
    elif isinstance(value, bytes):
        yield encode_int(len(value)) + value
    elif isinstance(value, tuple | list):
        yield encode_int(len(value))
        for item in value:
            yield from _encoded(item)
    elif isinstance(value, Package | File | Function | Constant):
        yield encode_int(RECORD_VERSION)
        for field in fields(value):
            member = getattr(value, field.name)
            yield from _slots(member) if field.name == "argument_types" else _encoded(member)
    else:
        raise TypeError(f"a description holds bytes and ints, not {type(value).__name__}")


def _slots(types: tuple[int, ...]) -> Iterator[bytes]:
    if len(types) != ARGUMENT_SLOTS:
        raise ValueError(f"a function has {ARGUMENT_SLOTS} argument types, not {len(types)}")
    return map(encode_int, types)
