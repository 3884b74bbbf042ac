"""The shifts found on tracked branches, and the steps of their bisections."""

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Abs, NullIf
from django.utils import timezone

from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit, Project
from dashboard.results.models import Case
from ulpgate.judge import deltas
from ulpgate.stats import robust

NEAR = 2
"""Two steps in one series are the same step if they are at most this many measurements apart."""
LARGEST_FIRST = Abs((F("after") - F("before")) / NullIf("before", 0.0)).desc(nulls_first=True)
"""Orders shifts by relative size, with failures first."""
IS_OPEN = Q(is_loss=True, fixed_in=None, acknowledged_at=None)


class Scan(models.Model):
    """The state of a project at its last scan for shifts."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="scan")
    stamp = models.CharField(max_length=16, blank=True)
    """Its `Activity.history`."""
    series_stamps = models.JSONField(default=dict)
    """A digest of each series' runs, so that an unchanged series is not read again."""
    started_at = models.DateTimeField(default=timezone.now)
    behind_since = models.DateTimeField(null=True)
    rests_until = models.DateTimeField(default=timezone.now)


class ShiftQuerySet(models.QuerySet["Shift"]):
    def believed(self) -> "ShiftQuerySet":
        """Leave out the tentative, the dismissed, and those whose commit has left its branch."""
        doubted = Q(is_tentative=True) | Q(search=Shift.Search.DISMISSED)
        return self.exclude(doubted).filter(first_bad__position__isnull=False)

    def open(self) -> "ShiftQuerySet":
        return self.believed().filter(IS_OPEN)

    def sudden_losses(self) -> "ShiftQuerySet":
        """The failures and regressions that one commit can be at fault for."""
        return self.believed().filter(is_loss=True).exclude(kind=Shift.Kind.CREEP)


class Shift(models.Model):
    """A regression, improvement or new failure of one case, on one branch, target and hardware."""

    class Kind(models.TextChoices):
        FAILURE = "failure"
        STEP = "step"  # a sudden, lasting change of level
        CREEP = "creep"  # a slow drift

    class Search(models.TextChoices):
        NONE = ""  # not to be bisected
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        DISMISSED = "dismissed"
        GAVE_UP = "gave_up"

    SEARCHING = (Search.WAITING, Search.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="shifts")
    branch = models.CharField(max_length=255)
    case = models.ForeignKey(Case, models.CASCADE, related_name="shifts")
    target = models.CharField(max_length=64)
    hardware_key = models.CharField(max_length=16, blank=True)
    kind = models.CharField(max_length=8, choices=Kind)
    metric = models.TextField(blank=True)
    unit = models.TextField(blank=True)
    before = models.FloatField(null=True)
    after = models.FloatField(null=True)
    is_loss = models.BooleanField(default=True)
    is_tentative = models.BooleanField(default=False)
    """Seen only as a jump between two commits. A paired measurement must tell it from noise."""
    signature = models.CharField(max_length=64, blank=True)
    cause = models.TextField(blank=True)

    unseen_at = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    seen_at = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    """The last measured commit without it, and the first with it."""
    last_good = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    first_bad = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    """The same two, until bisection brings them closer."""
    fixed_in = models.ForeignKey(Commit, models.SET_NULL, null=True, related_name="+")

    search = models.CharField(max_length=10, choices=Search, blank=True, db_index=True)
    note = models.TextField(blank=True)
    """Why the search ended as it did."""
    acknowledged_by = models.CharField(max_length=255, blank=True)
    acknowledged_at = models.DateTimeField(null=True)

    objects = ShiftQuerySet.as_manager()

    @property
    def fraction(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        return robust.change(self.before, self.after)

    @property
    def suspects(self) -> int:
        """How many commits may have caused it."""
        return (self.first_bad.position or 0) - (self.last_good.position or 0)

    @property
    def was_bisected(self) -> bool:
        """Whether bisection has narrowed its range of commits."""
        is_done = self.search == self.Search.DONE
        return self.first_bad != self.seen_at or (is_done and self.last_good != self.unseen_at)

    @property
    def status(self) -> str:
        """The one word for it on the pages."""
        if self.search == self.Search.DISMISSED:
            return "dismissed"
        if self.fixed_in_id:
            return "fixed"
        if self.kind == self.Kind.FAILURE:
            return "broken"
        return deltas.word(self.metric, self.unit, self.is_loss)


class BisectStep(models.Model):
    """One step of a bisection: a commit, measured beside the last good one."""

    class Answer(models.TextChoices):
        GOOD = "good"
        BAD = "bad"
        SKIPPED = "skipped"  # the commit cannot be tested
        UNCLEAR = "unclear"  # another try may tell

    shift = models.ForeignKey(Shift, models.CASCADE, related_name="bisect_steps")
    trial = models.OneToOneField(Trial, models.CASCADE, related_name="bisect_step")
    answer = models.CharField(max_length=8, choices=Answer, blank=True)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
