"""Sets the default branch's health beside what has been told, and queues the news."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from django.db import DatabaseError, transaction
from django.db.models import Count, Max
from django.utils import timezone

from dashboard.notifications import wording
from dashboard.notifications.events import Event
from dashboard.notifications.models import Notification, ToldRegression, Watch
from dashboard.projects.models import Activity, Project
from dashboard.trends import health, scanning
from dashboard.trends.faults import Fault
from dashboard.trends.health import MAX_BLAMED, Health, HealthState
from dashboard.trends.models import NEAR, Shift
from ulpgate.messages.base import digest

log = logging.getLogger(__name__)

LONGEST_HOLD = timedelta(minutes=10)
"""A break whose culprit is still being searched for is then told with its range of commits."""


def look_at_all() -> None:
    for project in Project.objects.filter(channels__isnull=False).distinct():
        try:
            look_at(project)
        except DatabaseError:
            raise
        except Exception:  # One project's fault must not silence the others.
            log.exception("could not look for news of %s", project)


def look_at(project: Project) -> None:
    """With no channel yet, this only notes how things stand, so that old news is never sent."""
    seen, stamp = Watch.objects.get_or_create(project=project)[0], _stamp(project)
    if seen.stamp == stamp and not seen.held_since:
        return
    now = health.of(project)
    with transaction.atomic():
        watch = Watch.objects.select_for_update().get(project=project)
        if watch.stamp != seen.stamp:
            return  # Another worker has looked meanwhile, and may have seen newer results.
        channels = list(project.channels.all())
        events = [*_failures(watch, now, may_hold=bool(channels)), *_regressions(now)]
        Notification.objects.bulk_create(
            Notification(channel=channel, event=event) for event in events for channel in channels
        )
        watch.stamp = stamp
        watch.save()


def _stamp(project: Project) -> str:
    shifts = project.shifts.values_list("search", "is_tentative").annotate(Count("pk"), Max("pk"))
    return digest([project.default_branch, Activity.of(project).verdicts, sorted(shifts)])


def _failures(watch: Watch, now: Health, may_hold: bool) -> Iterator[Event]:
    """A break for each commit that brought new failures, or the recovery from them all."""
    failing = {each.finding.label: each for each in now.faults if each.is_failure}
    excused = {each.finding.label for each in now.excused}
    told, held_since, watch.held_since = watch.failing, watch.held_since, None
    if not failing and now.state is not HealthState.HEALTHY:
        return
    watch.failing = {case: sha for case, sha in told.items() if case in failing or case in excused}
    if not failing and watch.failing != told:
        yield wording.of_recovery(now)

    new = [fault for case, fault in failing.items() if case not in told]
    held_since = held_since or timezone.now()
    may_hold = may_hold and timezone.now() - held_since < LONGEST_HOLD
    if may_hold and any(_may_narrow(now.project, each) for each in new[:MAX_BLAMED]):
        watch.held_since = held_since
        return
    # Tracing a failure to its commit costs queries, so the rest of many go with the first.
    by_commit = defaultdict(list)
    for index, fault in enumerate(new):
        by_commit[(fault if index < MAX_BLAMED else new[0]).blame.first_bad.sha].append(fault)
    for sha, faults in by_commit.items():
        if sha not in watch.failing.values():
            yield wording.of_break(now.project, faults)
        watch.failing |= dict.fromkeys((each.finding.label for each in faults), sha)


def _may_narrow(project: Project, fault: Fault) -> bool:
    """Whether bisection may yet name one commit, in place of a range."""
    if fault.blame.culprit or not (project.repository and fault.blame.last_good):
        return False
    own = project.shifts.filter(
        case__suite__name=fault.finding.suite, target=fault.finding.target, kind=Shift.Kind.FAILURE
    )
    return project.pk in scanning.behind() or own.filter(search__in=Shift.SEARCHING).exists()


def _regressions(now: Health) -> Iterator[Event]:
    """One for each commit that brought losses, once their bisections have all ended."""
    told = defaultdict(list)
    for each in ToldRegression.objects.filter(case__in=now.regressions.values("case")):
        told[each.case_id, each.target, each.metric].append(each)

    def is_told(shift: Shift) -> bool:
        return any(
            each.shift_id == shift.pk or abs(each.position - _position(shift)) <= NEAR
            for each in told[shift.case_id, shift.target, shift.metric]
        )

    searched = set(
        now.regressions.filter(search__in=Shift.SEARCHING).values_list("seen_at", flat=True)
    )
    by_commit = defaultdict(list)
    for shift in now.regressions.exclude(seen_at__in=searched):
        if not is_told(shift):
            by_commit[shift.last_good_id, shift.first_bad_id].append(shift)
    for shifts in by_commit.values():
        ToldRegression.objects.bulk_create(
            ToldRegression(
                case=s.case, target=s.target, metric=s.metric, shift_id=s.pk, position=_position(s)
            )
            for s in shifts
        )
        yield wording.of_regression(now.project, shifts)


def _position(shift: Shift) -> int:
    return shift.first_bad.position or 0
