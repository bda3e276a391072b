"""The links in the documentation, and the mentions of its pages in the code, lead somewhere."""

import re
from collections import Counter

from command import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
CODE = "bench", "bindings", "include", "scripts", "src", "tests", "web/src"


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings. It numbers a heading that comes again."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"\]\(.*?\)", "", prose(page)))
    counts = Counter(re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}


def links(page):
    """Each relative link, as a file and an anchor."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        f"{page.name}: {file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## `run`: it's fast\n[a](#run-its-fast) [b](#slow) [c](b.md) [d](https://d)")
    assert broken_links(page) == ["a.md: a.md#slow", "a.md: b.md#"]


def test_every_link_resolves():
    assert [link for page in PAGES for link in broken_links(page)] == []


def test_every_page_can_be_reached_from_the_readme():
    reached, waiting = set(), {ROOT / "README.md"}
    while waiting:
        reached.add(page := waiting.pop())
        waiting |= {file for file, _ in links(page) if file in PAGES} - reached
    assert set(ROOT.glob("docs/**/*.md")) - reached == set()


def test_the_pages_that_the_code_names_exist():
    files = [file for folder in CODE for file in (ROOT / folder).rglob("*") if file.is_file()]
    named = {
        name.decode()
        for file in files
        if file.suffix != ".pyc"
        for name in re.findall(rb"(?<![\w/])docs/[\w/-]+\.md", file.read_bytes())
    }
    assert "docs/json.md" in named
    assert {name for name in named if not (ROOT / name).exists()} == set()
