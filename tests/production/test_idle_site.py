"""An idle site's work does not grow with its past."""

import pytest
from django.db import connection

from dashboard import tasks
from dashboard.background import BackgroundStep
from dashboard.jobs.models import Trial
from dashboard.notifications.models import Channel
from dashboard.trends import scanning
from tests.support import old_trials
from tests.support.payloads import sha


def instructions(functions):
    """How many steps SQLite's virtual machine takes. It takes some for every row that is read."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    for function in functions:
        function()
    connection.connection.set_progress_handler(None, 1)
    return len(steps)


def test_no_step_reads_old_trials(team):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite counts a query's steps")
    team.report(team.propose(sha("head")))
    Channel.objects.create(project=team.project, kind="mail", address="a@example.com")

    def costs():
        team.wait(60)
        team.wait(60)
        assert not scanning.behind()
        # Tidying, which is hourly, is there to read what is old.
        steps = tasks.STEPS.keys() - {BackgroundStep.TIDY}
        return {step: instructions(tasks.STEPS[step]) for step in steps}

    before = costs()
    for trial in list(Trial.objects.all()):
        old_trials.add(trial, 300)
    after = costs()
    assert {step: after[step] for step in before if after[step] > before[step] + 300} == {}
