"""Mutation testing of the reference's readers against the suite's cases and its judge.

Each mutant changes one comparison, condition or number, or drops one check. It is loaded in a forked
process and sent the cases that reach its line, quickest first, until one has a finding. mutmut cannot
serve here: it tests in pytest's own process, and the suite runs an implementation in another.
"""

import argparse
import ast
import copy
import os
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import SourceFileLoader
from multiprocessing import get_context
from pathlib import Path

import packproof_reference
from packproof import trees
from packproof.adapters import host
from packproof.cases.catalogue import all_cases
from packproof.forges.folder import lay
from packproof.judging.judge import judge
from packproof.model.case import Case
from packproof.model.context import Context
from packproof.model.decoys import OUTPUT_DEPTH
from packproof.model.members import Member
from packproof.model.observation import Answer, Observation
from packproof.model.protocol import PUBLISHED_LIMITS
from packproof.model.results import Skip
from packproof.model.trial import Folder, Trial

ROOT = Path(packproof_reference.__file__).parent
# Not the store: a mutant of the code that moves and removes files would not be inert.
READERS = [
    *("container", "folder", "gzip", "limits", "names", "sniff", "streams", "tar"),
    *(f"level/{name}" for name in ("layout", "peek", "reader")),
    *(f"zip/{name}" for name in ("aes", "end", "headers", "reader", "zipcrypto")),
    *(f"openpgp/{name}" for name in ("algorithms", "packets", "protected", "reader", "s2k", "session")),
    *(f"gamemaker/{name}" for name in ("blocks", "cipher", "fields", "ged", "reader")),
]
READING = {"level.read", "archive.extract", "level.peek", "level.sniff", "ged.read", "gex.read", "dat.read"}
SWAPS = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
}


@dataclass
class Job:
    case: Case
    op: str
    trial: Trial
    input: Path
    lines: set[tuple[str, int]]
    seconds: float = 0


JOBS: list[Job] = []
MUTANTS: list[tuple[Path, ast.AST, ast.AST, ast.Module]] = []


def variants(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        yield ast.Pass()
    elif isinstance(node, ast.BoolOp):
        for index in range(len(node.values)):
            rest = node.values[:index] + node.values[index + 1 :]
            yield ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0]
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        yield ast.Compare(node.left, [SWAPS[type(node.ops[0])](), *node.ops[1:]], node.comparators)
    elif isinstance(node, ast.BinOp) and type(node.op) in SWAPS:
        yield ast.BinOp(node.left, SWAPS[type(node.op)](), node.right)
    elif isinstance(node, ast.Constant) and type(node.value) is int:
        yield ast.Constant(node.value + 1)


def sites(node: ast.AST) -> Iterator[ast.AST]:
    """Every node but those that only word a refusal, which no case judges."""
    yield node
    is_wording = isinstance(node, ast.Call) and ast.unparse(node.func) == "Refusal"
    if not is_wording and not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from sites(child)


def passes(job: Job, implementation: object, store: Path) -> bool:
    limits = None if job.trial.limits is None else PUBLISHED_LIMITS | dict(job.trial.limits)
    request = {
        "input": str(job.input),
        "store": str(store),
        "passphrase": job.trial.passphrase,
        "limits": limits,
    }
    reply = host.call(host.methods(implementation)[job.op], request)
    seen = Observation(Answer(reply["result"], reply=reply), trees.snapshot(store, store.parent, 2**24))
    trees.empty(store, store.parent)
    return not judge(job.case.requirement, job.op, job.trial, seen)


def new_store(work: str) -> Path:
    store = Path(tempfile.mkdtemp(dir=work), *"d" * OUTPUT_DEPTH)
    store.mkdir(parents=True)
    return store


def prepare_jobs(work: str) -> None:
    implementation, store = host.load("packproof.adapters.reference:Reference"), new_store(work)
    for case in all_cases().values():
        try:
            trial = (
                case.build(Context(str(store), full=False)) if case.build and case.ops[0] in READING else None
            )
        except Skip:
            continue
        if trial is None or trial.expect.review:
            continue
        path = Path(work, case.id, case.input_name(trial))
        if isinstance(trial.input, Folder):
            lay(path, trial.input.members)
        else:
            lay(path.parent, [Member(path.name, trial.input)])
        job = Job(case, case.ops[0], trial, path, set())

        def trace(frame, event, _, lines=job.lines):
            if frame.f_code.co_filename.startswith(str(ROOT)):
                lines.add((frame.f_code.co_filename, frame.f_lineno))
                return trace

        started = time.process_time()
        sys.settrace(trace)
        sound = passes(job, implementation, store)
        sys.settrace(None)
        job.seconds = time.process_time() - started
        if not sound:
            sys.exit(f"the reference itself fails {case.id}")
        JOBS.append(job)
    JOBS.sort(key=lambda job: job.seconds)


def run_mutant(number: int, work: str) -> None:
    """In a forked child, whose exit status 0 says that the mutant survived."""
    path, original, changed, tree = MUTANTS[number]
    mutated = ast.fix_missing_locations(copy.deepcopy(tree, {id(original): changed}))
    usual = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda self, name: (
        compile(mutated, path, "exec") if self.path == str(path) else usual(self, name)
    )
    for name in [
        name for name in sys.modules if name.startswith(("packproof_reference", "packproof.adapters."))
    ]:
        del sys.modules[name]
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + 2**29,) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**26,) * 2)
    implementation, store = import_module("packproof.adapters.reference").Reference(), new_store(work)
    lines = {(str(path), line) for line in range(original.lineno, original.end_lineno + 1)}
    in_function = any(
        original in ast.walk(node) for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)
    )
    for job in JOBS:
        if not in_function or not lines.isdisjoint(job.lines):
            signal.setitimer(signal.ITIMER_PROF, 2 + 3 * job.seconds)
            signal.alarm(60)
            if not passes(job, implementation, store):
                os._exit(1)
    os._exit(0)


def survives(number: int, work: str) -> bool:
    with tempfile.TemporaryDirectory(dir=work) as own:
        if (child := os.fork()) == 0:
            try:
                run_mutant(number, own)
            finally:
                os._exit(1)
        return os.waitpid(child, 0)[1] == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=READERS, help="such as tar or zip/end")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    for path in (ROOT / f"{name}.py" for name in arguments.modules):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        MUTANTS.extend((path, node, changed, tree) for node in sites(tree) for changed in variants(node))
    survivors = 0
    with tempfile.TemporaryDirectory() as work:
        prepare_jobs(work)
        with ProcessPoolExecutor(arguments.jobs, get_context("fork")) as pool:
            fates = pool.map(survives, range(len(MUTANTS)), [work] * len(MUTANTS))
            for (path, original, changed, _), survived in zip(MUTANTS, fates, strict=True):
                if survived:
                    survivors += 1
                    change = f"{ast.unparse(original)[:90]}  ->  {ast.unparse(changed)[:70]}"
                    print(f"{path.relative_to(ROOT)}:{original.lineno}: {change}", flush=True)
    print(f"{len(MUTANTS) - survivors} of {len(MUTANTS)} mutants were killed by {len(JOBS)} cases")


if __name__ == "__main__":
    main()
