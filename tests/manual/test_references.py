"""The manual and the code name only files that exist. tests/promises checks the manual's links."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(ROOT.glob("docs/*.md"))
PACKAGES = ("dashboard", "ulpgate", "workers")


def named(pattern, files):
    return {name for file in files for name in re.findall(pattern, file.read_text())}


def absent(names):
    assert names
    return sorted(name for name in names if not (ROOT / name).exists())


def test_the_readme_leads_to_every_page():
    assert named(r"\(docs/([\w-]+\.md)", [ROOT / "README.md"]) == {page.name for page in PAGES}


def test_the_pages_that_the_code_names_exist():
    code = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    assert absent(named(r"\bdocs/[\w-]+\.md", code)) == []


def test_the_code_and_benchmarks_that_the_manual_names_exist():
    folders = "|".join([*PACKAGES, "benchmarks", "scripts", "tests"])
    paths = named(rf"`(?:python )?((?:{folders})/[\w/.-]*)", PAGES)
    modules = named(rf"python -m ((?:{folders})\.[\w.]+)", PAGES)
    assert absent(paths | {module.replace(".", "/") + ".py" for module in modules}) == []
