import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import dashboard.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0003_controls"),
        ("results", "0003_controls"),
    ]

    operations = [
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="watch",
                        serialize=False,
                        to="projects.project",
                    ),
                ),
                ("stamp", models.CharField(blank=True, max_length=16)),
                ("failing", models.JSONField(default=dict)),
                ("held_since", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("webhook", "Signed webhook"),
                            ("chat", "Slack-style chat"),
                            ("mail", "Mail"),
                        ],
                        max_length=8,
                    ),
                ),
                ("address", dashboard.fields.EncryptedField()),
                ("label", models.CharField(max_length=255)),
                ("secret", dashboard.fields.EncryptedField(blank=True)),
                ("may_be_private", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="channels",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", dashboard.fields.MessageField()),
                (
                    "status",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("done", "Done"), ("failed", "Failed")],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("tries", models.IntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, null=True
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notifications",
                        to="notifications.channel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ToldRegression",
            fields=[
                (
                    "id",
                    models.AutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target", models.CharField(max_length=64)),
                ("metric", models.TextField()),
                ("shift_id", models.IntegerField()),
                ("position", models.IntegerField()),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.case",
                    ),
                ),
            ],
        ),
    ]
