"""Schedules the scans for shifts: debounced after new results, and limited in CPU time."""

import logging
from datetime import timedelta

from django.db import connection
from django.db.models import Count, Max, Q, Sum
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.projects.models import Activity, Project
from dashboard.results.models import Run
from dashboard.results.series import SeriesKey
from dashboard.trends import recording
from dashboard.trends.models import Scan
from dashboard.trends.window import SeriesWindow
from ulpgate.messages.base import digest

log = logging.getLogger(__name__)

QUIET = timedelta(seconds=2)
LONGEST_WAIT = timedelta(minutes=10)
"""If results never pause, a project is still scanned this often."""
REST = 9
"""After a scan, a project rests this many times as long, so it takes a tenth of a core at most."""


def behind() -> dict[int, str]:
    """The projects with tracked results that are not yet scanned, each with its present stamp."""
    rows = Activity.objects.filter(history__gt=0)
    stamps = rows.values_list("project", "history", "project__scan__stamp")
    return {pk: str(revision) for pk, revision, scanned in stamps if str(revision) != scanned}


def catch_up() -> None:
    for pk, stamp in behind().items():
        scan, _ = Scan.objects.get_or_create(project_id=pk)
        if scan.behind_since is None:
            scan.behind_since = timezone.now()
            scan.save(update_fields=["behind_since"])
        if _is_due(scan):
            scan.started_at = timezone.now()
            scan.series_stamps = _scan(scan.project, scan.series_stamps)
            scan.stamp, scan.behind_since = stamp, None
            scan.rests_until = timezone.now() + REST * (timezone.now() - scan.started_at)
            scan.save()
            wake(BackgroundStep.JUDGE)


def _is_due(scan: Scan) -> bool:
    now = timezone.now()
    if now < scan.rests_until:
        return False
    if scan.behind_since and scan.behind_since + LONGEST_WAIT < now:
        return True
    runs = Run.objects.filter(suite__project=scan.project_id, commit__position__isnull=False)
    return not runs.filter(trusted=True, created_at__gt=now - QUIET).exists()


def _scan(project: Project, scanned: dict[str, str]) -> dict[str, str]:
    """Scan each series whose stamp has changed, and return the new stamps."""
    runs = Run.objects.filter(suite__project=project, commit__position__isnull=False, trusted=True)
    series = runs.values_list("commit__branch", "suite__name", "target", "machine__hardware_key")
    stamps = {}
    for branch, suite, target, hardware_key, *state in series.annotate(
        Count("pk"),
        Max("pk"),
        Sum("commit__position"),
        # A runner's run gets its results over time, and only its commit's revision shows that.
        growth=Sum("commit__revision", filter=Q(whole=False), default=0),
    ):
        key = digest([branch, suite, target, hardware_key])
        stamps[key] = digest([*map(int, state)])
        if stamps[key] == scanned.get(key):
            continue
        try:
            window = SeriesWindow.read(project, branch, SeriesKey(suite, target, hardware_key))
            recording.record(window)
        except Exception:  # One suite's fault must not hide the others' shifts.
            if not connection.is_usable():
                raise
            log.exception("could not look for changes in %s of %s", suite, project)
    return stamps
