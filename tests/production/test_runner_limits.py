"""A runner keeps its cache under a cap, and does not insist for ever on what the site fails on."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ulpgate.service.protocol import Heartbeat
from workers.host import cache
from workers.runner import site

# From the least lately used to the most.
ENTRIES = ("environments/old", "models/v1/bert", "checkouts/older", "environments/new")


@pytest.fixture
def full(tmp_path, monkeypatch):
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path))
    monkeypatch.setenv("ULPGATE_CACHE_GB", "3e-6")
    monkeypatch.setattr(cache, "MEASURE_SECONDS", 0)

    def fill():
        for time, entry in enumerate(ENTRIES):
            (tmp_path / entry).mkdir(parents=True)
            (used := tmp_path / entry / "file").write_bytes(bytes(1000))
            if not entry.startswith("models"):
                (used := tmp_path / f"{entry}.ready").touch()
            os.utime(used, (time, time))

    return fill


def left(folder):
    return tuple(entry for entry in ENTRIES if (folder / entry).exists())


def run_a_job():
    with cache.in_use():
        pass


def test_what_has_gone_unused_for_longest_is_deleted(full, tmp_path):
    full()
    run_a_job()
    assert left(tmp_path) == ENTRIES[2:]
    assert not (tmp_path / "environments/old.ready").exists()


def test_nothing_is_deleted_under_a_running_job(full, tmp_path):
    with ThreadPoolExecutor() as pool, cache.in_use():
        pool.submit(run_a_job).result()  # With room, jobs run side by side.
        full()
        assert wait([pool.submit(run_a_job)], 0.3).not_done
        assert left(tmp_path) == ENTRIES
    assert left(tmp_path) == ENTRIES[2:]


@pytest.mark.parametrize(("status", "tries"), [(500, 5), (503, 9), (507, 9)])
def test_only_a_fault_of_the_site_itself_is_given_up_on(monkeypatch, status, tries):
    answers = [200, *[status] * 8]

    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(answers.pop())
            self.end_headers()

    monkeypatch.setattr(site, "MAX_PAUSE", 0)
    with HTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        line = site.Site(f"http://127.0.0.1:{server.server_port}", "token")
        with pytest.raises(site.SiteRefusedError) if status == 500 else nullcontext():
            line.send_with_retries("jobs/1/heartbeat", Heartbeat(), threading.Event())
        server.shutdown()
    assert 9 - len(answers) == tries
