"""The suite as pytest items. Nothing here is loaded unless a test module asks for it:

pytest_plugins = ["packproof.plugin"]
from packproof.plugin import Suite

test_unpacker = Suite(extractor="unzip -q {input} -d {output}", formats=["zip"])

PYTEST_DONT_REWRITE
"""

import warnings
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from ..case import Case, all_cases
from ..errors import UsageError
from ..reports.terminal import failure_lines
from ..runner.session import Session
from ..settings import Settings

RESULT_PROPERTY = "packproof"


class Suite(Settings):
    """Bind one to a name in a test module, and each case becomes a test under that name."""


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

    def collect(self) -> Iterator["CaseItem"]:
        for case in all_cases().values():
            if not self.settings.formats or case.format in self.settings.formats:
                yield CaseItem.from_parent(self, name=case.id, case=case)

    def setup(self) -> None:
        try:
            self.run = Session(self.settings)
            self.run.probe()
        except UsageError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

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
            result = self.parent.run.run(self.case)
        except UsageError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self.user_properties.append((RESULT_PROPERTY, asdict(result)))
        if result.verdict == "skip":
            pytest.skip(result.detail)
        if result.verdict == "fail":
            pytest.fail("\n".join(failure_lines(result)), pytrace=False)
        if result.verdict == "warn":
            warnings.warn(f"{result.requirement}: {failure_lines(result)[0]}", ShouldWarning, stacklevel=1)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
