"""The problems as SARIF 2.1.0, for GitHub's code scanning and the like."""

import json
import re
from importlib import metadata
from typing import Final
from urllib.parse import quote

from packproof.judging.problems import Problem
from packproof.text import printable

from . import facts
from .report import Report

_SECURITY_SEVERITY: Final = {"critical": "9.1", "high": "7.5", "medium": "5.3", "low": "2.0"}


def render(report: Report, location: str) -> str:
    """A problem has no line of source, so each is placed at the start of `location`."""
    driver = {
        "name": "Packproof",
        "version": metadata.version("packproof"),
        "rules": list(map(_rule, report.problems)),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [{"commandLine": printable(report.command), "executionSuccessful": True}],
        "results": [
            _result(report, problem, index, location) for index, problem in enumerate(report.problems)
        ],
        "properties": {
            "implementation": printable(report.title),
            "notes": list(map(printable, report.notes)),
        },
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(problem: Problem) -> dict[str, object]:
    tags = ["security", f"external/cwe/{problem.cwe.lower()}"] if problem.cwe else ["correctness"]
    score = {"security-severity": _SECURITY_SEVERITY[problem.severity]} if problem.cwe else {}
    return {
        "id": problem.id,
        "shortDescription": {"text": problem.title},
        "fullDescription": {"text": problem.advice.partition("\n")[0]},
        "help": {"text": problem.advice},
        "properties": {"tags": tags, **score},
    }


def _result(report: Report, problem: Problem, index: int, location: str) -> dict[str, object]:
    example = report.by_id[problem.cases[0]]
    text = (
        f"{problem.title} ({facts.tags(problem)}). For example: {facts.headline(example)}. To repeat "
        f"it: {report.repeat(example.id)}"
    )
    place = {"artifactLocation": {"uri": quote(location)}, "region": {"startLine": 1}}
    return {
        "ruleId": problem.id,
        "ruleIndex": index,
        "level": "warning" if problem.verdict == "warn" else "error",
        # In a message, brackets make a link and braces a placeholder.
        "message": {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)))},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"packproofProblem/v1": problem.id},
        "suppressions": [{"kind": "external", "justification": "It is in the baseline."}]
        * (problem.verdict == "known"),
        "properties": {"cases": problem.cases},
    }
