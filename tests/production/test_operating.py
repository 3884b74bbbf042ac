"""What an operator sees and sets: metrics, logs, limits and the deployment's files."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from django.test import Client

from dashboard.projects import tokens
from dashboard.projects.mirror import mirror
from tests.production import compose
from tests.support.in_process import passed, settle
from tests.support.payloads import junit, pull_request, sha
from ulpgate import variables
from ulpgate.errors import InputError
from ulpgate.service import logs

ROOT = compose.FILE.parent


def test_metrics_follow_a_job(new_gate, repo, runner, settings):
    settings.METRICS_TOKEN = "scraper"

    def scrape():
        text = Client().get("/metrics", headers={"Authorization": "Bearer scraper"}).text
        samples = (line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
        return {name.removeprefix("ulpgate_"): float(value) for name, value in samples}

    repo.commit({"ulpgate.toml": '[suites.unit]\ncommand = "true"\n'})
    new_gate(repo=repo).hook(pull_request(1, repo.commit({"a": ""}, "change")))
    waiting = scrape()
    assert waiting['jobs{queue="cpu",status="queued"}'] == 1
    assert waiting['queue_lag_seconds{queue="cpu"}'] > 0

    runner.run([passed("a")])
    done = scrape()
    assert done['time_to_verdict_seconds{quantile="1"}'] > done['queue_wait_seconds{quantile="1"}']
    assert done['runners{queue="cpu"}'] == 1
    assert done["verdicts_behind"] == done["outbox_lag_seconds"] == 0


@pytest.mark.parametrize(("token", "sent"), [("", ""), ("", "Bearer "), ("a", "Bearer é")])
def test_metrics_need_their_token(settings, token, sent):
    settings.METRICS_TOKEN = token
    assert Client().get("/metrics", headers={"Authorization": sent}).status_code == 401


def test_a_runaway_uploader_is_told_when_to_come_back(gate, new_gate, settings, monkeypatch):
    settings.UPLOADS_PER_MINUTE, now = 2, time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    answers = [gate.send(junit(a=None), sha(i), branch="main") for i in range(3)]
    assert [each.status_code for each in answers] == [201, 201, 429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 60
    assert new_gate("other").send(junit(a=None), sha(0)).status_code == 201


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    ("secret", "text"),
    [
        (tokens.new_secret("job"), "refused {}"),
        ("p@ss:word", "cannot reach redis://runner:{}@broker/0"),
        ("ghs_12345_abc.def-ghi", "the forge refused {}"),
        ("anything", "Authorization: Bearer {}"),
        ("a1b2c3", "GET /accounts/github/login/callback/?code={}&state=x"),
        ("from the environment", "the key is {}"),
    ],
    ids=range(6),
)
def test_no_secret_reaches_a_log_even_in_a_traceback(monkeypatch, as_json, secret, text):
    monkeypatch.setenv("ULPGATE_SECRET_KEY", "from the environment")
    error = ValueError(text.format(secret))
    record = logging.LogRecord("a", 40, "", 0, "%s", (error,), (ValueError, error, None))
    line = logs.Formatter(as_json).format(record)
    message = json.loads(line)["message"] if as_json else line
    assert (secret in line, message.count(logs.HIDDEN)) == (False, 2)


@pytest.mark.parametrize("text", ["soon", "0", "-1", "nan", "inf"])
def test_a_bad_number_in_the_environment_is_named(monkeypatch, text):
    monkeypatch.setenv("ULPGATE_LEASE_SECONDS", text)
    with pytest.raises(InputError, match="ULPGATE_LEASE_SECONDS"):
        variables.LEASE_SECONDS.positive()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "hunter2"),
        ("DATABASE_URL", "postgres://me:hunter2/x@127.0.0.1/db"),
        ("DATABASE_URL", "postgres://me:hunter2@127.0.0.1"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/db"),
        ("REDIS_URL", "hunter2"),
        ("REDIS_URL", "redis://me:hunter2/x@127.0.0.1/0"),
        ("REDIS_URL", "redis://me:hunter2@127.0.0.1/zero"),
        ("REDIS_URL", "redis://[hunter2"),
        ("ULPGATE_HOME", f"{__file__}/home"),
        ("ULPGATE_HOME", "/proc"),  # Not even root can write there.
    ],
    ids=range(10),
)
def test_a_bad_address_in_the_environment_gets_one_line(name, value):
    command = [sys.executable, "-m", "ulpgate", "project", "list"]
    done = subprocess.run(command, env=os.environ | {name: value}, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.startswith(f"error: {name}") and "hunter2" not in line


def test_coverage_is_judged_after_the_mirror_is_lost(new_gate, repo):
    repo.commit({"ulpgate.toml": "[coverage]\npatch = 100\n"})
    gate, head = new_gate(repo=repo), repo.commit({"a.c": "int a;\n"}, "change")
    gate.hook(pull_request(1, head))
    shutil.rmtree(mirror(gate.project).path)
    gate.upload("SF:a.c\nDA:1,0\nend_of_record\n", head, pr=1)
    settle()
    assert gate.outcome() == ("blocked", {"unit": "uncovered"})


def test_the_manual_has_every_variable():
    for_operators, _ = (ROOT / "ulpgate/variables.py").read_text().split("# Set by ulpgate")
    names = set(re.findall(r'Variable\("(\w+)"', for_operators))
    manual = (ROOT / "docs/operating.md").read_text()
    assert "ULPGATE_PASS_ENV" in names
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_django_finds_nothing_to_mend_behind_a_tls_proxy():
    check = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    env = os.environ | {"ULPGATE_URL": "https://gate.example"}
    done = subprocess.run(check, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def resolved(secrets):
    if not (program := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not installed")
    options = ["--file", compose.FILE, "--env-file", os.devnull, "--profile", "*"]
    command = [program, *options, "config", "--format=json"]
    return subprocess.run(command, env=secrets, capture_output=True, text=True)


def test_compose_publishes_the_site_alone_and_keeps_runners_from_the_database():
    services = json.loads(resolved(compose.SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if service.get("ports")] == ["site"]
    assert services["redis"]["command"] == compose.service("redis")["command"]
    for name in ("runner", "runner-nvidia", "runner-amd"):
        assert not services[name]["networks"].keys() & services["postgres"]["networks"].keys()
        held = {key for key, value in compose.SECRETS.items() if value in str(services[name])}
        assert held == {"RUNNER_REDIS_PASSWORD"}


def test_compose_checks_the_health_of_every_service():
    services = json.loads(resolved(compose.SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == []


@pytest.mark.parametrize("unset", compose.SECRETS)
def test_compose_has_no_default_secret(unset):
    refusal = resolved(compose.SECRETS | {unset: ""})
    assert refusal.returncode and unset in refusal.stderr


def test_the_gpu_images_get_their_runtimes_through_arguments_that_the_dockerfile_has():
    services = json.loads(resolved(compose.SECRETS).stdout)["services"]
    nvidia, amd = services["runner-nvidia"], services["runner-amd"]
    declared = set(re.findall(r"^ARG (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    assert {*nvidia["build"]["args"], *amd["build"]["args"]} == declared
    assert "graphics" in nvidia["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"]
    assert amd["environment"] == nvidia["environment"] | {"PYTHONPATH": "/opt/rocm/lib"}


def test_the_image_asks_only_for_packages_that_are_locked():
    asked = re.search(r"--allow-downgrades(.*?)\$APT", (ROOT / "Dockerfile").read_text(), re.DOTALL)
    locked = {line.partition("=")[0] for line in (ROOT / "debian.lock").read_text().split()}
    assert set(asked[1].split()) - locked == {"\\"}
    assert re.search(r"PIP_PACKAGES: [\w-]+==[\d.]+\n", compose.FILE.read_text())
