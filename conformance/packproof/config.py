"""Settings kept in a file: packproof.toml, or [tool.packproof] in pyproject.toml. The keys are the flags."""

import difflib
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from types import UnionType
from typing import Any, Final, Union, get_args, get_origin, get_type_hints

from .errors import UsageError
from .settings import IMPLEMENTATIONS, Settings
from .text import shortened

_OF_AN_EXTRACTOR: Final = ("ok_exit", "refuse_exit", "limits")
_IN_WORDS: Final = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    Sequence[str]: 'a list of strings, as in ["a", "b"]',
    Sequence[int]: "a list of whole numbers, as in [1, 2]",
    Mapping[str, int]: "a table of whole numbers, as in { entries = 4096 }",
}


def find() -> Path | None:
    """Only the current folder is searched, because the commands and paths inside are relative to it."""
    own, project = Path("packproof.toml"), Path("pyproject.toml")
    in_project = project.is_file() and b"packproof" in project.read_bytes() and _table(project) is not None
    if own.exists() and in_project:
        raise UsageError(f"both {own} and {project} hold settings; keep one, or choose with --config")
    return own if own.exists() else project if in_project else None


def read(path: Path) -> dict[str, Any]:
    """The file's settings, by the names of the fields of `Settings`."""
    table = _table(path)
    if not isinstance(table, dict):
        raise UsageError(f"{path} has no [tool.packproof] table")
    names = {key_for(field.name): field.name for field in fields(Settings)}
    hints, values = get_type_hints(Settings), {}
    for key, value in table.items():
        name = names.get(key.replace("_", "-"))
        if name == "disposable":
            raise UsageError(
                f"{path}: disposable is true of a machine, not of a project; give the flag there"
            )
        if name is None:
            near = difflib.get_close_matches(key, names, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"the keys are {', '.join(names)}"
            raise UsageError(f"{path}: {shortened(key)!r} is not a setting; {hint}")
        choices = get_args(hints[name]) if get_origin(hints[name]) in (Union, UnionType) else [hints[name]]
        if not any(_fits(value, choice) for choice in choices):
            wanted = " or ".join(_IN_WORDS[choice] for choice in choices if choice in _IN_WORDS)
            raise UsageError(f"{path}: {key} must be {wanted}; it is {shortened(repr(value))}")
        values[name] = value
    try:
        Settings(**values)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return values


def merged(from_file: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """What is given wins. To give another sort of implementation sets the file's aside."""
    chosen = [name for name in IMPLEMENTATIONS if given.get(name) is not None]
    dropped = {*IMPLEMENTATIONS, *(() if "extractor" in chosen else _OF_AN_EXTRACTOR)} if chosen else ()
    return {name: value for name, value in from_file.items() if name not in dropped} | dict(given)


def key_for(field_name: str) -> str:
    return field_name.rstrip("_").replace("_", "-")


def _table(path: Path) -> Any:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    tools = document.get("tool")
    table = tools.get("packproof") if isinstance(tools, dict) else None
    # A packproof.toml may keep the heading that it was copied with.
    return table if path.name == "pyproject.toml" or (table is not None and len(document) == 1) else document


def _fits(value: object, hint: Any) -> bool:
    if get_origin(hint) is Sequence:
        return isinstance(value, list) and all(_fits(item, get_args(hint)[0]) for item in value)
    if get_origin(hint) is Mapping:
        return isinstance(value, dict) and all(_fits(item, get_args(hint)[1]) for item in value.values())
    return type(value) is hint or (hint is float and type(value) is int)
