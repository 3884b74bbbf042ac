import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0004_sandbox"),
        ("projects", "0004_turns"),
    ]

    operations = [
        migrations.AddField(
            model_name="trial",
            name="stale_since",
            field=models.DateTimeField(default=django.utils.timezone.now, null=True),
        ),
        migrations.AddField(
            model_name="trial",
            name="unread_push_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="trial",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="trials",
                to="projects.project",
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                condition=models.Q(("stale_since__isnull", False)),
                fields=["stale_since"],
                name="stale_trials",
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                condition=models.Q(("unread_push_at__isnull", False)),
                fields=["unread_push_at"],
                name="unread_pushes",
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                condition=models.Q(("active", True)), fields=["kind", "project"], name="live_trials"
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(fields=["project", "id"], name="trial_order"),
        ),
    ]
