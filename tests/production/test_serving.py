"""What only a real site shows: how it starts, reads a request's headers and is backed up."""

import subprocess
import sys

import pytest

from tests.support.deployment import Deployment
from tests.support.payloads import junit, sha
from tests.support.services import free_port


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Deployment(tmp_path_factory.mktemp("serving") / "site")
    try:
        site.add_project()
        site.serve("--only=site")
        yield site
    finally:
        site.close()


def test_the_brokers_client_is_imported_at_the_start_even_if_redis_is_away(site):
    script = (
        "import sys; from dashboard.cli import open_database, site; open_database(migrate=False)\n"
        "site.WebServer().load(); print('redis' in sys.modules)"
    )
    env = site.env | {"REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    assert subprocess.check_output([sys.executable, "-P", "-c", script], env=env) == b"True\n"


@pytest.mark.parametrize("parameter", ["charset*=nope''%ff", "charset=utf-16", "charset=hex"])
def test_no_charset_keeps_an_upload_from_being_read(site, parameter):
    response = site.http.post(
        f"{site.api}/uploads?commit={sha(parameter)}&suite=unit&branch=main",
        content=junit(a=None),
        headers={"Content-Type": f"text/xml; {parameter}"},
    )
    assert (response.status_code, response.json()["results"]) == (201, 1)


def test_multipart_keeps_its_boundary(site):
    files = [("files", (f"{name}.xml", junit(**{name: None}))) for name in "ab"]
    response = site.http.post(f"{site.api}/uploads?commit={sha(1)}&suite=unit", files=files)
    assert (response.status_code, response.json()["results"]) == (201, 2)


def test_the_draft_of_a_backup_that_was_killed_does_not_stop_the_next(site, tmp_path):
    (tmp_path / "backup.part").mkdir()
    site.command("backup", tmp_path / "backup")
    assert (tmp_path / "backup/database.sqlite3").is_file()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["backup", "backup.part"]
