"""Where a project's news goes, the outbox that holds it, and what has been told already."""

from django.db import models
from django.utils import timezone

from dashboard.fields import EncryptedField, MessageField
from dashboard.notifications.events import Event
from dashboard.projects.models import Project
from dashboard.results.models import Case


class Channel(models.Model):
    class Kind(models.TextChoices):
        WEBHOOK = "webhook", "Signed webhook"
        CHAT = "chat", "Slack-style chat"
        MAIL = "mail", "Mail"

    project = models.ForeignKey(Project, models.CASCADE, related_name="channels")
    kind = models.CharField(max_length=8, choices=Kind)
    address = EncryptedField()
    """A URL, which for chat is itself a secret, or a mail address."""
    label = models.CharField(max_length=255)
    """As much of the address as may be shown."""
    secret = EncryptedField(blank=True)
    """What a webhook is signed with."""
    may_be_private = models.BooleanField(default=False)
    """Whether a site admin has let it reach an address that is not on the public internet."""

    def __str__(self) -> str:
        return f"{self.kind} to {self.label}"


class Notification(models.Model):
    """A row of the outbox. It is written with the record that its event has been told."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="notifications")
    event = MessageField[Event](Event)
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    error = models.TextField(blank=True)
    tries = models.IntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    """When to try it, or when the worker that is sending it is taken to have died."""


class Watch(models.Model):
    """The failures of a project's default branch that have been told."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="watch")
    stamp = models.CharField(max_length=16, blank=True)
    """A digest of all that health is read from, when it was last read."""
    failing = models.JSONField(default=dict)
    """By each failing case and target, the first commit known to have its failure."""
    held_since = models.DateTimeField(null=True)
    """When a break was first held back, to learn its culprit."""


class ToldRegression(models.Model):
    """Kept apart from its `Shift`, which a later scan may move, or drop and find again."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    target = models.CharField(max_length=64)
    metric = models.TextField()
    shift_id = models.IntegerField()
    position = models.IntegerField()
