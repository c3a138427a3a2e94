"""Keeps a run going: shares the time among the targets, and restarts a worker that dies, hangs or swells."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import psutil

from packproof import trees
from packproof.errors import UsageError
from packproof.runner.drivers.process import describe_exit, kill_tree, tree
from packproof.runner.drivers.sandbox import bubblewrap

from . import seeds
from .plan import Plan
from .shared_progress import SharedProgress
from .triage import Found, Suspect, Triage
from .worker import Job

_POLL_SECONDS: Final = 0.05
_START_SECONDS: Final = 300
_WORKER_MIB: Final = 512
"""What a worker may hold besides the implementation's ceiling, which is three times its budget."""


@dataclass
class Tally:
    """One target's share of the run so far."""

    executions: int = 0
    cpu_seconds: float = 0
    restarts: int = 0
    fatal: list[str] = field(default_factory=list)


class _Worker:
    def __init__(self, plan: Plan, target: str, seconds: float, tally: Tally, scratch: Path) -> None:
        self.target, self.seconds, self._plan, self._tally = target, seconds, plan, tally
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.shared = SharedProgress(self.folder / "slate")
        corpus, settings = (plan.out / "corpus" / target).absolute(), plan.settings
        corpus.mkdir(parents=True, exist_ok=True)
        job = Job(
            target=target,
            settings=settings.to_json(),
            ops=plan.ops[target],
            formats=plan.formats,
            engine=plan.engine,
            raw=plan.raw,
            seconds=seconds,
            corpus=str(corpus),
            seeds=str(scratch / f"{target}.seeds"),
            dictionary=str(scratch / f"{target}.dict"),
            folder=str(self.folder),
            fatal=tally.fatal,
        )
        (self.folder / "job").write_text(job.to_json(), encoding="utf-8")
        self._is_in_process = settings.python is not None or not job.ops
        is_enclosed = settings.python is not None and settings.sandbox
        wrapper = bubblewrap([self.folder, corpus, *settings.allow_write]) if is_enclosed else []
        environment = {name: value for name, value in os.environ.items() if name != "PACKPROOF_PASSPHRASE"}
        # The sandbox's own /dev/shm is faster than a disk, and goes when the worker does.
        environment |= {"TMPDIR": "/dev/shm" if is_enclosed else str(self.folder), "LC_ALL": "C.UTF-8"}
        environment["HYPOTHESIS_STORAGE_DIRECTORY"] = str(self.folder)
        with (self.folder / "log").open("ab") as log:
            self.child = subprocess.Popen(
                [*wrapper, sys.executable, "-P", "-m", "packproof_fuzz.worker", str(self.folder / "job")],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        self._began = self._moved = time.monotonic()
        self._executions, self._cpu, self._earlier_cpu = 0, 0.0, tally.cpu_seconds

    @property
    def used(self) -> float:
        """Wall time counts from the first input, and CPU time from the start."""
        return self._cpu if self._plan.by_cpu else time.monotonic() - self._began if self._executions else 0

    def poll(self) -> str | None:
        """None while it runs, "" once it has stopped as asked, and otherwise what ended it."""
        status, now = self.child.poll(), time.monotonic()
        executions, cpu = self.shared.progress()
        if executions != self._executions:
            self._began, self._moved = self._began if self._executions else now, now
            self._tally.executions += executions - self._executions
            self._tally.cpu_seconds += cpu - self._cpu
            self._executions, self._cpu = executions, cpu
        if status is not None:
            return "" if status == 0 and self.shared.is_asked_to_stop else describe_exit(status)
        if self.used >= self.seconds:
            self.shared.ask_to_stop()
        timeout = self._plan.settings.timeout
        # An implementation in a child process is timed by the worker, once for each operation.
        patience = timeout if self._is_in_process else 4 * timeout + 60
        if now - self._moved > (patience if executions else _START_SECONDS):
            return f"spent more than {patience:.0f} s on one input"
        if (
            self._is_in_process
            and self._memory() > (_WORKER_MIB + 3 * self._plan.settings.memory_budget) << 20
        ):
            return "took too much memory"
        return None

    def suspects(self) -> list[Suspect]:
        found = []
        for path in sorted(self.folder.glob("*.suspect")):
            found.append(
                Suspect(
                    self.target, path.read_bytes(), self._earlier_cpu + float(path.stem.partition("_")[2])
                )
            )
            path.unlink()
        return found

    def last_suspect(self, ending: str) -> Suspect:
        log = f"The worker {ending}.\n" + (self.folder / "log").read_bytes()[-4000:].decode(errors="replace")
        if not self._executions:
            raise UsageError(f"the {self.target} search did not start. {log}")
        return Suspect(self.target, self.shared.input(), self._tally.cpu_seconds, log)

    def _memory(self) -> int:
        with suppress(psutil.Error):
            return sum(process.memory_info().rss for process in tree(self.child))
        return 0


class Supervisor:
    def __init__(self, plan: Plan, announce: Callable[[Found], None] = lambda _: None) -> None:
        self._plan = plan
        self.triage = Triage(plan, announce)
        self.tallies = {target: Tally() for target in plan.ops}
        self.was_interrupted = False
        self.running: list[_Worker] = []
        # With more jobs than targets, several workers share a target and its corpus.
        turns = [list(plan.ops)[index % len(plan.ops)] for index in range(max(plan.jobs, len(plan.ops)))]
        rounds = -(-len(turns) // plan.jobs)
        self._waiting = [(target, plan.seconds / rounds) for target in turns]
        self._considering: list[Future[None]] = []

    def run(self, tick: Callable[[], None] = lambda: None) -> None:
        """`tick` is called often, and may raise KeyboardInterrupt to end the run."""
        (self._plan.out / "findings").mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix="packproof-fuzz-")).resolve()
        with ThreadPoolExecutor(1) as self._thread:
            try:
                self._search(scratch, tick)
            except KeyboardInterrupt:
                self.was_interrupted = True
            finally:
                self.triage.wind_up()
                for worker in list(self.running):
                    self._retire(worker)
                self._thread.submit(self.triage.close)
                _remove(scratch)
        self._check_triage()

    def _search(self, scratch: Path, tick: Callable[[], None]) -> None:
        self._considering.append(self._thread.submit(self.triage.recheck))
        while self._waiting or self.running or self._check_triage():
            while self._waiting and len(self.running) < self._plan.jobs:
                target, seconds = self._waiting.pop(0)
                if not (scratch / f"{target}.dict").exists():
                    seeds.write(target, scratch)
                self.running.append(_Worker(self._plan, target, seconds, self.tallies[target], scratch))
            time.sleep(_POLL_SECONDS)
            for worker in list(self.running):
                self._attend(worker)
            if not self._waiting and not self.running:
                self.triage.seconds_each = min(self.triage.seconds_each, 3)
            self._check_triage()
            tick()

    def _attend(self, worker: _Worker) -> None:
        ending = worker.poll()
        self._consider(worker.suspects())
        if ending is None:
            return
        kill_tree(worker.child)
        if ending:
            suspect, tally = worker.last_suspect(ending), self.tallies[worker.target]
            self._consider([suspect])
            tally.fatal.append(hashlib.sha1(suspect.data).hexdigest())
            tally.restarts += 1
            # Each restart costs a second, so that a worker which always dies at once still comes to an end.
            if (left := worker.seconds - worker.used - 1) > 0:
                self._waiting.insert(0, (worker.target, left))
        self._retire(worker)

    def _retire(self, worker: _Worker) -> None:
        kill_tree(worker.child)
        self._consider(worker.suspects())
        self.running.remove(worker)
        worker.shared.close()

    def _consider(self, suspects: list[Suspect]) -> None:
        self._considering += [self._thread.submit(self.triage.consider, suspect) for suspect in suspects]

    def _check_triage(self) -> bool:
        """Raises whatever went wrong there. Returns whether it still has work."""
        while self._considering and self._considering[0].done():
            self._considering.pop(0).result()
        return bool(self._considering)


def _remove(scratch: Path) -> None:
    """A worker that was killed leaves its yard, as awkward as the implementation made it."""
    with tempfile.TemporaryDirectory() as spare:
        trees.empty(scratch, Path(spare))
    scratch.rmdir()
