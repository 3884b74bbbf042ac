"""Measures a site that holds 3,500 series over 300 commits, or `--times` as many commits.

The older history is copied into the database. All that is timed goes over HTTP to `ulpgate serve`.
"""

import argparse
import itertools
import json
import os
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import django
import numpy as np

from benchmarks.rig import cpu_seconds, deployed, until_judged, upload
from tests.support import payloads
from tests.support.payloads import sha

SERIES, COMMITS = 3500, 300
UPLOADED, PULLS, SLOWED, VIEWS = 60, 10, 20, 100
SLUG, SUITE = "runtime", "speed"

NAMES = [f"model_{i // 10}/batch_{2 ** (i % 10)}" for i in range(SERIES)]
random = np.random.default_rng(1)
LEVELS = random.lognormal(-5, 1, SERIES)


def measure():
    return LEVELS * random.lognormal(0, 0.01, SERIES)


def file(values):
    metric = {"name": "latency", "unit": "s", "better": "lower"}
    results = [
        {"case": name, "outcome": "passed", "metrics": [metric | {"value": value}]}
        for name, value in zip(NAMES, values.tolist(), strict=True)
    ]
    return json.dumps({"results": results}).encode()


def fill(commits):
    """Copy the first commit's run, trial and verdict, with new values, as if each was uploaded."""
    from django.db import connection, transaction

    from dashboard import bulk
    from dashboard.gate.models import StoredVerdict
    from dashboard.results.models import Case, Result, Run

    def again(row, **changes):
        row.pk, row._state.adding = None, True
        for name, value in changes.items():
            setattr(row, name, value)
        row.save()

    run, verdict = Run.objects.get(), StoredVerdict.objects.get()
    trial, commit = verdict.trial, run.commit
    ids = dict(Case.objects.values_list("name", "pk"))
    for number in range(1, commits):
        with transaction.atomic():
            parent = commit.pk
            again(commit, sha=sha(number), parent_id=parent, position=commit.position + 1)
            again(run, commit=commit)
            again(trial, head=commit, base_id=parent)
            again(verdict, trial=trial)
            rows = (
                (run.pk, ids[name], "passed", struct.pack("<d", value), "")
                for name, value in zip(NAMES, measure().tolist(), strict=True)
            )
            bulk.insert(Result, ("run_id", "case_id", "outcome", "values", "log"), rows)
    with connection.cursor() as cursor:  # What a database that grew over months has had time for.
        for statement in ("VACUUM ANALYZE", "CHECKPOINT") if is_postgres() else ():
            cursor.execute(statement)


def is_postgres():
    return "DATABASE_URL" in os.environ


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def hooks_until(site, done):
    """Pushes to twenty pull requests of the same project."""
    seconds = []
    while not done.wait(0.1):
        delivery = payloads.pull_request(1000 + len(seconds) % 20, sha(f"pushed {len(seconds)}"))
        seconds.append(timed(site.hook, delivery))
    return seconds


def ingest(site, server, numbers):
    files, done = {number: file(measure()) for number in numbers}, threading.Event()
    with ThreadPoolExecutor() as pool:
        hooks = pool.submit(hooks_until, site, done)
        before, started = cpu_seconds(server), time.perf_counter()
        try:
            for number, body in files.items():
                upload(site, body, sha(number), SUITE, branch="main", parent=sha(number - 1))
        finally:
            done.set()
        rate = len(files) * SERIES / (time.perf_counter() - started)
    show("ingest, one client, while judging", f"{rate:,.0f} results/s", "10,000")
    answers = hooks.result()
    cpu(server, before, len(files), "upload, with its share of the webhooks")
    show(f"webhook meanwhile, p99 of {len(answers)}", milliseconds(answers, 99), "200")


def pull(site, number, base):
    values = measure()
    values[:SLOWED] *= 1.25  # By half or more, they would hold the merge for a second run.
    body, started = file(values), time.perf_counter()
    upload(site, body, sha(f"head {number}"), SUITE, pr=number, base=base)
    verdict = until_judged(site, f"pulls/{number}")
    seconds = time.perf_counter() - started
    found = {each["case"] for each in verdict["findings"]}
    assert found >= {f"{SUITE}/{name}" for name in NAMES[:SLOWED]}, verdict
    return seconds


def rest(server):
    """Until the site has nothing left to catch up with."""
    before = -1
    while (now := cpu_seconds(server)) - before > 0.1:
        before = now
        time.sleep(2)


def pages(site, server):
    def view(address):
        site.http.get(address).raise_for_status()

    cases = itertools.cycle(random.permutation(NAMES).tolist())
    for page, address in {
        "pull request page": lambda i: f"/{SLUG}/pull/{1 + i % PULLS}",
        "trend page": lambda _: f"/{SLUG}/trends?case={SUITE}/{next(cases)}&target=default",
        "overview": lambda _: f"/{SLUG}/",
    }.items():
        before = cpu_seconds(server)
        seconds = [timed(view, address(i)) for i in range(VIEWS)]
        show(f"{page}, p95", milliseconds(seconds, 95), "150")
        cpu(server, before, VIEWS, "view")


def size():
    from django.conf import settings
    from django.db import connection

    from dashboard.results.models import Result

    stored = sum(path.stat().st_size for path in settings.HOME.glob("ulpgate.sqlite3"))
    if is_postgres():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_database_size(current_database())")
            (stored,) = cursor.fetchone()
    results = Result.objects.count()
    show(f"whole database, {results:,} results", f"{stored / results:.0f} bytes each", "100")


def milliseconds(seconds, percentile):
    return f"{np.percentile(seconds, percentile) * 1000:.0f} ms"


def cpu(server, before, count, what):
    """Unlike the times, this holds on a busy machine. It leaves out the database server's."""
    show(f"  CPU for each {what}", f"{(cpu_seconds(server) - before) / count * 1000:.0f} ms")


def show(what, figure, target=""):
    print(f"{what:<54}{figure:>18}{target and f'   target {target}'}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=float, default=1)
    parser.add_argument("--embedded", action="store_true", help="SQLite and the file broker")
    options = parser.parse_args()
    commits = int(COMMITS * options.times)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} at the start")

    with deployed(options.embedded) as site:
        site.add_project(SLUG, "--public")
        server = site.serve()
        upload(site, file(measure()), sha(0), SUITE, branch="main")
        until_judged(site, f"commits/{sha(0)}")
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="dashboard.settings")
        django.setup()
        fill(commits - UPLOADED)
        rest(server)

        tip = sha(commits - 1)
        ingest(site, server, range(commits - UPLOADED, commits))
        show("upload to verdict, behind that backlog", f"{pull(site, 1, tip):.2f} s", "2")
        show("then all is caught up after", f"{timed(rest, server):.0f} s")

        before = cpu_seconds(server)
        seconds = [pull(site, number, tip) for number in range(2, PULLS + 1)]
        show(f"upload to verdict, median of {len(seconds)}", f"{np.median(seconds):.2f} s", "2")
        show("upload to verdict, slowest", f"{max(seconds):.2f} s", "2")
        cpu(server, before, len(seconds), "verdict")
        rest(server)
        pages(site, server)
        size()


if __name__ == "__main__":
    main()
