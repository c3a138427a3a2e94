"""The file references in level.json and metadata.json. Everything here works on bytes alone."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Final, NamedTuple

from ..results import Cause, Refusal
from . import jsontext
from .jsontext import Shape, Span

LEVEL_GENERATION: Final = 1
METADATA_GENERATION: Final = 3


class UriType(IntEnum):
    LEVEL_PATH = 1
    ABSOLUTE_PATH = 2
    DIRECT_URL = 3
    STREAMING_ASSETS = 4


class Reference(NamedTuple):
    where: str
    """As the report names it: `metadata.logo` or `audio[-1].src[0]`."""
    uri_type: int
    uri: str
    spans: tuple[Span, ...] = ()
    """Where the type and the URI are written, if they are."""


DEFAULT_LOGO: Final = Reference("metadata.logo", UriType.LEVEL_PATH, "logo.png")

_ID_KEYS: Final = {"texture": "txid", "font": "fnid", "audio": "auid"}
_REFERENCE: Final[Shape] = {"uri_type": None, "uri": None}
_RESOURCES: Final[Shape] = {f"{kind}s": [{key: None, "src": [_REFERENCE]}] for kind, key in _ID_KEYS.items()}
_WHOLE_NUMBER: Final = re.compile(rb"(-?[0-9]{1,19})(\.0+)?")


@dataclass(frozen=True)
class Document:
    text: bytes
    """The document as it was written, less its BOM and the white space between tokens."""
    references: list[Reference]
    """In the order that the builder walks them. Those with an empty URI are left out."""

    def pointing_at(self, paths: Mapping[Reference, str]) -> bytes:
        """The text with each of these references made a LevelPath, and no other byte changed."""
        edits: list[tuple[Span, bytes]] = []
        for reference in self.references:
            path = paths.get(reference)
            if path and (reference.uri_type, reference.uri) != (UriType.LEVEL_PATH, path):
                values = b"%d" % UriType.LEVEL_PATH, json.dumps(path, ensure_ascii=False).encode()
                edits += zip(reference.spans, values, strict=True)
        if not edits:
            return self.text
        text, position = memoryview(self.text), 0
        parts: list[bytes | memoryview] = []
        for span, value in sorted(edits):
            parts += text[position : span.start], value
            position = span.end
        return b"".join([*parts, text[position:]])


def parse_level(data: bytes) -> Document:
    """Raises Refusal, and nothing else, for bytes that are not a level document."""
    text, payload = _open_envelope(data, {"resources": {"v": _RESOURCES}}, LEVEL_GENERATION)
    resources = payload.get("resources", {}).get("v", {})
    references = []
    for kind, id_key in _ID_KEYS.items():
        numbered = [(_number(text, item, id_key, kind), item) for item in resources.get(f"{kind}s", [])]
        for number, item in sorted(numbered, key=lambda pair: pair[0]):
            for index, source in enumerate(item.get("src", [])):
                references.append(_reference(text, source, f"{kind}[{number}].src[{index}]"))
    return Document(text, [reference for reference in references if reference.uri])


def parse_metadata(data: bytes) -> Document:
    """Raises Refusal, and nothing else, for bytes that are not a metadata document."""
    text, payload = _open_envelope(data, {"logo": _REFERENCE}, METADATA_GENERATION)
    logo = _reference(text, payload["logo"], DEFAULT_LOGO.where) if "logo" in payload else DEFAULT_LOGO
    return Document(text, [logo] if logo.uri else [])


def _open_envelope(data: bytes, payload: Shape, newest: int) -> tuple[bytes, dict[str, Any]]:
    text, envelope = jsontext.read(data, {"g": None, "v": payload})
    generation = _number(text, envelope, "g", "the envelope")
    if generation > newest:
        message = f"the document is of generation {generation}; its references are known only up to {newest}"
        raise Refusal(Cause.VERSION, message)
    return text, envelope.get("v", {})


def _number(text: bytes, fields: dict[str, Span], key: str, where: str) -> int:
    if key not in fields:
        return 0
    if match := _WHOLE_NUMBER.fullmatch(text, *fields[key]):
        return int(match[1])
    raise Refusal(Cause.BAD_DOCUMENT, f"{key} of {where} is not a whole number")


def _reference(text: bytes, fields: dict[str, Span], where: str) -> Reference:
    uri = text[slice(*fields["uri"])] if "uri" in fields else b'""'
    if not uri.startswith(b'"'):
        raise Refusal(Cause.BAD_DOCUMENT, f"uri of {where} is not a string")
    spans = tuple(fields[key] for key in ("uri_type", "uri") if key in fields)
    return Reference(where, _number(text, fields, "uri_type", where), json.loads(uri.decode()), spans)
