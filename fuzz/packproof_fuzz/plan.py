"""What a run will fuzz: each target for which the implementation opens the plainest file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packproof.errors import UsageError
from packproof.runner.drivers.sandbox import is_third_party
from packproof.runner.observer import Observer
from packproof.runner.settings import Settings

from . import engines, seeds
from .examiners import Examiner
from .oracles.requests import requests
from .targets import TARGETS


@dataclass
class Plan:
    settings: Settings
    out: Path
    seconds: float
    jobs: int = 1
    engine: str = engines.ATHERIS
    raw: bool = False
    by_cpu: bool = False
    """Count the workers' CPU time against `seconds`, for figures that a busy machine does not change."""
    ignore_config: bool = False
    """Whether a replay command, which spells out every setting, must keep a settings file out."""
    name: str = "Packproof reference"
    ops: dict[str, list[str]] = field(default_factory=dict)
    """For each target, what a third party is asked."""
    formats: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def choose(self, target: str | None) -> None:
        chosen = self.settings.formats
        names = [
            name
            for name in ([target] if target else TARGETS)
            if not chosen or set(chosen) & set(TARGETS[name].formats)
        ]
        if is_third_party(self.settings):
            self._probe(names)
        else:  # The reference reads every format, so these two would stray outside those chosen.
            self.ops = {name: [] for name in names if target or not chosen or len(TARGETS[name].formats) == 1}
        if not self.ops:
            reason = "".join(f"\n  {notice}" for notice in self.notices)
            raise UsageError(
                f"nothing to fuzz: {self.name} reads nothing for {target or 'any target'}{reason}"
            )

    def _probe(self, names: Sequence[str]) -> None:
        observer = Observer(self.settings)
        try:
            hello = observer.hello
            self.name = f"{hello.name} {hello.version}".strip()
            declared = sorted(hello.formats & set(self.settings.formats or hello.formats))
            examiner, opened = Examiner(observer, declared), set()
            for name in names:
                ops = [op for op in TARGETS[name].ops if op in hello.ops]
                formats = [each for each in TARGETS[name].formats if each in declared]
                pairs = [
                    (op, each) for op in ops for each in formats if self._opens(examiner, name, op, each)
                ]
                if pairs:
                    self.ops[name] = list(dict.fromkeys(op for op, _ in pairs))
                    opened |= {format for _, format in pairs}
            # What OpenPGP may hold follows from what is declared, so an untried format stays in.
            tried = {
                format
                for name in names
                if set(TARGETS[name].ops) & hello.ops
                for format in TARGETS[name].formats
            }
            self.formats = [format for format in declared if format in opened or format not in tried]
        finally:
            observer.close()

    def _opens(self, examiner: Examiner, target: str, op: str, format: str) -> bool:
        context = examiner.context
        data = seeds.plainest(
            format, zip_inside="zip" in context.formats and "tar.gz" not in context.formats, whole=True
        )
        for request in requests(target, data, [op], context)[1]:
            found = examiner.ask(request, calibrate=True)
            # A crash on the plainest file would come back for every input, and hide all else.
            if found:
                self.notices.append(
                    f"{op} fails on the plainest {format} file, so is sent no other: {found.detail}"
                )
                return False
        return True
