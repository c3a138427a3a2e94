"""The suite as pytest items. Nothing here is loaded unless a test module asks for it:

pytest_plugins = ["packproof.plugin"]
from packproof.plugin import Suite

test_unpacker = Suite(extractor="unzip -q {input} -d {output}", formats=["zip"])

PYTEST_DONT_REWRITE
"""

import json
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import pytest

from .. import baseline, config
from ..case import Case
from ..errors import UsageError
from ..regressions import cases_for
from ..reports.facts import failure_lines
from ..runner.session import Session
from ..settings import Settings
from ..text import printable
from .outcome import run_case

RESULT_PROPERTY = "packproof"


class Suite(Settings):
    """Bind one to a name in a test module, and each case becomes a test under that name."""

    @classmethod
    def configured(cls, path: str | Path | None = None, **given: Any) -> Self:
        """What `packproof check` would read from this folder or from `path`, and then `given`."""
        found = Path(path) if path else config.find()
        if found is None:
            raise UsageError(f"{Path.cwd()} has no packproof.toml, and no [tool.packproof] in pyproject.toml")
        return cls(**config.merged(config.read(found), given))


class ShouldWarning(UserWarning):
    """A case that cites a SHOULD did not pass."""


def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: object
) -> "SuiteCollector | None":
    return SuiteCollector.from_parent(collector, name=name, settings=obj) if isinstance(obj, Suite) else None


class SuiteCollector(pytest.Collector):
    def __init__(self, *, settings: Settings, **node: Any) -> None:
        super().__init__(**node)
        self.settings = settings
        self.run: Session | None = None
        self.gate: baseline.Gate | None = None

    def collect(self) -> Iterator[pytest.Item]:
        if self.settings.baseline is not None:
            yield BaselineItem.from_parent(self, name="baseline")
        for case in cases_for(self.settings).values():
            if not self.settings.formats or case.format in self.settings.formats:
                yield CaseItem.from_parent(self, name=case.id, case=case)

    def setup(self) -> None:
        try:
            self.run = Session(self.settings)
            self.run.probe()
            if self.settings.baseline is not None:
                recorded = baseline.load(Path(self.settings.baseline))
                self.gate = baseline.Gate(recorded, self.run.hello, self.settings, cases_for(self.settings))
        except UsageError as error:
            raise _failed(str(error)) from None

    def teardown(self) -> None:
        if self.run:
            self.run.close()
            self.run = None


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.case = case
        self.extra_keyword_matches.add(case.requirement.id)

    def runtest(self) -> None:
        assert isinstance(self.parent, SuiteCollector) and self.parent.run
        try:
            result = run_case(self.parent.run, self.case)
        except UsageError as error:
            raise _failed(str(error)) from None
        result, change = self.parent.gate.check(result) if self.parent.gate else (result, None)
        # As JSON, because xdist cannot carry the lone surrogates that a file's name may hold.
        self.user_properties.append((RESULT_PROPERTY, json.dumps(asdict(result))))
        if change:
            raise _departure([change], failure_lines(result) if result.kind else [])
        if result.verdict == "known":
            pytest.xfail(failure_lines(result)[0])
        if result.verdict == "skip":
            pytest.skip(printable(result.detail))
        if result.verdict == "fail":
            pytest.fail("\n".join(failure_lines(result)), pytrace=False)
        if result.verdict == "warn":
            warnings.warn(f"{result.requirement}: {failure_lines(result)[0]}", ShouldWarning, stacklevel=1)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class BaselineItem(pytest.Item):
    """Checks what no case can: that each entry still exists, and that the same is declared."""

    def runtest(self) -> None:
        assert isinstance(self.parent, SuiteCollector) and self.parent.gate
        if changes := self.parent.gate.overall(narrowed=False):
            raise _departure(changes, [])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _departure(changes: list[baseline.Change], details: list[str]) -> BaseException:
    lines = [f"{change.title}: {change.id} ({change.difference})" for change in changes]
    advice = "To record this, run packproof check --update-baseline with the same settings."
    return _failed("\n".join([*lines, *details, advice]))


def _failed(message: str) -> BaseException:
    return pytest.fail.Exception(printable(message, keep="\n"), pytrace=False)
