from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0004_turns"),
        ("results", "0003_controls"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("trusted", False)), fields=["created_at"], name="unmerged_runs"
            ),
        ),
    ]
