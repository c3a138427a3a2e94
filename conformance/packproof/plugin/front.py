"""Runs the suite through pytest, deaf to the pytest settings of the user's folder and environment."""

import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from ..case import all_cases
from ..errors import UsageError
from ..result import CaseResult
from ..settings import Settings
from . import RESULT_PROPERTY

Progress = Callable[[int, int], None]
"""Takes how many cases are done, and of how many."""


class _Collector:
    def __init__(self, progress: Progress) -> None:
        self.results: list[CaseResult] = []
        self.errors: list[str] = []
        self._total = 0
        self._progress = progress

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._total = len(session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._total = len(ids)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        fields = dict(report.user_properties).get(RESULT_PROPERTY)
        if report.when == "call" and isinstance(fields, str):
            self.results.append(CaseResult(**json.loads(fields)))
            self._progress(len(self.results), self._total)
        elif report.failed:
            self.errors.append(f"{report.nodeid.rpartition('::')[2]}: {report.longreprtext}")


def run_suite(settings: Settings, keyword: str, workers: int, progress: Progress) -> list[CaseResult]:
    """A `keyword` that is a whole case id selects that case alone."""
    module = Path(__file__).with_name("_.py")
    arguments = ["-c", os.devnull, f"--rootdir={module.parent}", "--noconftest", "--import-mode=importlib"]
    arguments += [
        "--assert=plain",
        "--capture=no",
        "--tb=short",
        "-q",
        "-p",
        "no:cacheprovider",
        "-p",
        __package__,
    ]
    if keyword in all_cases():
        if settings.formats and all_cases()[keyword].format not in settings.formats:
            return []
        arguments.append(f"{module}::_::{keyword}")
    else:
        arguments += [str(module), f"-k={keyword}"]
    if workers > 1:
        arguments += ["-p", "xdist.plugin", f"-n{workers}"]
    collector, output = _Collector(progress), io.StringIO()
    with _environment(settings), redirect_stdout(output), redirect_stderr(output):
        status = pytest.main(arguments, plugins=[collector])
    if status == pytest.ExitCode.INTERRUPTED and "KeyboardInterrupt" in output.getvalue():
        raise KeyboardInterrupt
    if collector.errors:
        raise UsageError(f"the run broke down at {collector.errors[0]}")
    if status in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        raise UsageError(output.getvalue().strip().rpartition("ERROR: ")[2])
    return sorted(collector.results, key=lambda result: result.id)


@contextmanager
def _environment(settings: Settings) -> Iterator[None]:
    saved = dict(os.environ)
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(name, None)
    os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PACKPROOF_SETTINGS=settings.to_json())
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)
