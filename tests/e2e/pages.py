"""Opens reports in Chromium. Every page that a test opens must be silent and ask for nothing."""

import json
import re
from types import SimpleNamespace

import pytest
from command import report
from playwright.sync_api import sync_playwright

PHONE = {"viewport": {"width": 390, "height": 740}, "has_touch": True, "is_mobile": True}
NOTHING_MADE_UP = re.compile(r"\b(NaN|undefined|null|Infinity)\b")
DATA = re.compile(r'(?<=id="data">).*?(?=</script>)')


def written(path, *arguments):
    """Runs a command with --html. `result` is the command's JSON."""
    return SimpleNamespace(path=path, result=report(*arguments, "--html", path))


def data_of(path):
    return json.loads(DATA.search(path.read_text())[0])


def edited(original, path, edit):
    """A copy of a report, with figures that no measurement could be relied on to give."""
    data = data_of(original.path)
    edit(data)
    path.write_text(DATA.sub(lambda _: json.dumps(data), original.path.read_text(), count=1))
    return SimpleNamespace(path=path, result=original.result)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path="/usr/bin/chromium")
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Gives the page of a report that was written."""
    pages, noise = [], []

    def open_page(file, fragment="", **options):
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 900}} | options)
        pages.append(page)
        address = file.path.as_uri()
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda problem: noise.append(str(problem)))
        page.on("request", lambda to: to.url.split("#")[0] == address or noise.append(to.url))
        page.goto(address + fragment)
        page.result, page.path, page.noise = file.result, file.path, noise
        assert not NOTHING_MADE_UP.search(page.locator("#page").inner_text())
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        return page

    yield open_page
    for page in pages:
        page.close()
    assert noise == []


@pytest.fixture
def opened(visit, tmp_path):
    """Runs a command with --html, and gives its page."""

    def open_page(*arguments, **options):
        path = tmp_path / f"report{len(list(tmp_path.glob('report*.html')))}.html"
        return visit(written(path, *arguments), **options)

    return open_page


def selected(page):
    return page.locator("#selection h2")


def listed(page, table="#operators"):
    return page.locator(f"{table} tbody .wrapped")


def sections(page):
    return set(page.locator("main > section").evaluate_all("all => all.map((one) => one.id)"))


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def widths(locator):
    return [one.bounding_box()["width"] for one in locator.all()]


def cut_off(page):
    """The text of every cell and label that does not fit its box."""
    return page.locator("td, th, .label small").evaluate_all(
        "all => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.innerText)"
    )
