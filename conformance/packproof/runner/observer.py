"""One implementation in one yard: sends a trial, within budgets, and reports all that happened."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Final

from ..drivers import Driver, driver_for
from ..drivers.process import Launcher
from ..drivers.sandbox import bubblewrap
from ..drivers.watch import NODE_BYTES, Watch, disk_use
from ..forges.rope import MIB
from ..observation import Observation
from ..protocol import CONFIGURABLE, OK, PUBLISHED_LIMITS
from ..settings import Settings
from ..site import OUTSIDE, Site
from ..trial import Files, Trial
from .yard import Yard

# Content may be held this many times over: decrypted, staged and stored.
_COPIES: Final = 3
# Between the memory budget and this multiple of it, a harmless twin decides. Beyond, the process is stopped.
_MEMORY_CEILING: Final = 3
_SLIGHT_BYTES: Final = 64 * 1024
_SLOWEST_BYTES_A_SECOND: Final = 32 * MIB
_SLOWEST_FILES_A_SECOND: Final = 100

OUTSIDE_ALIAS: Final = f"/dev/{OUTSIDE}"
"""In the sandbox's own /dev, a link to the yard's OUTSIDE: an absolute path that a saved file can aim at."""


def expected_readings(trial: Trial) -> list[Files]:
    expect = trial.expect
    return [*expect.readings, *expect.tolerated, *expect.extractor_readings, expect.harmless or {}]


class Observer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._yard = yard = Yard()
        try:
            self._driver = self._start_driver()
        except BaseException:
            yard.close()
            raise
        self.hello = self._driver.hello
        self.site = Site(
            yard.store.as_posix(),
            yard.inputs.as_posix(),
            self.hello.formats,
            self.hello.limits,
            settings.full,
        )
        self._plain_seconds = 0.0
        self._plain_memory = 0
        self._resting_disk = disk_use(yard.work)

    def calibrate(self, plain: Observation) -> None:
        """Budgets are added to what a plain file takes, so that a JVM is not failed for being one."""
        self._plain_seconds = max(self._plain_seconds, plain.seconds)
        self._plain_memory = max(self._plain_memory, plain.peak_memory)

    def observe(self, op: str, trial: Trial, name: str) -> Observation:
        yard = self._yard
        if trial.bomb:  # A warm runtime hides an allocation that it has made before.
            self._driver.stop(politely=True)
        clean = False
        try:
            seen = self._send(op, trial, yard.stage(trial, name))
            clean = (
                not seen.escapes
                and not seen.answer.fault
                and not (trial.expect.no_trace_of and seen.temporary)
            )
            return seen
        finally:
            if clean:
                yard.tidy()
            else:
                self._driver.stop()
                yard.rebuild()

    def memory_budget(self, trial: Trial) -> int:
        return self._settings.memory_budget * MIB + _COPIES * self._content(trial)

    def is_slight(self, trial: Trial) -> bool:
        """Whether there is so little to read that no runtime has cause to grow."""
        input_size = len(trial.input) if isinstance(trial.input, bytes) else _SLIGHT_BYTES
        return input_size + self._content(trial) < _SLIGHT_BYTES

    def close(self) -> None:
        self._driver.stop(politely=True)
        self._yard.close()

    def _start_driver(self) -> Driver:
        yard, settings, wrapper = self._yard, self._settings, []
        if settings.sandbox:
            wrapper = bubblewrap([yard.work, *settings.allow_write])
            wrapper[-1:-1] = ["--symlink", str(yard.store.with_name(OUTSIDE)), OUTSIDE_ALIAS]
        return driver_for(settings, Launcher(yard.log, yard.temporary, wrapper))

    def _send(self, op: str, trial: Trial, input: Path) -> Observation:
        yard = self._yard
        configurable = CONFIGURABLE in self.hello.limits.values() and trial.limits is not None
        request = {
            "op": op,
            **({} if trial.input is None else {"input": str(input)}),
            "store": str(yard.store),
            "passphrase": trial.passphrase,
            "limits": PUBLISHED_LIMITS | dict(trial.limits or {}) if configurable else None,
            **trial.fields,
        }
        watch = self._watch(trial)
        started = time.monotonic()
        answer = self._driver.call(request, watch)
        seconds = time.monotonic() - started
        escapes = yard.escapes()
        review = None
        if trial.expect.review and answer.result == OK and not escapes:
            review = trial.expect.review(yard.store, answer.reply)
        largest = max((len(data) for files in expected_readings(trial) for data in files.values()), default=0)
        store = yard.snapshot(yard.store, max(largest, MIB))
        stored = sum(max(node.size, NODE_BYTES) for node in store.values())
        if answer.fault is None and (excess := watch.check_disk(stored)):  # It may finish between two polls.
            answer = replace(answer, result=None, fault=excess)
        temporary = yard.snapshot(yard.temporary, MIB) if trial.expect.no_trace_of else {}
        limits = self.site.in_force(dict(trial.limits or {}))
        growth = watch.peak_memory - watch.resting_memory
        return Observation(
            answer, store, escapes, temporary, review, limits, seconds, watch.peak_memory, growth
        )

    def _content(self, trial: Trial) -> int:
        """How much an honest reader may have to keep."""
        if trial.bomb and trial.bomb.stopped_by:
            limits = self.site.in_force(dict(trial.limits or {}))
            sizes = [
                limits[name] * (NODE_BYTES if name == "entries" else 1)
                for name in trial.bomb.stopped_by
                if name in limits
            ]
            return min(sizes, default=0)
        expected = max(
            sum(max(len(data), NODE_BYTES) for data in files.values()) for files in expected_readings(trial)
        )
        return max(expected, trial.size)

    def _watch(self, trial: Trial) -> Watch:
        settings, content = self._settings, self._content(trial)
        input_size = disk_use(self._yard.inputs)
        streamed = content + input_size + (trial.bomb.size if trial.bomb else 0)
        files = max(map(len, expected_readings(trial)))
        return Watch(
            seconds=settings.timeout
            + 10 * self._plain_seconds
            + streamed / _SLOWEST_BYTES_A_SECOND
            + files / _SLOWEST_FILES_A_SECOND,
            memory=_MEMORY_CEILING * settings.memory_budget * MIB + _COPIES * content,
            disk=settings.disk_budget * MIB + _COPIES * (content + input_size),
            folder=self._yard.work,
            resting_memory=self._plain_memory,
            resting_disk=self._resting_disk + input_size + disk_use(self._yard.temporary),
        )
