from django.db import migrations, models
from django.db.migrations.state import StateApps
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce


def fold_revisions(apps: StateApps, _: object) -> None:
    """A verdict was current while it had the sum of its trial's, head's and base's revisions."""
    trials = apps.get_model("jobs", "Trial").objects
    commits = apps.get_model("projects", "Commit").objects
    head, base = (
        Coalesce(Subquery(commits.filter(pk=OuterRef(side)).values("revision")), 0)
        for side in ("head", "base")
    )
    trials.update(revision=F("revision") + head + base)
    trials.filter(verdict__revision=F("revision")).update(stale_since=None)


class Migration(migrations.Migration):
    dependencies = [
        ("gate", "0002_evidence"),
        ("jobs", "0005_turns"),
    ]

    operations = [
        migrations.AlterField(
            model_name="storedverdict",
            name="judged_at",
            field=models.DateTimeField(db_index=True),
        ),
        migrations.RunPython(fold_revisions),
    ]
