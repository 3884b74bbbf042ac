"""Whatever fails, no acknowledged result is lost or doubled, and no verdict sticks or passes."""

import contextlib
import os
import random
import resource
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import redis

from tests.production import compose
from tests.production.cluster import CASES, FAILING, WRONG, Cluster, Job, is_gone, kill
from tests.support.deployment import ULPGATE, Deployment
from tests.support.payloads import junit, sha
from tests.support.services import Postgres, Redis, wait_for

FLOOD = """
import sys, time
from celery import Celery
from ulpgate.service.broker import celery_settings
own, runners = (Celery(changes=celery_settings(realm)) for realm in ("dashboard", "runners"))
for _ in range(10):
    runners.send_task("ulpgate.run_job", [int(sys.argv[1])], queue="cpu")
    for step in ("plan", "dispatch", "judge", "post"):
        own.send_task(step)
    time.sleep(0.1)
"""


@pytest.fixture(scope="module", params=["embedded", "postgres+redis"])
def running(request, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        postgres = None
        if request.param != "embedded":
            if not (Postgres.is_installed() and Redis.is_installed()):
                pytest.skip("PostgreSQL or Redis is not installed")
            stack.callback((postgres := Postgres()).remove)
        cluster = Cluster(tmp_path_factory.mktemp("faults") / "cluster", postgres)
        stack.callback(cluster.close)
        cluster.open()
        yield cluster


@pytest.fixture
def cluster(running):
    running.revive()
    before = len(running.log())
    yield running
    print(running.log()[before:][-10_000:])


on_servers = pytest.mark.parametrize("running", ["postgres+redis"], indirect=True)


def broker(cluster, user="site"):
    return redis.Redis.from_url(compose.redis_url(user, cluster.redis.port))


@on_servers
@pytest.mark.parametrize("service", ["tasks", "sweep", "runner"])
def test_a_working_service_passes_its_health_check(cluster, service):
    _, *check = compose.service(service)["healthcheck"]["test"]
    port, process = cluster.redis.port, psutil.Process(cluster.parts[service].pid)
    # A container sees only its own connections, but here all the services share one table.
    wait_for(lambda: any(each.raddr[1:] == (port,) for each in process.net_connections()))
    subprocess.run([word.replace(f"{6379:04X}", f"{port:04X}") for word in check], check=True)


def test_a_runner_is_killed_in_mid_case(cluster):
    with cluster.under_load():
        job = Job(cluster)
        (command,) = wait_for(job.starts)
        kill(cluster.parts["runner"])
        wait_for(lambda: is_gone(command), 30)
    cluster.revive()
    job.finish()
    assert len(job.starts()) == 2


def test_a_job_that_kills_its_runner_each_time_ends_undecided(cluster):
    job = Job(cluster, first="read _ _ _ runner _ < /proc/$PPID/stat; kill -9 $runner")
    wait_for(lambda: cluster.revive() or cluster.state(job.number, "jobs") != "pending")
    assert (cluster.state(job.number, "jobs"), len(job.starts())) == ("undecided", 3)


def test_the_site_is_killed_in_mid_upload_and_stays_away_while_a_job_finishes(cluster):
    job, number = Job(cluster), next(cluster.numbers)
    wait_for(job.starts)
    address = f"/api/v1/projects/uploads/uploads?commit={sha(number)}&suite=unit&pr={number}"
    request = (
        f"POST {address} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(FAILING)}\r\n"
        f"Authorization: {cluster.http.headers['Authorization']}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", cluster.port)) as half, cluster.under_load():
        half.sendall(request.encode() + FAILING[:-100])
        kill(cluster.parts["site"])
        job.go.touch()
        wait_for(lambda: cluster.sql(job.query("status")) == [("queued",)])  # Its lease is over.
        cluster.revive()
    job.finish()
    assert (len(job.starts()), cluster.stored(sha(number))) == (1, [])


def test_the_dashboards_worker_is_killed(cluster):
    with cluster.under_load():
        kill(cluster.parts["tasks"])
        job, number = Job(cluster), next(cluster.numbers)
        for part in range(1, 31):
            upload = {"commit": sha(number), "pr": number, "part": f"{part}/30"}
            cluster.upload(junit(**{f"case_{part}": WRONG}), **upload)
        assert cluster.state(number) == "pending"

        # The messages that nobody takes are dropped, and the sweep stands in for them.
        wait_for(lambda: 0 < waiting_messages(cluster) < 20, 30)
        cluster.revive()
    assert cluster.ends(number) == "blocked"
    job.finish()


def waiting_messages(cluster):
    if cluster.redis:
        return broker(cluster).llen("ulpgate:dashboard:dashboard")
    return len(list((cluster.folder / "home/broker/dashboard/messages").iterdir()))


def test_messages_are_repeated_and_uploads_race_with_two_of_each_worker(cluster):
    second = [cluster.launch("tasks"), cluster.launch("runner")]
    job, number = Job(cluster), next(cluster.numbers)
    wait_for(job.starts)
    ((job_id,),) = cluster.sql(job.query("id"))
    subprocess.run([sys.executable, "-P", "-c", FLOOD, str(job_id)], env=cluster.env, check=True)

    def part(part):
        cases = {f"case_{i}": WRONG if i == 7 else None for i in range(part, CASES, 20)}
        upload = {"commit": sha(number), "pr": number, "base": sha("base")}
        response = cluster.send(
            junit(**cases, **{f"new_{part}": None}), **upload, part=f"{part + 1}/20"
        )
        assert cluster.state(number) != "passed"
        return response.status_code

    with ThreadPoolExecutor(20) as pool:
        statuses = sorted(pool.map(part, sorted([*range(20), *range(20)])))
    assert statuses == [200] * 20 + [201] * 20
    assert cluster.stored(sha(number)) == [11] * 20
    job.finish()
    assert len(job.starts()) == 1

    def findings():
        verdict = cluster.http.get(f"/api/v1/projects/uploads/pulls/{number}/verdict").json()
        return verdict["state"] == "blocked" and [each["case"] for each in verdict["findings"]]

    assert wait_for(findings) == ["unit/case_7"]
    assert "could not judge" not in cluster.log()
    for process in second:
        kill(process)


@on_servers
def test_redis_is_flushed_and_restarted(cluster):
    with cluster.under_load():
        first = Job(cluster)
        wait_for(first.starts)
        # Redis holds nothing of a running job, so its visibility timeout cannot repeat it.
        assert not broker(cluster).keys("*unacked*")
        broker(cluster).flushall()
        first.finish()

        cluster.redis.stop()
        second = Job(cluster)
        assert cluster.http.get("/readyz").json()["broker"] == "away"
        cluster.redis.start()
    second.finish()
    assert len(first.starts()) == len(second.starts()) == 1
    assert all(process.poll() is None for process in cluster.parts.values())


@on_servers
def test_postgres_crashes_and_restarts(cluster):
    job = Job(cluster)
    wait_for(job.starts)
    with cluster.under_load():
        cluster.postgres.stop()
        try:
            job.go.touch()
            answers = [cluster.status(each) for each in ("/healthz", "/readyz", "/jobs/")]
            refusal = cluster.send(FAILING, commit=sha("never stored"))
        finally:
            cluster.postgres.start()
    assert answers == [200, 503, 503]
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
    job.finish()
    assert len(job.starts()) == 1
    assert all(process.poll() is None for process in cluster.parts.values())


@on_servers
def test_the_disk_for_artifacts_fills_up(cluster):
    number = next(cluster.numbers)
    long_log = junit(a=f"{WRONG} {random.Random(1).randbytes(400_000).hex()}")
    (site,) = psutil.Process(cluster.parts["site"].pid).children()
    with cluster.under_load():
        site.rlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
        refusal = cluster.send(long_log, commit=sha(number), pr=number)
    site.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert (refusal.status_code, cluster.stored(sha(number))) == (507, [])
    assert cluster.send(long_log, commit=sha(number), pr=number).status_code == 201
    assert cluster.ends(number) == "blocked"


@on_servers
@pytest.mark.parametrize(
    "command",
    [
        "LPUSH ulpgate:dashboard:dashboard message",
        "BRPOP ulpgate:dashboard:dashboard 1",
        "FLUSHALL",
        "KEYS *",
        "CONFIG GET requirepass",
        "EVAL return 0",
    ],
)
def test_a_runners_login_to_redis_has_its_own_queues_alone(cluster, command):
    assert broker(cluster, "runner").llen("ulpgate:runners:cpu") >= 0
    with pytest.raises(redis.exceptions.NoPermissionError):
        broker(cluster, "runner").execute_command(*command.split())


def test_a_backup_of_a_busy_site_is_restored_elsewhere(cluster, tmp_path):
    number, log = next(cluster.numbers), f"{WRONG} {'again ' * 5000}"
    cluster.upload(junit(a=log), commit=sha(number), pr=number)
    database = {"DATABASE_URL": cluster.postgres.new_database()} if cluster.postgres else {}
    new = Deployment(tmp_path / "new", **database)
    if cluster.postgres:
        new.env["PATH"] = cluster.env["PATH"] = f"{Postgres.is_installed()}:{os.environ['PATH']}"
    with cluster.under_load():
        cluster.command("backup", tmp_path / "backup")

    with contextlib.closing(new):
        new.command("restore", tmp_path / "backup")
        # With no ULPGATE_URL, every part of `serve` must know the port.
        del new.env["ULPGATE_URL"]
        new.serve()
        new.api, new.secret, new.http.headers = (
            "/api/v1/projects/uploads",
            cluster.secret,
            cluster.http.headers,
        )
        verdict = new.decided(number)
        assert (verdict["state"], verdict["url"]) == ("blocked", f"{new.url}/uploads/pull/{number}")
        new.hook(("ping", {}))  # Its secret is encrypted, with the key that came along.
        assert artifacts(new) == artifacts(cluster) != {}

        again = [ULPGATE, "restore", tmp_path / "backup"]
        refusal = subprocess.run(again, env=new.env, capture_output=True, text=True)
        assert (refusal.returncode, "not empty" in refusal.stderr) == (2, True)


def artifacts(site):
    return {path.name: path.read_bytes() for path in site.folder.glob("home/artifacts/*/*")}
