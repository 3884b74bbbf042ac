"""Gives LNT and ulpgate the same 1,000 benchmarks over 100 commits, over HTTP and on PostgreSQL.

LNT's regression detection is off (`ignore_regressions`). ulpgate's cannot be turned off, and runs
behind the uploads. Both are timed by one client that waits for each answer.

LNT needs an environment of its own, here with Python 3.11:

    python3.11 -m venv lnt && lnt/bin/pip install llvm-lnt==0.4.21 psycopg2-binary gunicorn
    python -m benchmarks.against_lnt lnt
"""

import argparse
import itertools
import json
import subprocess
from pathlib import Path

import httpx
import numpy as np
import psycopg

from benchmarks.rig import cpu_seconds, deployed, until_judged, upload
from benchmarks.scale import rest, timed
from tests.support.payloads import benchmarks, sha
from tests.support.services import free_port, is_listening, wait_for

SERIES, VIEWS = 1000, 20


def measurements(commits):
    random = np.random.default_rng(1)
    values = random.lognormal(-3, 1, SERIES) * random.lognormal(0, 0.01, (commits, SERIES))
    return [{f"model_{i}": value for i, value in enumerate(run)} for run in values.tolist()]


def size(database):
    with psycopg.connect(database) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def race(name, server, database, commits, send, settle, pages):
    """Returns the seconds that all the uploads took, and each page's median.

    CPU times leave out PostgreSQL's, and hold on a busy machine where the others do not.
    """
    results, medians = SERIES * commits, {}
    empty, before = size(database), cpu_seconds(server)
    seconds = sum(timed(send, number) for number in range(commits))
    storing = cpu_seconds(server) - before
    settle()
    print(
        f"{name}: {results / seconds:,.0f} results/s, "
        f"{(size(database) - empty) / results:.0f} bytes each; {storing:.1f} s of CPU while "
        f"storing, and {cpu_seconds(server) - before:.1f} s until it is idle"
    )
    for page, view in pages.items():
        before = cpu_seconds(server)
        medians[page] = median = np.median([timed(view) for _ in range(VIEWS)])
        cpu = (cpu_seconds(server) - before) / VIEWS
        print(f"  {page}: {median * 1000:.0f} ms, {cpu * 1000:.0f} ms of CPU", flush=True)
    return seconds, medians


def ulpgate(site, runs):
    site.add_project("runtime", "--public")
    server, files = site.serve(), [benchmarks(**run) for run in runs]
    last, earlier = sha(len(runs) - 1), map(sha, reversed(range(len(runs) - 1)))
    pairs = [f"/runtime/compare?base={base}&head={last}" for base in earlier]

    def send(number):
        upload(site, files[number], sha(number), "speed", branch="main", parent=sha(number - 1))

    def settle():
        until_judged(site, f"commits/{sha(0)}")
        rest(server)

    pages = {
        "a commit's verdict": viewer(site.http, f"/runtime/commit/{last}"),
        "two commits compared, a new pair each time": viewer(site.http, *pairs),
        "the same pair again, as for a search or the next page": viewer(site.http, pairs[0]),
    }
    return race("ulpgate", server, site.env["DATABASE_URL"], len(runs), send, settle, pages)


def viewer(http, *addresses):
    in_turn = itertools.cycle(addresses)
    return lambda: http.get(next(in_turn)).raise_for_status()


def lnt_file(number, run):
    moment = f"2026-01-01T{number // 60:02}:{number % 60:02}:00"
    about = {"start_time": moment, "end_time": moment, "llvm_project_revision": str(number + 1)}
    tests = [{"name": name, "execution_time": value} for name, value in run.items()]
    return json.dumps(
        {"format_version": "2", "machine": {"name": "m"}, "run": about, "tests": tests}
    )


def start_lnt(programs, folder, postgres, port):
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE lnt")
    where = ["--db-dir", postgres.replace("postgres:", "postgresql:"), "--default-db", "lnt"]
    options = ["--wsgi", "application.py", "--api-auth-token", "token"]
    create = [programs / "lnt", "create", folder, *where, *options]
    subprocess.run(create, check=True, capture_output=True)
    serve = [programs / "gunicorn", "--workers=2", f"--bind=127.0.0.1:{port}", "application"]
    return subprocess.Popen(serve, cwd=folder, stderr=subprocess.DEVNULL)


def lnt(programs, site, runs):
    postgres, port = site.env["DATABASE_URL"].rpartition("/")[0], free_port()
    site.processes.append(server := start_lnt(programs, site.folder / "lnt", postgres, port))
    wait_for(lambda: is_listening(port))
    files = [lnt_file(*each) for each in enumerate(runs)]
    client = {"headers": {"AuthToken": "token"}, "trust_env": False, "timeout": 120}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", **client) as http:

        def send(number):
            address = "/api/db_default/v4/nts/runs?ignore_regressions=1"
            answer = http.post(address, content=files[number])
            assert answer.status_code == 301, answer.text

        rest(server)
        pages = {"a run beside the one before": viewer(http, f"/db_default/v4/nts/{len(runs)}")}
        return race("LNT", server, f"{postgres}/lnt", len(runs), send, lambda: None, pages)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("environment", type=Path, help="the virtual environment that has LNT")
    parser.add_argument("--commits", type=int, default=100)
    options = parser.parse_args()
    programs, runs = options.environment.absolute() / "bin", measurements(options.commits)
    with deployed(embedded=False) as site:
        our_seconds, our_pages = ulpgate(site, runs)
        its_seconds, its_pages = lnt(programs, site, runs)
    print(f"ingest: {its_seconds / our_seconds:.1f} times as fast as LNT's (target 10)")
    (its_page,) = its_pages.values()
    for page, median in our_pages.items():
        print(f"{page}: {its_page / median:.1f} times as fast as LNT's page (target 10)")


if __name__ == "__main__":
    main()
