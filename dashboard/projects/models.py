"""Projects, with their commits, pull requests, members, tokens and audit log."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from django.conf import settings
from django.db import models
from django.db.models import F
from django.utils import timezone

from dashboard.fields import EncryptedField
from ulpgate.config import ulpgate_toml
from ulpgate.config.sections import Config


class Project(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    repository = models.TextField(blank=True, help_text="Where git fetches it from.")
    public = models.BooleanField(default=False)
    default_branch = models.CharField(max_length=255, blank=True)
    other_branches = models.JSONField(default=list, blank=True)
    """Globs of the branches that are tracked besides the default one."""
    required_suites = models.JSONField(default=list, blank=True)
    """`suite` or `suite@target`, for a project with no ulpgate.toml."""
    policy_toml = models.TextField(blank=True)
    """Used as ulpgate.toml while the target branch has none, or there is no repository."""
    allow_own_waivers = models.BooleanField(default=True)
    webhook_secret = EncryptedField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.slug

    @property
    def own_policy(self) -> Config | None:
        return _parsed(self.policy_toml) if self.policy_toml else None

    def tracks(self, branch: str) -> bool:
        usual = [self.default_branch] if self.default_branch else USUAL_BRANCHES
        return branch in usual or any(fnmatchcase(branch, glob) for glob in self.other_branches)

    def lock(self) -> None:
        """Lock the project until commit, to serialize changes to pull requests, trials and jobs."""
        Project.objects.select_for_update(no_key=True).values("pk").get(pk=self.pk)


USUAL_BRANCHES = ("main", "master", "develop", "trunk")


@lru_cache
def _parsed(toml: str) -> Config:
    return ulpgate_toml.parse(toml.encode())


class Activity(models.Model):
    """Counters from which background steps learn that a project has nothing new, in one row."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    history = models.BigIntegerField(default=0)
    """Rises when a tracked commit gets results, or when commits join or leave a tracked branch."""
    verdicts = models.BigIntegerField(default=0)
    """Rises when a tracked commit is judged."""

    @classmethod
    def of(cls, project: Project) -> "Activity":
        return cls.objects.filter(project=project).first() or cls(project=project)

    @classmethod
    def count(cls, project_id: int, counter: Literal["history", "verdicts"]) -> None:
        """The caller holds the project's lock."""
        if not cls.objects.filter(project=project_id).update(**{counter: F(counter) + 1}):
            cls.objects.create(project_id=project_id, **{counter: 1})


class Commit(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="commits", db_index=False)
    sha = models.CharField(max_length=64)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    branch = models.CharField(max_length=255, blank=True)
    """The tracked branch whose first-parent history it is in, if any."""
    position = models.IntegerField(null=True)
    """Its place in that history. Later commits have greater numbers."""
    subject = models.TextField(blank=True)
    author = models.TextField(blank=True)
    committed_at = models.DateTimeField(default=timezone.now)
    revision = models.IntegerField(default=0)
    """Rises whenever results for it are stored."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "sha"], name="one_commit")]
        indexes = [models.Index(fields=["project", "branch", "position"], name="commit_order")]

    @property
    def short(self) -> str:
        return self.sha[:7]


class Pull(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"
        MERGED = "merged"

    project = models.ForeignKey(Project, models.CASCADE, related_name="pulls", db_index=False)
    number = models.PositiveIntegerField()
    title = models.TextField(blank=True)
    author = models.CharField(max_length=255, blank=True)
    url = models.TextField(blank=True)
    status = models.CharField(max_length=8, choices=Status, default=Status.OPEN)
    draft = models.BooleanField(default=False)
    labels = models.JSONField(default=list)
    head = models.ForeignKey(Commit, models.CASCADE, related_name="+")
    head_committed_at = models.DateTimeField(null=True)
    """Head's commit time, from an upload. With no webhook, it tells a late upload from a push."""
    source_branch = models.CharField(max_length=255, blank=True)
    target_branch = models.CharField(max_length=255, blank=True)
    from_fork = models.BooleanField(default=False)
    approved_sha = models.CharField(max_length=64, blank=True)
    forge_time = models.DateTimeField(null=True)
    """When the forge last changed it. None if it is known only from uploads."""
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_pull")]

    @property
    def is_open(self) -> bool:
        return self.status == Pull.Status.OPEN


class Role(models.IntegerChoices):
    VIEWER = 1
    MAINTAINER = 2
    ADMIN = 3


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.SmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]


class Token(models.Model):
    class Scope(models.TextChoices):
        READ = "read", "Read"
        PULLS = "pulls", "Read, and upload for pull requests"
        UPLOAD = "upload", "Read, and upload for anything"
        MAINTAIN = "maintain", "Read, upload, and use the controls"

    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=8, choices=Scope)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)


class AuditEntry(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="audit")
    """None in the record of a project's deletion, which outlives it."""
    pull = models.ForeignKey(Pull, models.CASCADE, null=True, related_name="audit")
    actor = models.CharField(max_length=255)
    action = models.TextField()
    """What they did, as the rest of a sentence."""
    diff = models.TextField(blank=True, db_default="")
    """The lines that they changed, for a text such as the policy."""
    at = models.DateTimeField(default=timezone.now)
