"""The baseline as text. A line that did not change is written back as it was typed."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from packproof.errors import UsageError
from packproof.text import shortened

VERSION: Final = "1"
DECLARATIONS: Final = ("operations", "formats", "limits")
_MAGIC: Final = "packproof-baseline"
_END: Final = "\U0010ffff"
_LARGEST: Final = 8 * 2**20
_WAY: Final = r"[A-Z]+-\d+ [a-z]+(=\w+)? in [a-z.]+"
_OUTCOME: Final = re.compile(rf"skip( .*)?|fail {_WAY}(, {_WAY})*( under --full)?")
_HEADING: Final = (
    "# Packproof's known failures and skips. Rewrite it with --update-baseline.",
    "# A comment on a line of its own is always kept. One after an entry goes when the entry does.",
)


@dataclass
class Baseline:
    values: dict[str, str] = field(default_factory=lambda: {_MAGIC: VERSION})
    """By each line's first word, the rest of it without its comment."""
    lines: dict[str, str] = field(default_factory=lambda: {_MAGIC: f"{_MAGIC} {VERSION}"})
    notes: dict[str, list[str]] = field(default_factory=lambda: {_MAGIC: list(_HEADING)})
    """Comments and blank lines, by the key that they stood above. They keep its place if it goes."""

    @property
    def case_ids(self) -> list[str]:
        return [key for key in self.values if key not in (_MAGIC, *DECLARATIONS)]

    def comment(self, key: str) -> str:
        return self.lines.get(key, "").partition("#")[2].strip()

    def set(self, key: str, value: str | None) -> None:
        if value is None:
            self.values.pop(key, None)
            self.lines.pop(key, None)
        elif value != self.values.get(key):
            _, mark, comment = self.lines.get(key, "").partition("#")
            start = f"{key} " if key in DECLARATIONS else f"{key:<44} "
            self.values[key], self.lines[key] = value, f"{start}{value}  {mark}{comment}".rstrip()

    def to_text(self) -> str:
        first = (_MAGIC, *DECLARATIONS)
        rows = []
        for key in (*first, *sorted((self.lines.keys() | self.notes.keys()) - set(first))):
            rows += self.notes.get(key, [])
            rows += [self.lines[key]] if key in self.lines else []
        return "\n".join(rows) + "\n"


def load(path: Path, *, missing_ok: bool = False) -> Baseline:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
    except FileNotFoundError:
        if missing_ok:
            return Baseline()
        raise UsageError(f"there is no baseline {path}; record one with --update-baseline") from None
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > _LARGEST:
        raise UsageError(f"{path} is over {_LARGEST >> 20} MiB, so it is no baseline")
    return Baseline() if missing_ok and not text.strip() else _parse(text, path)


def _parse(text: str, path: Path) -> Baseline:
    baseline = Baseline({}, {}, {})
    notes: list[str] = []
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        words = line.partition("#")[0].split()
        if not words:
            notes.append(line)
            continue
        key, value = words[0], " ".join(words[1:])
        if problem := _problem(baseline, key, value):
            raise UsageError(f"{path}, line {number}: {problem}: {shortened(line.strip())}")
        baseline.values[key], baseline.lines[key], baseline.notes[key], notes = value, line, notes, []
    baseline.notes[_END] = notes
    if missing := [key for key in (_MAGIC, *DECLARATIONS) if key not in baseline.values]:
        raise UsageError(f"{path} has no '{missing[0]}' line; restore it, or delete the file and record anew")
    return baseline


def _problem(baseline: Baseline, key: str, value: str) -> str | None:
    if key.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "a merge conflict is not resolved"
    if key in baseline.values:
        return f"{key} is listed twice"
    if not baseline.values:
        if key != _MAGIC:
            return f"a baseline starts with '{_MAGIC} {VERSION}'"
        return None if value == VERSION else f"this Packproof reads only version {VERSION}"
    if key in DECLARATIONS or _OUTCOME.fullmatch(value):
        return None
    return "expected a case id, then 'skip' or 'fail' and how (a comment starts with #)"


def save(baseline: Baseline, path: Path) -> None:
    """Whole or not at all. A link is followed, and the file keeps its mode."""
    path = path.resolve()
    staged = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with staged.open("w", encoding="utf-8", newline="\n") as file:
            file.write(baseline.to_text())
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, staged)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
