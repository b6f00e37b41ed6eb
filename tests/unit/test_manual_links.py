"""The links in the READMEs and in docs/, resolved as GitHub resolves them."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from tests.harness.api import ROOT

README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))


def nodes(page, *types):
    tree = SyntaxTreeNode(MarkdownIt().enable("table").parse(page.read_text()))
    return [node for node in tree.walk() if node.type in types]


def relative_links(page):
    """The file and the anchor of each link or picture that is not on another site."""
    urls = [urlsplit(node.attrs.get("href") or node.attrs["src"]) for node in nodes(page, "link", "image")]
    return [
        ((page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment)
        for url in urls
        if not url.scheme
    ]


def anchors(page):
    titles = [
        "".join(part.content for part in heading.walk() if part.type in ("text", "code_inline"))
        for heading in nodes(page, "heading")
    ]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page", [README, ROOT / "client/README.md", *MANUAL], ids=lambda page: str(page.relative_to(ROOT))
)
def test_every_relative_link_leads_to_a_file_and_a_heading_that_exist(page):
    broken = [
        (file, anchor)
        for file, anchor in relative_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page_of_the_manual():
    linked = {file for file, _ in relative_links(README)}
    assert {file for file in linked if file.suffix == ".md" and ROOT / "docs" in file.parents} == set(MANUAL)
