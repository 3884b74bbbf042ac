"""The fixtures that tests of several areas share."""

from datetime import datetime, timedelta

import pytest
from django.test import Client
from django.utils import timezone

from tests.dashboard.forges import stand_ins
from tests.support.deployment import Deployment
from tests.support.repo import Repo
from tests.support.services import Postgres, Redis

STAND_INS = {"github": stand_ins.GitHub, "app": stand_ins.GitHubApp, "gitlab": stand_ins.GitLab}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repository")


@pytest.fixture
def new_gate(db, settings, tmp_path):
    """Makes a project, given a slug and perhaps a repository."""
    from tests.support.in_process import Gate

    settings.HOME = tmp_path / "home"
    settings.MEDIA_ROOT = tmp_path / "artifacts"
    return Gate


@pytest.fixture
def gate(new_gate):
    """A project with no repository, for uploads."""
    return new_gate()


@pytest.fixture
def runner(db):
    from tests.support.in_process import ScriptedRunner

    return ScriptedRunner()


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.is_installed():
        pytest.skip("PostgreSQL is not installed")
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def redis():
    if not Redis.is_installed():
        pytest.skip("Redis is not installed")
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(params=["embedded", "postgres+redis"])
def deployment(request, tmp_path):
    variables = {}
    if request.param != "embedded":
        variables["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        variables["REDIS_URL"] = request.getfixturevalue("redis").url
    running = Deployment(tmp_path / "deployment", **variables)
    yield running
    running.close()


@pytest.fixture
def clock(monkeypatch):
    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

    monkeypatch.setattr(timezone, "datetime", Clock)
    return Clock


@pytest.fixture
def forge(request):
    """GitHub with a token, unless the test is marked `on("gitlab", …)`."""
    stand_in = STAND_INS[getattr(request, "param", "github")]()
    yield stand_in
    stand_in.close()


@pytest.fixture
def new_team(forge, clock, monkeypatch):
    from dashboard.forges.outbox import pacing
    from tests.dashboard.forges.team import Team

    def skip_ahead(seconds):
        clock.ahead += timedelta(seconds=seconds)

    monkeypatch.setattr(pacing, "sleep", skip_ahead)
    return lambda gate: Team(gate, forge, clock)


@pytest.fixture
def team(gate, new_team):
    """Its results come by upload."""
    return new_team(gate)


@pytest.fixture
def team_with_runners(new_gate, new_team, repo):
    repo.commit({"ulpgate.toml": stand_ins.POLICY})
    return new_team(new_gate(repo=repo))


@pytest.fixture
def person(django_user_model):
    """Makes a signed-in client, given a name and perhaps a role in a project."""

    def signed_in(name, project=None, role=None, site_admin=False):
        client = Client()
        client.user = django_user_model.objects.create(username=name, is_superuser=site_admin)
        if role:
            project.members.create(user=client.user, role=role)
        client.force_login(client.user)
        return client

    return signed_in
