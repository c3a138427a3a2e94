"""Every form of report, from a run of an adapter whose words and file names try to become markup."""

import base64
import hashlib
import json
import os
import shlex
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from selenium import webdriver
from selenium.webdriver.common.by import By

from gate_kit import packproof, validator
from packproof.cases.catalogue import all_cases
from packproof.model.context import Context
from packproof.model.results import CaseResult
from packproof.reports import html, inputs
from packproof.reports.report import Report

MARKUP = "<img id=injected src=data:,>``` [a](b) **c** [red]]]>&amp;\"'|\x1b[2J\u202e\n::error::# d"
ADAPTER = """
import hashlib, json, sys, zipfile
from pathlib import Path
markup = Path("markup").read_text("utf-8")
for line in sys.stdin:
    request = json.loads(line)
    words = "</title></script>" + markup + "\\0\\ud800\\uffff"
    reply = {"protocol": 1, "name": words, "ops": ["archive.extract"], "formats": ["zip"]}
    if request["op"] != "hello":
        sent = Path(request["input"])
        Path("seen", hashlib.sha256(sent.read_bytes()).hexdigest()).touch()
        print(markup, file=sys.stderr, flush=True)
        reply = {"id": request["id"], "result": "Ok", "message": words}
        if zipfile.is_zipfile(sent) and len(zipfile.ZipFile(sent).namelist()) == 4:
            zipfile.ZipFile(sent).extractall(request["store"])
        elif zipfile.is_zipfile(sent):
            Path(request["store"], markup).write_text("x")
        else:
            reply["error"] = words
    print(json.dumps(reply), flush=True)
"""
CASES = "zip.path.absolute or zip.kind.text or zip.read.plain or zip.read.folders or zip.peek.plain"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "seen").mkdir()
    (folder / "markup").write_text(MARKUP, encoding="utf-8")
    (folder / "it.py").write_text(ADAPTER)
    reports = ["--json", "r.json", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html"]
    adapter = f"{shlex.quote(sys.executable)} it.py"
    done = packproof(folder, "check", "--adapter", adapter, "-k", CASES, "-v", "-n", "2", *reports)
    assert done.returncode == 1, done.stderr
    (folder / "terminal").write_text(done.stdout, encoding="utf-8")
    assert packproof(folder, "check", "-k", CASES, "--json", "reference.json").returncode == 0
    assert packproof(folder, "compare", "r.json", "reference.json", "--html", "both.html").returncode == 0
    return folder


@pytest.fixture(scope="module")
def failed(folder):
    cases = json.loads((folder / "r.json").read_text())["cases"]
    return [case["id"] for case in cases if case["verdict"] == "fail"]


@pytest.fixture(scope="module")
def browser(tool):
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in ["--headless", "--disable-gpu", "--no-first-run", *quiet, *as_root]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver"))) as driver:
        yield driver


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def shown(browser):
    return [code.text for code in find(browser, "[data-case] > code, [data-case] > * > code") if code.text]


@pytest.mark.parametrize("name", ["terminal", "r.md", "r.xml", "r.html", "both.html"])
def test_control_characters_are_spelt_out(folder, name):
    text = (folder / name).read_text("utf-8")
    assert "\\x1b[2J\\u202e" in text
    assert not set(text) & set("\x1b\u202e\0\uffff")


def test_the_terminal_shows_markup_and_starts_no_line_with_it(folder):
    text = (folder / "terminal").read_text("utf-8")
    assert "[red]" in text
    # GitHub takes a line that starts so, after any spaces, for a command to its runner.
    assert not [line for line in text.splitlines() if line.lstrip().startswith("::")]


def test_markdown_holds_foreign_text_only_in_code_spans(folder):
    tokens = MarkdownIt("commonmark").enable("table").parse((folder / "r.md").read_text("utf-8"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert {child.type for child in inline if "injected" in child.content} == {"code_inline"}
    assert not {token.type for token in tokens} & {"html_block", "fence"}


def test_junit_parses_and_agrees_with_the_json(folder, failed):
    root = ElementTree.parse(folder / "r.xml").getroot()
    assert [test.get("name") for test in root.findall(".//failure/..")] == failed
    verdicts = [case["verdict"] for case in json.loads((folder / "r.json").read_text())["cases"]]
    totals = [int(root.get(name)) for name in ("tests", "failures", "skipped")]
    assert totals == [len(verdicts), len(failed), verdicts.count("skip")]
    assert root.find(".//img") is None and "<img id=injected" in root.find(".//failure").text


@pytest.mark.parametrize("name", ["r.json", "reference.json"])
def test_real_reports_fit_the_schema(folder, name):
    report = json.loads((folder / name).read_text())
    validator("report").validate(report)
    assert set(report["cases"][0]) == set(validator("report").schema["$defs"]["CaseResult"]["properties"])
    report["cases"][0]["verdict"] = "failed"
    assert not validator("report").is_valid(report)


@pytest.mark.parametrize("name", ["r.html", "both.html"])
@pytest.mark.parametrize("width", [360, 1280])
def test_a_page_shows_markup_as_text_loads_nothing_and_fits(browser, folder, name, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get((folder / name).as_uri())
    browser.execute_script("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert "<img id=injected" in find(browser, "main")[0].text
    assert not find(browser, "#injected, [src], link") and len(find(browser, "script")) == 1
    assert browser.get_log("browser") == []
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width


def test_the_verdict_comes_first_and_the_filters_work(browser, folder, failed):
    browser.get((folder / "r.html").as_uri())
    assert find(browser, "h1")[0].text.startswith("Failed")
    assert sorted(shown(browser)) == failed
    find(browser, "[value=pass]")[0].click()
    find(browser, "[name=words]")[0].send_keys("read-2")
    assert shown(browser) == ["zip.read.folders", "zip.read.plain"]
    find(browser, "a[href='#KIND-1']")[0].click()
    assert "zip.kind.text" in shown(browser)


def test_each_download_is_the_very_file_that_was_sent(browser, folder, failed):
    browser.get((folder / "r.html").as_uri())
    links = {
        link.get_attribute("download"): link.get_attribute("href") for link in find(browser, "[download]")
    }
    files = {name: base64.b64decode(link.partition(",")[2]) for name, link in links.items()}
    assert sorted(files) == sorted(f"{id}.zip" for id in failed)
    assert all((folder / "seen" / hashlib.sha256(data).hexdigest()).exists() for data in files.values())
    store = next(
        c["store"] for c in json.loads((folder / "r.json").read_text())["cases"] if "absolute" in c["id"]
    )
    assert not os.path.exists(os.path.dirname(store))


def test_a_comparison_opens_into_cases(browser, folder):
    browser.get((folder / "both.html").as_uri())
    assert find(browser, "h1")[0].text == "1 of 2 broke no MUST"
    assert [cell.text for cell in find(browser, "#KIND-1 tr:first-child td")] == ["1 fail\nof 1", "1 pass"]
    assert shown(browser) == []
    find(browser, "#KIND-1 button")[0].click()
    assert shown(browser) == ["zip.kind.text"]
    assert [cell.text for cell in find(browser, "#KIND-1 [data-case] td")] == ["fail\ncrash", "pass"]


def test_a_comparison_counts_a_failure_against_the_rule_that_it_broke(browser, tmp_path):
    passed = CaseResult("zip.damage.size-zero", "HARD-4", "SHOULD", "pass", format="zip")
    known = replace(passed, requirement="SAFE-3", level="MUST", verdict="known", kind="content")
    reports = [Report("it", "", "", [result]) for result in (passed, known)]
    (tmp_path / "page.html").write_text(html.render_comparison(reports, ["a", "b"]), encoding="utf-8")
    browser.get((tmp_path / "page.html").as_uri())
    cells = [cell.text for cell in find(browser, "#comparison tr:first-child td")]
    assert cells == ["1 pass", "1 fail\nof 1", "1 pass", "–"]


def test_a_comparison_lists_the_troubled_cases_first(browser, tmp_path):
    passed = CaseResult("zip.cut.a", "DATA-1", "MUST", "pass", format="zip")
    report = Report("it", "", "", [passed, replace(passed, id="zip.cut.b", verdict="fail", kind="result")])
    (tmp_path / "page.html").write_text(html.render_comparison([report], ["a"]), encoding="utf-8")
    browser.get((tmp_path / "page.html").as_uri())
    find(browser, "#DATA-1 button")[0].click()
    assert shown(browser) == ["zip.cut.b", "zip.cut.a"]


def test_a_fuzzers_finding_is_no_download():
    case = replace(all_cases()["zip.read.plain"], id="regression.one")
    result = CaseResult(case.id, "SAFE-1", "MUST", "fail", "escape", store=Context.store)
    assert inputs.Inputs({case.id: case}, Context()).download(result) is None


def test_downloads_keep_to_their_caps(monkeypatch):
    ids = ["zip.read.large-file", "zip.read.plain", "tar.read.plain", "folder.read.plain"]
    plain = CaseResult("", "READ-2", "MUST", "fail", "result", store=Context.store)
    monkeypatch.setattr(inputs, "LARGEST_DOWNLOAD", 10_000)
    monkeypatch.setattr(inputs, "ALL_DOWNLOADS", 4000)
    sent = inputs.Inputs(all_cases(), Context())
    found = {id: sent.download(replace(plain, id=id)) for id in ids}
    assert [bool(found[id].base64) for id in ids] == [False, True, False, False]
    assert len({found[id].left_out for id in ids}) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<html>", "not a report"),
        ("[]", "not a report"),
        ('{"schema":2}', "schema"),
        ('{"schema":1}', "missing required field"),
    ],
)
def test_compare_refuses_what_is_no_report(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    done = packproof(tmp_path, "compare", "a.json", "--html", "out.html")
    assert done.returncode == 2 and "a.json" in done.stderr and message in done.stderr
    assert not (tmp_path / "out.html").exists()
