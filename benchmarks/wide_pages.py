"""Measures a pull request's page at 20 targets, 10 suites and 16 shards, and with small graphs.

The results are stored and judged in this process. The pages come over HTTP from `ulpgate serve`, on
PostgreSQL, as a maintainer sees them.
"""

import os
from itertools import product

import numpy as np

from benchmarks.rig import cpu_seconds, deployed
from benchmarks.scale import rest, timed
from dashboard.cli import open_database
from tests.support.payloads import sha
from tests.support.repo import Repo

TARGETS, SUITES, SHARDS, CASES_OF_A_SHARD = 20, 10, 16, 20
SMALL_GRAPHS = {"conformance": 1900, "generated": 18_000}
GRAPH_TARGETS, FAILING, BREAKS = 4, 400, 5
VIEWS = 15

PAGES = {
    "all passed": "/uploads/pull/1",
    "a suite and a target failed": "/uploads/pull/2",
    "each suite lacks a shard": "/uploads/pull/3",
    "all jobs are running": "/jobs/pull/1",
    "the commit of main": f"/uploads/commit/{sha('base')}",
    f"small graphs on {GRAPH_TARGETS} targets": "/graphs/pull/1",
}


def store_uploads():
    from tests.support import wide
    from tests.support.in_process import Gate, settle

    uploads = wide.Uploads(Gate("uploads"), TARGETS, SUITES, SHARDS, CASES_OF_A_SHARD)
    uploads.on_main()
    uploads.propose(1)
    places = product(range(SUITES), range(TARGETS))
    uploads.propose(2, [(suite, target) for suite, target in places if suite == 3 or target == 7])
    uploads.propose(3, absent_shards=1)
    settle()


def store_small_graphs(repo):
    from tests.support import wide
    from tests.support.in_process import Gate

    runners = wide.configure(repo, GRAPH_TARGETS, "[suites.conformance]\n[suites.generated]")
    wide.run_small_graphs(Gate("graphs", repo), runners, SMALL_GRAPHS, FAILING, BREAKS)


def start_jobs(repo):
    from tests.support import scenes, wide
    from tests.support.in_process import Gate, settle

    runners = wide.configure(repo, TARGETS, wide.commands(SUITES))
    scenes.propose(Gate("jobs", repo))
    for runner in runners:
        while runner.claim():
            pass
    settle()


def maintainers_cookies():
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client()
    client.force_login(User.objects.create(username="maintainer", is_superuser=True))
    return {name: cookie.value for name, cookie in client.cookies.items()}


def measure(site, server, address):
    def view():
        return site.http.get(address).raise_for_status()

    size, before = len(view().content), cpu_seconds(server)
    median = np.median([timed(view) for _ in range(VIEWS)])
    cpu = (cpu_seconds(server) - before) / VIEWS
    return f"{median * 1000:4.0f} ms, {cpu * 1000:4.0f} ms of ulpgate's CPU, {size / 1000:4.0f} kB"


def main():
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} at the start")
    with deployed(embedded=False) as site:
        site.env["ULPGATE_LEASE_SECONDS"] = "3600"  # These runners send no heartbeats.
        os.environ.update(site.env, ULPGATE_OTHER_HOSTS="testserver")
        open_database()
        store_uploads()
        store_small_graphs(Repo(site.folder / "graphs"))
        start_jobs(Repo(site.folder / "jobs"))
        site.http.cookies.update(maintainers_cookies())
        rest(server := site.serve())
        print(f"Medians of {VIEWS} views. The target is 300 ms and 300 kB.")
        for name, address in PAGES.items():
            print(f"{name:<30}{measure(site, server, address)}", flush=True)


if __name__ == "__main__":
    main()
