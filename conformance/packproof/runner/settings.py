"""Everything that shapes a run, as plain values that can cross to another process."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from packproof.errors import UsageError
from packproof.model.formats import FORMATS
from packproof.model.protocol import PUBLISHED_LIMITS

from .third_party import THIRD_PARTIES

Command = str | Sequence[str]
IMPLEMENTATIONS = ("extractor", "adapter", "python", "with_")
"""The fields of which at most one is set."""


@dataclass(frozen=True)
class Settings:
    extractor: Command | None = None
    adapter: Command | None = None
    python: str | None = None
    with_: str | None = None
    formats: Sequence[str] = ()
    ok_exit: Sequence[int] = ()
    refuse_exit: Sequence[int] = ()
    limits: Mapping[str, int] = field(default_factory=dict)
    strict: bool = False
    full: bool = False
    timeout: float = 20
    memory_budget: int = 256
    """In MiB, as is the next."""
    disk_budget: int = 64
    sandbox: bool = False
    allow_write: Sequence[str] = ()
    baseline: str | None = None
    regressions: str | None = None
    disposable: bool = False
    """Fuzz inputs may be sent with no sandbox."""

    def __post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in IMPLEMENTATIONS) > 1:
            raise UsageError("name one implementation: an extractor, an adapter, a Python object or --with")
        if self.with_ is not None and self.with_ not in THIRD_PARTIES:
            raise UsageError(f"{self.with_!r} is not bundled; choose from {', '.join(THIRD_PARTIES)}")
        if unknown := [name for name in self.formats if name not in FORMATS]:
            raise UsageError(f"{unknown[0]!r} is not a format; choose from {','.join(FORMATS)}")
        if unknown := [name for name in self.limits if name not in PUBLISHED_LIMITS]:
            raise UsageError(f"{unknown[0]!r} is not a limit; choose from {','.join(PUBLISHED_LIMITS)}")
        if self.extractor is None and (self.ok_exit or self.refuse_exit or self.limits):
            raise UsageError("--ok-exit, --refuse-exit and --limits describe an --extractor")
        if not all(
            number > 0
            for number in (self.timeout, self.memory_budget, self.disk_budget, *self.limits.values())
        ):
            raise UsageError("the time-out, the budgets and the limits must be above zero")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        return cls(**json.loads(text))
