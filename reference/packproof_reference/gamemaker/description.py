"""Reading an extension.json that someone may have edited, or written from nothing."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from ..limits import MIB
from .blocks import Payload
from .model import Package
from .text import DEFAULT_ENCODING, DescriptionError, as_int, as_list, as_object, package_from_json
from .writer import DEFAULT_SEED

JSON_BYTES: Final = 64 * MIB

_KEYS: Final = ("format", "encoding", "seed", "help", "package", "blocks")


@dataclass
class Description:
    folder: Path
    format: str
    seed: int
    package: Package | None = None
    contents: dict[str, object] = field(default_factory=dict)
    """Each block's "content" as written. It is checked only when that block is packed."""

    def needed_package(self) -> Package:
        if self.package is None:
            raise DescriptionError("package", "is missing, and only a DAT can be packed without it")
        return self.package

    def gex_payloads(self) -> list[Payload]:
        package = self.needed_package()
        if "help" in self.contents and not package.help_file:
            raise DescriptionError("help", "is given while package.help_file is empty; keep both or neither")
        return [self._payload(name) for name in package.gex_blocks]

    def dat_payloads(self) -> list[Payload]:
        if self.package is None:
            return [self._payload(name) for name in self.contents]
        every_file = [str(index) for index in range(len(self.package.files))]
        had_libraries = self.format == "dat" and all(name in self.contents for name in every_file)
        return [self._payload(name) for name in (every_file if had_libraries else self.package.dat_blocks)]

    def _payload(self, name: str) -> Payload:
        key = f"package.files[{name}].content" if self.package else f"blocks[{name}]"
        key = "help" if name == "help" else key
        if name not in self.contents:
            raise DescriptionError(key, 'is missing; name the file to pack, as in {"path": "files/a.dll"}')
        content = as_object(self.contents[name], key, ["path", "compressed"], ["path"])
        path = self._inside(content["path"], f"{key}.path")
        if not path.is_file():
            raise DescriptionError(f"{key}.path", f"is {content['path']!r}, and there is no such file")
        stream = self._inside(content["compressed"], f"{key}.compressed") if "compressed" in content else None
        return Payload(path, stream if stream and stream.is_file() else None)

    def _inside(self, value: object, key: str) -> Path:
        """A folder from a stranger must not pull in files from elsewhere, by name or by link."""
        if not isinstance(value, str) or not value.isprintable():
            raise DescriptionError(key, "must be a path in quotes, with / between its parts")
        path = Path(os.path.realpath(self.folder / value.replace("\\", "/")))
        if not path.is_relative_to(self.folder):
            raise DescriptionError(key, f"is {value!r}, which leads out of the folder; copy the file in")
        return path


def load(path: Path, encoding: str | None) -> Description:
    document = as_object(_parsed(path), "the description", _KEYS)
    if document.get("format", "ged") not in ("ged", "gex", "dat"):
        raise DescriptionError("format", 'must be "ged", "gex" or "dat"')
    if ("package" in document) == ("blocks" in document):
        raise DescriptionError("the description", "needs 'package', or for a bare DAT 'blocks', and not both")
    seed = as_int(document.get("seed", DEFAULT_SEED), "seed")
    found = Description(Path(os.path.realpath(path.parent)), document.get("format", "ged"), seed)
    if "blocks" in document:
        blocks = as_list(document["blocks"], "blocks", lambda item, _: item)
        found.contents = {str(index): content for index, content in enumerate(blocks)}
        return found
    found.contents = _take_contents(document)
    if found.format == "gex" and isinstance(document["package"], dict):
        document["package"].setdefault("editable", 0)
    found.package = package_from_json(document["package"], encoding or _encoding(document))
    return found


def _take_contents(document: dict[str, Any]) -> dict[str, object]:
    """Removes what is no part of the package itself. Wrong shapes are left for the package's own checks."""
    contents = {"help": document["help"]} if "help" in document else {}
    files = document["package"].get("files") if isinstance(document["package"], dict) else None
    for index, file in enumerate(files if isinstance(files, list) else []):
        if isinstance(file, dict) and "content" in file:
            contents[str(index)] = file.pop("content")
    return contents


def _encoding(document: dict[str, Any]) -> str:
    name: str = document.get("encoding", DEFAULT_ENCODING)
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        raise DescriptionError("encoding", 'must name a code page, such as "cp1252"') from None
    return name


def _parsed(path: Path) -> object:
    with open(path, "rb") as file:
        data = file.read(min(os.fstat(file.fileno()).st_size, JSON_BYTES) + 1)
    if len(data) > JSON_BYTES:
        raise DescriptionError("the description", f"is larger than {JSON_BYTES} bytes")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except DescriptionError:
        raise
    except UnicodeError:
        raise DescriptionError("the description", "is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise DescriptionError("the description", f"is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise DescriptionError(f"the key {key[:80]!r}", "appears twice in one object")
        members[key] = value
    return members
