"""Opens one written file with every reader at hand, and notes where they refuse it or disagree."""

import hashlib
import tempfile
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, TypeVar

from packproof.model.requirements import requirements
from packproof.model.results import Finding
from packproof.text import shortened
from packproof_reference import Cause, Limits, NullStore, Outcome, Refusal, extract
from packproof_reference.limits import DEFAULT_LIMITS

from . import messages, programs
from .causes import finding_for
from .listing import Item, Lister
from .messages import Envelope

_PROTECTED_DOCUMENTS: Final = ("level.json.gpg", "level.blob.gpg")
_Value = TypeVar("_Value")


@dataclass
class Examination:
    layers: list[str] = field(default_factory=list)
    cause: Cause | None = None
    """Why the reference stopped, if it did."""
    items: list[Item] | None = None
    """None if the file could not be read to its end."""
    protected_document: Item | None = None
    envelope: Envelope | None = None
    findings: list[Finding] = field(default_factory=list)
    readers: list[str] = field(default_factory=lambda: ["the reference"])
    unused_readers: list[str] = field(default_factory=list)

    @property
    def files(self) -> dict[str, Item]:
        """By name, with a protected level document decrypted."""
        files = {item.name: item for item in self.items or () if item.kind == "file"}
        if document := self.protected_document:
            del files[document.name + ".gpg"]
            files[document.name] = document
        return files

    def add(self, requirement: str, detail: str) -> None:
        self.findings.append(Finding("content", detail, requirement))


def is_must(finding: Finding) -> bool:
    return requirements()[finding.requirement or ""].level == "MUST"


def examine(path: Path, passphrase: str | None, limits: Limits = DEFAULT_LIMITS) -> Examination:
    with tempfile.TemporaryDirectory(prefix="packproof-") as scratch:
        examiner = _Examiner(passphrase or "", limits, Path(scratch))
        try:
            examiner.open(path.absolute())
        except Refusal as refusal:
            examiner.result.cause, examiner.result.items = refusal.cause, None
            examiner.result.findings.append(finding_for(refusal))
    return examiner.result


class _Examiner:
    def __init__(self, passphrase: str, limits: Limits, scratch: Path) -> None:
        self.result = Examination()
        self._passphrase, self._limits, self._scratch = passphrase, limits, scratch
        self._secret = passphrase.encode(errors="surrogateescape")
        self._lister = Lister(limits, self._secret)

    def open(self, path: Path) -> None:
        result = self.result
        outcome = extract(path, NullStore(), passphrase=self._passphrase, limits=self._limits)
        result.layers, result.cause = outcome.layers, outcome.cause
        if not outcome.ok:
            result.findings.append(finding_for(outcome))
            if is_must(result.findings[0]):
                return  # The libraries have no defence against what it may be.
        if outcome.layers[0] == "openpgp":
            path = self._decrypt(path)
        container = outcome.layers[-1]
        result.items = self._list(path, container)
        if result.items is not None and outcome.ok:
            self._compare(path, container, outcome)
        protected = [name for name in _PROTECTED_DOCUMENTS if name in result.files]
        if protected and container == "folder":
            with self._decrypt(path / protected[0]).open("rb") as plain:
                name = protected[0].removesuffix(".gpg")
                result.protected_document = Lister(self._limits, b"").file(name, plain)

    def _list(self, path: Path, container: str) -> list[Item] | None:
        if container == "folder":
            return self._ask("the file system", lambda: list(self._lister.folder(path)))
        if container == "tar.gz":
            return self._ask("tarfile", lambda: list(self._lister.tar_gz(path)))
        encrypted = container != "zip"
        library = "pyzipper" if encrypted else "zipfile"
        return self._ask(library, lambda: list(self._lister.zip(path, encrypted=encrypted)))

    def _compare(self, path: Path, container: str, outcome: Outcome) -> None:
        files, library = self.result.files, self.result.readers[-1]
        if any("\\" in name for name in files):
            return  # Readers are known to differ there, and the rule on names reports it.
        self._agree(
            "the reference", outcome.files, library, {name: item.size for name, item in files.items()}
        )
        program = "tar" if container == "tar.gz" else "7zz"
        secret = b"" if container in ("tar.gz", "zip") else self._secret
        if container != "folder" and self._can_use(program, secret):
            found = self._ask(program, lambda: programs.unpack(program, path, secret))
            if found is not None:
                self._agree(program, found, library, {name: item.sha256 for name, item in files.items()})

    def _agree(self, reader: str, found: dict[str, _Value], other: str, others: dict[str, _Value]) -> None:
        ours, theirs = ({(unicodedata.normalize("NFC", k), v) for k, v in d.items()} for d in (found, others))
        if ours != theirs:
            name = min(name for name, _ in ours ^ theirs)
            self.result.add("EXPORT-1", f"{reader} and {other} disagree on {shortened(name)!r}")

    def _decrypt(self, message: Path) -> Path:
        plain = self._scratch / "plain"
        envelope = self.result.envelope = messages.decrypt(message, plain, self._secret, self._limits)
        with plain.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        opinions: dict[str, Callable[[], set[str]]] = {}
        if envelope.is_classic and max(message.stat().st_size, plain.stat().st_size) <= messages.PGPY_BYTES:
            opinions["pgpy"] = lambda: messages.pgpy_digests(message, self._secret)
        else:
            self.result.unused_readers.append("pgpy")
        if self._can_use("gpg", self._secret):
            opinions["gpg"] = lambda: {programs.decrypt(message, self._secret)}
        for reader, read in opinions.items():
            if digest not in (self._ask(reader, read) or {digest}):
                self.result.add("EXPORT-1", f"{reader} and the reference decrypt it to different content")
        return plain

    def _can_use(self, program: str, secret: bytes) -> bool:
        usable = programs.can_use(program, secret)
        if not usable:
            self.result.unused_readers.append(program)
        return usable

    def _ask(self, reader: str, read: Callable[[], _Value]) -> _Value | None:
        self.result.readers.append(reader)
        try:
            return read()
        except Refusal:
            raise
        except Exception as error:  # These libraries refuse with every kind of exception.
            self.result.add(
                "EXPORT-1", f"{reader} cannot read it: {shortened(str(error) or repr(error), 250)}"
            )
            return None
