"""Suites, cases, runs and results. `Result` is the one large table, so its rows are narrow."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from dashboard.fields import MessageField
from dashboard.projects.models import Commit, Project
from ulpgate.messages.base import MAX_NAME
from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import BUILD, Cause, Fingerprint, Outcome, Written

UPLOAD_RECIPE = ""


class Suite(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="suites", db_index=False)
    name = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_suite")]


class Case(models.Model):
    suite = models.ForeignKey(Suite, models.CASCADE, related_name="cases", db_index=False)
    name = models.CharField(max_length=MAX_NAME)
    metrics = models.JSONField(default=list)
    """`[name, unit, better, gated]` for each of a result's values. Entries are never removed."""
    retired_at = models.DateTimeField(null=True)
    """When a maintainer took it off the lists of trends and flaky cases. No verdict reads this."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["suite", "name"], name="one_case")]


class Machine(models.Model):
    """One combination of hardware and software."""

    key = models.CharField(max_length=16, unique=True)
    hardware_key = models.CharField(max_length=16)
    fingerprint = MessageField[Fingerprint](Fingerprint)


class RunQuerySet(models.QuerySet["Run"]):
    def uploads(self) -> "RunQuerySet":
        return self.filter(recipe=UPLOAD_RECIPE)

    def from_runners(self) -> "RunQuerySet":
        return self.exclude(recipe=UPLOAD_RECIPE)

    def with_gaps(self) -> "RunQuerySet":
        """The runs whose build failed, or in which a case failed through no fault of the code."""
        is_gap = Q(results__signature=None) | Q(results__case__name=BUILD)
        return self.filter(is_gap, results__outcome__in=[Outcome.FAILED, Outcome.ERROR])

    def measured_alike(
        self, suite: str, target: str, recipe: str, hardware_key: str, harness: str
    ) -> "RunQuerySet":
        """The runs made in the same way, and so comparable with a runner's new results."""
        return self.filter(
            suite__name=suite,
            target=target,
            recipe=recipe,
            machine__hardware_key=hardware_key,
            harness=harness,
        )


class Run(models.Model):
    """One attempt at a suite on a commit and a target: an upload, or one side of a job."""

    commit = models.ForeignKey(Commit, models.CASCADE, related_name="runs", db_index=False)
    suite = models.ForeignKey(Suite, models.CASCADE, related_name="runs")
    target = models.CharField(max_length=64)
    key = models.CharField(max_length=255)
    """An idempotency key: the same key again is a duplicate, and not another attempt."""
    part = models.PositiveIntegerField(default=1)
    parts = models.PositiveIntegerField(default=1)
    recipe = models.CharField(max_length=16, blank=True)
    """See `plans.Work.recipe`. An upload has `UPLOAD_RECIPE`."""
    machine = models.ForeignKey(Machine, models.PROTECT, null=True, db_index=False)
    runner = models.CharField(max_length=100, blank=True)
    harness = models.CharField(max_length=16, blank=True)
    """See `protocol.Hello.harness`."""
    trusted = models.BooleanField(default=True)
    """Whether it is a tracked branch's own result, and not one reported for an unmerged change.

    Only trusted runs make history, define metrics, and excuse an uploaded failure.
    """
    own_gates = models.JSONField(null=True)
    """By case, each metric that this run gated and no trusted run has: `[name, unit, better]`."""
    whole = models.BooleanField(default=False)
    """Whether every case was run and gave a signal, so that base need not be run again."""
    coverage = MessageField[LineCoverage | None](LineCoverage, null=True)
    written = MessageField[Written | None](Written, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["commit", "suite", "target", "key", "part", "parts", "trusted"],
                name="one_run",
            )
        ]
        indexes = [
            models.Index(fields=["created_at"], condition=Q(trusted=False), name="unmerged_runs")
        ]

    @property
    def is_upload(self) -> bool:
        return self.recipe == UPLOAD_RECIPE

    @property
    def conditions(self) -> tuple[str, str]:
        """Its hardware, and the version of ulpgate that ran it."""
        return self.machine.hardware_key if self.machine else "", self.harness


class Result(models.Model):
    pk = models.CompositePrimaryKey("run", "case")
    # No foreign key constraints, which double an insert's cost. Cases go only with their project.
    run = models.ForeignKey(
        Run, models.CASCADE, related_name="results", db_index=False, db_constraint=False
    )
    case = models.ForeignKey(
        Case, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    outcome = models.CharField(max_length=8)
    values = models.BinaryField()
    """Little-endian doubles in the order of `Case.metrics`, with NaN for an absent one."""
    signature = models.CharField(max_length=64, null=True)  # noqa: DJ001
    """Null unless the code under test failed, so that the indexes below stay small."""
    cause = MessageField[Cause | None](Cause, null=True)
    evidence = MessageField[Evidence | None](Evidence, null=True)
    log = models.TextField(blank=True)
    """A short log. A long one is an artifact."""

    class Meta:
        indexes = [
            models.Index(fields=["signature"], condition=Q(signature__gt=""), name="by_cause"),
            models.Index(fields=["run"], condition=Q(signature__isnull=False), name="failures"),
        ]


class Artifact(models.Model):
    class Kind(models.TextChoices):
        LOG = "log"
        LOCATED = "located"
        BUNDLE = "bundle"

    run = models.ForeignKey(Run, models.CASCADE, related_name="artifacts", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    digest = models.CharField(max_length=64, db_index=True)
    size = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "case", "kind"], name="one_artifact")]
