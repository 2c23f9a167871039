"""The manual's generated parts are current, and its links lead somewhere."""

import re

import pytest

from scripts.generate_docs import GENERATED, GENERATORS, ROOT, regenerated

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *ROOT.glob("examples/*.md")]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them: "Can't start: why" becomes "cant-start-why"."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.slow
@pytest.mark.parametrize("name", GENERATORS)
def test_a_generated_part_is_current(name):
    [page] = [
        page
        for page in MANUAL
        if name in (part[2] for part in GENERATED.finditer(page.read_text("utf-8")))
    ]
    assert page.read_text("utf-8") == regenerated(page), "run scripts/generate_docs.py"


def test_links_and_anchors_resolve():
    broken = [(page.name, to) for page in PAGES for to in links(page) if not resolves(page, to)]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in MANUAL} <= linked
