"""A program written against a release keeps working."""

import json
import re
import shlex
from pathlib import Path

import pytest

from dashboard.api.routes import api
from tests.promises import surface
from tests.promises.record_release import RELEASES
from ulpgate.config import ulpgate_toml
from ulpgate.service import protocol

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RECORDED = set(surface.SNAPSHOT.read_text().splitlines())


def test_the_snapshot_is_of_the_present_surface():
    assert sorted(RECORDED ^ set(surface.facts())) == [], "run: python -m tests.promises.surface"


def test_the_snapshot_describes_every_route_s_json():
    routes = {" ".join(fact.split()[2:4]) for fact in RECORDED if fact.startswith("api paths ")}
    answers = (fact for fact in RECORDED if re.search(r" responses \d+ content ", fact))
    undescribed = routes - {" ".join(fact.split()[2:4]) for fact in answers}
    public = (route for route in undescribed if route.startswith("/api/v1/projects/"))
    assert {route.rpartition("/")[2] for route in public} == {"log get", "bundle get"}


def test_no_two_types_of_the_api_have_one_name():
    described = {}
    for _, router in api._routers:
        for operation in (o for path in router.path_operations.values() for o in path.operations):
            for model in (*operation.models, *operation.response_models.values()):
                schema = model.model_json_schema() if isinstance(model, type) else {}
                for name, inner in schema.get("$defs", {}).items():
                    members = [*inner.get("enum", ()), *inner.get("properties", ())]
                    assert "__" not in name and described.setdefault(name, members) == members, name
    assert described["Status"] == ["open", "closed", "merged"]


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def test_nothing_that_a_release_offered_is_taken_away(release):
    released = set((surface.RELEASED / f"{release.name}.txt").read_text().splitlines())
    assert sorted(released - RECORDED) == []


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def test_the_runners_of_a_release_that_lacks_a_key_are_refused(release):
    released = set((surface.RELEASED / f"{release.name}.txt").read_text().splitlines())
    new_keys = [fact for fact in RECORDED - released if fact.startswith("config ")]
    theirs = json.loads((release / "expected.json").read_text()).get("runner_protocol", 1)
    assert not new_keys or theirs < protocol.VERSION, "raise VERSION in ulpgate/service/protocol.py"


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
        assert command in RECORDED, line
        known = {word for fact in RECORDED if fact.startswith(command) for word in fact.split()}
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
