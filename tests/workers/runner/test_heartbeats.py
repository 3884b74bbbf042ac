import contextvars
import threading
from dataclasses import dataclass
from types import SimpleNamespace

from ulpgate.service.protocol import JobEnding
from workers.runner.claiming import ClaimedJob
from workers.runner.site import Site


def test_no_heartbeat_follows_the_end_of_a_job(monkeypatch):
    routes, beating = [], threading.Event()

    @dataclass(frozen=True)
    class SlowToEnd(Site):
        def send(self, path, message, timeout=0):
            routes.append(path.rpartition("/")[2])
            beating.set()
            if path.endswith("/end"):
                threading.Event().wait(0.2)  # Time for many heartbeats.

    def attempt(_):
        beating.wait(60)
        return JobEnding(how="done")

    monkeypatch.setattr(ClaimedJob, "_attempt", attempt)
    spec = SimpleNamespace(purpose="test", suite="unit", head=SimpleNamespace(sha="a" * 40))
    lease = SimpleNamespace(token="", job=1, seconds=0.03, spec=spec)
    contextvars.copy_context().run(ClaimedJob(SlowToEnd("", ""), lease, None).run)
    assert routes[0] == "heartbeat" and routes[-1] == "end"
