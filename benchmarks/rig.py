"""What the benchmarks of a whole site share: real processes, on servers that sync their writes."""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.deployment import Deployment
from tests.support.services import Postgres, Redis


@contextlib.contextmanager
def deployed(embedded):
    with contextlib.ExitStack() as stack:
        folder, variables = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if not embedded:
            stack.callback((postgres := Postgres(durable=True)).remove)
            stack.callback((redis := Redis()).stop)
            variables = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        site = Deployment(folder / "site", **variables)
        try:
            yield site
        finally:
            with contextlib.redirect_stdout(io.StringIO()) as log:
                site.close()
            for line in log.getvalue().splitlines():
                if " ERROR " in line:
                    print(line, file=sys.stderr)


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(process):
    return sum(sum(each.cpu_times()[:2]) for each in family(process))


def high_water_mark(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def upload(site, body, commit, suite, **query):
    query |= {"commit": commit, "suite": suite}
    site.http.post(f"{site.api}/uploads", params=query, content=body).raise_for_status()


def until_judged(site, what):
    """`what` is `pulls/N` or `commits/SHA`."""
    deadline = time.monotonic() + 600
    while (verdict := site.http.get(f"{site.api}/{what}/verdict").json())["state"] == "pending":
        assert time.monotonic() < deadline, f"{what} is still pending: {verdict['reason']}"
        time.sleep(0.1)
    return verdict
