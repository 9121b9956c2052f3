import re

import pytest

from tests.docs.manual import MANUAL, PAGES, ROOT, prose, quoted


def links(page):
    return re.findall(r"\]\((?!https://)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    def leads(link):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        return target.exists() and (not anchor or anchor in anchors(target.name))

    assert [link for link in links(page) if not leads(link)] == []


@pytest.mark.parametrize("page", PAGES)
def test_each_source_file_that_is_named_exists(page):
    named = [each for each in quoted(prose(page)) if re.fullmatch(r"(tests|bin)/[\w/.]+|\w+/[\w/]+\.(py|html)", each)]
    assert [name for name in named if not (ROOT / name).exists() and not (ROOT / "chatapp" / name).exists()] == []


def test_the_readme_lists_every_page():
    assert {str(path.relative_to(ROOT)) for path in PAGES.values()} <= {"README.md", *links("README.md")}


def test_the_code_names_only_pages_that_exist():
    files = [*ROOT.glob("chatapp/**/*.py"), *ROOT.glob("bench/**/*.py"), *ROOT.glob("templates/**/*.html")]
    named = {page for file in files for page in re.findall(r"\bdocs/([\w-]+\.md)", file.read_text())}
    assert named - PAGES.keys() == set()


def test_the_manual_stays_short_enough_to_read():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 19_400
