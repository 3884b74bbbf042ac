"""The one verdict of each trial, and the exemptions that people grant."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from dashboard.fields import MessageField
from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit, Project, Pull
from ulpgate.messages.base import Message
from ulpgate.messages.verdict import Finding, Verdict

RULES_VERSION = 4
"""Raise it when a change to the rules can turn a stored pass into a hold."""


class JudgedRuns(Message):
    """The runs from which one suite was judged on one target."""

    suite: str
    target: str
    head: tuple[int, ...] = ()
    base: tuple[int, ...] = ()
    base_sha: str | None = None


class Basis(Message):
    sources: tuple[JudgedRuns, ...] = ()


class StoredVerdict(models.Model):
    trial = models.OneToOneField(Trial, models.CASCADE, primary_key=True, related_name="verdict")
    revision = models.IntegerField()
    """The trial's revision when it was judged."""
    serial = models.IntegerField(default=1)
    """Rises each time that it is stored, so that the outbox can tell when it has changed."""
    rules = models.SmallIntegerField(default=1)
    """The version of the rules that gave it. Open changes are judged again by newer ones."""
    state = models.CharField(max_length=10)
    summary = MessageField[Verdict](Verdict)
    """Without its findings, which may be many and are rows of their own."""
    basis = MessageField[Basis](Basis)
    judged_at = models.DateTimeField(db_index=True)
    expires_at = models.DateTimeField(null=True, db_index=True)
    """When it goes stale by itself, because a deadline passes or an exemption ends."""


class StoredFinding(models.Model):
    id = models.BigAutoField(primary_key=True)
    verdict = models.ForeignKey(StoredVerdict, models.CASCADE, related_name="findings")
    case = models.TextField()
    target = models.CharField(max_length=64)
    kind = models.CharField(max_length=10)
    group = models.CharField(max_length=16)
    """Equal for findings that are shown as one."""
    since = models.IntegerField(default=0)
    """The serial of the first verdict that had it, so that only what was seen is waived."""
    finding = MessageField[Finding](Finding)

    class Meta:
        ordering = ["id"]


class ExemptionQuerySet(models.QuerySet["Exemption"]):
    def in_force(self) -> "ExemptionQuerySet":
        return self.filter(until__gt=timezone.now())

    def for_trial(self, trial: Trial) -> "ExemptionQuerySet":
        own = self.filter(project=trial.project_id)
        if trial.kind == Trial.Kind.QUEUE:
            return own.filter(Q(pull=None) | Q(pull__number__in=trial.queued_pulls()))
        return own.filter(Q(pull=None) | Q(pull=trial.pull_id or 0))


class Exemption(models.Model):
    """A waiver of one finding of one pull request, or the quarantine of a case everywhere."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="exemptions")
    pull = models.ForeignKey(Pull, models.CASCADE, null=True, related_name="waivers")
    head = models.ForeignKey(Commit, models.SET_NULL, null=True, related_name="+")
    """The pull request's head when it was granted."""
    case = models.TextField()
    finding = MessageField[Finding | None](Finding, null=True)
    actor = models.CharField(max_length=255)
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField()

    objects = ExemptionQuerySet.as_manager()

    def ends_waits_of(self, trial: Trial) -> bool:
        """Whether a waived wait for an upload applies here. It covers one commit only."""
        if self.pull and trial.kind == Trial.Kind.QUEUE:
            return self.head_id == self.pull.head_id and [self.pull.number] == trial.queue_pulls
        return self.head_id == trial.head_id

    @property
    def label(self) -> str:
        verb = "waived" if self.pull_id else "quarantined"
        return f"{verb} by {self.actor} until {self.until:%Y-%m-%d}: {self.reason}"
