"""Whole runs, on both engines."""

import re
import shlex
import signal
import sys
import time
from dataclasses import replace

import psutil
import pytest

from fuzz_kit import EXHIBITS, LONG, exhibit, packproof, started, supervised, zipped
from packproof.model.members import Member
from packproof_corpus.finding import load_all, save
from packproof_fuzz.engines import ATHERIS, HYPOTHESIS

both_engines = pytest.mark.parametrize(
    "engine", [HYPOTHESIS, pytest.param(ATHERIS, marks=pytest.mark.atheris)]
)
VANDAL = str(EXHIBITS.with_name("fuzz_vandal.py"))
HOST = [sys.executable, "-m", "packproof.adapters.host"]


@pytest.fixture
def bwrap(tool):
    return tool("bwrap")


def kinds(supervisor):
    return [found.finding.kind for found in list(supervisor.triage.found.values())]


def test_a_clean_run_ends_by_itself_and_leaves_nothing_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    words = "fuzz", "--formats", "ged,dat", "--seconds", "1", "--jobs", "2", "--engine", HYPOTHESIS
    status, output = packproof(tmp_path, *words, TMPDIR=str(scratch))
    assert status == 0 and "No findings" in output and "Interrupted" not in output
    assert re.findall(r"^(\w+) +[1-9]", output, re.M) == ["ged", "dat"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["packproof-fuzz", "scratch"]
    assert list(scratch.iterdir()) == []


@both_engines
def test_find_interrupt_replay_and_resume(bwrap, tmp_path, engine):
    words = "fuzz", "--python", exhibit("Raises"), "--seconds", str(LONG), "--engine", engine
    (tmp_path / "packproof.toml").write_text('baseline = "missing.toml"')
    status, output = packproof(tmp_path, *words, until="  replay  ")
    assert status == 1 and "Interrupted. 1 finding" in output and "found before" not in output
    [(name, saved)] = load_all(tmp_path / "packproof-fuzz" / "findings").items()
    assert saved.replay in output

    status, output = packproof(tmp_path, *shlex.split(saved.replay)[1:])
    assert status == 1 and f"regression.{name} [crash]" in output

    status, output = packproof(tmp_path, *words, until="  replay  ")
    assert status == 1 and "found before" in output
    assert list(load_all(tmp_path / "packproof-fuzz" / "findings")) == [name]


@both_engines
def test_a_run_starts_from_its_corpus(bwrap, tmp_path, engine):
    (corpus := tmp_path / "corpus" / "zip").mkdir(parents=True)
    (corpus / "earlier").write_bytes(zipped(Member("no mutation would spell this", b"")))
    supervisor = supervised(tmp_path, kinds, python=exhibit("RaisesOnOneName"), engine=engine)
    assert kinds(supervisor) == ["crash"]


@both_engines
@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("Segfaults", "crash", {}),
        ("Hangs", "timeout", {"timeout": 5}),
        ("Swells", "memory", {"memory_budget": 16}),
    ],
)
def test_the_run_outlives_its_worker(bwrap, tmp_path, engine, name, kind, settings):
    at_restart = []

    def has_gone_on(supervisor):
        tally = supervisor.tallies["zip"]
        at_restart.extend([tally.executions] * bool(tally.restarts))
        return kind in kinds(supervisor) and at_restart and tally.executions > at_restart[0]

    supervised(tmp_path, has_gone_on, python=exhibit(name), engine=engine, **settings)
    assert kind in [saved.kind for saved in load_all(tmp_path / "findings").values()]


@pytest.mark.atheris
def test_a_slow_input_does_not_end_the_worker(bwrap, tmp_path):
    supervisor = supervised(tmp_path, kinds, python=exhibit("Dawdles"), engine=ATHERIS, timeout=LONG)
    assert supervisor.tallies["zip"].restarts == 0


@pytest.mark.atheris
def test_a_signature_in_the_users_code_is_put_behind_the_checksums(bwrap, tmp_path):
    supervisor = supervised(tmp_path, kinds, target="dat", python=exhibit("TripsOnMagic"), engine=ATHERIS)
    assert "MAGIC" in next(iter(supervisor.triage.found.values())).finding.detail


@pytest.mark.parametrize("flag", ["python", "adapter", "extractor"])
def test_an_unsafe_extractor_harms_nothing_outside(bwrap, tmp_path, monkeypatch, flag):
    (outside := tmp_path / "outside").mkdir()
    (victim := outside / "precious").write_bytes(b"Keep me")
    victim.chmod(0o640)
    monkeypatch.setenv("VICTIM", str(victim))
    plug = {
        "python": f"{VANDAL}:Vandal",
        "adapter": [*HOST, f"{VANDAL}:Vandal"],
        "extractor": [sys.executable, "-S", VANDAL, "{input}", "{output}"],
    }

    def state():
        status = victim.stat()
        return (
            list(outside.iterdir()),
            status.st_mode,
            status.st_mtime_ns,
            status.st_ctime_ns,
            status.st_atime_ns,
        )

    before = state()
    supervisor = supervised(tmp_path / "out", lambda run: "escape" in kinds(run), **{flag: plug[flag]})
    findings = tmp_path / "out" / "findings"
    escape = next(saved for saved in load_all(findings).values() if saved.kind == "escape")
    for index, name in enumerate((str(victim), "../" * 30 + str(victim))):
        save(replace(escape, data=zipped(Member(name, b"Overwritten"))), findings / f"aimed-{index}")
    words = plug[flag] if flag == "python" else shlex.join(plug[flag])
    status, output = packproof(
        tmp_path, "check", f"--{flag}", words, "--regressions", findings, "-k", "regression"
    )
    assert status == 1 and "[escape]" in output
    assert state() == before and victim.read_bytes() == b"Keep me"
    assert any("truncate: Read-only" in found.finding.log for found in supervisor.triage.found.values())


def test_the_vandal_does_harm_where_it_is_let(bwrap, tmp_path, monkeypatch):
    """The control for the test above, and what `--allow-write` means."""
    (outside := tmp_path / "outside").mkdir()
    (victim := outside / "precious").write_bytes(b"Keep me")
    monkeypatch.setenv("VICTIM", str(victim))
    supervised(tmp_path / "out", lambda _: True, python=f"{VANDAL}:Vandal", allow_write=[str(outside)])
    assert not victim.exists() and (outside / "precious.moved").read_bytes() == b""


def test_without_bubblewrap_a_third_party_needs_a_disposable_machine(tmp_path):
    plug = "--python", exhibit("Sound")
    for words in (("fuzz",), ("check", "--regressions", ".")):
        status, output = packproof(tmp_path, *words, *plug, PATH=str(tmp_path))
        assert status == 2 and "apt-get install bubblewrap" in output and "--disposable" in output
    words = "fuzz", *plug, "--disposable", "--seconds", "1", "--engine", HYPOTHESIS
    status, output = packproof(tmp_path, *words, PATH=str(tmp_path))
    assert status == 0 and re.search(r"^zip +[1-9]", output, re.M)


def test_without_atheris_it_runs_on_hypothesis_and_says_how_to_get_it(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['atheris'] = None\n")
    status, output = packproof(tmp_path, "fuzz", "dat", "--seconds", "1", PYTHONPATH=str(tmp_path))
    assert status == 0 and "with hypothesis" in output and "pip install atheris" in output
    status, output = packproof(tmp_path, "fuzz", "--engine", ATHERIS, PYTHONPATH=str(tmp_path))
    assert status == 2 and "pip install atheris" in output


@pytest.mark.parametrize(
    "ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name
)
def test_no_worker_outlives_the_command(tmp_path, ending):
    words = "fuzz", "dat", "--seconds", str(LONG), "--engine", HYPOTHESIS
    with started(tmp_path, *words, TMPDIR=str(tmp_path)) as child:
        while not any(tmp_path.glob("packproof-fuzz/corpus/dat/*")):
            assert child.poll() is None
            time.sleep(0.1)
        [worker] = psutil.Process(child.pid).children()
        child.send_signal(ending)
        assert child.wait() == (-ending if ending == signal.SIGKILL else 0)
    for _ in range(LONG):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.1)
    worker.kill()
    pytest.fail("the worker went on")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--seconds", "0"], "above zero"),
        (["zip", "--formats", "ged"], "nothing to fuzz"),
        (["--out", __file__], "is not a folder"),
        (["--extractor", "false {input} {output}"], "fails on the plainest zip file"),
    ],
)
def test_a_run_that_could_show_nothing_is_an_error(bwrap, tmp_path, words, message):
    status, output = packproof(tmp_path, "fuzz", *words)
    assert status == 2 and message in output
