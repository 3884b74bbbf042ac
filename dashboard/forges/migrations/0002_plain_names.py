from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("forges", "0001_initial")]

    operations = [
        migrations.RenameModel("Heads", "HeadHistory"),
        migrations.RenameModel("Noticed", "OutboxCursor"),
        migrations.RenameField("post", "gist", "shown_state"),
        migrations.RenameField("post", "digest", "shown_digest"),
        migrations.RenameField("post", "wanted_at", "stale_since"),
        migrations.AlterField(
            "headhistory",
            "pull",
            models.OneToOneField(
                "projects.pull", models.CASCADE, primary_key=True, related_name="+", serialize=False
            ),
        ),
        migrations.AlterField(
            "outboxcursor",
            "trial",
            models.OneToOneField(
                "jobs.trial",
                models.CASCADE,
                primary_key=True,
                related_name="outbox_cursor",
                serialize=False,
            ),
        ),
    ]
