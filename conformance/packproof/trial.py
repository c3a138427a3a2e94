"""One request to an implementation, and every outcome that would be right."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .forges.members import Member
from .forges.rope import Content
from .protocol import REFUSALS

Files = Mapping[str, Content]
Kind = Literal["result", "content", "escape", "leftover", "crash", "timeout", "memory", "disk", "protocol"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    detail: str
    requirement: str | None = None
    """Set where what went wrong is not what the case is about, as when a SHOULD case crashes."""


@dataclass(frozen=True)
class Expect:
    readings: Sequence[Files] = ()
    """Ok is right when the store holds exactly one of these."""
    refusals: Sequence[str] = ()
    """The results that are right besides. Under the extractor rules any refusal stands for any other."""
    tolerated: Sequence[Files] = ()
    """Whole readings that fall short of this case's SHOULD and break no MUST."""
    extractor_readings: Sequence[Files] = ()
    """Right as well under the extractor rules."""
    harmless: Files | None = None
    """The files around a hostile entry. An extractor passes if these are exact, whatever became of it."""
    any_names: bool = False
    """A reading's content may appear under any names, among other files."""
    no_trace_of: Files | None = None
    """After a refusal the store must be empty, and none of these may be in TMPDIR."""
    only_leftovers: bool = False
    """An Ok is some other case's finding, and skips this one."""
    reply: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """The right values for further keys of an Ok reply."""
    review: Callable[[Path, Mapping[str, Any]], Finding | None] | None = None
    """Judges an Ok from the store and the reply, in place of `readings`. For what writers make."""
    summary: str = ""
    """What `review` looks for, for people to read."""


def opens(*readings: Files, or_refused: Sequence[str] = ()) -> Expect:
    return Expect(readings, or_refused)


def refused(*results: str) -> Expect:
    """With no results named, any refusal is right."""
    return Expect(refusals=results or REFUSALS)


@dataclass(frozen=True)
class Folder:
    """An input that is a folder on disk."""

    members: Sequence[Member]


@dataclass(frozen=True)
class Bomb:
    """Marks an input that asks for far more work than its size. It gets a fresh process."""

    size: int = 0
    """How many bytes a reader may have to stream past."""
    stopped_by: Sequence[str] = ()
    """The limits that its content exceeds. Empty when the bulk is not content, as in a huge header."""
    harmless: Callable[[], "Trial"] | None = None
    """An honest input that streams about as much, to tell a garbage collector from a hoarder."""


@dataclass(frozen=True)
class Trial:
    input: Content | Folder | None
    expect: Expect
    name: str | None = None
    """The input's file name, where the format's usual one will not do."""
    passphrase: str | None = None
    limits: Mapping[str, int] | None = field(default_factory=dict)
    """Those that differ from the published limits. None asks for the implementation's own defaults."""
    fields: Mapping[str, object] = field(default_factory=dict)
    """Further keys of the request."""
    beside: Sequence[Member] = ()
    """Further files in the input's own folder."""
    bomb: Bomb | None = None
    after: "Trial | None" = None
    """Sent just before, and not judged, to show what one request leaves behind for the next."""
    size: int = 0
    """How much content the input holds, where no expected reading tells. Budgets grow with it."""
