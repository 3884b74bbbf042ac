"""A runner frees its disk, builds a commit once, and is neither flooded nor led astray."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.deployment import Deployment
from tests.support.in_process import ScriptedRunner, settle
from tests.support.payloads import junit
from tests.support.scenes import propose, rerun, run_here, state
from tests.support.services import free_port, is_listening, wait_for
from ulpgate import paths
from ulpgate.service.file_broker import KEEP_SECONDS, Channel
from ulpgate.service.protocol import Hello
from workers.host import cache, fingerprint, process
from workers.host.workspace import Workspace
from workers.runner.claiming import ClaimedJob
from workers.runner.site import Site

MIB = 2**20
SUITES = "".join(f'[suites.{name}]\ncommand = "sh test.sh"\n' for name in "abcde")
HEALTHY = {"test.sh": "cat report", "report": junit(a=None), "build.sh": ""}


@pytest.fixture
def work(runner, tmp_path, monkeypatch):
    """Has a real runner's code take every job, through the site's real routes."""
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path / "cache"))
    runner.hello = Hello(queues=("cpu",), hardware=fingerprint.hardware(None))

    def send(site, path, message, timeout=None):
        if not path.endswith("heartbeat"):
            assert not cache.is_disk_full(), "a site on this disk could store nothing"
            assert runner.post(path, site.token, message).status_code == 200

    def take_all():
        while lease := runner.claim():
            ClaimedJob(Site("", ""), lease, None).run()
            process.cancellation.set(None)
            process.on_output.set(None)
            settle()

    monkeypatch.setattr(Site, "send", send)
    return take_all


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """The cache is on a disk of 100 MiB. Sparse files fill it."""

    def usage(_):
        used = cache._size(tmp_path / "cache")
        return SimpleNamespace(total=100 * MIB, free=max(0, 100 * MIB - used))

    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shutil, "disk_usage", usage)


@pytest.mark.parametrize("script", ["build.sh", "test.sh"])
def test_a_change_that_fills_the_disk_costs_the_next_nothing(
    new_gate, repo, work, small_disk, script
):
    policy = '[environment]\nbuild = "sh build.sh"\n[suites.unit]\ncommand = "sh test.sh"'
    repo.commit({"ulpgate.toml": policy, **HEALTHY})
    propose(gate := new_gate(repo=repo), 1, {script: "truncate -s 100M junk; exit 1"})
    propose(gate, 2)
    work()
    assert (state(gate, 1), state(gate, 2)) == ("undecided", "passed")
    assert not [*paths.cache().rglob("junk")]


def test_a_short_disk_loses_only_what_was_least_recently_used(small_disk):
    references = paths.cache() / "references"
    references.mkdir(parents=True)
    for age in range(8):
        (file := references / f"{age}.npz").touch()
        os.truncate(file, 12 * MIB)
        os.utime(file, (100 - age, 100 - age))
    with cache.in_use():
        assert sorted(file.stem for file in references.iterdir()) == [*"012345"]


def test_what_a_command_leaves_in_its_tmpdir_is_deleted(tmp_path):
    left = Workspace(tmp_path).shell("mktemp", 60).log.strip()
    assert Path(left).is_absolute()
    assert not Path(left).exists()


RUNNER = """
import tempfile
from workers.host import scratch
scratch.use_own_folder()
print(tempfile.mkdtemp(), flush=True)
input()
"""


def test_a_killed_runners_temporary_files_go_when_the_next_starts(tmp_path):
    def start():
        variables = os.environ | {"ULPGATE_CACHE": str(tmp_path), "TMPDIR": str(tmp_path)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        runner = subprocess.Popen([sys.executable, "-c", RUNNER], env=variables, text=True, **pipes)
        return runner, Path(runner.stdout.readline().strip())

    (killed, left), (living, kept) = start(), start()
    killed.kill()
    killed.communicate()
    assert left.exists()
    start()[0].communicate("\n")
    assert (left.exists(), kept.exists()) == (False, True)
    living.communicate("\n")
    assert not [*tmp_path.rglob("ulpgate-*")]


@pytest.fixture
def journal(repo, tmp_path):
    """A repository of five suites, and the file in which its changes count their builds."""
    environment = '[environment]\nbuild = "sh build.sh"\ntimeout = 3\n'
    repo.commit({"ulpgate.toml": environment + SUITES, **HEALTHY})
    return tmp_path / "journal"


@pytest.mark.parametrize(
    ("ending", "verdict", "builds"),
    [
        ("echo 'a.c:1:1: error: no such type'; exit 1", "blocked", 1),
        ("sleep 60", "blocked", 1),
        ("echo 'curl: (6) Could not resolve host: a.example'; exit 6", "undecided", 5),
    ],
)
def test_a_failed_build_is_tried_once_unless_the_machine_failed_or_it_is_run_again(
    new_gate, repo, work, journal, ending, verdict, builds
):
    script = f"test -e {journal}.mended || {{ echo build >> {journal}; {ending}; }}"
    propose(gate := new_gate(repo=repo), 1, {"build.sh": script})
    work()
    assert (state(gate), len(journal.read_text().split())) == (verdict, builds)
    Path(f"{journal}.mended").touch()
    rerun(gate)
    work()
    assert state(gate) == "passed"


def test_each_local_run_tries_a_failed_build_once(repo, journal):
    (repo.path / "build.sh").write_text(f"echo build >> {journal}; exit 1")
    for runs in (1, 2):
        assert (run_here(repo)["state"], len(journal.read_text().split())) == ("blocked", runs)


def test_a_queue_gets_messages_only_once_it_has_a_runner(
    new_gate, repo, django_capture_on_commit_callbacks
):
    def messages():
        return len([*paths.home().glob("broker/runners/messages/*.lonely.msg")])

    repo.commit({"ulpgate.toml": f'[targets.cpu]\nqueue = "lonely"\n{SUITES}'})
    propose(new_gate(repo=repo))
    assert messages() == 0
    runner = ScriptedRunner(queues=("lonely",))
    with django_capture_on_commit_callbacks() as wakes:
        runner.post("runners/hello", runner.token, runner.hello)
    settle()
    assert (len(wakes), messages()) == (1, 5)


def test_the_file_broker_drops_old_messages_of_any_queue(tmp_path, monkeypatch):
    channel = SimpleNamespace(data_folder_in=tmp_path, data_folder_out=tmp_path)
    with monkeypatch.context() as past:
        then = time.time_ns() - (KEEP_SECONDS + 1) * 10**9
        past.setattr(time, "time_ns", lambda: then)
        Channel._put(channel, "gone", "old")
    for queue in ("gpu", "cpu"):
        Channel._put(channel, queue, "new")
    assert Channel._get(channel, "cpu") == "new"
    assert [file.suffixes for file in tmp_path.iterdir()] == [[".gpu", ".msg"]]


def test_local_runners_reach_whichever_site_of_their_home_is_left(tmp_path, monkeypatch):
    def start(port):
        site = deployment.start("serve", f"--port={port}")
        wait_for(lambda: is_listening(port))
        return site

    with closing(Deployment(tmp_path / "deployment")) as deployment:
        monkeypatch.setenv("ULPGATE_HOME", deployment.env["ULPGATE_HOME"])
        first, port = start(deployment.port), free_port()
        start(port)
        site = Site.find(None)
        assert site.address == deployment.url
        first.terminate()
        wait_for(lambda: site.address == f"http://127.0.0.1:{port}")
        site.send("runners/hello", Hello(queues=("cpu",), hardware={}))
