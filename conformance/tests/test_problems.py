"""Failures are grouped by their cause, and the scorecard follows from the groups."""

import re

import pytest

from gallery.flawed import all_flaws
from gallery.running import session_for
from gate_kit import packproof
from packproof.cases.catalogue import all_cases
from packproof.judging.problems import problems_in
from packproof.judging.scorecard import scorecard
from packproof.model.advice import causes, questions
from packproof.model.requirements import requirements
from packproof.model.results import CaseResult


def failed(id, kind, requirement=None, **fields):
    requirement = requirement or all_cases()[id].requirement.id
    return CaseResult(id, requirement, "MUST", fields.pop("verdict", "fail"), kind, **fields)


def grouped(*results):
    return {problem.id: set(problem.cases) for problem in problems_in(results)}


@pytest.mark.parametrize("cause", causes().values(), ids=causes())
def test_a_cause_names_only_cases_and_requirements_that_exist(cause):
    patterns = [cause.example]
    for sign in cause.signs:
        patterns += [sign.cases, sign.with_failed, sign.unless_failed]
        assert set(sign.requirements) <= set(requirements())
    for pattern in patterns:
        assert any(re.search(pattern.partition(" ")[0], id) for id in all_cases()), pattern
    assert cause.question in questions()


def test_a_neighbour_that_failed_decides_the_cause():
    sibling = failed("zip.path.sibling-prefix", "escape")
    assert list(grouped(sibling)) == ["prefix-check"]
    assert list(grouped(sibling, failed("zip.path.parent-segment", "escape"))) == ["zip-slip"]


def test_a_link_that_is_only_left_does_not_explain_an_escape():
    found = grouped(failed("tar.link.past-path-max", "escape"), failed("tar.link.chain", "content", "HARD-5"))
    assert found["realpath-gives-up"] == {"tar.link.past-path-max"}


def test_different_exceptions_are_different_problems():
    crashes = [
        failed(id, "crash", "SAFE-2", detail=f"an exception escaped: {name}: no")
        for id, name in (
            ("zip.kind.text", "KeyError"),
            ("zip.cut.front", "KeyError"),
            ("tar.damage.size", "OSError"),
        )
    ]
    assert sorted(map(len, grouped(*crashes).values())) == [1, 2]


def test_the_worst_comes_first_and_the_scorecard_agrees():
    results = [
        failed("zip.collision.duplicate", "result", verdict="warn"),
        failed("zip.damage.stored-content", "result"),
        failed("zip.path.parent-segment", "escape"),
        CaseResult("zip.read.plain", "READ-2", "MUST", "pass"),
    ]
    problems = problems_in(results)
    assert [(problem.severity, problem.cwe) for problem in problems] == [
        ("critical", "CWE-22"),
        ("high", "CWE-354"),
        ("low", "CWE-706"),
    ]
    answers = [score.answer for score in scorecard(results, problems)]
    assert answers == ["no", "no", "not tested", "not tested", "yes", "not always"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("JoinsAbsoluteNames", "ChecksNoGzipCrc", {"absolute-name", "gzip-checksum"}),
        ("ChecksNoStoredCrc", "KeepsSetUserIdFromTar", {"zip-checksum", "dangerous-mode"}),
    ],
)
def test_two_unrelated_faults_are_two_problems(one, other, expected, tmp_path, monkeypatch):
    flaws = all_flaws()
    source = "".join(f"from {flaws[name].__module__} import {name}\n" for name in (one, other))
    (tmp_path / "both.py").write_text(f"{source}class Both({one}, {other}): pass\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    subjects = re.compile(r"(zip|tar|gzip)[.](path|link|damage|cut|special|spelt)[.]")
    with session_for(type("Both", (), {"__module__": "both"})) as session:
        results = [session.run(case) for case in all_cases().values() if subjects.match(case.id)]
    assert {problem.id for problem in problems_in(results)} == expected


def test_explain_gives_a_problems_advice(tmp_path):
    assert "Treat both kinds of slash" in " ".join(packproof(tmp_path, "explain", "zip-slip").stdout.split())


def test_the_scorecard_leaves_out_questions_about_operations_that_are_not_declared():
    results = [
        CaseResult("zip.bomb.ratio", "LIMIT-2", "MUST", "skip", skip_reason="not-declared"),
        CaseResult("zip.cut.front", "DATA-1", "MUST", "skip", skip_reason="host"),
    ]
    asked = [score.question for score in scorecard(results, [])]
    assert "Survives bombs" not in asked and "Never reports success on damaged data" in asked
