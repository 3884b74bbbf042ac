"""A program written against a release keeps working."""

import re
import shlex
from pathlib import Path

import pytest

from tests.promises import surface
from ulpgate.config import ulpgate_toml

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RELEASED = set(surface.SNAPSHOT.read_text().splitlines())


def test_nothing_is_taken_away_and_every_addition_is_recorded():
    present = set(surface.facts())
    assert sorted(RELEASED - present) == [], "these were released, and must stay"
    assert sorted(present - RELEASED) == [], "record these: python -m tests.promises.surface"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_names_only_commands_flags_and_pages_that_exist(page):
    script = "\n".join(blocks(page, r"\w+")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|[ (])(ulpgate [a-z][^#|;&)\n']*)", script, re.MULTILINE):
        words = shlex.split(line.replace('"', ""))
        names = (
            words[:3] if words[1] in ("project", "runner", "user", "show", "control") else words[:2]
        )
        command = " ".join(names)
        assert command in RELEASED, line
        known = {word for fact in RELEASED if fact.startswith(command) for word in fact.split()}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line

    for example in blocks(page, "toml"):
        ulpgate_toml.parse(example.encode())

    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / name if name else page
        assert linked.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
            }
