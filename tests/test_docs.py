import re

import pytest
from typer.main import get_command

from checkrein.cli import app
from scripts.reference import DOCS, PAGES, page_text
from tests.support.cli import ROOT

MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (DOCS / name).read_text(encoding="utf-8") == page_text(name), "run `make docs`"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = MANUAL[0].read_text(encoding="utf-8")
    assert [page.name for page in MANUAL[1:] if f"docs/{page.name}" not in readme] == []


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in MANUAL)
    assert [name for name in get_command(app).commands if f"checkrein {name}" not in manual] == []
