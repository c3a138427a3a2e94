"""One run, or several side by side, as a page that needs no other file and asks for none."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import get_args

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from packproof.model.case import Case
from packproof.model.context import Context
from packproof.model.requirements import Requirement, requirements
from packproof.model.results import CaseResult, Verdict
from packproof.text import counted, printable

from . import facts
from .downloads import downloads
from .report import Report, severity


@dataclass(frozen=True)
class Cell:
    """Some results, summed up by the worst."""

    verdict: str
    count: int
    ran: int

    @classmethod
    def of(cls, verdicts: Iterable[str]) -> "Cell":
        counts = Counter(verdicts)
        worst = next((verdict for verdict in get_args(Verdict) if counts[verdict]), "skip")
        return cls(worst, counts[worst], counts.total() - counts["skip"])


def render(report: Report, cases: Mapping[str, Case], context: Context) -> str:
    ordered = sorted(
        report.cases, key=lambda result: (get_args(Verdict).index(result.verdict), severity(result))
    )
    groups: dict[str, list[CaseResult]] = {}
    for result in ordered:
        groups.setdefault(result.requirement, []).append(result)
    formats = list(report.by_format)
    rows = [
        (requirements()[number], [Cell.of(r.verdict for r in found if r.format == name) for name in formats])
        for number, found in groups.items()
        if found[0].verdict != "skip"
    ]
    return _page(
        "report.html",
        report=report,
        verdicts=[verdict for verdict in get_args(Verdict) if report.counts[verdict]],
        groups=[(requirements()[number], found) for number, found in groups.items()],
        rows=rows,
        cases=cases,
        changes={change.id: change for change in report.changes},
        downloads=downloads((result for result in ordered if result.kind), cases, context),
        local=facts.local,
    )


def render_comparison(reports: Sequence[Report], labels: Sequence[str]) -> str:
    """A row for each requirement, which opens into its cases. A case stands under each one that it broke."""
    columns = [{result.id: result for result in report.cases} for report in reports]
    groups: dict[str, dict[str, list[CaseResult | None]]] = {}
    for id in sorted({id for column in columns for id in column}):
        results = [column.get(id) for column in columns]
        for number in {result.requirement for result in results if result and result.verdict != "skip"}:
            groups.setdefault(number, {})[id] = results
    rows = [
        (
            _requirement(number, cases),
            [Cell.of(_under(number, r) for r in column) for column in zip(*cases.values(), strict=True)],
            dict(sorted(cases.items(), key=lambda case: not _broke(number, case[1]))),
        )
        for number, cases in groups.items()
    ]
    order = {number: place for place, number in enumerate(requirements())}
    rows.sort(key=lambda row: (row[0].level, order.get(row[0].id, len(order)), row[0].id))
    return _page(
        "compare.html",
        columns=[
            (label, report, Counter(map(_standing, report.cases)))
            for label, report in zip(labels, reports, strict=True)
        ],
        rows=rows,
        standing=_standing,
        broke=_broke,
    )


def _standing(result: CaseResult | None) -> str:
    """The verdict that a run with no baseline and no --strict gives, so that columns are alike."""
    if result is None or result.verdict in ("pass", "skip"):
        return result.verdict if result else "skip"
    return "fail" if result.level == "MUST" else "warn"


def _broke(number: str, results: Iterable[CaseResult | None]) -> bool:
    return any(result and result.kind and result.requirement == number for result in results)


def _under(number: str, result: CaseResult | None) -> str:
    """A failure counts only against the requirement that it broke."""
    return "skip" if result and result.kind and result.requirement != number else _standing(result)


def _requirement(number: str, cases: Mapping[str, Sequence[CaseResult | None]]) -> Requirement:
    """A report from another version may cite one that this version lacks."""
    must = any(r and (r.requirement, r.level) == (number, "MUST") for row in cases.values() for r in row)
    unknown = Requirement(number, "MUST" if must else "SHOULD", "safety", "container", "", "")
    return requirements().get(number, unknown)


def _page(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value, keep="\n") if type(value) is str else value,
    )
    folder = resources.files(__package__) / "templates"
    style, script = (Markup((folder / name).read_text("utf-8")) for name in ("page.css", "page.js"))
    # The page's policy lets this one script run, and nothing load.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shared = {"style": style, "script": script, "script_hash": script_hash, "counted": counted}
    return environment.get_template(template).render(shared | values) + "\n"
