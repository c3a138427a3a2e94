"""The baseline as text. A line that did not change is written back as it was typed."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Final

from packproof.errors import UsageError
from packproof.text import shortened

VERSION: Final = "2"
"""Version 1 has no warnings, and no lines for the profile and the user."""
MAGIC: Final = "packproof-baseline"
_REQUIRED: Final = (MAGIC, "operations", "formats", "limits")
_HEAD: Final = (*_REQUIRED, "profile", "user")
_END: Final = "\U0010ffff"
_LARGEST: Final = 8 * 2**20
_IDS_A_LINE: Final = 6
_WAY: Final = r"[A-Z]+-\d+ [a-z]+(=\w+)? in [a-z.]+"
_WAYS: Final = rf"{_WAY}(, {_WAY})*"
_OUTCOME: Final = re.compile(rf"skip( .*)?|(fail|warn) {_WAYS}(; warn {_WAYS})?( under --full)?")
_HEADING: Final = (
    "# Packproof's known failures, warnings and skips. Rewrite it with --update-baseline.",
    "# A comment on a line of its own is always kept. One after an entry goes when the entry does.",
)


@dataclass
class Baseline:
    values: dict[str, str] = field(default_factory=lambda: {MAGIC: VERSION})
    """By case id, or by the first word of a line of the head: the rest of the line without its comment."""
    comments: dict[str, str] = field(default_factory=dict)
    """Those that follow an entry, from their #."""
    typed: dict[str, str] = field(default_factory=dict)
    """The lines that hold one entry and have not changed."""
    notes: dict[str, list[str]] = field(default_factory=lambda: {MAGIC: list(_HEADING)})
    """Comments and blank lines, by the key that they stood above. They keep its place if it goes."""

    @property
    def case_ids(self) -> list[str]:
        return [key for key in self.values if key not in _HEAD]

    @property
    def has_warnings(self) -> bool:
        return self.values[MAGIC] != "1"

    def comment(self, key: str) -> str:
        return self.comments.get(key, "")[1:].strip()

    def set(self, key: str, value: str | None) -> None:
        if value != self.values.get(key):
            self.typed.pop(key, None)
        if value is None:
            self.values.pop(key, None)
            self.comments.pop(key, None)
        else:
            self.values[key] = value

    def to_text(self) -> str:
        rows = {key: list(notes) for key, notes in self.notes.items()}
        for keys in self._lines():
            key, names = keys[0], ",".join(each.rpartition(".")[2] for each in keys)
            start = f"{key.rpartition('.')[0]}.{{{names}}}" if keys[1:] else key
            line = f"{start:<{0 if key in _HEAD else 44}} {self.values[key]}  {self.comments.get(key, '')}"
            rows.setdefault(key, []).append(line.rstrip() if keys[1:] else self.typed.get(key, line.rstrip()))
        order = (*_HEAD, *sorted(rows.keys() - set(_HEAD)))
        return "".join(f"{row}\n" for key in order for row in rows.get(key, ()))

    def _lines(self) -> Iterator[list[str]]:
        """Neighbouring cases share a line if they warn or are skipped alike. A failure has its own."""

        def likeness(key: str) -> tuple[str, ...]:
            value = self.values[key]
            is_alone = (
                key in _HEAD or value.startswith("fail") or self.notes.get(key) or not self.has_warnings
            )
            return (key,) if is_alone else (key.rpartition(".")[0], value, self.comments.get(key, ""))

        for _, alike in groupby(sorted(sorted(self.values), key=likeness), likeness):
            keys = list(alike)
            yield from (keys[start : start + _IDS_A_LINE] for start in range(0, len(keys), _IDS_A_LINE))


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
    baseline = Baseline({}, {}, {}, {})
    notes: list[str] = []
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        words = line.partition("#")[0].split()
        if not words:
            notes.append(line)
            continue
        group, value = re.fullmatch(r"(.*\.)\{(.+)\}", words[0]), " ".join(words[1:])
        for key in [group[1] + name for name in group[2].split(",")] if group else words[:1]:
            if problem := _problem(baseline, key, value):
                raise UsageError(f"{path}, line {number}: {problem}: {shortened(line.strip())}")
            baseline.values[key], baseline.notes[key], notes = value, notes, []
            baseline.comments[key] = "".join(line.partition("#")[1:]).rstrip()
            baseline.typed |= {} if group else {key: line}
    baseline.notes[_END] = notes
    if missing := [key for key in _REQUIRED if key not in baseline.values]:
        raise UsageError(f"{path} has no '{missing[0]}' line; restore it, or delete the file and record anew")
    return baseline


def _problem(baseline: Baseline, key: str, value: str) -> str | None:
    if key.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "a merge conflict is not resolved"
    if key in baseline.values:
        return f"{key} is listed twice"
    if not baseline.values:
        if key != MAGIC:
            return f"a baseline starts with '{MAGIC} {VERSION}'"
        return None if value in ("1", VERSION) else f"this Packproof reads only versions 1 to {VERSION}"
    if key in _HEAD or _OUTCOME.fullmatch(value):
        return None
    return "expected a case id, then 'skip', or 'fail' or 'warn' and how (a comment starts with #)"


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
