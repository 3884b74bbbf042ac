"""The changes found on tracked branches, and how far the search for each has come."""

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Abs, NullIf
from django.utils import timezone

from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit, Project
from dashboard.results.models import Case
from ulpgate.stats import robust

NEAR = 2
"""Steps in one series that are placed within so many measurements of each other are the same."""
LARGEST_FIRST = Abs((F("after") - F("before")) / NullIf("before", 0.0)).desc(nulls_first=True)
"""An order of changes, in which failures lead."""


class Scan(models.Model):
    """What detection last saw of a project."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="scan")
    stamp = models.CharField(max_length=16, blank=True)
    """Of all its tracked commits' places and revisions."""
    streams = models.JSONField(default=dict)
    """The stamp of each stream's recent runs, so that an unchanged one is not read again."""
    started_at = models.DateTimeField(default=timezone.now)
    behind_since = models.DateTimeField(null=True)
    rests_until = models.DateTimeField(default=timezone.now)


class ChangeQuerySet(models.QuerySet["Change"]):
    def believed(self) -> "ChangeQuerySet":
        """Without those that a second measurement has yet to show, or did not show."""
        doubted = Q(is_tentative=True) | Q(search=Change.Search.DISMISSED)
        return self.exclude(doubted).filter(first_bad__position__isnull=False)

    def open(self) -> "ChangeQuerySet":
        return self.believed().filter(is_loss=True, mended=None, acknowledged_at=None)


class Change(models.Model):
    """A step, a creep or a new failure in one case, on one target and one kind of hardware."""

    class Kind(models.TextChoices):
        FAILURE = "failure"
        STEP = "step"
        CREEP = "creep"

    class Search(models.TextChoices):
        NONE = ""  # nothing that our runners could measure would settle it
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        DISMISSED = "dismissed"
        GAVE_UP = "gave_up"

    project = models.ForeignKey(Project, models.CASCADE, related_name="changes")
    branch = models.CharField(max_length=255)
    case = models.ForeignKey(Case, models.CASCADE, related_name="changes")
    target = models.CharField(max_length=64)
    hardware_key = models.CharField(max_length=16, blank=True)
    kind = models.CharField(max_length=8, choices=Kind)
    metric = models.TextField(blank=True)
    unit = models.TextField(blank=True)
    before = models.FloatField(null=True)
    after = models.FloatField(null=True)
    is_loss = models.BooleanField(default=True)
    is_tentative = models.BooleanField(default=False)
    """A jump between two measurements, which only a paired one can tell from noise."""
    signature = models.CharField(max_length=64, blank=True)
    cause = models.TextField(blank=True)

    unseen_at = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    seen_at = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    """The measured commits on its two sides."""
    last_good = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    first_bad = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    """The same two, until bisection brings them closer."""
    mended = models.ForeignKey(Commit, models.SET_NULL, null=True, related_name="+")

    search = models.CharField(max_length=10, choices=Search, blank=True, db_index=True)
    note = models.TextField(blank=True)
    """Why the search ended as it did."""
    acknowledged_by = models.CharField(max_length=255, blank=True)
    acknowledged_at = models.DateTimeField(null=True)

    objects = ChangeQuerySet.as_manager()

    @property
    def fraction(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        return robust.change(self.before, self.after)

    @property
    def suspects(self) -> int:
        """How many commits it may have come with."""
        return (self.first_bad.position or 0) - (self.last_good.position or 0)


class Probe(models.Model):
    """One step of a bisection: a commit, measured beside the last good one."""

    class Answer(models.TextChoices):
        GOOD = "good"
        BAD = "bad"
        SKIPPED = "skipped"  # the commit cannot be tested
        UNCLEAR = "unclear"  # another try may tell

    change = models.ForeignKey(Change, models.CASCADE, related_name="probes")
    trial = models.OneToOneField(Trial, models.CASCADE, related_name="probe")
    answer = models.CharField(max_length=8, choices=Answer, blank=True)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
