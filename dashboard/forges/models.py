"""A project's connection to its forge, the events received, and the outbox."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from dashboard.fields import EncryptedField, MessageField
from dashboard.forges.events import Commented, RefreshRequested, RerunPressed, StoredEvent
from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit, Project, Pull


class Connection(models.Model):
    """Made and changed through `connections.connect`."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="connection")
    kind = models.CharField(max_length=16)
    """A key of `registry.FORGES`."""
    url = models.CharField(max_length=255)
    """The forge's front page, such as https://github.com."""
    repository = models.CharField(max_length=255)
    """Its name there, such as `team/runtime`."""
    repository_id = models.CharField(max_length=32, blank=True)
    """The forge's id for it, which outlasts a rename."""
    account = models.CharField(max_length=255, blank=True)
    """The login that the credential acts as."""
    token = EncryptedField(blank=True)
    app_id = models.CharField(max_length=64, blank=True)
    private_key = EncryptedField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    busy_until = models.DateTimeField(default=timezone.now)
    """Until when a worker holds the turn, or the forge's rate limit lasts. See `exchange.Turn`."""
    rate_limits = models.IntegerField(default=0)
    """How many turns in a row the forge's rate limit has ended."""
    catch_up_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)
    """Why the last poll of the forge failed, if it did."""
    last_trial = models.IntegerField(default=0)
    """The newest trial that `catch_up.refresh_after_uploads` has checked."""
    dormant = models.JSONField(default=dict)
    """The heads, by number, of the older pull requests that have had no push since connecting."""


class Write(models.Model):
    """A write to a forge in the last hour. See `outbox.pacing`."""

    id = models.BigAutoField(primary_key=True)
    account = models.CharField(max_length=16)
    """A digest of the forge's address and the login. Projects that share those share a limit."""
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["account", "at"], name="recent_writes")]


class ForgeTask(models.Model):
    """Work that needs the forge's API, and is retried with backoff until the forge answers."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        SKIPPED = "skipped"  # It does not concern ulpgate, or no longer matters.
        FAILED = "failed"

    id = models.BigAutoField(primary_key=True)
    description = models.CharField(max_length=200)
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    error = models.TextField(blank=True)
    tries = models.IntegerField(default=0)
    """The failures since it last succeeded."""
    due_at = models.DateTimeField(null=True, db_index=True)
    """When to try it. None when there is nothing left to do."""

    class Meta:
        abstract = True

    @property
    def backoff(self) -> timedelta:
        return timedelta(seconds=min(2 * 2 ** min(self.tries, 5), 50))


class Delivery(ForgeTask):
    project = models.ForeignKey(Project, models.CASCADE, related_name="deliveries", db_index=False)
    key = models.CharField(max_length=255)
    """An idempotency key, which a redelivery shares."""
    event = MessageField[StoredEvent | None](StoredEvent, null=True)
    """None if there was nothing in it to act on, and so nothing to replay."""
    received_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_delivery")]

    @property
    def is_obeyed_command(self) -> bool:
        is_command = self.event and isinstance(self.event.root, Commented | RerunPressed)
        return bool(is_command) and self.status == self.Status.DONE

    @classmethod
    def pulls_to_refresh(cls, project: Project) -> set[int]:
        """The numbers of the pull requests whose state has yet to be fetched from the forge."""
        waiting = cls.objects.filter(project=project, due_at__isnull=False)
        events = (each.root for each in waiting.values_list("event", flat=True) if each)
        return {event.number for event in events if isinstance(event, RefreshRequested)}


class Post(ForgeTask):
    """A row of the outbox: one thing on the forge that ulpgate keeps up to date."""

    class Kind(models.TextChoices):
        STATUS = "status"
        COMMENT = "comment"
        REPLY = "reply"

    class Urgency(models.IntegerChoices):
        """The order in which rows are sent."""

        WITHDRAWAL = 0  # The forge may be letting through what must not merge.
        BLOCK = 1
        PENDING = 2
        PASS = 3
        COMMENT = 4
        REWORDING = 5  # The state is as the forge shows it.
        PROGRESS = 6  # The same, for a verdict that is still pending.

    project = models.ForeignKey(Project, models.CASCADE, related_name="posts", db_index=False)
    key = models.CharField(max_length=100)
    kind = models.CharField(max_length=8, choices=Kind)
    commit = models.ForeignKey(Commit, models.CASCADE, null=True, related_name="+")
    pull = models.ForeignKey(Pull, models.CASCADE, null=True, related_name="+")
    text = models.TextField(blank=True)
    """A reply's text. Statuses and comments are rendered when they are sent."""
    serial = models.IntegerField(default=0)
    """Rises each time that it goes stale, so that a change during a send is not lost."""
    urgency = models.SmallIntegerField(choices=Urgency, default=Urgency.WITHDRAWAL)
    stale_since = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    writes = models.IntegerField(default=0)
    shown_state = models.CharField(max_length=100, blank=True)
    """The state that the forge shows, and for a comment its head. Empty when that is not known."""
    shown_digest = models.CharField(max_length=16, blank=True)
    """The digest of all that the forge shows. Empty when that is not known."""
    remote_id = models.TextField(blank=True)
    """A comment's id, or what `Forge.post_status` last returned."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_post")]


class OutboxCursor(models.Model):
    """The version of an active trial's verdict that the outbox last saw."""

    trial = models.OneToOneField(
        Trial, models.CASCADE, primary_key=True, related_name="outbox_cursor"
    )
    serial = models.IntegerField()
    """The verdict's serial plus its finished locate jobs. 0 while it is missing or stale."""


class HeadHistory(models.Model):
    """A pull request's earlier heads, to order webhooks that have the same timestamp."""

    pull = models.OneToOneField(Pull, models.CASCADE, primary_key=True, related_name="+")
    superseded = models.JSONField(default=list)
    changed_at = models.DateTimeField(null=True)
    """When, by the forge's clock, it got its present head and target branch."""
