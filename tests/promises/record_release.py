"""Stores a small site and the public surface as they are now, for every later release to keep.

Run `python -m tests.promises.record_release` once for each release, and commit what it writes.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.promises import surface
from tests.support import quantised
from tests.support.deployment import Deployment
from tests.support.payloads import benchmarks, junit, pull_request, push
from tests.support.repo import Repo
from tests.support.services import wait_for
from ulpgate.service import protocol

ROOT = Path(__file__).parents[2]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
RELEASES = Path(__file__).with_name("releases")
SECRET_KEY = "the key of a stored test site, which guards nothing"
CONFIG = """
[targets.cpu]
runtime = "adapter:load"
[suites.verify]
dtypes = ["f32"]
patterns = ["gemm_sum"]
[suites.conformance]
cases = ["Softsign"]
[suites.generated]
cases = ["Softsign.v7-f32-3x19*"]
[suites.quality]
models = [{ path = "int8.onnx", reference = "fp32.onnx", data = "d.npz", task = "classification" }]
"""
ADAPTER = """
import onnxruntime
def load(path, options):
    session = onnxruntime.InferenceSession(path)
    return lambda inputs: [{} * output for output in session.run(None, inputs)]
"""
ACT = """
from dashboard.controls import retiring, withdrawing
from dashboard.gate import actions
from dashboard.notifications import channels
from dashboard.projects.models import Pull
pull, actor = Pull.objects.get(), actions.Actor("maintainer")
project = pull.project
found = [each for each in actions.holding(pull) if each.suite == "smoke"]
actions.waive(pull, actor, found, "a known crash")
actions.quarantine(project, actor, "unit/good", "a shared machine", 30)
retiring.retire(project, "unit/gone", actor.name)
mistake = withdrawing.uploads_of(project).get(suite__name="stray")
withdrawing.withdraw(mistake, "the wrong file", actor.name)
channels.send_test(project.channels.get())
"""
API = "/api/v1/projects/runtime"
SHOWN = {
    f"{API}/case?pr=1&id=quality/int8": "top1",
    f"{API}/cases?pr=1&suite=conformance": "softsign",
    f"{API}/cases?pr=1&suite=generated": "Softsign",
    f"{API}/exemptions": "a shared machine",
    f"{API}/branches/main": "unit/old",
    "/runtime/retired": "unit/gone",
    "/runtime/settings/audit": "the wrong file",
    "/runtime/settings/notifications": "127.0.0.1",
}
"""For each kind of thing that is stored, an address and a text that a site admin finds there."""


def commits(repo):
    first = repo.commit({"README": ""})
    quantised.classifier(repo.path / "fp32.onnx")
    quantised.int8(repo.path / "int8.onnx")
    quantised.data(repo.path / "d.npz", examples=50)
    base = repo.commit({"ulpgate.toml": CONFIG, "adapter.py": ADAPTER.format(1)})
    return first, base, repo.commit({"adapter.py": ADAPTER.format(2)}, "change")


def wait_until_idle(site):
    def is_idle():
        verdicts = site.verdict(), site.http.get(f"{API}/branches/main").json()
        jobs = site.http.get(f"{API}/jobs").json()["items"]
        is_judged = [each.get("state") for each in verdicts] == ["blocked", "failing"]
        return is_judged and all(job["status"] == "done" for job in jobs)

    wait_for(is_idle, 600)


def fill(site, repo):
    first, base, head = commits(repo)
    credentials = site.add_project("runtime", "--repo", str(repo.path))
    account = json.loads(site.command("user", "add", "maintainer", "--site-admin", "--json"))
    site.command(
        "project", "notify", "runtime", "webhook", f"{site.url}/healthz", "--allow-private"
    )
    site.serve("--worker")
    site.hook(push(base))
    site.hook(pull_request(1, head))

    def upload(content, suite, *origins, **query):
        for origin in origins:
            parameters = {"suite": suite, **origin, **query}
            site.http.post(f"{API}/uploads", content=content, params=parameters).raise_for_status()

    earlier = {"commit": first, "branch": "main"}
    main = {"commit": base, "branch": "main", "parent": first}
    pull = {"commit": head, "pr": 1}
    upload(junit(old=None, good=None, gone=None), "unit", earlier)
    upload(junit(wrong=None), "stray", earlier)
    merged = pull | {"base": base, "merged": True}
    upload(junit(old="KeyError: 'x'", good=None), "unit", main, merged)
    upload(benchmarks(gemm=0.00125), "speed", main, pull)
    upload(b"SF:adapter.py\nDA:4,1\nDA:5,0\nend_of_record\n", "coverage", main, pull)
    upload(b"starting\n" * 2000 + b"Segmentation fault\n", "smoke", pull, exit_code=139)
    wait_until_idle(site)
    site.python(ACT)
    wait_until_idle(site)
    findings = {each["case"]: each["kind"] for each in site.decided()["findings"]}
    jobs = site.http.get(f"{API}/jobs").json()["items"]
    located = next(job["id"] for job in jobs if job["purpose"] == "locate")
    return credentials | {
        "password": account["password"],
        "head": head,
        "findings": findings,
        "shown": SHOWN | {f"{API}/jobs/{located}": "locating"},
        "runner_protocol": protocol.VERSION,
    }


def dump(home, scratch):
    """The database as SQL, with no path of the machine that made it."""
    database = sqlite3.connect(home / "ulpgate.sqlite3")
    database.execute("UPDATE projects_project SET repository = 'https://git.example/runtime'")
    text = "\n".join(database.iterdump()) + "\n"
    for folder in (scratch, sys.prefix, sys.base_prefix, ROOT):
        text = text.replace(f"{folder}/", "")
    return text


def main():
    release = RELEASES / VERSION
    if release.exists():
        sys.exit(f"{VERSION} is recorded already; raise the version in pyproject.toml")
    with tempfile.TemporaryDirectory() as scratch:
        private = {"ULPGATE_CACHE": f"{scratch}/cache", "TMPDIR": scratch}
        site = Deployment(Path(scratch, "site"), ULPGATE_SECRET_KEY=SECRET_KEY, **private)
        try:
            expected = fill(site, Repo(Path(scratch, "repository")))
        finally:
            site.close()
        shutil.copytree(site.folder / "home/artifacts", release / "artifacts")
        (release / "database.sql").write_text(dump(site.folder / "home", scratch))
    (release / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
    shutil.copyfile(surface.SNAPSHOT, surface.RELEASED / f"{VERSION}.txt")


if __name__ == "__main__":
    main()
