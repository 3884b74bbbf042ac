"""Short ways to set the scenes in which verdicts are tested."""

import json
import re
import subprocess
import sys
from html import unescape

from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.gate import actions
from tests.support.in_process import settle
from tests.support.payloads import pull_request, sha

BASE, HEAD = sha("base"), sha("head")
MAIN, PULL = {"branch": "main"}, {"pr": 1, "base": BASE}
WRONG, OTHER = "AssertionError: shapes differ", "KeyError: 'axis'"
MAINTAINER = actions.Actor("maintainer")


def on_main(gate, *contents, suite="unit"):
    """A commit of main for each upload, the last of which is BASE."""
    names = [sha(f"main {number}") for number in range(len(contents) - 1)] + [BASE]
    for parent, commit, content in zip(["", *names], names, contents, strict=False):
        gate.upload(content, commit, suite, parent=parent, **MAIN)


def send_files(gate, files, commit, **query):
    parts = [SimpleUploadedFile(name, content) for name, content in files.items()]
    query = {"commit": commit, "suite": "unit", **query}
    response = gate.client.post(f"{gate.api}/uploads", {"files": parts}, query_params=query)
    settle()
    return response


def metric(value, name="top1", unit="", better="higher", **more):
    figure = {"name": name, "value": value, "unit": unit, "better": better, **more}
    return json.dumps({"results": [{"case": "m", "outcome": "passed", "metrics": [figure]}]})


def propose(gate, number=1, files=None, start="main", **more):
    files = files or {f"file-{number}": gate.repo.git("rev-list", "--all", "--count")}
    head = gate.repo.commit(files, f"branch-{number}", start)
    gate.hook(pull_request(number, head, **more))
    return head


def rerun(gate, number=1):
    actions.rerun(gate.project.pulls.get(number=number), MAINTAINER)
    settle()


def state(gate, number=1):
    return gate.verdict(number)["state"]


def waiver_forms(client, number=1):
    """The hidden fields of each waiver's form on a pull request's page, ready to be posted."""
    page = client.get(f"/runtime/pull/{number}").text
    forms = re.findall(r'<form[^>]*/waive".*?</form>', page, re.DOTALL)
    hidden = (re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form) for form in forms)
    return [{k: unescape(v) for k, v in each} | {"reason": "meant", "days": 1} for each in hidden]


def ulpgate(repo, *words):
    command = [sys.executable, "-m", "ulpgate", *words]
    return subprocess.run(command, cwd=repo.path, capture_output=True, text=True)


def run_here(repo, *words):
    """`ulpgate run`'s verdict, with each finding's kind by its case as `kinds`."""
    done = ulpgate(repo, "run", "--json", "--no-locate", *words)
    assert done.stdout, done.stderr
    verdict = json.loads(done.stdout)
    return verdict | {"kinds": {each["case"]: each["kind"] for each in verdict["findings"]}}
