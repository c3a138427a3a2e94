"""A short answer to each of the questions that a maintainer brings."""

from collections.abc import Sequence
from dataclasses import dataclass

from packproof.model.advice import question_for, questions
from packproof.model.results import CaseResult, Verdict
from packproof.text import counted

from .problems import Problem


@dataclass(frozen=True)
class Score:
    question: str
    verdict: Verdict
    """skip means that nothing tested it."""
    passed: int
    problems: Sequence[Problem]

    @property
    def answer(self) -> str:
        return {
            "fail": "no",
            "known": "no (known)",
            "warn": "not always",
            "pass": "yes",
            "skip": "not tested",
        }[self.verdict]

    @property
    def evidence(self) -> str:
        if self.problems:
            return counted(len(self.problems), "problem")
        return f"{counted(self.passed, 'case')} passed" if self.passed else ""


def scorecard(results: Sequence[CaseResult], problems: Sequence[Problem]) -> list[Score]:
    """The last line, for all other rules, is there only if any of them was tested."""
    scores = []
    for id, question in questions().items():
        own = [problem for problem in problems if problem.question == id]
        passed = sum(
            result.verdict == "pass" and question_for(result.requirement) == id for result in results
        )
        verdict: Verdict = own[0].verdict if own else "pass" if passed else "skip"
        if question.requirements or verdict != "skip":
            scores.append(Score(question.text, verdict, passed, own))
    return scores
