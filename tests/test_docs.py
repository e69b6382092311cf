"""The docs' code runs, and their links lead somewhere."""

import re
import sys
from types import ModuleType

import pytest

from swarms_ray import init
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"(<!-- not run -->\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def python_blocks(page):
    fences = FENCE.findall(page.read_text(encoding="utf-8"))
    return [(code, not skipped) for skipped, language, code in fences if language == "python"]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [*filter(python_blocks, PAGES)], ids=lambda page: page.name)
def test_the_code_runs(page, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    try:
        for code, runs in python_blocks(page):
            compiled = compile(code, str(page), "exec")
            if runs:
                exec(compiled, vars(module))
    finally:
        init(limits={})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
