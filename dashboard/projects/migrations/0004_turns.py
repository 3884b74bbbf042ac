import django.db.models.deletion
from django.db import migrations, models
from django.db.migrations.state import StateApps


def start_counting(apps: StateApps, _: object) -> None:
    """So that results that were not yet scanned still are."""
    activity = apps.get_model("projects", "Activity")
    for project in apps.get_model("projects", "Project").objects.all():
        activity.objects.create(project=project, history=1)


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0003_controls"),
    ]

    operations = [
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="projects.project",
                    ),
                ),
                ("history", models.BigIntegerField(default=0)),
                ("verdicts", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.RunPython(start_counting),
    ]
