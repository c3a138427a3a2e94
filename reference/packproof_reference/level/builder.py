"""What goes into an export, worked out from the documents' references. Nothing is written here."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from ..limits import Limits
from ..results import Cause, Refusal
from . import ai_context, documents, jsontext, layout, naming
from .documents import Document, Reference, UriType
from .modes import Mode
from .report import Code, Report
from .sources import SourceFile, Sources

_METADATA_NAMES: Final = ("metadata.json", "metadata.json.gpg", "metadata.blob", "metadata.blob.gpg")


@dataclass
class Plan:
    metadata: bytes | None
    level: bytes
    files: dict[str, SourceFile]
    """By entry name, in the order of the entries."""
    report: Report


def build(sources: Sources, mode: Mode, limits: Limits) -> Plan:
    level = _load(sources, layout.LEVEL_NAMES, documents.parse_level)
    if level is None:
        raise Refusal(
            Cause.NO_LEVEL, f"there is no level.json in the folder{layout.where_else(sources.near())}"
        )
    metadata = _load(sources, _METADATA_NAMES, documents.parse_metadata)
    if metadata:
        logo = metadata.references
    else:  # The game makes up default metadata, and shows this cover if there is one.
        logo = [documents.DEFAULT_LOGO] if sources.in_level(documents.DEFAULT_LOGO.uri) else []
    packing = _Packing(sources, mode, limits, logo + level.references)
    paths = dict(packing.add_resources())
    left = packing.left_behind(ai_withheld=packing.add_ai_context())
    if left and (named := next((name for name in level.unread_file_names() if name in left), None)):
        refusal = documents.unknown_shape(f"the level names the file {named!r} under an unknown key")
        refusal.entry = "level.json"
        raise refusal
    for name in sorted(left):
        packing.report.add(Code.UNREFERENCED, name)
    # The game orders names as .NET does, by UTF-16 code unit.
    files = dict(sorted(packing.files.items(), key=lambda item: item[0].encode("utf-16-be")))
    return Plan(
        metadata.pointing_at(paths) if metadata else None, level.pointing_at(paths), files, packing.report
    )


def _load(
    sources: Sources, candidates: tuple[str, ...], parse: Callable[[bytes], Document]
) -> Document | None:
    for name in candidates:
        if file := sources.in_level(name):
            try:
                _check_readable(name)
                jsontext.check_size(file.size)
                return parse(Path(file.real_path).read_bytes())
            except Refusal as refusal:
                refusal.entry = name
                raise
    return None


def _check_readable(name: str) -> None:
    if ".blob" in name:
        message = "a blob's references cannot be read, so its files are unknown; save the level as JSON"
        raise Refusal(Cause.OPAQUE_DOCUMENT, message)
    if name.endswith(".gpg"):
        raise Refusal(Cause.OPAQUE_DOCUMENT, "the document is encrypted; unpack the folder, then pack that")


class _Packing:
    def __init__(self, sources: Sources, mode: Mode, limits: Limits, references: list[Reference]) -> None:
        self.files: dict[str, SourceFile] = {}
        self.report = Report()
        self._sources, self._mode, self._limits = sources, mode, limits
        self._names_by_path: dict[str, str] = {}
        self._secret = sources.in_level("level.json") if mode is Mode.FOLDER_PROTECTED_LEVEL else None
        self._found = {reference: self._resolve(reference) for reference in references}
        # No other file may take a missing one's name, or the reference would come to mean that file.
        dangling = {
            reference.uri
            for reference, file in self._found.items()
            if file is None and reference.uri_type == UriType.LEVEL_PATH
        }
        self._namer = naming.Namer(limits.entries, reserved=dangling)

    def add_resources(self) -> Iterator[tuple[Reference, str]]:
        for reference, file in self._found.items():
            if file is None:
                continue
            wanted = reference.uri
            if reference.uri_type == UriType.ABSOLUTE_PATH:
                wanted = Path(reference.uri).name
                if file.path not in self._names_by_path:
                    self.report.add(Code.COLLECTED, reference.where, reference.uri)
            yield reference, self._add(file, wanted, reference.where)

    def add_ai_context(self) -> bool:
        """Returns whether `ai/` is withheld."""
        manifest = self._sources.in_level(ai_context.MANIFEST)
        if manifest is None:
            return False
        if reason := ai_context.reason_to_withhold(manifest, protected=self._mode.is_protected):
            self.report.add(Code.AI_WITHHELD, ai_context.MANIFEST, reason)
            return True
        for name, file in ai_context.shared_files(self._sources):
            self._add(file, name, name)
        return False

    def left_behind(self, *, ai_withheld: bool) -> set[str]:
        packed = {path for file in self.files.values() for path in (file.path, file.real_path)}
        return {
            name
            for name, path in self._sources.listing()
            if path not in packed
            and naming.is_valid_path(name)
            and not naming.is_document_name(name)
            and not (ai_withheld and name.startswith(ai_context.FOLDER))
        }

    def _resolve(self, reference: Reference) -> SourceFile | None:
        where, uri_type, uri, _ = reference
        file, code = None, Code.MISSING
        if uri_type in (UriType.DIRECT_URL, UriType.STREAMING_ASSETS):
            code = Code.UNREACHABLE
        elif len(uri) > documents.URI_CHARACTERS:
            code = Code.BAD_PATH
        elif uri_type == UriType.ABSOLUTE_PATH:
            file = self._sources.absolute(uri)
        elif uri_type == UriType.LEVEL_PATH and naming.is_valid_path(uri):
            file = self._sources.in_level(uri)
        else:
            code = Code.BAD_PATH
        if file and self._secret and os.path.samefile(file.real_path, self._secret.real_path):
            file, code = None, Code.BAD_PATH  # A readable copy would undo the protection.
        if file is None:
            self.report.add(code, where, uri)
        return file

    def _add(self, file: SourceFile, wanted: str, where: str) -> str:
        if file.path not in self._names_by_path:
            self._limits.check_count(len(self.files) + 1)
            name = self._names_by_path[file.path] = self._namer.claim(wanted)
            self.files[name] = file
            if name != wanted:
                self.report.add(Code.RENAMED, where, f"{wanted} is now {name}")
        return self._names_by_path[file.path]
