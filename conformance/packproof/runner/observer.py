"""One implementation in one yard: sends a trial, within budgets, and reports all that happened."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

from packproof.judging.judge import is_unlimited
from packproof.model.content import MIB
from packproof.model.context import OUTSIDE, Context
from packproof.model.observation import Observation
from packproof.model.outcomes import Outcome
from packproof.model.protocol import CONFIGURABLE, OK, PUBLISHED_LIMITS
from packproof.model.results import Finding
from packproof.model.trial import Trial
from packproof.text import byte_size

from .drivers import driver_for
from .drivers.interface import Driver
from .drivers.process import Launcher
from .drivers.sandbox import bubblewrap
from .drivers.watch import NODE_BYTES, Watch, disk_use
from .settings import Settings
from .work_folder import WorkFolder

# Content may be held this many times over: decrypted, staged and stored.
_COPIES: Final = 3
# Between the memory budget and this multiple of it, a harmless twin decides. Beyond, the process is stopped.
_MEMORY_CEILING: Final = 3
_SLIGHT_BYTES: Final = 64 * 1024
_SLOWEST_BYTES_A_SECOND: Final = 32 * MIB
_SLOWEST_FILES_A_SECOND: Final = 100

OUTSIDE_ALIAS: Final = f"/dev/{OUTSIDE}"
"""In the sandbox's own /dev, a link to the yard's OUTSIDE: an absolute path that a saved file can aim at."""


class Observer:
    def __init__(
        self, settings: Settings, start: Callable[[Settings, Launcher], Driver] = driver_for
    ) -> None:
        self._settings = settings
        self._work = work = WorkFolder()
        try:
            self._driver = start(settings, self._launcher())
        except BaseException:
            work.close()
            raise
        self.hello = self._driver.hello
        self.context = Context(
            work.store.as_posix(),
            work.inputs.as_posix(),
            self.hello.formats,
            self.hello.limits,
            settings.full,
        )
        self._plain_seconds = 0.0
        self._plain_memory = 0
        self._resting_disk = disk_use(work.work)

    def calibrate(self, plain: Observation) -> None:
        """Budgets are added to what a plain file takes, so that a JVM is not failed for being one."""
        self._plain_seconds = max(self._plain_seconds, plain.seconds)
        self._plain_memory = max(self._plain_memory, plain.peak_memory)

    def observe(self, op: str, trial: Trial, name: str) -> Observation:
        work = self._work
        if trial.bomb:  # A warm runtime hides an allocation that it has made before.
            self._driver.stop(politely=True)
        outcomes, clean = trial.expect.outcomes(op), False
        try:
            seen = self._send(op, trial, outcomes, work.stage(trial, name))
            clean = not (seen.escapes or seen.answer.fault or seen.temporary)
            return seen
        finally:
            if clean:
                work.tidy()
            else:
                self._driver.stop()
                work.rebuild()

    def measure(self, op: str, trial: Trial, name: str) -> Observation:
        """As `observe`, after any request that must come first, and held to the memory budget."""
        if trial.after:
            self.observe(op, trial.after, name)
        seen = self.observe(op, trial, name)
        content = self._content(trial, trial.expect.outcomes(op))
        budget = self._settings.memory_budget * MIB + _COPIES * content
        # A garbage collector grows with the bytes that stream through it, even if none are kept.
        is_slight = isinstance(trial.input, bytes) and len(trial.input) + content < _SLIGHT_BYTES
        if seen.answer.fault or seen.memory_growth <= budget or not (trial.bomb or is_slight):
            return seen
        if trial.bomb and trial.bomb.harmless and not is_unlimited(trial, seen.limits):
            budget += max(0, self.observe(op, trial.bomb.harmless(), name).memory_growth)
        if seen.memory_growth <= budget:
            return seen
        fault = Finding("memory", f"grew by more than its budget of {byte_size(budget)} of memory")
        return replace(seen, answer=replace(seen.answer, result=None, fault=fault))

    def close(self) -> None:
        self._driver.stop(politely=True)
        self._work.close()

    def _launcher(self) -> Launcher:
        work, settings, wrapper = self._work, self._settings, []
        if settings.sandbox:
            wrapper = bubblewrap([work.work, *settings.allow_write])
            wrapper[-1:-1] = ["--symlink", str(work.store.with_name(OUTSIDE)), OUTSIDE_ALIAS]
        return Launcher(work.log, work.temporary, wrapper)

    def _send(self, op: str, trial: Trial, outcomes: Sequence[Outcome], input: Path) -> Observation:
        work = self._work
        configurable = CONFIGURABLE in self.hello.limits.values() and trial.limits is not None
        request = {
            "op": op,
            **({} if trial.input is None else {"input": str(input)}),
            "store": str(work.store),
            "passphrase": trial.passphrase,
            "limits": PUBLISHED_LIMITS | dict(trial.limits or {}) if configurable else None,
            **trial.fields,
        }
        watch = self._watch(trial, outcomes)
        started = time.monotonic()
        answer = self._driver.call(request, watch)
        seconds = time.monotonic() - started
        escapes = work.escapes()
        reviewer = next((outcome.review for outcome in outcomes if outcome.review), None)
        review = (
            list(reviewer(work.store, answer.reply))
            if reviewer and answer.result == OK and not escapes
            else []
        )
        largest = max((len(data) for outcome in outcomes for data in outcome.files.values()), default=0)
        store = work.snapshot(work.store, max(largest, MIB))
        stored = sum(max(node.size, NODE_BYTES) for node in store.values())
        if answer.fault is None and (excess := watch.check_disk(stored)):  # It may finish between two polls.
            answer = replace(answer, result=None, fault=excess)
        temporary = (
            work.snapshot(work.temporary, MIB)
            if any(o.match == "empty" and o.files for o in outcomes)
            else {}
        )
        limits = self.context.in_force(trial.limits)
        growth = watch.peak_memory - watch.resting_memory
        return Observation(
            answer, store, escapes, temporary, review, limits, seconds, watch.peak_memory, growth
        )

    def _content(self, trial: Trial, outcomes: Sequence[Outcome]) -> int:
        """How much an honest reader may have to keep."""
        if trial.bomb and trial.bomb.stopped_by:
            limits = self.context.in_force(trial.limits)
            sizes = [
                limits[name] * (NODE_BYTES if name == "entries" else 1)
                for name in trial.bomb.stopped_by
                if name in limits
            ]
            return min(sizes, default=0)
        sizes = [sum(max(len(data), NODE_BYTES) for data in outcome.files.values()) for outcome in outcomes]
        return max([trial.size, *sizes])

    def _watch(self, trial: Trial, outcomes: Sequence[Outcome]) -> Watch:
        settings, content = self._settings, self._content(trial, outcomes)
        input_size = disk_use(self._work.inputs)
        streamed = content + input_size + (trial.bomb.size if trial.bomb else 0)
        files = max((len(outcome.files) for outcome in outcomes), default=0)
        return Watch(
            seconds=settings.timeout
            + 10 * self._plain_seconds
            + streamed / _SLOWEST_BYTES_A_SECOND
            + files / _SLOWEST_FILES_A_SECOND,
            memory=_MEMORY_CEILING * settings.memory_budget * MIB + _COPIES * content,
            disk=settings.disk_budget * MIB + _COPIES * (content + input_size),
            folder=self._work.work,
            resting_memory=self._plain_memory,
            resting_disk=self._resting_disk + input_size + disk_use(self._work.temporary),
        )
