"""The HTML report and the comparison, used in two browsers as a maintainer would use them."""

import base64
import hashlib
import os
from dataclasses import replace

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from hostile_words import failed_in, write_reports
from packproof.cases.catalogue import all_cases
from packproof.model.context import Context
from packproof.model.results import CaseResult
from packproof.reports import html
from packproof.reports.inputs import Inputs
from packproof.reports.report import Report

pytestmark = pytest.mark.slow


def result(id, verdict="pass", kind=None, detail=""):
    case = all_cases()[id]
    rule = case.requirement
    return CaseResult(
        id, rule.id, rule.level, verdict, kind, detail, case.format, "archive.extract", store=Context.store
    )


ESCAPES = ["tar.link.write-through", "zip.path.parent-segment"]
RESULTS = [
    *(result(id, "fail", "escape", "created a file") for id in ESCAPES),
    result("zip.name.too-deep", "fail", "crash", "an exception escaped: KeyError"),
    result("zip.collision.duplicate", "warn", "result"),
    result("zip.path.absolute"),
    result("zip.read.plain"),
]
FLAWED = Report("flawed", "1", "packproof check", RESULTS)
ZIP_ONLY = Report("zip only", "1", "packproof check", [result("zip.read.plain"), replace(RESULTS[3])])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_reports(tmp_path_factory.mktemp("reports"))
    (folder / "one.html").write_text(html.render(FLAWED, Inputs(all_cases(), Context())), encoding="utf-8")
    (folder / "two.html").write_text(html.render_comparison([FLAWED, ZIP_ONLY], ["a", "b"]), encoding="utf-8")
    return folder


def chromium(tool):
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in ["--headless", "--no-first-run", *(f"--disable-{part}" for part in quiet), *as_root]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver")))


def firefox(tool):
    options = webdriver.FirefoxOptions()
    options.binary_location = tool("firefox-esr")
    options.add_argument("-headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(tool("geckodriver")))


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request, tool):
    with request.param(tool) as driver:
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture
def visit(browser, folder):
    def go(name, address=""):
        browser.get("about:blank")
        browser.get((folder / name).as_uri() + address)

    return go


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def expect_shown(browser, ids):
    def shown():
        return sorted(row.get_attribute("data-case") for row in find(browser, "[data-case]:not([hidden])"))

    WebDriverWait(browser, 10, 0.05).until(lambda _: shown() == sorted(ids), f"{ids} are not what is shown")


@pytest.mark.parametrize("name", ["r.html", "both.html", "two.html"])
def test_a_page_fits_a_phone(browser, visit, folder, name):
    # No window can be this narrow, so the page is put in a frame.
    visit(name)
    script = """
        const [text, done] = arguments, frame = document.createElement("iframe");
        frame.width = 390;
        frame.srcdoc = text;
        frame.onload = () => {
          const page = frame.contentDocument;
          page.querySelectorAll("details").forEach((part) => (part.open = true));
          const parts = [page.documentElement, ...page.querySelectorAll(".scroll")];
          done(Math.max(...parts.map((part) => part.scrollWidth)));
        };
        document.body.append(frame);
    """
    assert 300 < browser.execute_async_script(script, (folder / name).read_text("utf-8")) <= 390


@pytest.mark.parametrize("name", ["r.html", "both.html"])
def test_a_page_shows_markup_as_text_and_loads_nothing(browser, visit, name):
    visit(name)
    browser.execute_script("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert "<img id=injected" in find(browser, "main")[0].text
    assert not find(browser, "#injected, [src], link") and len(find(browser, "script")) == 1


def test_the_scorecard_leads_to_the_worst_problem(browser, visit):
    visit("one.html")
    assert find(browser, "h1")[0].text.startswith("Failed")
    assert [b.text for b in find(browser, "#scorecard b")] == [
        "No",
        "Not tested",
        "Not tested",
        "No",
        "Yes",
        "Not always",
    ]
    find(browser, "#scorecard a")[1].click()
    WebDriverWait(browser, 10).until(lambda _: find(browser, "[data-at='crash:KeyError'][open]"))


def test_escapes_are_found_by_filter_and_by_search_and_back_undoes_each(browser, visit):
    visit("one.html")
    Select(find(browser, "[name=format]")[0]).select_by_visible_text("zip")
    expect_shown(browser, [ESCAPES[1], "zip.name.too-deep", "zip.collision.duplicate"])
    Select(find(browser, "[name=kind]")[0]).select_by_visible_text("escape")
    expect_shown(browser, ESCAPES[1:])
    browser.back()
    expect_shown(browser, [ESCAPES[1], "zip.name.too-deep", "zip.collision.duplicate"])
    assert find(browser, "[name=kind]")[0].get_attribute("value") == ""
    visit("one.html")
    find(browser, "[name=words]")[0].send_keys("escape")
    expect_shown(browser, ESCAPES)


def test_search_finds_the_title_of_a_rule_and_cases_that_passed(browser, visit):
    visit("one.html")
    find(browser, "[name=words]")[0].send_keys(all_cases()["zip.read.plain"].requirement.title)
    expect_shown(browser, ["zip.read.plain"])


def test_a_link_opens_at_a_failure_whose_rule_shows_all_its_cases(browser, visit):
    visit("one.html", "#case=zip.path.parent-segment&kind=escape")
    [failure] = find(browser, "[data-case][open]")
    assert failure.text.index("scratch folder") < failure.text.index("Download")
    failure.find_element(By.LINK_TEXT, "PATH-1").click()
    expect_shown(browser, ["zip.path.parent-segment", "zip.path.absolute"])


def test_the_repeat_command_is_copied_from_the_keyboard(browser, visit):
    visit("one.html", "#case=zip.name.too-deep")
    [button] = find(browser, "[data-case][open] [data-copy]")
    button.send_keys(Keys.ENTER)
    WebDriverWait(browser, 10).until(lambda _: button.text != "Copy")
    assert (
        browser.execute_script("return getSelection().toString()") == "packproof check -k zip.name.too-deep"
    )


def test_each_download_is_the_very_file_that_was_sent(browser, visit, folder):
    visit("r.html")
    links = {a.get_attribute("download"): a.get_attribute("href") for a in find(browser, "[download]")}
    assert sorted(links) == sorted(f"{id}.zip" for id in failed_in(folder))
    files = [base64.b64decode(link.partition(",")[2]) for link in links.values()]
    assert all((folder / "seen" / hashlib.sha256(data).hexdigest()).exists() for data in files)


def test_a_comparison_has_each_reports_own_totals_and_its_cells_lead_to_cases(browser, visit):
    visit("two.html")
    for cell, report in zip(find(browser, "#totals td"), (FLAWED, ZIP_ONLY), strict=True):
        assert report.summary in cell.text
    assert [cell.text.lower() for cell in find(browser, "#scorecards tr:last-child td")] == [
        "not always",
        "not always",
    ]
    find(browser, "#scorecards td a")[0].click()
    expect_shown(browser, ESCAPES)
    Select(find(browser, "[name=format]")[0]).select_by_visible_text("tar.gz")
    expect_shown(browser, ESCAPES[:1])
    find(browser, "[data-case]:not([hidden]) a")[0].click()
    WebDriverWait(browser, 10).until(lambda _: "created a file" in find(browser, "#cases")[0].text)
