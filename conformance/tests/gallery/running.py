"""Puts exhibits to the suite."""

from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from packproof.case import all_cases
from packproof.runner.session import Session
from packproof.settings import Settings

from .sound import exporter, gamemaker, reader

SOUND = (
    *(reader.Extractor, reader.Reader, reader.Peeker, exporter.Exporter),
    *(gamemaker.Installer, gamemaker.Reading, gamemaker.Writing),
)


@contextmanager
def session_for(exhibit=None, **settings):
    python = exhibit and f"{exhibit.__module__}:{exhibit.__name__}"
    with (
        chdir(Path(__file__).parent.parent),
        TemporaryDirectory() as saved,
        Session(Settings(python=python, **settings)) as session,
    ):
        session.saved_inputs = Path(saved)
        yield session


def citing(requirement):
    return [case for case in all_cases().values() if case.requirement.id == requirement]


class Catcher(ExitStack):
    """A failure counts only if the implementation that a flaw was put into passes the same case."""

    def __init__(self, timeout):
        super().__init__()
        self._settings = {"strict": True, "timeout": timeout}
        self._controls = {}

    def first_catch(self, flaw, cases, *, under_any_requirement=False):
        with session_for(flaw, **self._settings) as session:
            for case in cases:
                result = session.run(case)
                is_relevant = under_any_requirement or result.requirement == flaw.requirement
                if result.verdict == "fail" and is_relevant and self._is_due_to(flaw, case):
                    return result
        return None

    def _is_due_to(self, flaw, case):
        sound = next(base for base in flaw.__mro__ if base in SOUND)
        if sound not in self._controls:
            self._controls[sound] = self.enter_context(session_for(sound, strict=True))
        return self._controls[sound].run(case).verdict == "pass"
