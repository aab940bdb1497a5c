"""The examples in the README and the docs run, and print what the page says."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(text(page))], ids=lambda page: page.name
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for code, output in EXAMPLE.findall(text(page)):
        exec(compile(code, page.name, "exec"), names)
        for test in re.findall(r"^def (test_\w+)\(\)", code, re.MULTILINE):
            names[test]()
        printed = capsys.readouterr().out
        assert not output or printed == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for place, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / place if place else page
        assert target.exists(), place
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]


def test_the_list_of_public_names_is_what_the_packages_export():
    sections = re.findall(
        r"^## `(.+)`\n([^#]*(?:#\w[^#]*)*)", text(ROOT / "docs" / "python.md"), re.MULTILINE
    )
    assert len(sections) >= 6
    for name, table in sections:
        listed = {
            each
            for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
            for each in re.findall(r"\w+", cell)
        }
        module = importlib.import_module(name)
        assert listed == set(getattr(module, "__all__", listed)), name
        assert all(hasattr(module, each) for each in listed)
