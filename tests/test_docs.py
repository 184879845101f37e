"""The manual's links lead somewhere, and it keeps no diary."""

import re

from figureground.support import layout

PAGES = [layout.ROOT / "README.md", *sorted((layout.ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, *link.partition("#")[::2])
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8"))
    ]
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page, path, anchor in links
        if not (target := page.parent / path if path else page).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert len(links) > 100 and broken == []


def test_no_figure_rests_on_a_commit_in_place_of_a_record():
    diary = re.compile(r"No record is kept|\bat (?=\w*\d)(?=\w*[a-f])[0-9a-f]{7}\b")
    assert [page.name for page in PAGES if diary.search(page.read_text("utf-8"))] == []
