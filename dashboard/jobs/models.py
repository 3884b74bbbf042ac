"""Trials, the jobs that test them, and the runners that take those jobs."""

from datetime import timedelta

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from dashboard.background import BackgroundStep, wake
from dashboard.fields import MessageField
from dashboard.projects.models import Commit, Project, Pull
from dashboard.results.models import Run, RunQuerySet, Suite
from ulpgate.config.sections import Config
from ulpgate.planning.plans import Plan

MAX_PAUSE = timedelta(minutes=10)
"""The longest retry delay. A stored time much further ahead is put down to clock skew."""


class TrialQuerySet(models.QuerySet["Trial"]):
    def current(self) -> "TrialQuerySet":
        """The trials of each pull request's current head and target branch."""
        return self.filter(head=F("pull__head"), branch=F("pull__target_branch"))

    def open(self) -> "TrialQuerySet":
        return self.current().filter(pull__status=Pull.Status.OPEN)

    def active_changes(self) -> "TrialQuerySet":
        return self.filter(active=True).exclude(kind__in=Trial.TRACKED)

    def mark_stale(self) -> None:
        """Have them judged again. Until then their verdicts read as pending."""
        since = Coalesce("stale_since", timezone.now())
        self.update(revision=F("revision") + 1, stale_since=since)
        wake(BackgroundStep.JUDGE)


class Trial(models.Model):
    """One head, against one base, under one policy."""

    class Kind(models.TextChoices):
        PULL = "pull"
        QUEUE = "queue"  # a merge queue's commit
        BRANCH = "branch"  # a commit of an untracked branch, with no pull request
        COMMIT = "commit"  # a commit of a tracked branch
        NIGHTLY = "nightly"
        BISECT = "bisect"  # one case on an old commit, beside an older one

    TRACKED = (Kind.COMMIT, Kind.NIGHTLY)
    PROPOSED = (Kind.PULL, Kind.QUEUE, Kind.BRANCH)

    project = models.ForeignKey(Project, models.CASCADE, related_name="trials", db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    pull = models.ForeignKey(Pull, models.CASCADE, null=True, related_name="trials")
    head = models.ForeignKey(Commit, models.CASCADE, related_name="trials")
    base = models.ForeignKey(Commit, models.SET_NULL, null=True, related_name="+")
    merged_with = models.ForeignKey(Commit, models.SET_NULL, null=True, related_name="+")
    """The commit that a CI last merged head with. See `Merge` for each upload's own."""
    queue_base = models.ForeignKey(Commit, models.SET_NULL, null=True, related_name="+")
    """What a merge queue built this commit on: the branch's tip, or the entry ahead of it."""
    queue_pulls = models.JSONField(default=list)
    """The numbers of the pull requests that a merge queue put on top of that."""
    branch = models.CharField(max_length=255, blank=True)
    """The branch that head would be merged into, or is on."""
    night = models.DateField(null=True)
    """The day that a nightly trial is for."""
    is_try = models.BooleanField(default=False)
    """Whether a maintainer had this untracked commit run as if it were a pull request."""
    is_backfill = models.BooleanField(default=False)
    """Whether this tracked commit runs under the policy of its branch's tip, and not its own."""
    only_suites = models.JSONField(default=list)
    """The suites that a backfill runs. Empty for all."""
    active = models.BooleanField(default=True)
    """False once nobody waits for it: the head has moved, or the pull request is closed."""
    plan = MessageField[Plan | None](Plan, null=True)
    """None in a project with no repository."""
    plan_due = models.DateTimeField(null=True, db_index=True)
    """When to read the repository for it. None when its plan is up to date."""
    plan_tries = models.SmallIntegerField(default=0)
    plan_error = models.TextField(blank=True)
    revision = models.IntegerField(default=0)
    """Rises whenever something could change its verdict."""
    stale_since = models.DateTimeField(null=True, default=timezone.now)
    """When it began to wait to be judged. None while its verdict is of its present revision."""
    has_stand_in = models.BooleanField(default=False, db_default=False)
    """Whether its verdict used a stand-in for base, and so read the results of later commits."""
    unread_push_at = models.DateTimeField(null=True)
    """When its target branch had a push that may have changed its plan. See `outdated_plans`."""
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(default=timezone.now)
    """When it last became active, or was run again. Deadlines count from here."""

    objects = TrialQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["pull", "head", "branch"], name="one_trial_a_push"),
            models.UniqueConstraint(
                fields=["head", "kind", "branch"],
                condition=Q(kind__in=["commit", "queue", "branch"]),
                name="one_trial_a_commit",
            ),
            models.UniqueConstraint(fields=["project", "night"], name="one_trial_a_night"),
        ]
        # With these, no background step reads the trials that nobody waits for.
        indexes = [
            models.Index(
                fields=["stale_since"], condition=Q(stale_since__isnull=False), name="stale_trials"
            ),
            models.Index(
                fields=["unread_push_at"],
                condition=Q(unread_push_at__isnull=False),
                name="unread_pushes",
            ),
            models.Index(fields=["kind", "project"], condition=Q(active=True), name="live_trials"),
            models.Index(fields=["project", "id"], name="trial_order"),
        ]

    @property
    def is_change(self) -> bool:
        """Whether head is a proposed change or a bisection step, not a tracked branch's commit."""
        return self.kind not in Trial.TRACKED

    @property
    def is_bisect_step(self) -> bool:
        """A step's results count in no other trial."""
        return self.kind == Trial.Kind.BISECT

    @property
    def occasion(self) -> str:
        """One word for why it runs."""
        return "try" if self.is_try else "backfill" if self.is_backfill else self.kind

    @property
    def policy(self) -> Config | None:
        return self.plan.policy if self.plan else self.project.own_policy

    @property
    def time_limit(self) -> timedelta:
        return timedelta(seconds=(self.policy or Config()).deadline)

    @property
    def needs_approval(self) -> bool:
        return bool(self.pull and self.pull.from_fork and self.pull.approved_sha != self.head.sha)

    @property
    def may_be_a_forks(self) -> bool:
        """A merge queue's commit may, unless all its pull requests are known to be our own."""
        if self.kind != Trial.Kind.QUEUE:
            return bool(self.pull and self.pull.from_fork)
        entries = self._queue_entries()
        ours = self.project.pulls.filter(from_fork=False)
        for numbers in (set(each.queue_pulls) for each in entries):
            if not numbers or ours.filter(number__in=numbers).count() < len(numbers):
                return True
        first = entries[-1].queue_base
        return not (first and (first.branch or first == self.base))

    @property
    def needs_sandbox(self) -> bool:
        policies = (self.plan, self.project.own_policy)
        return any(each and each.sandbox_forks for each in policies) and self.may_be_a_forks

    @property
    def may_run_unconfined(self) -> bool:
        """A fork's code also waits for a new plan, which may ask for a sandbox."""
        if self.plan_due or self.unread_push_at:
            return not self.may_be_a_forks
        return not self.needs_sandbox

    def head_runs(self) -> RunQuerySet:
        """Head's runs that count in this trial, oldest first."""
        runs = Run.objects.filter(Q(merge=None) | Q(merge__trial=self), commit=self.head_id)
        return (runs if self.is_change else runs.filter(trusted=True)).order_by("pk")

    def queued_pulls(self) -> set[int]:
        """The numbers of the pull requests in a merge queue's commit, back to its base."""
        return {number for entry in self._queue_entries() for number in entry.queue_pulls}

    def _queue_entries(self) -> list["Trial"]:
        """This entry of a merge queue, and then the known ones ahead of it."""
        entries = Trial.objects.filter(kind=Trial.Kind.QUEUE, branch=self.branch).defer("plan")
        if self.base and self.base.position is not None:
            entries = entries.exclude(head__position__lte=self.base.position)
        found: list[Trial] = []
        entry: Trial | None = self
        while entry and entry not in found:
            found.append(entry)
            entry = entries.filter(head=entry.queue_base_id or 0).first()
        return found

    def held_suites(self) -> set[str]:
        return set(self.jobs.filter(status=Job.Status.HELD).values_list("suite", flat=True))

    def mark_stale(self) -> None:
        Trial.objects.filter(pk=self.pk).mark_stale()


class Merge(models.Model):
    """An upload that ran head merged with another commit. It counts in one trial alone."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="merge")
    trial = models.ForeignKey(Trial, models.CASCADE, related_name="merges")
    base = models.ForeignKey(Commit, models.CASCADE, related_name="+")


class Withdrawal(models.Model):
    """An upload that was taken back and has not been sent again. See `gate.withdrawals`."""

    commit = models.ForeignKey(Commit, models.CASCADE, related_name="withdrawals")
    suite = models.ForeignKey(Suite, models.CASCADE, related_name="withdrawals")
    target = models.CharField(max_length=64)
    part = models.PositiveIntegerField()
    parts = models.PositiveIntegerField()
    trusted = models.BooleanField()
    held = models.ManyToManyField(Commit, related_name="held_by_withdrawals")
    """The heads of the changes that its suite was holding when it was taken back."""


class Runner(models.Model):
    name = models.CharField(max_length=100, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    revoked_at = models.DateTimeField(null=True)


class Presence(models.Model):
    """When a runner was last heard listening to a queue."""

    runner = models.ForeignKey(Runner, models.CASCADE, related_name="presences", db_index=False)
    queue = models.CharField(max_length=64)
    hardware = models.JSONField(default=dict)
    sandbox = models.BooleanField(default=False)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["runner", "queue"], name="one_presence")]


class JobQuerySet(models.QuerySet["Job"]):
    def of_project(self, project: Project) -> "JobQuerySet":
        """With all that a list of them shows."""
        related = ("trial__project", "trial__head", "trial__pull", "runner")
        return self.filter(trial__project=project).select_related(*related).defer("trial__plan")

    def of_backfills(self) -> "JobQuerySet":
        """The unfinished ones that only a backfill has asked for."""
        return self.filter(
            trial__is_backfill=True, priority=Job.Priority.BACKGROUND, status__in=Job.UNFINISHED
        )

    def ready(self) -> "JobQuerySet":
        """The queued jobs that are not waiting out a retry delay."""
        now = timezone.now()
        pausing = Q(not_before__gt=now, not_before__lt=now + MAX_PAUSE)
        return self.filter(status=Job.Status.QUEUED).exclude(pausing)


class Job(models.Model):
    """One suite on one target."""

    class Status(models.TextChoices):
        HELD = "held"  # for a maintainer's approval, or for a cheaper suite
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        GAVE_UP = "gave_up"
        CANCELLED = "cancelled"

    class Purpose(models.TextChoices):
        TEST = "test"
        LOCATE = "locate"

    class Priority(models.IntegerChoices):
        CHANGE = 0
        LOCATE = 1
        COMMIT = 2
        BACKGROUND = 3

    UNDER_WAY = (Status.QUEUED, Status.RUNNING)
    UNFINISHED = (Status.HELD, *UNDER_WAY)

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="jobs", db_index=False)
    suite = models.CharField(max_length=64)
    target = models.CharField(max_length=64)
    recipe = models.CharField(max_length=16)
    purpose = models.CharField(max_length=8, choices=Purpose, default=Purpose.TEST)
    only = models.JSONField(null=True)
    """The cases to run, if not all."""
    queue = models.CharField(max_length=64)
    hardware_key = models.CharField(max_length=16, blank=True)
    """The only kind of hardware that may run it, if it matters."""
    priority = models.SmallIntegerField(choices=Priority)
    status = models.CharField(max_length=10, choices=Status, default=Status.HELD)
    note = models.TextField(blank=True)
    """What its runner is doing, or why its last try failed."""
    claims = models.IntegerField(default=0)
    failures = models.SmallIntegerField(default=0)
    completions = models.SmallIntegerField(default=0)
    """How often it has run to its end since a person or a new plan last asked for it."""
    runs_base = models.BooleanField(default=False)
    ran_on = models.CharField(max_length=16, blank=True)
    harness = models.CharField(max_length=16, blank=True)
    """The hardware key and the ulpgate version of the runner that last took it."""
    is_overdue = models.BooleanField(default=False)
    """No runner took it within the deadline. It stays queued for one that comes later."""
    runner = models.ForeignKey(Runner, models.SET_NULL, null=True, related_name="jobs")
    digest = models.CharField(max_length=64, blank=True)
    """The digest of the token that its current runner holds."""
    queued_at = models.DateTimeField(null=True)
    not_before = models.DateTimeField(null=True)
    """The end of the retry delay after a failed try."""
    woken_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["trial", "suite", "target", "recipe", "purpose"], name="one_job"
            )
        ]
        indexes = [models.Index(fields=["status", "queue", "priority"], name="job_order")]

    @property
    def run_key(self) -> str:
        """The prefix of `Run.key` for the runs of this claim."""
        return f"job {self.pk} claim {self.claims} "


class LogChunk(models.Model):
    """What a job printed between two heartbeats."""

    id = models.BigAutoField(primary_key=True)
    job = models.ForeignKey(Job, models.CASCADE, related_name="log", db_index=False)
    claim = models.IntegerField()
    number = models.IntegerField()
    """Counted by the runner within one claim, so that a chunk sent twice is stored once."""
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job", "claim", "number"], name="one_log_chunk")
        ]
