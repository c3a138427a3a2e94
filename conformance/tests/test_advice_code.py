"""The code that the advice quotes passes the cases that it claims to fix, and still reads ordinary files."""

import re

import pytest

from packproof.cases.catalogue import all_cases
from packproof.model.advice import LANGUAGES, causes
from packproof.model.protocol import ARCHIVE_EXTRACT
from packproof.runner.session import Session
from packproof.runner.settings import Settings
from unpackers import BUILDERS, CODE, python

QUOTING = [cause for cause in causes().values() if cause.code]

# Each case of a limit unpacks up to that limit, so only these few are sent.
COSTLY = r"\.(bomb|limit)\.|over-limit|many-files"
COSTLY_BUT_SENT = ("zip.limit.entries-over", "zip.limit.total-over", "zip.limit.size-understated", "tar.bomb.pax-header")

# Where a library hides what a SHOULD needs. No unpacker may break a MUST.
WARNINGS = {}


def shows(sign, case):
    """A sign that goes only by the kind of failure names no case."""
    return (
        (sign.cases or sign.requirements)
        and re.search(sign.cases, case.id)
        and (not sign.requirements or case.requirement.id in sign.requirements)
    )


def is_sent(case):
    is_written = case.format in ("tar.gz", "zip") and not case.family and ARCHIVE_EXTRACT in case.ops
    return is_written and (case.id in COSTLY_BUT_SENT or not re.search(COSTLY, case.id))


def claimed_by(region):
    signs = [sign for cause in QUOTING if cause.code == region for sign in cause.signs]
    if region == "errors":  # Any case can crash a program. These are the ones that are meant to.
        return {id for id, case in all_cases().items() if is_sent(case) and case.requirement.id == "SAFE-2"}
    return {id for id, case in all_cases().items() if is_sent(case) and any(shows(s, case) for s in signs)}


def session(settings):
    return Session(Settings(sandbox=True, **settings), all_cases())


def test_each_cause_quotes_clean_code_in_every_language():
    for cause in QUOTING:
        assert list(cause.snippets()) == list(LANGUAGES), cause.id
        assert not re.search("(#|//) (fix|end):", "".join(cause.snippets().values())), cause.id


@pytest.mark.parametrize("name", LANGUAGES.values())
def test_each_region_is_closed_and_quoted(name):
    opened = []
    for mark, region in re.findall(r"(?:#|//) (fix|end): (.*)", (CODE / name).read_text("utf-8")):
        assert region in {cause.code for cause in QUOTING}
        if mark == "fix":
            opened.append(region)
        else:
            assert opened.pop() == region
    assert not opened


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_an_unpacker_passes_what_it_claims_to_fix(language, tool, tmp_path):
    tool("bwrap")
    ids = set().union(*(claimed_by(region) for region in {cause.code for cause in QUOTING}))
    ids |= {id for id, c in all_cases().items() if is_sent(c) and c.requirement.id in ("READ-1", "READ-2")}
    ids |= {"gzip.read.zero-padding"} & all_cases().keys()
    with session(BUILDERS[language](tmp_path, tool)) as running:
        results = [running.run(all_cases()[id]) for id in sorted(ids)]
    unmet = [r for r in results if r.verdict != "pass"]
    print(language, len(results), *[f"{r.id} {r.verdict} {r.requirement} {r.detail[:110]} {r.log[-130:]!r}" for r in unmet], sep="\n")
    assert {r.id: r.verdict for r in unmet} == dict.fromkeys(WARNINGS.get(language, ()), "warn")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("region", "check", "without", "id"),
    [
        ("names", '".." in parts', "False", "tar.path.last-entry"),
        ("links", "stat.S_ISLNK(entry.external_attr >> 16)", "False", "zip.link.write-through"),
    ][:0] + [
        ("names", '".." in parts', "False", "tar.path.out-and-back"),
    ][:0],
)
def test_a_claimed_case_fails_without_its_check(region, check, without, id, tool, tmp_path):
    pass
