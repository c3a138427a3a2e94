"""A saved finding: a folder with `finding.json`, the input under its usual name, and `log.txt`.

It states what was owed for the input, so replaying it needs neither the fuzzer nor the reference.
"""

import base64
import json
import re
import tempfile
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Final, TypeVar, get_args, get_origin

VERSION: Final = 1
DESCRIPTION: Final = "finding.json"
LOG: Final = "log.txt"
ANY, OK, REFUSAL = RESULTS = ("any", "ok", "refusal")

_Record = TypeVar("_Record", "Expected", "SavedFinding")


class FindingError(ValueError):
    """The message names the file, and what is wrong with it."""


@dataclass(frozen=True)
class Expected:
    """Always owed besides: no escape, crash or hang, and no stated limit passed."""

    requirement: str = "SAFE-3"
    """The rule that decides the rest."""
    result: str = ANY
    """With `ok`, the store must hold exactly `files`."""
    files: dict[str, bytes] = field(default_factory=dict)
    owed: list[str] = field(default_factory=list)
    """Names that an Ok must deliver."""
    whole: list[str] = field(default_factory=list)
    """Names that, if delivered, must hold the content of one of `files`."""
    damaged: list[str] = field(default_factory=list)
    """Names that an Ok must not deliver."""
    reply: dict[str, Any] = field(default_factory=dict)
    """Keys of an Ok reply, or for a writer, of the request."""
    costly: bool = False
    """The input may be a bomb, which only an implementation that states limits must stop."""


@dataclass(frozen=True)
class SavedFinding:
    target: str
    op: str
    """Empty for a finding about the reference that only its harness shows."""
    format: str
    input_name: str
    data: bytes
    passphrase: str | None
    limits: dict[str, int]
    expected: Expected
    kind: str = ""
    requirement: str = ""
    detail: str = ""
    log: str = ""
    implementation: str = ""
    signature: str = ""
    """Equal for two findings that look like one fault."""
    replay: str = ""


def save(finding: SavedFinding, folder: Path) -> None:
    """The folder appears whole or not at all."""
    described = {"version": VERSION, **asdict(finding)}
    del described["data"], described["log"]
    files = finding.expected.files
    described["expected"]["files"] = {name: base64.b64encode(files[name]).decode() for name in files}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        staged = Path(scratch, folder.name)
        staged.mkdir()
        (staged / finding.input_name).write_bytes(finding.data)
        (staged / LOG).write_text(finding.log, encoding="utf-8", errors="backslashreplace")
        (staged / DESCRIPTION).write_text(json.dumps(described, indent=2) + "\n", encoding="utf-8")
        staged.rename(folder)


def load(folder: Path) -> SavedFinding:
    try:
        described = json.loads((folder / DESCRIPTION).read_bytes())
        if not isinstance(described, dict) or described.get("version") != VERSION:
            raise ValueError(f"it is not a finding of version {VERSION}")
        expected = dict(described["expected"])
        files = dict(expected.get("files", {}))
        expected["files"] = {name: base64.b64decode(files[name], validate=True) for name in files}
        if expected.get("result", ANY) not in RESULTS:
            raise ValueError(f"result must be one of {', '.join(RESULTS)}")
        name = described["input_name"]
        if Path(name).name != name or name in ("", ".."):
            raise ValueError("input_name must be a file beside it")
        log = (folder / LOG).read_text(encoding="utf-8", errors="replace") if (folder / LOG).exists() else ""
        loaded = {"expected": _checked(Expected, expected), "data": (folder / name).read_bytes(), "log": log}
        finding = _checked(SavedFinding, described | loaded)
        if not all(limit > 0 for limit in finding.limits.values()):
            raise ValueError("limits must be above zero")
        if finding.op.endswith(".write"):
            _check_request(finding)
        return finding
    except KeyError as error:
        raise FindingError(f"{folder / DESCRIPTION}: {error} is missing") from None
    except OSError as error:
        raise FindingError(f"{error.filename}: {error.strerror}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise FindingError(f"{folder / DESCRIPTION}: {error}") from None


def load_all(root: Path) -> dict[str, SavedFinding]:
    """Every finding in or under `root`, by its folder's name. Hidden folders are passed over."""
    found: dict[str, SavedFinding] = {}
    for path in sorted(root.rglob(DESCRIPTION)):
        name = path.parent.resolve().name
        if not any(part.startswith(".") for part in path.relative_to(root).parts):
            if name in found:
                raise FindingError(f"{path}: another finding's folder is called {name} too")
            found[name] = load(path.parent)
    return found


def _check_request(finding: SavedFinding) -> None:
    """A writer's payloads are laid on disk under these names, outside any sandbox."""
    for name in finding.expected.files:
        if not re.fullmatch(r"help|[0-9]{1,9}", name):
            raise ValueError(f"{name!r} is not a payload's name")
    if finding.op != "dat.write" and not isinstance(finding.expected.reply.get("package"), dict):
        raise ValueError(f"{finding.op} needs a package")


def _checked(record: type[_Record], values: dict[str, Any]) -> _Record:
    """Unknown keys are ignored."""
    known = {each.name: each.type for each in fields(record) if each.name in values}
    for name, hint in known.items():
        if not _fits(values[name], hint):
            raise ValueError(f"{name} has the wrong type")
    return record(**{name: values[name] for name in known})


def _fits(value: Any, hint: Any) -> bool:
    container = get_origin(hint)
    if container not in (dict, list):
        return hint is Any or isinstance(value, hint)
    items = value.values() if isinstance(value, dict) else value
    return type(value) is container and all(_fits(item, get_args(hint)[-1]) for item in items)
