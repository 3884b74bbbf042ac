import base64
import json

import httpx
import pytest
from django.test import Client
from typer.testing import CliRunner

from ulpgate import cli
from ulpgate.messages.located import Located
from ulpgate.messages.results import Metric
from ulpgate.service.protocol import Diagnosis


@pytest.fixture
def located(new_gate, repo, runner):
    """A private project whose pull request breaks two cases by one cause, which is located."""
    from tests.support.in_process import failed, passed
    from tests.support.scenes import propose

    repo.commit({"ulpgate.toml": "[suites.verify]"})
    gate = new_gate(repo=repo, public=False)
    gate.head = propose(gate)

    def measured(used):
        return passed("c", metrics=[Metric(name="budget_used", value=used, better="lower")])

    broken = [failed(name).model_copy(update={"log": f"\x1b[31m{name}\x07\n"}) for name in "ab"]
    runner.run([*broken, measured(0.25)], base=[passed("a"), passed("b"), measured(0.2)])
    assert gate.verdict()["locating"]
    lease = runner.claim()
    where = Located(node="layer3/Softmax", operator="Softmax")
    diagnosis = Diagnosis(case="a", located=where, bundle=base64.b64encode(b"a zip file"))
    runner.post(f"jobs/{lease.job}/diagnoses", lease.token, diagnosis)
    runner.end(lease)
    return gate


@pytest.fixture
def command(monkeypatch):
    """Runs `ulpgate` in this process, against the site in this process."""
    from dashboard.projects import tokens

    def request(method, address, headers, params=None, **_):
        answer = Client().generic(method, str(httpx.URL(address, params=params)), headers=headers)
        return httpx.Response(answer.status_code, content=answer.content)

    def run(gate, *words, scope="read"):
        token = tokens.issue(gate.project, f"{scope} {gate.project.tokens.count()}", scope)
        site = {"URL": "http://testserver", "PROJECT": gate.project.slug, "TOKEN": token}
        env = {"COLUMNS": "200", **{f"ULPGATE_{key}": value for key, value in site.items()}}
        done = CliRunner().invoke(cli.app, [*map(str, words)], env=env, catch_exceptions=False)
        done.json = json.loads(done.stdout) if "--json" in words else None
        return done

    monkeypatch.setattr(httpx, "request", request)
    return run
