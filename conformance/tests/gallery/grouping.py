"""Measures how many flawed implementations are reported as exactly one new problem.

cd conformance/tests && python -m gallery.grouping [--first N] [--keep FOLDER] [FLAW ...]
"""

import argparse
import gc
import json
import os
import re
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from random import Random
from unittest.mock import patch

import msgspec

from packproof.adapters.host import serve
from packproof.cases.catalogue import all_cases
from packproof.cases.roundtrip import search
from packproof.judging.problems import problems_in
from packproof.model.case import Case
from packproof.model.results import CaseResult
from packproof.runner import host

from .flawed import all_flaws
from .record import recorded
from .running import SOUND, session_for
from .sound.reader import Unpacker

GENERATED = 100
"""Of each family."""
_PLAIN = {"zip", "tar.gz", "folder"}
_SLOW = re.compile(
    r"bomb\.(members|file-name|.*folders|empty-files)|default\.entries|many-files|path\.last-entry"
)
"""These would take most of the time, so they go only to a flaw that one of them is on record as catching."""


@contextmanager
def _forking():
    """Each failure costs a restart, and a fork of this process has no imports to repeat."""
    start_group = host.start_group

    def start(command, env, **options):
        def run():
            gc.freeze()  # Or our open files would be closed again, when their numbers are in other use.
            gc.enable()
            os.closerange(3, 4096)
            os.environ.update(env)
            tempfile.tempdir = None
            try:
                serve(command[-1])
            finally:
                os._exit(0)

        return start_group(command, env=env, preexec_fn=run, **options)

    with patch.object(host, "start_group", start):
        yield


@contextmanager
def _forging_once():
    """An input that is slow to forge serves every implementation, unless it names the work folder."""
    forge, forged = Case.trial, {}

    def trial(case, context):
        key = case.id, context.formats, str(context.offer)
        if key not in forged:
            started, made = time.thread_time(), forge(case, context)
            if made.fields or made.aims_outside or time.thread_time() - started < 0.003:
                return made
            forged[key] = made
        return forged[key]

    with patch.object(Case, "trial", trial):
        yield


def _cases_for(flaw):
    """Those in the format of the case that catches it. The plain containers go together."""
    catch = all_cases()[recorded()[flaw.__name__]]
    formats = {catch.format, *catch.needs}
    formats |= _PLAIN if formats <= _PLAIN else set()
    return [
        case
        for case in all_cases().values()
        if (formats >= {case.format, *case.needs} or not issubclass(flaw, Unpacker))
        and (_SLOW.search(catch.id) or not _SLOW.search(case.id))
    ]


def _results(exhibit, cases, keep):
    """Only the cases that an earlier run has not left in `keep` are sent."""
    path = keep / f"{exhibit.__name__}.json"
    kept = json.loads(path.read_bytes()) if path.exists() else {}
    if missing := [case for case in cases if case.id not in kept]:
        with session_for(exhibit, timeout=2, generated=GENERATED) as session:
            for case in missing:
                results = [each for each in session.run_all(case) if each.verdict != "skip"]
                kept[case.id] = [vars(each if each.kind else _bare(each)) for each in results]
        path.write_text(json.dumps(kept))
    return msgspec.convert([each for case in cases for each in kept[case.id]], list[CaseResult])


def _bare(result):
    return replace(result, sent="", expected="")


def new_problems(flaws, keep):
    """For each, the problems of the failures that its sound implementation does not have."""
    with _forking(), _forging_once(), patch.object(search, "_SHRINK_SECONDS", 0):
        for flaw in flaws:
            sound, cases = next(base for base in flaw.__mro__ if base in SOUND), _cases_for(flaw)
            failing = {result.id for result in _results(sound, cases, keep) if result.kind}
            cases = [case for case in cases if case.id not in failing]
            yield problems_in(each for each in _results(flaw, cases, keep) if each.id not in failing)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FLAW", help="default: all, in a seeded order")
    parser.add_argument("--first", type=int, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keeps the verdicts for the next run")
    arguments, flaws = parser.parse_args(), all_flaws()
    names = (arguments.names or sorted(flaws, key=lambda name: Random(name).random()))[: arguments.first]
    temporary = tempfile.TemporaryDirectory()
    keep = (arguments.keep or Path(temporary.name)).resolve()
    keep.mkdir(parents=True, exist_ok=True)
    single = 0
    for name, problems in zip(names, new_problems(map(flaws.get, names), keep), strict=True):
        single += len(problems) == 1
        print(name, *(f"\n    {p.id}: {len(p.cases)}, {' '.join(p.cases[:4])}" for p in problems), flush=True)
    print(f"{single} of {len(names)} gave exactly one new problem.")


if __name__ == "__main__":
    main()
