"""Runs the dashboard's background steps in a Celery worker, and the sweep that wakes them."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial

from celery import signals
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore

from dashboard.background import BackgroundStep, app, purge_queue, send
from dashboard.controls import retiring
from dashboard.forges import connections, exchange
from dashboard.forges.inbox import deliveries
from dashboard.gate import progress, scheduling
from dashboard.jobs import dispatch, leases, nightly, outdated_plans, planner, retention
from dashboard.notifications import outbox, watching
from dashboard.projects import mirror
from dashboard.trends import bisection, scanning
from dashboard.turns import RoundRobin, Turns, attempt
from ulpgate.service import startup
from ulpgate.service.broker import WORKER_OPTIONS

SWEEP_SECONDS = 5
STOP_SECONDS = 3
INTERVALS = {BackgroundStep.NIGHTLY: 60, BackgroundStep.TIDY: 3600}
"""The seconds between runs, for the steps that need not follow every sweep."""

STEPS: dict[BackgroundStep, tuple[Callable[[], None], ...]] = {
    BackgroundStep.PLAN: (planner.turns(connections.git_authorization), outdated_plans.expire),
    BackgroundStep.DISPATCH: (
        leases.expire,
        dispatch.wake_runners,
        progress.mark_outdated_waits,
        scheduling.mark_old_rules,
    ),
    BackgroundStep.JUDGE: (scheduling.judge_stale, bisection.advance),
    BackgroundStep.POST: (exchange.take_turns,),
    BackgroundStep.SCAN: (scanning.catch_up,),
    BackgroundStep.NOTIFY: (watching.look_at_all, outbox.send_due),
    BackgroundStep.NIGHTLY: (
        Turns("fetching", mirror.lost, partial(mirror.fetch_lost, connections.git_authorization)),
        nightly.start_due,
        retiring.restore_answered,
    ),
    BackgroundStep.TIDY: (
        retention.tidy,
        deliveries.prune,
        outbox.prune,
        SessionStore.clear_expired,
    ),
}


class Coalesced:
    """Runs a step on one thread at a time. Any number of calls meanwhile cost one more run."""

    def __init__(self, step: BackgroundStep) -> None:
        self.step = step
        self.functions = [_in_background(function) for function in STEPS[step]]
        self.wanted = threading.Event()
        self.running = threading.Lock()
        self.next_run_at = 0.0

    def run(self) -> None:
        if time.monotonic() < self.next_run_at:
            return
        self.wanted.set()
        while self.wanted.is_set() and self.running.acquire(blocking=False):
            try:
                self.wanted.clear()
                self.next_run_at = time.monotonic() + INTERVALS.get(self.step, 0)
                for function in self.functions:
                    attempt(function)
            finally:
                self.running.release()


def work() -> None:
    for step in STEPS:
        _register(Coalesced(step))
    signals.worker_shutting_down.connect(_stop_soon)
    startup.tune()
    # One thread more than there are steps, so that a message never waits behind a slow one.
    app.Worker(concurrency=len(STEPS) + 1, **WORKER_OPTIONS).start()


def sweep(stopping: threading.Event) -> None:
    """Queue every step every few seconds, so that a lost message only delays work."""
    while True:
        purge_queue()
        all(send(app, step) for step in STEPS)
        if stopping.wait(min(SWEEP_SECONDS, settings.LEASE_SECONDS / 3)):
            return


def _in_background(function: Callable[[], None]) -> Callable[[], None]:
    """Turns are given on a thread of their own, which the step only wakes."""
    if not isinstance(function, Turns):
        return function
    round_robin = RoundRobin(function)
    threading.Thread(target=round_robin.run_forever, daemon=True).start()
    return round_robin.wake


def _stop_soon(**_: object) -> None:
    """Any step can be cut short, so a backlog need not be finished first."""
    timer = threading.Timer(STOP_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()


def _register(coalesced: Coalesced) -> None:
    @app.task(name=coalesced.step.value, shared=False)  # type: ignore[untyped-decorator]
    def catch_up() -> None:
        coalesced.run()
