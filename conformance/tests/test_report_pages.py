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
    # No window can be this narrow, and Firefox lets no page read another file, so the frame is given the
    # text.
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