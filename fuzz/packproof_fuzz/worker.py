"""One search, in a process of its own. It notes suspects and goes on; the supervisor does the rest."""

import hashlib
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Final

from . import engines, literals
from .shared_progress import SharedProgress

if TYPE_CHECKING:
    from packproof_corpus.finding import SavedFinding

_MOST_SUSPECTS: Final = 100
_SHARE_FOR_OLD_INPUTS: Final = 1 / 3
# The supervisor watches time and memory, whichever the engine. To atheris a time-out of 0 is one second.
_FLAGS: Final = ("-timeout=1000000", "-rss_limit_mb=0", "-handle_xfsz=0", "-verbosity=0")

Examine = Callable[[bytes, bool], tuple[str, list["SavedFinding"]]]
"""Takes an input, and whether a third party is to see it."""


@dataclass(frozen=True)
class Job:
    target: str
    settings: str
    ops: list[str]
    """Empty for the reference."""
    formats: list[str]
    engine: str
    raw: bool
    seconds: float
    corpus: str
    seeds: str
    dictionary: str
    folder: str
    """Holds the slate and the suspects."""
    fatal: list[str]
    """The SHA-1 of each input that has ended a worker already."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))


class _Search:
    def __init__(self, job: Job, examine: Examine, parent: int) -> None:
        self._job, self._examine = job, examine
        self._shared = SharedProgress(Path(job.folder, "slate"))
        self._parent = parent
        self._seen: set[str] = set()
        self._old_inputs = len(os.listdir(job.seeds)) + len(os.listdir(job.corpus))
        self._old_until = time.monotonic() + job.seconds * _SHARE_FOR_OLD_INPUTS

    def test(self, data: bytes) -> str:
        # A supervisor that was killed outright can ask nothing.
        if self._shared.is_asked_to_stop or os.getppid() != self._parent:
            os._exit(0)  # libFuzzer takes any other way out for a crash.
        if self._job.fatal and hashlib.sha1(data).hexdigest() in self._job.fatal:
            return ""
        self._shared.begin(data)
        # A slow implementation must not spend the whole run on the corpus that it starts from.
        self._old_inputs -= 1
        taken, findings = self._examine(data, self._old_inputs < 0 or time.monotonic() < self._old_until)
        for found in findings:
            if found.signature not in self._seen and len(self._seen) < _MOST_SUSPECTS:
                self._seen.add(found.signature)
                staged = Path(self._job.folder, "staged")
                staged.write_bytes(data)
                staged.rename(staged.with_name(f"{len(self._seen):03}_{time.process_time():.2f}.suspect"))
        return taken


def _examiner(job: Job) -> tuple[Examine, list[bytes]]:
    """And the words that the implementation looks for, if it is Python."""

    def instrumenting(*packages: str) -> AbstractContextManager[None]:
        return engines.instrumenting(*packages) if job.engine == engines.ATHERIS else nullcontext()

    from packproof.adapters import host
    from packproof.runner.settings import Settings

    settings = Settings.from_json(job.settings)
    loaded = set(sys.modules)
    with instrumenting():  # First, so that the libraries which it shares with the fuzzer are instrumented.
        implementation = host.load(settings.python) if settings.python else None
    words = literals.in_modules(name for name in sys.modules.keys() - loaded if "atheris" not in name)
    with instrumenting("packproof_reference"):
        from packproof.runner.observer import Observer

        from . import examiners, inprocess, mutators  # noqa: F401
        from .oracles import invariants

    invariants.remember_keys()

    def examine_reference(data: bytes, _: bool) -> tuple[str, list["SavedFinding"]]:
        try:
            return invariants.check(job.target, data), []
        except Exception as error:
            return "", [
                examiners.described(examiners.own_request(job.target, data), *examiners.escaped(error))
            ]

    if not job.ops:
        return examine_reference, words
    if implementation is None:
        examiner = examiners.Examiner(Observer(settings), job.formats)
    else:
        _limit_file_size(settings.disk_budget * 2**20)
        examiner = examiners.Examiner(inprocess.observer(settings, implementation), job.formats)
        if job.engine == engines.ATHERIS:
            engines.instrument_from_now_on()
    return lambda data, send: examiner.examine(job.target, data, job.ops if send else ()), words


def _limit_file_size(most: int) -> None:
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))


def main(job: Job) -> None:
    parent = os.getppid()
    examine, words = _examiner(job)
    test = _Search(job, examine, parent).test
    if job.engine == engines.HYPOTHESIS:
        engines.run_hypothesis(
            job.target, test, Path(job.corpus), Path(job.seeds), raw=job.raw, literals=words
        )
    else:
        flags = [*_FLAGS, f"-dict={job.dictionary}", f"-artifact_prefix={job.folder}/"]
        engines.run_atheris(
            job.target, test, ["worker", *flags, job.corpus, job.seeds], raw=job.raw, literals=words
        )


if __name__ == "__main__":
    main(Job(**json.loads(Path(sys.argv[1]).read_bytes())))
