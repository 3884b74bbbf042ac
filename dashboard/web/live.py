"""Lets an open page ask cheaply whether it is still true. `site.js` asks every few seconds.

A page carries a stamp: a digest of the rows that change whenever what it shows does. The page
sends it back in a header, and gets an empty answer for as long as it is the same.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import Count, Max, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.cache import patch_cache_control

from dashboard.gate.models import Exemption
from dashboard.jobs.models import Job, Trial
from dashboard.projects import history
from dashboard.projects.models import Project
from dashboard.trends.models import Shift
from ulpgate.messages.base import digest

HEADER = "Ulpgate-Stamp"
RECENT_COMMITS = 50

View = Callable[..., HttpResponse]


def follows(state: Callable[..., object]) -> Callable[[View], View]:
    """Keep a view's page true while it is open. `state` takes the same arguments as the view."""

    def decorate(view: View) -> View:
        @wraps(view)
        def live(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            # Taken before the page is made, so that whatever changes meanwhile is fetched again.
            stamp = digest(repr(state(request, *args, **kwargs)))
            if request.headers.get(HEADER) == stamp:
                response = HttpResponse(status=204)
            else:
                vars(request).update(stamp=stamp, is_refresh=HEADER in request.headers)
                response = view(request, *args, **kwargs)
            patch_cache_control(response, no_cache=True)
            return response

        return live

    return decorate


def of_trials(trials: QuerySet[Trial]) -> object:
    """Changes with these trials' verdicts, their pull requests, and what their jobs are doing."""
    rows = trials.annotate(is_expired=Q(verdict__expires_at__lte=timezone.now())).values_list(
        *("pk", "revision", "unread_push_at", "base__revision"),
        *("verdict__serial", "is_expired", "pull__updated_at", "pull__head"),
    )
    jobs = Job.objects.filter(trial__in=trials.values("pk"), status__in=Job.UNFINISHED)
    return [*rows.order_by("pk"), *jobs.order_by("pk").values_list("pk", "status", "note")]


def of_shifts(project: Project) -> object:
    """Changes when a shift is found, narrowed, ended or acknowledged."""
    by_search = Shift.objects.filter(project=project).values_list("search").order_by("search")
    ranges = by_search.annotate(Sum("pk"), Sum("first_bad"), Sum("last_good"), Sum("fixed_in"))
    return list(ranges.annotate(Count("acknowledged_at"), Max("bisect_steps")))


def of_branch(project: Project) -> object:
    """Changes with the default branch's health, and with its recent commits."""
    recent = list(history.commits_on(project, project.default_branch)[:RECENT_COMMITS])
    is_recent = Q(head__in=recent) | Q(plan_due__isnull=False) | Q(verdict=None)
    trials = project.trials.filter(is_recent, kind__in=[Trial.Kind.COMMIT, Trial.Kind.NIGHTLY])
    quarantines = Exemption.objects.filter(project=project, pull=None).in_force()
    return (
        [(each.pk, each.revision) for each in recent],
        of_trials(trials),
        of_shifts(project),
        list(quarantines.order_by("pk").values_list("pk", "until")),
    )
