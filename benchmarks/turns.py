"""Measures how long one project waits behind another's backlog or stalled remote, and an idle site.

A verdict is timed from a pull request's webhook, through its plan and its upload, to its pass.
"""

import argparse
import contextlib
import itertools
import os
import socket
import subprocess
import threading
import time

import django
from django.db.models import Q

from benchmarks.rig import cpu_seconds, deployed
from benchmarks.scale import show
from tests.dashboard.forges import stand_ins
from tests.support import payloads
from tests.support.payloads import junit, sha
from tests.support.repo import Repo
from tests.support.services import wait_for

POLICY = '[suites.unit]\nkind = "upload"\n'
CASES = {f"test_{number}": None for number in range(50)}
SAMPLES, SWEEPS, TARGET = 5, 50, "3"


class Team:
    """A project, with a repository of so many one-commit branches if `branches` is given."""

    def __init__(self, site, slug, branches=0):
        from dashboard.projects.registration import add_project

        self.site, self.numbers, self.repo = site, itertools.count(1), None
        if branches:
            self.repo = Repo(site.folder / slug)
            self.base = self.repo.commit({"ulpgate.toml": POLICY})
            self.heads = self._branch(branches)
        self.project, token = add_project(slug, str(self.repo.path) if branches else "", False)
        self.api, self.headers = f"/api/v1/projects/{slug}", {"Authorization": f"Bearer {token}"}

    def _branch(self, count):
        stream = "".join(
            f"commit refs/heads/branch-{n}\ncommitter test <test> 0 +0000\ndata 0\n"
            f"from {self.base}\nM 644 inline file-{n}\ndata 0\n\n"
            for n in range(1, count + 1)
        )
        command = ["git", "-C", self.repo.path, "fast-import", "--quiet"]
        subprocess.run(command, input=stream, text=True, check=True)
        names = [f"branch-{n}" for n in range(1, count + 1)]
        return dict(enumerate(self.repo.git("rev-parse", *names).split(), 1))

    def hook(self, delivery):
        body, headers = payloads.signed(self.project.webhook_secret, *delivery)
        self.site.http.post("/hooks/github", content=body, headers=headers).raise_for_status()

    def upload(self, commit, cases=CASES, **query):
        query = {"commit": commit, "suite": "unit"} | query
        options = {"params": query, "content": junit(**cases), "headers": self.headers}
        self.site.http.post(f"{self.api}/uploads", **options).raise_for_status()

    def state(self, what):
        return self.site.http.get(f"{self.api}/{what}/verdict", headers=self.headers).json()[
            "state"
        ]

    def propose(self):
        number = next(self.numbers)
        self.hook(payloads.pull_request(number, self.heads[number]))
        self.upload(self.heads[number], pr=number)
        return number

    def verdict_seconds(self):
        started, number = time.perf_counter(), self.propose()
        wait_for(lambda: self.state(f"pulls/{number}") == "passed", 1800)
        return time.perf_counter() - started

    def behind(self):
        from dashboard.gate import scheduling

        stale = Q(pk__in=scheduling.stale_trials()) | Q(plan_due__isnull=False)
        return self.project.trials.filter(stale, kind="pull").count()

    def caught_up(self):
        while self.behind():
            time.sleep(0.5)


def slowest(what, measure):
    show(f"{what}, slowest of {SAMPLES}", f"{max(measure() for _ in range(SAMPLES)):.2f} s", TARGET)


@contextlib.contextmanager
def backlog(what, server, team):
    before, started = cpu_seconds(server), time.perf_counter()
    print(what)
    yield
    show("  verdicts still to be given after those", f"{team.behind()}")
    team.caught_up()
    seconds = f"{time.perf_counter() - started:.0f} s"
    show("  all are given after", f"{seconds}, {cpu_seconds(server) - before:.0f} s CPU")


def behind_pulls(site, server, other, pulls):
    large = Team(site, "large", pulls)
    for commit in (large.base, large.repo.commit({})):
        large.upload(commit, branch="main")
    for _ in range(pulls):
        large.propose()
    large.caught_up()

    large.upload(large.base, branch="main", run="again")
    show(f"{pulls} pull requests; stale when base passes again", f"{large.behind()}")
    large.caught_up()
    with backlog(f"{pulls} pull requests, and a new result for their base", server, large):
        large.upload(large.base, CASES | {"test_0": "skip"}, branch="main", run="skips")
        slowest("  another project's verdict", other.verdict_seconds)

    with backlog(f"{pulls} pull requests, and a push that changes the policy", server, large):
        large.hook(payloads.push(large.repo.commit({"ulpgate.toml": f"{POLICY}min_effect = 9\n"})))
        show("  the oldest one's verdict at once", large.state("pulls/1"), "pending")
        slowest("  another project's verdict", other.verdict_seconds)


@contextlib.contextmanager
def silent_server():
    """Yields its address, and a function that waits for a connection and leaves it open."""
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(60)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        yield url, lambda: stack.enter_context(server.accept()[0])


def behind_git(site, other):
    from dashboard.jobs import reconfiguring

    stalled = Team(site, "stalled-git")
    with silent_server() as (url, accept):
        stalled.project.repository = f"{url}/runtime.git"
        stalled.project.save()
        stalled.hook(payloads.push(sha("tip")))
        accept()
        slowest("a verdict behind a stalled git remote", other.verdict_seconds)
    reconfiguring.change(stalled.project, {"repository": ""}, "benchmark")


def behind_forge(site):
    from django.utils import timezone

    from dashboard.forges import connections
    from dashboard.forges.models import Connection, Write

    forge, team = stand_ins.GitHub(), Team(site, "posted", SAMPLES)
    connections.connect(team.project, forge.kind, forge.url, stand_ins.NAME, **forge.credential)

    def status_seconds():
        Write.objects.all().delete()  # Or GitHub's pace, a write a second, would be measured.
        started, number = time.perf_counter(), next(team.numbers)
        head = team.heads[number]
        forge.pulls[number] = stand_ins.Pull(head, timezone.now())
        headers, body = forge.pull_hook(number, opened=True, before=None)
        headers = headers | forge.proof(team.project.webhook_secret, body)
        site.http.post("/hooks/github", content=body, headers=headers).raise_for_status()
        team.upload(head, pr=number)
        wait_for(lambda: forge.state(head) == forge.words["passed"], 1800)
        return time.perf_counter() - started

    with silent_server() as (url, accept), contextlib.closing(forge):
        stalled = Team(site, "stalled-forge").project
        Connection.objects.create(
            project=stalled, kind="gitea", url=url, repository="a/b", token="t"
        )
        accept()
        slowest("a posted pass behind a stalled forge", status_seconds)
        Connection.objects.all().delete()


def beside_uploads(site, count):
    busy, *others = (Team(site, f"project-{number}") for number in range(count))
    done = threading.Event()

    def keep_uploading():
        while not done.wait(0.5):
            busy.upload(sha(next(busy.numbers)), branch="main")

    (uploader := threading.Thread(target=keep_uploading)).start()
    started = time.perf_counter()
    try:
        for team in others:
            team.upload(sha(0), branch="main")
        for team in others:
            wait_for(lambda team=team: team.state(f"commits/{sha(0)}") == "passed", 1800)
    finally:
        done.set()
    rate = 60 * len(others) / (time.perf_counter() - started)
    uploader.join()
    show(f"{count} projects, one uploading twice a second", f"{rate:.0f} verdicts a minute")


def idle(count):
    """The steps run in this process, and the time includes the database's."""
    from django.db import connection

    from dashboard import tasks
    from dashboard.background import BackgroundStep
    from dashboard.jobs.models import Trial
    from dashboard.notifications.models import Channel
    from tests.support import old_trials

    def milliseconds(steps, repeats):
        started = time.perf_counter()
        for step in steps * repeats:
            for function in tasks.STEPS[step]:
                function()
        return f"{(time.perf_counter() - started) / repeats * 1000:.0f} ms"

    def measure():
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
        frequent = [step for step in tasks.STEPS if step not in tasks.INTERVALS]
        milliseconds(frequent, 3)
        show(f"an idle sweep with {Trial.objects.count():,} trials", milliseconds(frequent, SWEEPS))
        show("  the steps of each minute", milliseconds([BackgroundStep.NIGHTLY], SAMPLES))
        show("  the hourly tidying", milliseconds([BackgroundStep.TIDY], 1))

    own = Trial.objects.filter(project__slug="other")
    Channel.objects.create(project=own[0].project, kind="mail", address="team@example.com")
    measure()
    for kind in (Trial.Kind.COMMIT, Trial.Kind.PULL):
        old_trials.add(own.filter(kind=kind).first(), count // 2)
    measure()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=500)
    parser.add_argument("--projects", type=int, default=50)
    parser.add_argument("--old-trials", type=int, default=200_000)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} at the start")

    with deployed(embedded=False) as site:
        site.env |= {"ULPGATE_UPLOADS_PER_MINUTE": "100000", "no_proxy": "127.0.0.1"}
        server = site.serve()
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="dashboard.settings")
        django.setup()
        other = Team(site, "other", 4 * SAMPLES + 1)
        other.upload(other.base, branch="main")
        other.verdict_seconds()
        slowest("a verdict on an idle site", other.verdict_seconds)
        behind_pulls(site, server, other, options.pulls)
        behind_git(site, other)
        behind_forge(site)
        beside_uploads(site, options.projects)
        time.sleep(10)  # For the last verdicts and scans.
        server.terminate()
        server.wait()
        idle(options.old_trials)


if __name__ == "__main__":
    main()
